//! The queue that wgpu gets in place of DX12's, Metal's or GL's own.

use alloc::boxed::Box;
use core::any::Any;

use wgpu_hal_dx12_metal_gl::pacing::{Env, Reason};
use wgpu_hal_dx12_metal_gl::{Address, Fences, QueueHooks};

use crate::{
    DeviceError, DynCommandBuffer, DynDevice, DynFence, DynOpenDevice, DynQueue, DynResource,
    DynSurface, DynSurfaceTexture, FenceValue, SurfaceError,
};

struct PacedQueue {
    /// Dropped first, and with it everything that refers to the queue or the device.
    hooks: QueueHooks,
    inner: Box<dyn DynQueue>,
}

impl DynOpenDevice {
    /// Gives the queue our hooks, unless it is Vulkan's, which has its own, or they are disabled.
    pub(crate) fn paced(self) -> Self {
        // SAFETY: both are boxed, so they stay where they are. Only the hooks keep these references,
        // and use them only from the first frame until the queue or the device is about to be
        // dropped.
        let (device, queue): (&'static dyn DynDevice, &'static dyn DynQueue) = unsafe {
            (
                &*core::ptr::from_ref(&*self.device),
                &*core::ptr::from_ref(&*self.queue),
            )
        };
        let Some(fences) = (!Env::get().disabled)
            .then(|| fences(device, queue))
            .flatten()
        else {
            return self;
        };
        let hooks = QueueHooks::new(Address::of(device), Address::of(queue), fences);
        let Self {
            device,
            queue: inner,
        } = self;
        let queue = Box::new(PacedQueue { hooks, inner });
        Self { device, queue }
    }
}

/// `None` for a back end that is not paced here.
fn fences(
    device: &'static dyn DynDevice,
    _queue: &'static dyn DynQueue,
) -> Option<Result<Fences, Reason>> {
    #[cfg(gles)]
    if let Some(device) = device.as_any().downcast_ref::<crate::gles::Device>() {
        return Some(device.pacing_fences());
    }
    #[cfg(metal)]
    if let Some(device) = device.as_any().downcast_ref::<crate::metal::Device>() {
        return Some(Ok(device.pacing_fences()));
    }
    #[cfg(dx12)]
    if device.as_any().is::<crate::dx12::Device>() {
        return Some(Ok(super::dx12::fences(device, _queue)));
    }
    None
}

/// `as_hal` and hal's own downcasts find the real queue.
impl DynResource for PacedQueue {
    fn as_any(&self) -> &dyn Any {
        self.inner.as_any()
    }

    fn as_any_mut(&mut self) -> &mut dyn Any {
        self.inner.as_any_mut()
    }
}

impl DynQueue for PacedQueue {
    unsafe fn submit(
        &self,
        buffers: &[&dyn DynCommandBuffer],
        images: &[&dyn DynSurfaceTexture],
        #[cfg(hal_major = "29")] signal: (&mut dyn DynFence, FenceValue),
        #[cfg(not(hal_major = "29"))] signal: (&dyn DynFence, FenceValue),
    ) -> Result<(), DeviceError> {
        // SAFETY: passed on to the caller.
        let submit = || unsafe { self.inner.submit(buffers, images, signal) };
        let result = (self.hooks).submit(buffers.iter().map(|it| it.as_any()), submit);
        // wgpu gives the device up after any of hal's device errors.
        if result.is_err() {
            self.hooks.lost();
        }
        result
    }

    unsafe fn present(
        &self,
        surface: &dyn DynSurface,
        image: Box<dyn DynSurfaceTexture>,
        #[cfg(not(any(hal_major = "29", hal_major = "30")))] damage: &[wgt::Rect<u32>],
    ) -> Result<(), SurfaceError> {
        self.hooks.present(Address::of(surface), || {
            // SAFETY: passed on to the caller.
            let result = unsafe {
                self.inner.present(
                    surface,
                    image,
                    #[cfg(not(any(hal_major = "29", hal_major = "30")))]
                    damage,
                )
            };
            if matches!(result, Err(SurfaceError::Device(_))) {
                self.hooks.lost();
            }
            result
        })
    }

    unsafe fn get_timestamp_period(&self) -> f32 {
        // SAFETY: passed on to the caller.
        unsafe { self.inner.get_timestamp_period() }
    }

    #[cfg(not(hal_major = "29"))]
    unsafe fn wait_for_idle(&self) -> Result<(), DeviceError> {
        // SAFETY: passed on to the caller.
        unsafe { self.inner.wait_for_idle() }
    }
}
