//! Lends hal's WGL context to the GPU clock.

#![cfg_attr(clippy, deny(clippy::all, clippy::undocumented_unsafe_blocks))]

use wgpu_hal_dx12_metal_gl::gl::{self, HalContext};
use wgpu_hal_dx12_metal_gl::pacing::Reason;
use wgpu_hal_dx12_metal_gl::Fences;

use super::AdapterContext;
use crate::gles::Device;

#[derive(Clone, Copy)]
struct Context(&'static AdapterContext);

// SAFETY: the device keeps the context alive until pacing has ended, and `lock` makes it current.
unsafe impl HalContext for Context {
    fn while_current<R>(&self, work: impl FnOnce() -> R) -> R {
        let _current = self.0.lock();
        work()
    }
}

impl Device {
    pub(crate) fn pacing_fences(&'static self) -> Result<Fences, Reason> {
        match self.context().raw_context().is_null() {
            true => Err(Reason::ForeignContext),
            false => Ok(gl::wgl::fences(Context(self.context()))),
        }
    }
}
