//! The GPU clock's fences on GL.
//!
//! A GL fence can be read only with a context current, and no thread of ours may make hal's so. hal
//! panics if it finds that context in use, and NVIDIA's Linux driver (580) waits for the GPU whenever a
//! context moves to another thread. So we read fences through a context of our own that shares hal's
//! objects, which also works while a present blocks for vsync. EGL's own fences would need none, but
//! that driver waits for the GPU when it makes one.
//!
//! Our context stays current on the thread that waits. With that driver, making it current costs the
//! GPU about 0.4 ms each time.

#![allow(unsafe_code, reason = "EGL, WGL and GL are C interfaces")]

#[cfg(not(windows))]
pub mod egl;
#[cfg(windows)]
pub mod wgl;

use std::ffi::c_void;
use std::mem::transmute;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use wgpu_hal_pacing::{Reason, Serial, driver_error};

use crate::fence::{Buffers, Fence, Fences, poll};

const GL_SYNC_GPU_COMMANDS_COMPLETE: u32 = 0x9117;
const GL_ALREADY_SIGNALED: u32 = 0x911A;
const GL_TIMEOUT_EXPIRED: u32 = 0x911B;
const GL_CONDITION_SATISFIED: u32 = 0x911C;

type Handle = *mut c_void;
type Function = unsafe extern "system" fn();
type MakeFence = unsafe extern "system" fn(u32, u32) -> Handle;
type Wait = unsafe extern "system" fn(Handle, u32, u64) -> u32;
type Delete = unsafe extern "system" fn(Handle);

/// The context that hal draws with.
///
/// # Safety
/// It must stay valid for as long as this lives, and `while_current` must make it current.
pub unsafe trait HalContext: Copy + Send + Sync + 'static {
    /// Runs `work` under hal's lock, with the context current.
    fn while_current<R>(&self, work: impl FnOnce() -> R) -> R;
}

/// A context that shares hal's objects. Dropping it destroys it.
trait OwnContext: Send + Sync + 'static {
    /// A function of GL's, for either context. hal's is current.
    fn function(&self, name: &'static str) -> Option<Function>;

    /// Makes it current on this thread, or no longer so.
    fn set_current(&self, wanted: bool) -> Result<(), Reason>;
}

struct Reader<H, O> {
    hal: H,
    own: O,
    make: MakeFence,
    flush: Function,
    wait: Wait,
    delete: Delete,
}

struct GlFence<H: HalContext, O: OwnContext> {
    reader: Arc<Reader<H, O>>,
    /// Null until the first signal.
    raw: Handle,
}

// SAFETY: a sync object belongs to the contexts that share it, and to no thread.
unsafe impl<H: HalContext, O: OwnContext> Send for GlFence<H, O> {}
// SAFETY: as above.
unsafe impl<H: HalContext, O: OwnContext> Sync for GlFence<H, O> {}

/// The fences of `hal`'s work. `share` makes our context, while hal's is current. It is called for the
/// first fence, so an unused device has no second context.
fn fences<H: HalContext, O: OwnContext>(hal: H, share: fn(H) -> Result<O, Reason>) -> Fences {
    let reader = OnceLock::new();
    Box::new(move || {
        let make = || hal.while_current(|| Reader::new(hal, share(hal)?).map(Arc::new));
        let (reader, raw) = (reader.get_or_init(make).clone()?, std::ptr::null_mut());
        Ok(Box::new(GlFence { reader, raw }))
    })
}

impl<H, O: OwnContext> Reader<H, O> {
    fn new(hal: H, own: O) -> Result<Self, Reason> {
        let load = |name| own.function(name).ok_or(Reason::MissingFunction(name));
        // SAFETY: the fields have the signatures that GL gives these functions.
        unsafe {
            Ok(Self {
                make: transmute::<Function, MakeFence>(load("glFenceSync")?),
                flush: load("glFlush")?,
                wait: transmute::<Function, Wait>(load("glClientWaitSync")?),
                delete: transmute::<Function, Delete>(load("glDeleteSync")?),
                hal,
                own,
            })
        }
    }
}

impl<H: HalContext, O: OwnContext> Fence for GlFence<H, O> {
    fn signal(&mut self, _: Serial, _: Buffers<'_, '_>) -> Result<(), Reason> {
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
        reader.own.set_current(true)?;
        // SAFETY: a context is current that shares the sync object, which is alive.
        poll(timeout, || match unsafe { (reader.wait)(*raw, 0, 0) } {
            GL_ALREADY_SIGNALED | GL_CONDITION_SATISFIED => Ok(true),
            GL_TIMEOUT_EXPIRED => Ok(false),
            _ => Err(driver_error("glClientWaitSync", 0, None)),
        })
    }

    fn leave(&self) {
        // If this fails the context is lost, and goes with its display.
        let _ = self.reader.own.set_current(false);
    }
}

impl<H: HalContext, O: OwnContext> Drop for GlFence<H, O> {
    fn drop(&mut self) {
        // With the context lost there is nothing left to delete.
        if !self.raw.is_null() && self.reader.own.set_current(true).is_ok() {
            // SAFETY: as in `wait`, and the sync object is not used again.
            unsafe { (self.reader.delete)(self.raw) };
            self.leave();
        }
    }
}
