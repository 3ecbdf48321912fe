//! The GPU clock's fences under EGL.
//!
//! A GL fence can be read only with a context current, and no thread of ours may make hal's so: each
//! adapter of an instance has its own lock on that one context, and panics if it finds it in use. So
//! we read fences through a context of our own that shares hal's objects, which also works while a
//! present blocks for vsync. EGL's own fences would need none, but NVIDIA's driver (580) waits for
//! the GPU when it makes one.
//!
//! Our context stays current on the thread that waits. With that driver, making it current costs the
//! GPU about 0.4 ms each time.

#![allow(unsafe_code, reason = "EGL and GL are C interfaces")]

use std::ffi::c_void;
use std::mem::transmute;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use khronos_egl as egl;
use wgpu_hal_pacing::{Reason, Serial, driver_error};

use crate::fence::{Fence, Fences, poll};

/// From `EGL_EXT_create_context_robustness`.
const ROBUST_ACCESS_EXT: i32 = 0x30BF;
const GL_SYNC_GPU_COMMANDS_COMPLETE: u32 = 0x9117;
const GL_ALREADY_SIGNALED: u32 = 0x911A;
const GL_TIMEOUT_EXPIRED: u32 = 0x911B;
const GL_CONDITION_SATISFIED: u32 = 0x911C;

type Handle = *mut c_void;
type MakeFence = unsafe extern "system" fn(u32, u32) -> Handle;
type Flush = unsafe extern "system" fn();
type Wait = unsafe extern "system" fn(Handle, u32, u64) -> u32;
type Delete = unsafe extern "system" fn(Handle);

/// The context that hal draws with.
///
/// # Safety
/// Its instance, display and context must stay valid for as long as it lives, and `while_current`
/// must make that context current.
pub unsafe trait Context: Copy + Send + Sync + 'static {
    /// How EGL was loaded.
    type Api: egl::api::EGL1_4;

    /// Its handles.
    fn egl(&self) -> (&egl::Instance<Self::Api>, egl::Display, egl::Context);

    /// Runs `work` under hal's lock, with the context current.
    fn while_current<R>(&self, work: impl FnOnce() -> R) -> R;
}

struct Reader<C: Context> {
    hal: C,
    context: egl::Context,
    make: MakeFence,
    flush: Flush,
    wait: Wait,
    delete: Delete,
}

// SAFETY: EGL's displays and functions are for any thread. hal's context is used under its lock, and
// EGL refuses to make ours current on a second thread.
unsafe impl<C: Context> Send for Reader<C> {}
// SAFETY: as above.
unsafe impl<C: Context> Sync for Reader<C> {}

struct GlFence<C: Context> {
    reader: Arc<Reader<C>>,
    /// Null until the first signal.
    raw: Handle,
}

// SAFETY: a sync object belongs to the contexts that share it, and to no thread.
unsafe impl<C: Context> Send for GlFence<C> {}
// SAFETY: as above.
unsafe impl<C: Context> Sync for GlFence<C> {}

/// The fences of `hal`'s work.
pub fn fences(hal: impl Context) -> Result<Fences, Reason> {
    let (instance, display, _) = hal.egl();
    let extensions = instance.query_string(Some(display), egl::EXTENSIONS);
    let listed = extensions.map(|list| list.to_string_lossy());
    let needed = ["EGL_KHR_no_config_context", "EGL_KHR_surfaceless_context"];
    let is_missing = |name: &&str| !listed.as_ref().is_ok_and(|list| list.contains(name));
    if let Some(name) = needed.into_iter().find(is_missing) {
        return Err(Reason::MissingFunction(name));
    }
    // The second context is made with the first fence, so an unused device has none.
    let reader = OnceLock::new();
    Ok(Box::new(move || {
        let made = reader.get_or_init(|| Reader::new(hal).map(Arc::new));
        let (reader, raw) = (made.clone()?, std::ptr::null_mut());
        Ok(Box::new(GlFence { reader, raw }))
    }))
}

