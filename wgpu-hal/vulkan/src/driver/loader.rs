//! Loads device functions by name. Ash's stand-in for a missing function panics.

use std::ffi::CStr;

use ash::vk;
use wgpu_hal_pacing::Reason;

pub(super) struct Loader<'a> {
    pub instance: &'a ash::Instance,
    pub device: vk::Device,
}

impl Loader<'_> {
    /// # Safety
    /// The device must be alive, and `F` the function pointer type of `name`.
    pub unsafe fn get<F>(&self, name: &'static CStr) -> Result<F, Reason> {
        // SAFETY: the device is alive, and `name` ends in a nul.
        let address = unsafe {
            self.instance
                .get_device_proc_addr(self.device, name.as_ptr())
        };
        let address = address.ok_or(Reason::MissingFunction(name.to_str().unwrap_or_default()))?;
        // SAFETY: the caller names the function's real type.
        Ok(unsafe { std::mem::transmute_copy(&address) })
    }
}
