//! What the tests share that is compiled once for each wgpu major.

#![allow(unused, reason = "no one subject uses all of it")]

use super::*;

/// What one `Window::draw` submits. wgpu 30 and 31 make a submit of their own for every present.
pub const DRAW_SUBMITS: usize = if MAJOR == 29 { 1 } else { 2 };
/// What one `Gpu::housekeep` does.
pub const HOUSEKEEPING_SUBMITS: usize = if MAJOR == 29 { 0 } else { 1 };

pub type Vulkan = wgpu::hal::api::Vulkan;

/// A semaphore of the application's own.
pub struct Semaphore {
    pub raw: vk::Semaphore,
    pub device: ash::Device,
    queue: wgpu::Queue,
}

impl Semaphore {
    pub fn new(gpu: &Gpu, kind: vk::SemaphoreType) -> Self {
        let device = gpu.queue.raw_device().unwrap();
        let mut kind = vk::SemaphoreTypeCreateInfo::default().semaphore_type(kind);
        let info = vk::SemaphoreCreateInfo::default().push_next(&mut kind);
        Self {
            // SAFETY: the device is alive.
            raw: unsafe { device.create_semaphore(&info, None) }.unwrap(),
            device,
            queue: gpu.queue.clone(),
        }
    }

    pub fn timeline(gpu: &Gpu) -> Self {
        Self::new(gpu, vk::SemaphoreType::TIMELINE)
    }

    pub fn value(&self) -> u64 {
        // SAFETY: the queue keeps the device alive.
        unsafe { self.device.get_semaphore_counter_value(self.raw) }.unwrap()
    }

    /// Raises it to `value` from the host.
    pub fn signal(&self, value: u64) {
        let info = vk::SemaphoreSignalInfo::default().semaphore(self.raw);
        // SAFETY: the queue keeps the device alive, and validation checks the value.
        unsafe { self.device.signal_semaphore(&info.value(value)) }.unwrap();
    }

    /// How `submit` uses it: the values that it waits for, and those that it signals.
    pub fn uses(&self, submit: &latency_rig::Submit) -> [Vec<Option<u64>>; 2] {
        [&submit.waits, &submit.signals].map(|uses| {
            let mine = uses.iter().filter(|u| u.semaphore == Handle::of(self.raw));
            mine.map(|used| used.value).collect()
        })
    }

    /// The values that `calls` signal, in order.
    pub fn signals(&self, calls: &Calls) -> Vec<u64> {
        let submits = calls.submits().into_iter();
        let signals = submits.flat_map(|submit| self.uses(submit)[1].clone());
        signals.flatten().collect()
    }
}

impl Drop for Semaphore {
    fn drop(&mut self) {
        // A failed test may have left the queue waiting for it.
        if !std::thread::panicking() {
            self.queue.wait_for_idle().unwrap();
            // SAFETY: the queue is idle, and keeps the device alive.
            unsafe { self.device.destroy_semaphore(self.raw, None) };
        }
    }
}

/// Which of the two APIs a test calls.
#[derive(Clone, Copy, Debug)]
pub enum Level {
    Hal,
    Shim,
}

pub const LEVELS: [Level; 2] = [Level::Hal, Level::Shim];

/// Calls a hook that hal's and wgpu's object have under one name. The caller is `unsafe`.
macro_rules! hook {
    ($level:expr, $object:expr, $name:ident($($argument:expr),*)) => {
        match $level {
            Level::Hal => $object.as_hal::<Vulkan>().unwrap().$name($($argument),*),
            Level::Shim => $object.$name($($argument),*).unwrap(),
        }
    };
}
pub(super) use hook;

pub fn from_hal(
    instance: wgpu::Instance,
    open: impl FnOnce(&wgpu::hal::vulkan::Adapter) -> wgpu::hal::OpenDevice<Vulkan>,
) -> Gpu {
    let adapter = adapter(&instance);
    // SAFETY: the device comes from this adapter, with the default features and limits.
    let (device, queue) = unsafe {
        let open = open(&adapter.as_hal::<Vulkan>().unwrap());
        adapter.create_device_from_hal(open, &Default::default())
    }
    .unwrap();
    Gpu {
        queue,
        device,
        adapter,
        instance,
    }
}

pub fn with_callback<'a>(callback: impl FnOnce(wgpu::hal::vulkan::CreateDeviceCallbackArgs<'_, '_, 'a>) + 'a) -> Gpu {
    from_hal(instance(wgpu::Backends::VULKAN), |hal| {
        let (features, limits, hints) = Default::default();
        // SAFETY: each test's callback asks only for what the layer offers.
        unsafe { hal.open_with_callback(features, &limits, &hints, Some(Box::new(callback))) }
            .unwrap()
    })
}

