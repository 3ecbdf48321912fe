//! Our context on Windows.

use std::ffi::CString;
use std::io;
use std::mem::transmute;
use std::ptr::null_mut;

use wgpu_hal_pacing::{Reason, driver_error};
use windows_sys::Win32::Foundation::PROC;
use windows_sys::Win32::Graphics::OpenGL::{
    glFlush, wglDeleteContext, wglGetCurrentContext, wglGetCurrentDC, wglGetProcAddress,
    wglMakeCurrent,
};

use super::{Function, HalContext, Handle, OwnContext};
use crate::fence::Fences;

/// From `WGL_ARB_create_context`.
const CREATE: &str = "wglCreateContextAttribsARB";
const MAJOR_VERSION: i32 = 0x2091;
const MINOR_VERSION: i32 = 0x2092;

type Create = unsafe extern "system" fn(Handle, Handle, *const i32) -> Handle;

struct Context {
    /// The device context of hal's hidden window, which lives as long as hal's GL context.
    window: Handle,
    raw: Handle,
}

// SAFETY: these handles are for any thread, and WGL refuses to make a context current on a second one.
unsafe impl Send for Context {}
// SAFETY: as above.
unsafe impl Sync for Context {}

/// The fences of `hal`'s work.
pub fn fences(hal: impl HalContext) -> Fences {
    super::fences(hal, |_| share())
}

fn failed(call: &'static str) -> Reason {
    let code = io::Error::last_os_error().raw_os_error();
    driver_error(call, code.unwrap_or_default(), None)
}

fn load(name: &str) -> Option<Function> {
    let name = CString::new(name).ok()?;
    // SAFETY: the name ends in a zero. The result is cast to its true signature before any call.
    unsafe { transmute::<PROC, Option<Function>>(wglGetProcAddress(name.as_ptr().cast())) }
}

/// Shares the context that is current.
fn share() -> Result<Context, Reason> {
    let create = load(CREATE).ok_or(Reason::MissingFunction(CREATE))?;
    let wanted = [MAJOR_VERSION, 3, MINOR_VERSION, 3, 0];
    // SAFETY: that is the function's signature, the handles are current, and the list ends in a zero.
    let (window, raw) = unsafe {
        let (create, window) = (transmute::<Function, Create>(create), wglGetCurrentDC());
        let raw = create(window, wglGetCurrentContext(), wanted.as_ptr());
        (window, raw)
    };
    match raw.is_null() {
        true => Err(failed(CREATE)),
        false => Ok(Context { window, raw }),
    }
}

impl OwnContext for Context {
    fn function(&self, name: &'static str) -> Option<Function> {
        match name {
            // WGL looks up only what came after GL 1.1.
            "glFlush" => Some(glFlush),
            _ => load(name),
        }
    }

    fn set_current(&self, wanted: bool) -> Result<(), Reason> {
        let context = if wanted { self.raw } else { null_mut() };
        // SAFETY: the window and the context are alive.
        let is_done = unsafe {
            (wglGetCurrentContext() == self.raw) == wanted
                || wglMakeCurrent(self.window, context) != 0
        };
        (is_done.then_some(())).ok_or_else(|| failed("wglMakeCurrent"))
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        // SAFETY: it is ours, and is not used again. If this fails, it goes with the process.
        unsafe { wglDeleteContext(self.raw) };
    }
}
