//! The GPU clock: each timed submit signals a timeline semaphore with its serial.

use std::sync::Arc;
use std::time::Duration;

use ash::vk;
use wgpu_hal_pacing::graphics::{Finish, GpuClock};
use wgpu_hal_pacing::{Reason, Serial};

use super::handles::Handles;
use super::semaphore::Semaphore;
use crate::vulkan::Timelines;

pub(crate) struct Timeline(Semaphore);

impl Timeline {
    /// # Safety
    /// `functions` must be those of the device in `handles`.
    pub unsafe fn new(handles: &Arc<Handles>, functions: Timelines) -> Self {
        // SAFETY: passed on to the caller.
        Self(unsafe { Semaphore::new(handles, functions) })
    }

    /// What a timed submit signals. The engine plans none before this clock has started.
    pub fn semaphore(&self) -> vk::Semaphore {
        self.0.raw().unwrap_or_default()
    }

    /// # Safety
    /// `device` must be the one that `revoke_device` returned, and every submit complete.
    pub unsafe fn destroy(&self, device: vk::Device) {
        // SAFETY: passed on to the caller.
        unsafe { self.0.destroy(device) };
    }
}

impl GpuClock for Timeline {
    fn start(&self) -> Result<(), Reason> {
        self.0.create()
    }

    fn has_timestamps(&self) -> bool {
        false
    }

    fn wait(&self, submit: Serial, timeout: Duration) -> Result<Option<Finish>, Reason> {
        Ok(self.0.wait(submit.0, timeout)?.then_some(Finish::Seen))
    }
}
