//! Our context under EGL.

use khronos_egl as egl;
use wgpu_hal_pacing::{Reason, driver_error};

use super::{Function, HalContext, OwnContext};
use crate::fence::Fences;

/// From `EGL_EXT_create_context_robustness`.
const ROBUST_ACCESS_EXT: i32 = 0x30BF;

/// What EGL needs to know of hal's context.
///
/// # Safety
/// The handles must be that context's.
pub unsafe trait Handles: HalContext {
    /// How EGL was loaded.
    type Api: egl::api::EGL1_4;

    /// Its instance and display, and the context itself.
    fn egl(&self) -> (&egl::Instance<Self::Api>, egl::Display, egl::Context);
}

struct Context<H: Handles> {
    hal: H,
    raw: egl::Context,
}

// SAFETY: EGL's displays and functions are for any thread, and EGL refuses to make a context current
// on a second one.
unsafe impl<H: Handles> Send for Context<H> {}
// SAFETY: as above.
unsafe impl<H: Handles> Sync for Context<H> {}

/// The fences of `hal`'s work.
pub fn fences(hal: impl Handles) -> Result<Fences, Reason> {
    let (instance, display, _) = hal.egl();
    let extensions = instance.query_string(Some(display), egl::EXTENSIONS);
    let listed = extensions.map(|list| list.to_string_lossy());
    let needed = ["EGL_KHR_no_config_context", "EGL_KHR_surfaceless_context"];
    let is_missing = |name: &&str| !listed.as_ref().is_ok_and(|list| list.contains(name));
    match needed.into_iter().find(is_missing) {
        Some(name) => Err(Reason::MissingFunction(name)),
        None => Ok(super::fences(hal, share)),
    }
}

fn failed(call: &'static str) -> impl Fn(egl::Error) -> Reason {
    move |error| match error {
        egl::Error::ContextLost => Reason::DeviceGone,
        error => driver_error(call, error.native(), None),
    }
}

fn share<H: Handles>(hal: H) -> Result<Context<H>, Reason> {
    let (instance, display, shared) = hal.egl();
    let api = instance.query_context(display, shared, egl::CONTEXT_CLIENT_TYPE);
    let api = api.map_err(failed("eglQueryContext"))? as egl::Enum;
    let minor = if api == egl::OPENGL_API { 3 } else { 0 };
    let (major_name, minor_name) = (egl::CONTEXT_MAJOR_VERSION, egl::CONTEXT_MINOR_VERSION);
    // SAFETY: the display has the extension that allows a null configuration.
    let no_config = unsafe { egl::Config::from_ptr(std::ptr::null_mut()) };
    let bound = instance.query_api();
    instance.bind_api(api).map_err(failed("eglBindAPI"))?;
    let create = |robust: i32| {
        let wanted = [major_name, 3, minor_name, minor, robust, 1, egl::NONE];
        instance.create_context(display, no_config, Some(shared), &wanted)
    };
    // NVIDIA shares objects only between contexts that are equally robust, and hal does not say
    // which kind it got. `NONE` ends the list early.
    let raw = create(egl::CONTEXT_OPENGL_ROBUST_ACCESS)
        .or_else(|_| create(ROBUST_ACCESS_EXT))
        .or_else(|_| create(egl::NONE));
    // A thread that had no API bound is left with this one.
    let _ = instance.bind_api(bound);
    let raw = raw.map_err(failed("eglCreateContext"))?;
    Ok(Context { hal, raw })
}

impl<H: Handles> OwnContext for Context<H> {
    fn function(&self, name: &'static str) -> Option<Function> {
        Some(self.hal.egl().0.get_proc_address(name)?)
    }

    fn set_current(&self, wanted: bool) -> Result<(), Reason> {
        let ((instance, display, _), ours) = (self.hal.egl(), Some(self.raw));
        if (instance.get_current_context() == ours) == wanted {
            return Ok(());
        }
        (instance.make_current(display, None, None, ours.filter(|_| wanted)))
            .map_err(failed("eglMakeCurrent"))
    }
}

impl<H: Handles> Drop for Context<H> {
    fn drop(&mut self) {
        let (instance, display, _) = self.hal.egl();
        // If this fails, the context goes with its display.
        let _ = instance.destroy_context(display, self.raw);
    }
}
