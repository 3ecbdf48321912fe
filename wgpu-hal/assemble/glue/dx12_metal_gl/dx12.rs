//! The GPU clock's fences on DX12: hal's own, which an empty submit signals.

use alloc::boxed::Box;
use core::mem::ManuallyDrop;
use core::time::Duration;

use wgpu_hal_dx12_metal_gl::pacing::{driver_error, Reason, Serial};
use wgpu_hal_dx12_metal_gl::{Buffers, Fence, Fences};

use crate::{DeviceError, DynDevice, DynFence, DynQueue, FenceValue};

struct HalFence {
    device: &'static dyn DynDevice,
    queue: &'static dyn DynQueue,
    raw: ManuallyDrop<Box<dyn DynFence>>,
    value: FenceValue,
}

/// The device and its queue are not really `'static`: see `DynOpenDevice::paced`.
pub(super) fn fences(device: &'static dyn DynDevice, queue: &'static dyn DynQueue) -> Fences {
    Box::new(move || {
        // SAFETY: the device is alive.
        let raw = unsafe { device.create_fence() }.map_err(failed("creating a fence"))?;
        Ok(Box::new(HalFence {
            device,
            queue,
            raw: ManuallyDrop::new(raw),
            value: 0,
        }))
    })
}

impl Fence for HalFence {
    fn signal(&mut self, serial: Serial, _: Buffers<'_, '_>) -> Result<(), Reason> {
        self.value = serial.0;
        // SAFETY: the fence is this device's and its values rise. We are called only inside hal's
        // own submit, whose caller keeps others off the queue.
        unsafe { self.queue.submit(&[], &[], (&mut **self.raw, self.value)) }
            .map_err(failed("signalling a fence"))
    }

    fn wait(&self, timeout: Duration) -> Result<bool, Reason> {
        if !timeout.is_zero() {
            // SAFETY: the fence is this device's, and a submit that signals the value has been made.
            unsafe { self.device.wait(&**self.raw, self.value, Some(timeout)) }
                .map_err(failed("waiting for a fence"))?;
        }
        // SAFETY: the fence is this device's.
        match unsafe { self.device.get_fence_value(&**self.raw) } {
            // That is how DX12 says that the device was removed.
            Ok(FenceValue::MAX) => Err(Reason::DeviceGone),
            latest => Ok(latest.map_err(failed("reading a fence"))? >= self.value),
        }
    }
}

impl Drop for HalFence {
    fn drop(&mut self) {
        // SAFETY: the fence is this device's, and is not used again.
        unsafe { self.device.destroy_fence(ManuallyDrop::take(&mut self.raw)) }
    }
}

fn failed(call: &'static str) -> impl Fn(DeviceError) -> Reason {
    move |error| match error {
        DeviceError::Lost => Reason::DeviceGone,
        DeviceError::OutOfMemory => driver_error(call, 0, Some("a lack of memory")),
        DeviceError::Unexpected => driver_error(call, 0, Some("an unexpected error")),
    }
}
