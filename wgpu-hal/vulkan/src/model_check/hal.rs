//! Calls the hooks as hal does, on the model's driver.

use std::sync::Arc;

use ash::vk::Handle;
use ash::{khr, vk};

use super::driver::{self, Driver, EXTENSIONS};
use crate::pacing::{Env, Stage};
use crate::{Adapter, DeviceHooks, SurfaceHooks, SwapchainHooks};

/// The last owner destroys it.
pub struct Device(pub DeviceHooks);

impl Device {
    pub fn open(env: &'static Env) -> Arc<Self> {
        Self::open_in_process(env, 64)
    }

    pub fn open_in_process(env: &'static Env, pointer_bits: u32) -> Arc<Self> {
        let get_instance_proc_addr = driver::lookup;
        // SAFETY: the model's driver follows no handle, and has every extension.
        unsafe {
            let entry = ash::Entry::from_static_fn(ash::StaticFn {
                get_instance_proc_addr,
            });
            let instance = ash::Instance::load(entry.static_fn(), Handle::from_raw(1));
            let device = ash::Device::load(instance.fp_v1_0(), Handle::from_raw(1));
            let properties2 =
                khr::get_physical_device_properties2::Instance::new(&entry, &instance);
            let adapter = Adapter {
                entry: &entry,
                instance: &instance,
                instance_extensions: &[],
                properties2: Some(&properties2),
                raw: Handle::from_raw(1),
                timeline_semaphores: true,
                pointer_bits,
            };
            let queue = (Handle::from_raw(1), 0);
            let hooks = DeviceHooks::with_env(&adapter, &device, queue, &EXTENSIONS, env);
            Arc::new(Self(hooks))
        }
    }

    pub fn submit(&self) {
        // SAFETY: an empty submit is valid. It fails only on a lost device.
        let _ = unsafe { self.0.submit(&Default::default(), vk::Fence::null()) };
    }
}

impl Drop for Device {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            // SAFETY: every window owns the device, so none is left.
            unsafe { self.0.shut_down() };
            driver::with(|driver| driver.destroyed = true);
        }
    }
}

pub struct Window {
    swapchain: Option<(vk::SwapchainKHR, SwapchainHooks)>,
    surface: SurfaceHooks,
    device: Arc<Device>,
}

impl Window {
    pub fn open(device: &Arc<Device>) -> Self {
        let mut window = Self {
            swapchain: None,
            // SAFETY: the model's driver follows no handle.
            surface: unsafe { SurfaceHooks::new(Handle::from_raw(1), Handle::from_raw(1)) },
            device: Arc::clone(device),
        };
        window.resize();
        window
    }

    pub fn resize(&mut self) {
        self.unconfigure();
        let info = vk::SwapchainCreateInfoKHR::default().present_mode(vk::PresentModeKHR::FIFO);
        let create = |driver: &mut Driver| {
            let raw = driver.fresh();
            driver.swapchains.insert(raw, Default::default());
            Ok(raw)
        };
        // SAFETY: the swapchain is the device's, and `unconfigure` retires it before it goes.
        unsafe {
            let device = &self.device.0;
            let created = (self.surface).create_swapchain(device, info, |_| driver::with(create));
            let (raw, created) = created.unwrap();
            self.swapchain = Some((raw, SwapchainHooks::new(device, created, 3)));
        }
    }

    fn unconfigure(&mut self) {
        if let Some((raw, hooks)) = self.swapchain.take() {
            hooks.retire();
            driver::with(|driver| driver.swapchains.remove(&raw));
            // SAFETY: the device has one queue.
            let _ = unsafe { self.device.0.wait_for_device() };
        }
    }

    pub fn draw(&mut self) {
        let (_, hooks) = self.swapchain.as_mut().unwrap();
        drop(hooks.acquiring());
        self.device.submit();
        let present =
            |_: &vk::PresentInfoKHR<'_>| driver::on_queue(|_| {}).result_with_success(false);
        // SAFETY: the model's driver reads nothing of a present. It fails only on a lost device.
        let _ = unsafe { hooks.present(&self.device.0, Default::default(), present) };
    }

    pub fn frame(&mut self) {
        let engine = Arc::clone(self.device.0.engine());
        let frame = engine.begin_frame().id;
        engine.advance(frame, Stage::Rendering);
        self.draw();
        engine.advance(frame, Stage::Ended);
    }
}

impl Drop for Window {
    fn drop(&mut self) {
        match std::thread::panicking() {
            // Shuttle's locks cannot be taken while a failed model unwinds.
            true => std::mem::forget(self.swapchain.take()),
            false => self.unconfigure(),
        }
    }
}
