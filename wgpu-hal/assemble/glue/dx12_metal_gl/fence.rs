//! The GPU clock's fences, made with hal's own traits.

use alloc::boxed::Box;
use core::mem::ManuallyDrop;
use core::time::Duration;

use wgpu_hal_dx12_metal_gl::pacing::{driver_error, Reason, Serial};
use wgpu_hal_dx12_metal_gl::{Fence, Fences};

use crate::{DeviceError, DynDevice, DynFence, DynQueue, FenceValue};

/// Says whether a fence reached a value within a time-out.
pub(crate) type Wait = fn(&dyn DynDevice, &dyn DynFence, FenceValue, Duration) -> Answer;
pub(crate) type Answer = Result<bool, Reason>;

/// A device and its queue. They are not really `'static`: see `DynOpenDevice::paced`.
#[derive(Clone, Copy)]
pub(crate) struct Hal {
    pub device: &'static dyn DynDevice,
    pub queue: &'static dyn DynQueue,
}

struct HalFence {
    hal: Hal,
    raw: ManuallyDrop<Box<dyn DynFence>>,
    value: FenceValue,
    wait: Wait,
}

impl Hal {
    /// Fences that an empty submit signals.
    pub fn fences(self, wait: Wait) -> Fences {
        Box::new(move || {
            // SAFETY: the device is alive.
            let raw = unsafe { self.device.create_fence() }.map_err(failed("creating a fence"))?;
            Ok(Box::new(HalFence {
                hal: self,
                raw: ManuallyDrop::new(raw),
                value: 0,
                wait,
            }))
        })
    }
}

impl Fence for HalFence {
    fn signal(&mut self, serial: Serial) -> Result<(), Reason> {
        self.value = serial.0;
        // SAFETY: the fence is this device's and its values rise. We are called only inside hal's
        // own submit, whose caller keeps others off the queue.
        unsafe { (self.hal.queue).submit(&[], &[], (&mut **self.raw, self.value)) }
            .map_err(failed("signalling a fence"))
    }

    fn wait(&self, timeout: Duration) -> Answer {
        (self.wait)(self.hal.device, &**self.raw, self.value, timeout)
    }
}

impl Drop for HalFence {
    fn drop(&mut self) {
        // SAFETY: the fence is this device's, and is not used again.
        unsafe { (self.hal.device).destroy_fence(ManuallyDrop::take(&mut self.raw)) }
    }
}

/// The [`Wait`] of a back end on which any thread can wait without holding up another.
pub(crate) fn wait(
    device: &dyn DynDevice,
    fence: &dyn DynFence,
    value: FenceValue,
    timeout: Duration,
) -> Answer {
    // SAFETY: the fence is this device's.
    let is_reached = || match unsafe { device.get_fence_value(fence) } {
        // That is how DX12 says that the device was removed.
        Ok(FenceValue::MAX) => Err(Reason::DeviceGone),
        latest => Ok(latest.map_err(failed("reading a fence"))? >= value),
    };
    // wgpu 29's wait on Metal looks only once a millisecond.
    if timeout.is_zero() || cfg!(all(metal, hal_major = "29")) {
        return wgpu_hal_dx12_metal_gl::poll(timeout, is_reached);
    }
    // SAFETY: the fence is this device's, and a submit that signals `value` has been made.
    unsafe { device.wait(fence, value, Some(timeout)) }.map_err(failed("waiting for a fence"))?;
    is_reached()
}

fn failed(call: &'static str) -> impl Fn(DeviceError) -> Reason {
    move |error| match error {
        DeviceError::Lost => Reason::DeviceGone,
        DeviceError::OutOfMemory => driver_error(call, 0, Some("a lack of memory")),
        DeviceError::Unexpected => driver_error(call, 0, Some("an unexpected error")),
    }
}
