//! The calls on semaphores.

use ash::vk;
use latency_test_protocol::{Call, Function, Handle, SemaphoreUse};

use crate::base::chain::{Chain, array, code};
use crate::base::journal::COUNTS;
use crate::device::Device;
use crate::device::witness::Witness;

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
        device.semaphores.lock().insert(semaphore, timeline);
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
    if device.semaphores.lock().remove(semaphore) {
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
    let result = witness.run(|| device.wait_in_slices(timeout, slice));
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
