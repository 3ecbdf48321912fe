//! Semaphores, and the bookkeeping that lets a virtual swapchain use them without a submit.

use std::collections::HashMap;

use ash::vk;
use latency_test_protocol::{Call, Function, Handle, SemaphoreUse, Timestamp};

use crate::base::batch::Batch;
use crate::base::chain::{Chain, array, code};
use crate::base::clock::{SLICE, deadline};
use crate::base::journal::COUNTS;
use crate::device::Device;
use crate::device::witness::Witness;

enum State {
    Binary {
        /// A virtual acquire signalled it, which the driver does not know.
        acquired: bool,
        /// A virtual present consumed its signal, which the driver does not know.
        presented: bool,
    },
    /// The highest values that submits wait for and signal.
    Timeline { awaited: u64, promised: u64 },
}

/// A device's live semaphores.
#[derive(Default)]
pub struct Semaphores(HashMap<vk::Semaphore, State>);

impl Semaphores {
    pub fn is_timeline(&self, semaphore: vk::Semaphore) -> bool {
        matches!(self.0.get(&semaphore), Some(State::Timeline { .. }))
    }

    pub fn describe(&self, semaphore: vk::Semaphore, value: u64) -> SemaphoreUse {
        SemaphoreUse {
            semaphore: Handle::of(semaphore),
            value: self.is_timeline(semaphore).then_some(value),
        }
    }

    /// Signals a semaphore for a virtual acquire: the next wait on it is left out.
    pub fn signal_acquired(&mut self, semaphore: vk::Semaphore) {
        if let Some(State::Binary { acquired, .. }) = self.0.get_mut(&semaphore) {
            *acquired = true;
        }
    }

    /// Consumes the signal of a virtual acquire, if that is what the semaphore holds.
    pub fn take_acquired(&mut self, semaphore: vk::Semaphore) -> bool {
        match self.0.get_mut(&semaphore) {
            Some(State::Binary { acquired, .. }) => std::mem::take(acquired),
            _ => false,
        }
    }

    /// Puts off a present's wait until the semaphore is next signalled, when it cannot block.
    pub fn consume_later(&mut self, semaphore: vk::Semaphore) {
        if let Some(State::Binary { presented, .. }) = self.0.get_mut(&semaphore) {
            *presented = true;
        }
    }

    /// Turns the application's batches into those that the driver must see.
    pub fn rewrite(&mut self, batches: Vec<Batch>) -> Vec<Batch> {
        let mut rewritten = Vec::new();
        for mut batch in batches {
            batch
                .waits
                .retain(|wait| !self.take_acquired(wait.semaphore));
            for wait in &batch.waits {
                if let Some(State::Timeline { awaited, .. }) = self.0.get_mut(&wait.semaphore) {
                    *awaited = wait.value.max(*awaited);
                }
            }
            let mut stale = Vec::new();
            for signal in &batch.signals {
                match self.0.get_mut(&signal.semaphore) {
                    Some(State::Timeline { promised, .. }) => {
                        *promised = signal.value.max(*promised)
                    }
                    Some(State::Binary { presented, .. }) => {
                        stale.extend(std::mem::take(presented).then_some(signal.semaphore))
                    }
                    None => {}
                }
            }
            if !stale.is_empty() {
                rewritten.push(Batch::consuming(stale));
            }
            rewritten.push(batch);
        }
        rewritten
    }

    /// Lets through every submit that waits for the host, so that a lost device can come to rest.
    pub fn release_waits(&self, device: &ash::Device) {
        for (&semaphore, state) in &self.0 {
            if let &State::Timeline { awaited, promised } = state
                && awaited > promised
            {
                // SAFETY: semaphores leave this map before they are destroyed.
                unsafe {
                    raise(device, semaphore, awaited, |info| {
                        code(device.signal_semaphore(info))
                    })
                };
            }
        }
    }
}

