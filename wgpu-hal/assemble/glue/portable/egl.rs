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

use alloc::boxed::Box;
use alloc::sync::Arc;
use core::ffi::c_void;
use core::time::Duration;

use khronos_egl as egl;
use wgpu_hal_portable::pacing::{driver_error, Reason, Serial};
use wgpu_hal_portable::{Fence, Fences};

use super::{AdapterContext, EglContext};
use crate::gles::Device;
use crate::portable::fence::Hal;

/// From `EGL_EXT_create_context_robustness`.
const ROBUST_ACCESS_EXT: i32 = 0x30BF;

type Handle = *mut c_void;

struct Reader {
    hal: &'static AdapterContext,
    egl: &'static EglContext,
    context: egl::Context,
    wait: unsafe extern "system" fn(Handle, u32, u64) -> u32,
    delete: unsafe extern "system" fn(Handle),
}

// SAFETY: EGL's displays and functions are for any thread. hal's context is used under its lock, and
// EGL refuses to make ours current on a second thread.
unsafe impl Send for Reader {}
// SAFETY: as above.
unsafe impl Sync for Reader {}

struct GlFence {
    reader: Arc<Reader>,
    /// Null until the first signal.
    raw: Handle,
}

// SAFETY: a sync object belongs to the contexts that share it, and to no thread.
unsafe impl Send for GlFence {}
// SAFETY: as above.
unsafe impl Sync for GlFence {}

impl Device {
    pub(crate) fn pacing_fences(&'static self, _: Hal) -> Result<Fences, Reason> {
        let hal = self.context();
        let egl = hal.egl.as_ref().ok_or(Reason::ForeignContext)?;
        let extensions = (egl.instance).query_string(Some(egl.display), egl::EXTENSIONS);
        let listed = extensions.map(|list| list.to_string_lossy());
        let needed = ["EGL_KHR_no_config_context", "EGL_KHR_surfaceless_context"];
        let is_missing = |name: &&str| !listed.as_ref().is_ok_and(|list| list.contains(name));
        if let Some(name) = needed.into_iter().find(is_missing) {
            return Err(Reason::MissingFunction(name));
        }
        // The second context is made with the first fence, so an unused device has none.
        let reader = std::sync::OnceLock::new();
        Ok(Box::new(move || {
            let made = reader.get_or_init(|| Reader::new(hal).map(Arc::new));
            let (reader, raw) = (made.clone()?, core::ptr::null_mut());
            Ok(Box::new(GlFence { reader, raw }))
        }))
    }
}

fn failed(call: &'static str) -> impl Fn(egl::Error) -> Reason {
    move |error| match error {
        egl::Error::ContextLost => Reason::DeviceGone,
        error => driver_error(call, error.native(), None),
    }
}

impl Reader {
    fn new(hal: &'static AdapterContext) -> Result<Self, Reason> {
        let egl = hal.egl.as_ref().ok_or(Reason::ForeignContext)?;
        let instance = &egl.instance;
        let load = |name| (instance.get_proc_address(name)).ok_or(Reason::MissingFunction(name));
        let (wait, delete) = (load("glClientWaitSync")?, load("glDeleteSync")?);

        let api = instance.query_context(egl.display, egl.raw, egl::CONTEXT_CLIENT_TYPE);
        let api = api.map_err(failed("eglQueryContext"))? as egl::Enum;
        let minor = if api == egl::OPENGL_API { 3 } else { 0 };
        let (major_name, minor_name) = (egl::CONTEXT_MAJOR_VERSION, egl::CONTEXT_MINOR_VERSION);
        // SAFETY: the display has the extension that allows a null configuration.
        let no_config = unsafe { egl::Config::from_ptr(core::ptr::null_mut()) };
        let bound = instance.query_api();
        instance.bind_api(api).map_err(failed("eglBindAPI"))?;
        let create = |robust: i32| {
            let wanted = [major_name, 3, minor_name, minor, robust, 1, egl::NONE];
            instance.create_context(egl.display, no_config, Some(egl.raw), &wanted)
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
                egl,
                context,
                wait: core::mem::transmute(wait),
                delete: core::mem::transmute(delete),
            })
        }
    }

    /// Makes our context current on this thread, or no longer so.
    fn set_current(&self, wanted: bool) -> Result<(), Reason> {
        let (instance, ours) = (&self.egl.instance, Some(self.context));
        if (instance.get_current_context() == ours) == wanted {
            return Ok(());
        }
        (instance.make_current(self.egl.display, None, None, ours.filter(|_| wanted)))
            .map_err(failed("eglMakeCurrent"))
    }
}

impl Drop for Reader {
    fn drop(&mut self) {
        // If this fails, the context goes with its display.
        let _ = (self.egl.instance).destroy_context(self.egl.display, self.context);
    }
}

impl Fence for GlFence {
    fn signal(&mut self, _: Serial) -> Result<(), Reason> {
        use glow::HasContext;
        let gl = self.reader.hal.lock();
        // SAFETY: hal's context is current. The earlier sync object, which may be null, is not used
        // again. A fence that is not flushed may never be reached.
        unsafe {
            (self.reader.delete)(core::mem::replace(&mut self.raw, core::ptr::null_mut()));
            let fence = gl.fence_sync(glow::SYNC_GPU_COMMANDS_COMPLETE, 0);
            self.raw = (fence.map_err(|_| driver_error("glFenceSync", 0, None))?.0).cast();
            gl.flush();
        }
        Ok(())
    }

    fn wait(&self, timeout: Duration) -> Result<bool, Reason> {
        let Self { reader, raw } = self;
        // The thread that waits has the context, and is polling.
        if timeout.is_zero() {
            return Ok(false);
        }
        reader.set_current(true)?;
        // SAFETY: a context is current that shares the sync object, which is alive.
        wgpu_hal_portable::poll(timeout, || match unsafe { (reader.wait)(*raw, 0, 0) } {
            glow::ALREADY_SIGNALED | glow::CONDITION_SATISFIED => Ok(true),
            glow::TIMEOUT_EXPIRED => Ok(false),
            _ => Err(driver_error("glClientWaitSync", 0, None)),
        })
    }

    fn leave(&self) {
        // If this fails the context is lost, and goes with its display.
        let _ = self.reader.set_current(false);
    }
}

impl Drop for GlFence {
    fn drop(&mut self) {
        // With the context lost there is nothing left to delete.
        if !self.raw.is_null() && self.reader.set_current(true).is_ok() {
            // SAFETY: as in `wait`, and the sync object is not used again.
            unsafe { (self.reader.delete)(self.raw) };
            self.leave();
        }
    }
}