fn failed(call: &'static str) -> impl Fn(egl::Error) -> Reason {
    move |error| match error {
        egl::Error::ContextLost => Reason::DeviceGone,
        error => driver_error(call, error.native(), None),
    }
}

impl<C: Context> Reader<C> {
    fn new(hal: C) -> Result<Self, Reason> {
        let (instance, display, shared) = hal.egl();
        let load = |name| (instance.get_proc_address(name)).ok_or(Reason::MissingFunction(name));
        let (make, flush) = (load("glFenceSync")?, load("glFlush")?);
        let (wait, delete) = (load("glClientWaitSync")?, load("glDeleteSync")?);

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
        let context = create(egl::CONTEXT_OPENGL_ROBUST_ACCESS)
            .or_else(|_| create(ROBUST_ACCESS_EXT))
            .or_else(|_| create(egl::NONE));
        // A thread that had no API bound is left with this one.
        let _ = instance.bind_api(bound);
        let context = context.map_err(failed("eglCreateContext"))?;
        // SAFETY: the fields have the signatures that GL gives these functions.
        unsafe {
            Ok(Self {
                hal,
                context,
                make: transmute::<extern "system" fn(), MakeFence>(make),
                flush,
                wait: transmute::<extern "system" fn(), Wait>(wait),
                delete: transmute::<extern "system" fn(), Delete>(delete),
            })
        }
    }

    /// Makes our context current on this thread, or no longer so.
    fn set_current(&self, wanted: bool) -> Result<(), Reason> {
        let ((instance, display, _), ours) = (self.hal.egl(), Some(self.context));
        if (instance.get_current_context() == ours) == wanted {
            return Ok(());
        }
        (instance.make_current(display, None, None, ours.filter(|_| wanted)))
            .map_err(failed("eglMakeCurrent"))
    }
}

impl<C: Context> Drop for Reader<C> {
    fn drop(&mut self) {
        let (instance, display, _) = self.hal.egl();
        // If this fails, the context goes with its display.
        let _ = instance.destroy_context(display, self.context);
    }
}

impl<C: Context> Fence for GlFence<C> {
    fn signal(&mut self, _: Serial) -> Result<(), Reason> {
        let Self { reader, raw } = self;
        // SAFETY: hal's context is current. The earlier sync object, which may be null, is not used
        // again. A fence that is not flushed may never be reached.
        reader.hal.while_current(|| unsafe {
            (reader.delete)(*raw);
            *raw = (reader.make)(GL_SYNC_GPU_COMMANDS_COMPLETE, 0);
            (reader.flush)();
        });
        match raw.is_null() {
            true => Err(driver_error("glFenceSync", 0, None)),
            false => Ok(()),
        }
    }

    fn wait(&self, timeout: Duration) -> Result<bool, Reason> {
        let Self { reader, raw } = self;
        // The thread that waits has the context, and is polling.
        if timeout.is_zero() {
            return Ok(false);
        }
        reader.set_current(true)?;
        // SAFETY: a context is current that shares the sync object, which is alive.
        poll(timeout, || match unsafe { (reader.wait)(*raw, 0, 0) } {
            GL_ALREADY_SIGNALED | GL_CONDITION_SATISFIED => Ok(true),
            GL_TIMEOUT_EXPIRED => Ok(false),
            _ => Err(driver_error("glClientWaitSync", 0, None)),
        })
    }

    fn leave(&self) {
        // If this fails the context is lost, and goes with its display.
        let _ = self.reader.set_current(false);
    }
}

impl<C: Context> Drop for GlFence<C> {
    fn drop(&mut self) {
        // With the context lost there is nothing left to delete.
        if !self.raw.is_null() && self.reader.set_current(true).is_ok() {
            // SAFETY: as in `wait`, and the sync object is not used again.
            unsafe { (self.reader.delete)(self.raw) };
            self.leave();
        }
    }
}
