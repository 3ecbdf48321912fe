//! Lets an old validation layer see the signal of `vkLatencySleepNV`.
//!
//! Khronos validation before 1.3.266 stalls for ten seconds in a wait whose signal it has not seen.
//! This file can go once no supported system ships such a layer.

use std::cell::Cell;
use std::ffi::c_void;
use std::sync::LazyLock;

use ash::vk;
use latency_test_protocol::ANNOUNCE_SIGNALS_VARIABLE;

use crate::base::chain::code;

/// The loader's own `vkSignalSemaphore`, if signals are to go through every layer.
static FROM_THE_TOP: LazyLock<Option<vk::PFN_vkSignalSemaphore>> = LazyLock::new(|| {
    std::env::var_os(ANNOUNCE_SIGNALS_VARIABLE)?;
    // SAFETY: the loader is never closed again, and exports the function with this signature.
    unsafe {
        let loader = libc::dlopen(
            c"libvulkan.so.1".as_ptr(),
            libc::RTLD_NOW | libc::RTLD_NOLOAD,
        );
        let function = libc::dlsym(loader, c"vkSignalSemaphore".as_ptr());
        std::mem::transmute::<*mut c_void, Option<vk::PFN_vkSignalSemaphore>>(function)
    }
});

thread_local! {
    static IN_PROGRESS: Cell<bool> = const { Cell::new(false) };
}

/// Whether the `vkSignalSemaphore` on this thread is the layer's own.
pub fn is_in_progress() -> bool {
    IN_PROGRESS.get()
}

/// # Safety
/// `info` is a valid signal on `device`.
pub unsafe fn signal(device: &ash::Device, info: &vk::SemaphoreSignalInfo<'_>) -> vk::Result {
    let Some(from_the_top) = *FROM_THE_TOP else {
        // SAFETY: the caller's promise.
        return code(unsafe { device.signal_semaphore(info) });
    };
    IN_PROGRESS.set(true);
    // SAFETY: the caller's promise; a device has the same handle in every layer.
    let result = unsafe { from_the_top(device.handle(), info) };
    IN_PROGRESS.set(false);
    result
}
