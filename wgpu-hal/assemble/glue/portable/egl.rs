//! The GPU clock's fences under EGL.
//!
//! Hal's own can be read only with the context current, and no thread of ours may make it so: each
//! adapter of an instance has its own lock on the one context, and panics if it finds that in use.
//! EGL's fences need no context, so they can also be read while a present blocks for vsync. They
//! are polled, because a driver may hold the display's lock through a wait.

use alloc::boxed::Box;
use core::ffi::c_void;
use core::time::Duration;

use wgpu_hal_portable::pacing::{driver_error, Reason, Serial};
use wgpu_hal_portable::{Fence, Fences};

use super::{AdapterContext, EglContext};
use crate::gles::Device;
use crate::portable::fence::Hal;

/// From `EGL_KHR_fence_sync`, which more drivers have than EGL 1.5.
const SYNC_FENCE: u32 = 0x30F9;
const TIMEOUT_EXPIRED: i32 = 0x30F5;
const CONDITION_SATISFIED: i32 = 0x30F6;

type Handle = *mut c_void;

#[derive(Clone, Copy)]
struct Syncs {
    context: &'static AdapterContext,
    egl: &'static EglContext,
    create: unsafe extern "system" fn(Handle, u32, *const i32) -> Handle,
    destroy: unsafe extern "system" fn(Handle, Handle) -> u32,
    wait: unsafe extern "system" fn(Handle, Handle, i32, u64) -> i32,
}

// SAFETY: EGL's displays and functions are for any thread, and the context is used under its lock.
unsafe impl Send for Syncs {}
// SAFETY: as above.
unsafe impl Sync for Syncs {}

struct EglFence {
    syncs: Syncs,
    /// Null until the first signal.
    raw: Handle,
}

// SAFETY: any thread may wait for or destroy an EGL sync object.
unsafe impl Send for EglFence {}
// SAFETY: as above.
unsafe impl Sync for EglFence {}

impl Device {
    pub(crate) fn pacing_fences(&'static self, _: Hal) -> Result<Fences, Reason> {
        let syncs = Syncs::load(self.context())?;
        let raw = core::ptr::null_mut;
        // A display can have the extension while its context cannot make fences.
        EglFence { syncs, raw: raw() }.signal(Serial::default())?;
        Ok(Box::new(move || {
            Ok(Box::new(EglFence { syncs, raw: raw() }))
        }))
    }
}

impl Syncs {
    fn load(context: &'static AdapterContext) -> Result<Self, Reason> {
        let egl = context.egl.as_ref().ok_or(Reason::ForeignContext)?;
        let extensions = (egl.instance).query_string(Some(egl.display), khronos_egl::EXTENSIONS);
        let is_listed =
            extensions.is_ok_and(|list| list.to_string_lossy().contains("EGL_KHR_fence_sync"));
        let load = |name| {
            let function = egl.instance.get_proc_address(name);
            (function.filter(|_| is_listed)).ok_or(Reason::MissingFunction(name))
        };
        // SAFETY: the fields have the signatures that the extension gives these functions.
        unsafe {
            Ok(Self {
                context,
                egl,
                create: core::mem::transmute(load("eglCreateSyncKHR")?),
                destroy: core::mem::transmute(load("eglDestroySyncKHR")?),
                wait: core::mem::transmute(load("eglClientWaitSyncKHR")?),
            })
        }
    }

    fn failure(&self, call: &'static str) -> Reason {
        match self.egl.instance.get_error() {
            Some(khronos_egl::Error::ContextLost) => Reason::DeviceGone,
            error => driver_error(call, error.map_or(0, |error| error.native()), None),
        }
    }
}

impl Fence for EglFence {
    fn signal(&mut self, _: Serial) -> Result<(), Reason> {
        let syncs = self.syncs;
        let gl = syncs.context.lock();
        // SAFETY: the display is alive, and its context is current.
        let raw =
            unsafe { (syncs.create)(syncs.egl.display.as_ptr(), SYNC_FENCE, core::ptr::null()) };
        if raw.is_null() {
            return Err(syncs.failure("eglCreateSyncKHR"));
        }
        // SAFETY: the context is current. A fence that is not flushed may never be reached.
        unsafe { glow::HasContext::flush(&*gl) };
        *self = Self { syncs, raw };
        Ok(())
    }

    fn wait(&self, timeout: Duration) -> Result<bool, Reason> {
        let Self { syncs, raw } = self;
        wgpu_hal_portable::poll(timeout, || {
            // SAFETY: the display and the sync object are alive.
            match unsafe { (syncs.wait)(syncs.egl.display.as_ptr(), *raw, 0, 0) } {
                CONDITION_SATISFIED => Ok(true),
                TIMEOUT_EXPIRED => Ok(false),
                _ => Err(syncs.failure("eglClientWaitSyncKHR")),
            }
        })
    }
}

impl Drop for EglFence {
    fn drop(&mut self) {
        if !self.raw.is_null() {
            // SAFETY: the display is alive, and the sync object is not used again.
            unsafe { (self.syncs.destroy)(self.syncs.egl.display.as_ptr(), self.raw) };
        }
    }
}
