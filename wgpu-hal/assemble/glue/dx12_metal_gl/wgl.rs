//! How the GPU clock reads hal's fences under WGL.
//!
//! That needs the context current, and so its lock. Hal's own wait would hold the lock against the
//! frame loop, and hal panics after waiting a second for it, which one shader can take to compile.
//! So we poll, and only when the lock is free.

#![cfg_attr(clippy, deny(clippy::all, clippy::undocumented_unsafe_blocks))]

use core::time::Duration;

use wgpu_hal_dx12_metal_gl::pacing::Reason;
use wgpu_hal_dx12_metal_gl::Fences;

use crate::dx12_metal_gl::fence::{Answer, Hal};
use crate::gles::{Device, Fence};
use crate::{DynDevice, DynFence, FenceValue};

impl Device {
    pub(crate) fn pacing_fences(&self, hal: Hal) -> Result<Fences, Reason> {
        if self.shared.options.fence_behavior.is_auto_finish() {
            return Err(Reason::FencesFinishAtOnce);
        }
        let is_ours = self.context().inner.lock().context.is_some();
        is_ours
            .then(|| hal.fences(wait))
            .ok_or(Reason::ForeignContext)
    }
}

fn wait(
    device: &dyn DynDevice,
    fence: &dyn DynFence,
    value: FenceValue,
    timeout: Duration,
) -> Answer {
    let device = device.as_any().downcast_ref::<Device>();
    let fence = fence.as_any().downcast_ref::<Fence>();
    let (device, fence) = device.zip(fence).expect("these fences are a GL device's");
    wgpu_hal_dx12_metal_gl::poll(timeout, || {
        let Some(inner) = device.context().inner.try_lock() else {
            return Ok(fence.satisfied(value));
        };
        let context = inner.context.as_ref().ok_or(Reason::ForeignContext)?;
        (context.make_current(inner.device.dc)).map_err(|_| Reason::DeviceGone)?;
        let latest = fence.get_latest(&inner.gl);
        context.unmake_current().map_err(|_| Reason::DeviceGone)?;
        Ok(latest >= value)
    })
}
