//! A timeline semaphore of our own, made on first use.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use ash::vk;
use wgpu_hal_pacing::Reason;

use super::handles::Handles;
use crate::driver::Timelines;

pub(super) struct Semaphore {
    handles: Arc<Handles>,
    functions: Timelines,
    raw: OnceLock<vk::Semaphore>,
}

impl Semaphore {
    /// # Safety
    /// `functions` must be those of the device in `handles`.
    pub unsafe fn new(handles: &Arc<Handles>, functions: Timelines) -> Self {
        Self {
            handles: Arc::clone(handles),
            functions,
            raw: OnceLock::new(),
        }
    }

    /// The engine calls this once.
    pub fn create(&self) -> Result<(), Reason> {
        self.handles.with_device(|device| {
            // SAFETY: the functions are this device's, and `with_device` keeps it alive.
            let raw = unsafe { self.functions.create(device) }?;
            self.raw.get_or_init(|| raw);
            Ok(())
        })
    }

    /// `None` until it has been made.
    pub fn raw(&self) -> Option<vk::Semaphore> {
        self.raw.get().copied()
    }

    /// Whether it reached `value` in time.
    pub fn wait(&self, value: u64, timeout: Duration) -> Result<bool, Reason> {
        let Some(raw) = self.raw() else {
            return Ok(false);
        };
        // SAFETY: `with_device` keeps the device alive, and `destroy` comes after its last call.
        let wait = |device| unsafe { self.functions.wait(device, (raw, value), timeout) };
        self.handles.with_device(wait)
    }

    /// As [`Self::wait`], once the device has been revoked. A lost device signals nothing more.
    ///
    /// # Safety
    /// `device` must be the one that `revoke_device` returned.
    pub unsafe fn reaches(&self, device: vk::Device, value: u64, timeout: Duration) -> bool {
        // SAFETY: passed on to the caller.
        let wait = |raw| unsafe { self.functions.wait(device, (raw, value), timeout) };
        self.raw().map(wait) != Some(Ok(false))
    }

    /// # Safety
    /// `device` must be the one that `revoke_device` returned, and every submit that uses the
    /// semaphore must be complete.
    pub unsafe fn destroy(&self, device: vk::Device) {
        if let Some(raw) = self.raw() {
            // SAFETY: our own calls ended with the revocation, and the caller vouches for submits.
            unsafe { self.functions.destroy(device, raw) };
        }
    }
}
