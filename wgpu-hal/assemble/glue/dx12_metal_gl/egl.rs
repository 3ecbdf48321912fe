//! Lends hal's EGL context to the GPU clock.

#![cfg_attr(clippy, deny(clippy::all, clippy::undocumented_unsafe_blocks))]

use khronos_egl as egl;
use wgpu_hal_dx12_metal_gl::gl::{self, HalContext};
use wgpu_hal_dx12_metal_gl::pacing::Reason;
use wgpu_hal_dx12_metal_gl::Fences;

use super::{AdapterContext, EglContext};
use crate::gles::Device;

#[derive(Clone, Copy)]
struct Context(&'static AdapterContext);

impl Context {
    fn own(self) -> Option<&'static EglContext> {
        self.0.egl.as_ref()
    }
}

// SAFETY: the device keeps the context alive until pacing has ended, and `lock` makes it current.
unsafe impl HalContext for Context {
    fn while_current<R>(&self, work: impl FnOnce() -> R) -> R {
        let _current = self.0.lock();
        work()
    }
}

// SAFETY: these are the handles that `lock` uses.
unsafe impl gl::egl::Handles for Context {
    type Api = egl::Dynamic<libloading::Library, egl::EGL1_4>;

    fn egl(&self) -> (&egl::Instance<Self::Api>, egl::Display, egl::Context) {
        let egl = self.own().expect("`pacing_fences` has checked");
        (&egl.instance, egl.display, egl.raw)
    }
}

impl Device {
    pub(crate) fn pacing_fences(&'static self) -> Result<Fences, Reason> {
        let context = Context(self.context());
        context.own().ok_or(Reason::ForeignContext)?;
        gl::egl::fences(context)
    }
}