/// Has `send` signal a timeline semaphore, unless it has already reached `value`.
///
/// # Safety
/// `semaphore` is a live timeline semaphore of `device`.
pub unsafe fn raise(
    device: &ash::Device,
    semaphore: vk::Semaphore,
    value: u64,
    send: impl FnOnce(&vk::SemaphoreSignalInfo<'_>) -> vk::Result,
) {
    // SAFETY: the caller's promise, and the value is checked to be an increase.
    unsafe {
        if device
            .get_semaphore_counter_value(semaphore)
            .is_ok_and(|current| current < value)
        {
            let info = vk::SemaphoreSignalInfo::default()
                .semaphore(semaphore)
                .value(value);
            let _ = send(&info);
        }
    }
}

/// Repeats a driver's wait in short slices, so that losing the device ends it.
pub fn wait_in_slices(
    device: &Device,
    timeout: u64,
    wait: impl Fn(u64) -> vk::Result,
) -> vk::Result {
    let deadline = deadline(timeout);
    loop {
        let result = wait((deadline - Timestamp::now()).min(SLICE).as_nanos() as u64);
        if device.is_lost() {
            return vk::Result::ERROR_DEVICE_LOST;
        }
        if result != vk::Result::TIMEOUT || Timestamp::now() >= deadline {
            return result;
        }
    }
}

pub unsafe extern "system" fn create(
    handle: vk::Device,
    info: *const vk::SemaphoreCreateInfo<'_>,
    allocator: *const vk::AllocationCallbacks<'_>,
    out: *mut vk::Semaphore,
) -> vk::Result {
    let function = Function::CreateSemaphore;
    // SAFETY: Vulkan's contract.
    let (device, chain) = unsafe { (Device::of(handle), Chain::read(function, (*info).p_next)) };
    // This function may not report a lost device.
    let witness = Witness::begin(function, None);
    let kind = chain
        .get::<vk::SemaphoreTypeCreateInfo>()
        .map(|info| info.semaphore_type);
    let timeline = kind == Some(vk::SemaphoreType::TIMELINE);
    witness.require(
        !timeline || device.features.timeline_semaphore,
        "timeline semaphores are used and not enabled",
    );
    // SAFETY: the caller's arguments, unchanged.
    let result = witness
        .run(|| unsafe { (device.below.fp_v1_0().create_semaphore)(handle, info, allocator, out) });
    let mut semaphore = vk::Semaphore::null();
    if result == vk::Result::SUCCESS {
        // SAFETY: the driver has written it.
        semaphore = unsafe { *out };
        let state = match timeline {
            true => State::Timeline {
                awaited: 0,
                promised: 0,
            },
            false => State::Binary {
                acquired: false,
                presented: false,
            },
        };
        device.semaphores.lock().0.insert(semaphore, state);
        COUNTS.lock().semaphores += 1;
    }
    witness.end(result, || Call::CreateSemaphore {
        semaphore: Handle::of(semaphore),
        timeline,
    })
}

pub unsafe extern "system" fn destroy(
    handle: vk::Device,
    semaphore: vk::Semaphore,
    allocator: *const vk::AllocationCallbacks<'_>,
) {
    // SAFETY: Vulkan's contract.
    let device = unsafe { Device::of(handle) };
    let witness = Witness::begin(Function::DestroySemaphore, None);
    let was_due = device.sleeper.cancel(|alarm| alarm.semaphore == semaphore);
    witness.require(
        !was_due || device.is_lost(),
        "vkLatencySleepNV has yet to signal this semaphore",
    );
    if device.semaphores.lock().0.remove(&semaphore).is_some() {
        COUNTS.lock().semaphores -= 1;
    }
    witness.end_void(|| Call::DestroySemaphore {
        semaphore: Handle::of(semaphore),
    });
    // SAFETY: the caller's arguments, unchanged.
    unsafe { (device.below.fp_v1_0().destroy_semaphore)(handle, semaphore, allocator) };
}

pub unsafe extern "system" fn wait(
    handle: vk::Device,
    info: *const vk::SemaphoreWaitInfo<'_>,
    timeout: u64,
) -> vk::Result {
    // SAFETY: Vulkan's contract.
    let (device, semaphores, values) = unsafe {
        let count = (*info).semaphore_count;
        (
            Device::of(handle),
            array((*info).p_semaphores, count),
            array((*info).p_values, count),
        )
    };
    let witness = Witness::begin(Function::WaitSemaphores, Some(&device));
    // SAFETY: the caller's arguments, with a shorter timeout.
    let slice =
        |timeout| unsafe { (device.below.fp_v1_2().wait_semaphores)(handle, info, timeout) };
    let result = witness.run(|| wait_in_slices(&device, timeout, slice));
    witness.end(result, || Call::WaitSemaphores {
        semaphores: std::iter::zip(semaphores, values)
            .map(|(&semaphore, &value)| SemaphoreUse {
                semaphore: Handle::of(semaphore),
                value: Some(value),
            })
            .collect(),
        timeout: std::time::Duration::from_nanos(timeout),
    })
}

pub unsafe extern "system" fn signal(
    handle: vk::Device,
    info: *const vk::SemaphoreSignalInfo<'_>,
) -> vk::Result {
    // SAFETY: Vulkan's contract.
    let (device, info) = unsafe { (Device::of(handle), &*info) };
    if crate::base::announce::is_in_progress() {
        // SAFETY: the layer's own signal, back from the top of the chain.
        return code(unsafe { device.below.signal_semaphore(info) });
    }
    let witness = Witness::begin(Function::SignalSemaphore, Some(&device));
    // SAFETY: the caller's arguments, unchanged.
    let result = witness.run(|| unsafe { (device.below.fp_v1_2().signal_semaphore)(handle, info) });
    witness.end(result, || Call::SignalSemaphore {
        semaphore: Handle::of(info.semaphore),
        value: info.value,
    })
}

pub unsafe extern "system" fn counter(
    handle: vk::Device,
    semaphore: vk::Semaphore,
    out: *mut u64,
) -> vk::Result {
    // SAFETY: Vulkan's contract.
    let device = unsafe { Device::of(handle) };
    let witness = Witness::begin(Function::GetSemaphoreCounterValue, Some(&device));
    // SAFETY: the caller's arguments, unchanged.
    let result = witness.run(|| unsafe {
        (device.below.fp_v1_2().get_semaphore_counter_value)(handle, semaphore, out)
    });
    witness.end(result, || Call::GetSemaphoreCounterValue {
        semaphore: Handle::of(semaphore),
    })
}
