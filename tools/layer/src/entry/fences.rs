//! Fences. A virtual acquire signals its fence inside the layer, and the driver never knows.

use std::time::Duration;

use ash::vk;
use latency_test_protocol::{Call, Function, Handle};

use crate::base::chain::{array, code};
use crate::base::journal::COUNTS;
use crate::device::Device;
use crate::device::witness::Witness;

pub unsafe extern "system" fn create(
    handle: vk::Device,
    info: *const vk::FenceCreateInfo<'_>,
    allocator: *const vk::AllocationCallbacks<'_>,
    out: *mut vk::Fence,
) -> vk::Result {
    let witness = Witness::begin(Function::CreateFence, None);
    // SAFETY: the caller's arguments, unchanged.
    let result = witness.run(|| unsafe {
        (Device::of(handle).below.fp_v1_0().create_fence)(handle, info, allocator, out)
    });
    let mut fence = vk::Fence::null();
    if result == vk::Result::SUCCESS {
        // SAFETY: the driver has written it.
        fence = unsafe { *out };
        COUNTS.lock().fences += 1;
    }
    witness.end(result, || Call::CreateFence {
        fence: Handle::of(fence),
    })
}

pub unsafe extern "system" fn destroy(
    handle: vk::Device,
    fence: vk::Fence,
    allocator: *const vk::AllocationCallbacks<'_>,
) {
    // SAFETY: Vulkan's contract.
    let device = unsafe { Device::of(handle) };
    device.acquire_fences.lock().remove(&fence);
    COUNTS.lock().fences -= i64::from(fence != vk::Fence::null());
    // SAFETY: the caller's arguments, unchanged.
    unsafe { (device.below.fp_v1_0().destroy_fence)(handle, fence, allocator) };
}

pub unsafe extern "system" fn reset(
    handle: vk::Device,
    count: u32,
    fences: *const vk::Fence,
) -> vk::Result {
    // SAFETY: Vulkan's contract.
    let (device, fences) = unsafe { (Device::of(handle), array(fences, count)) };
    device
        .acquire_fences
        .lock()
        .retain(|fence| !fences.contains(fence));
    // SAFETY: the caller's arguments, unchanged.
    code(unsafe { device.below.reset_fences(fences) })
}

pub unsafe extern "system" fn status(handle: vk::Device, fence: vk::Fence) -> vk::Result {
    // SAFETY: Vulkan's contract.
    let device = unsafe { Device::of(handle) };
    let witness = Witness::begin(Function::GetFenceStatus, Some(&device));
    let result = witness.run(|| {
        if device.acquire_fences.lock().contains(&fence) {
            return vk::Result::SUCCESS;
        }
        // SAFETY: the caller's arguments, unchanged.
        unsafe { (device.below.fp_v1_0().get_fence_status)(handle, fence) }
    });
    witness.end(result, || Call::GetFenceStatus {
        fence: Handle::of(fence),
    })
}

pub unsafe extern "system" fn wait(
    handle: vk::Device,
    count: u32,
    fences: *const vk::Fence,
    all: vk::Bool32,
    timeout: u64,
) -> vk::Result {
    // SAFETY: Vulkan's contract.
    let (device, fences) = unsafe { (Device::of(handle), array(fences, count)) };
    let witness = Witness::begin(Function::WaitForFences, Some(&device));
    let all = all == vk::TRUE;
    let slice = |timeout| {
        let mut left = fences.to_vec();
        left.retain(|fence| !device.acquire_fences.lock().contains(fence));
        if left.is_empty() || (!all && left.len() < fences.len()) {
            return vk::Result::SUCCESS;
        }
        // SAFETY: some of the caller's fences, with a shorter timeout.
        code(unsafe { device.below.wait_for_fences(&left, all, timeout) })
    };
    let result = witness.run(|| device.wait_in_slices(timeout, slice));
    witness.end(result, || Call::WaitForFences {
        fences: fences.iter().copied().map(Handle::of).collect(),
        timeout: Duration::from_nanos(timeout),
    })
}
