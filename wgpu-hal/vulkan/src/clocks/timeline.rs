//! The GPU clock: each timed submit signals a timeline semaphore with its serial, and carries
//! timestamps where the device has them.

use std::sync::Arc;
use std::time::Duration;

use ash::vk;
use wgpu_hal_pacing::graphics::{Finish, GpuClock};
use wgpu_hal_pacing::{Reason, Serial};

use super::handles::Handles;
use super::semaphore::Semaphore;
use super::stamps::Stamps;
use crate::driver::{Timelines, Timestamps};

pub(crate) struct Timeline {
    semaphore: Semaphore,
    stamps: Option<Stamps>,
}

impl Timeline {
    /// # Safety
    /// The functions must be those of the device in `handles`.
    pub unsafe fn new(
        handles: &Arc<Handles>,
        timelines: Timelines,
        timestamps: Option<Timestamps>,
    ) -> Self {
        // SAFETY: passed on to the caller.
        unsafe {
            Self {
                semaphore: Semaphore::new(handles, timelines),
                stamps: timestamps.map(|functions| Stamps::new(handles, functions)),
            }
        }
    }

    /// What a timed submit signals. The engine plans none before this clock has started.
    pub fn semaphore(&self) -> vk::Semaphore {
        self.semaphore.raw().unwrap_or_default()
    }

    /// The command buffers that stamp `submit`, to go first and last in it.
    pub fn stamp(&self, submit: Serial) -> Option<[vk::CommandBuffer; 2]> {
        self.stamps.as_ref()?.claim(submit)
    }

    /// # Safety
    /// `device` must be the one that `revoke_device` returned, and every submit complete.
    pub unsafe fn destroy(&self, device: vk::Device) {
        // SAFETY: passed on to the caller.
        unsafe {
            self.stamps.iter().for_each(|stamps| stamps.destroy());
            self.semaphore.destroy(device);
        }
    }
}

impl GpuClock for Timeline {
    fn start(&self) -> Result<(), Reason> {
        self.semaphore.create()?;
        self.stamps.iter().for_each(Stamps::create);
        Ok(())
    }

    fn has_timestamps(&self) -> bool {
        self.stamps.is_some()
    }

    fn wait(&self, submit: Serial, timeout: Duration) -> Result<Option<Finish>, Reason> {
        let stamps = self.stamps.as_ref();
        // There is most time for this while the GPU is still busy.
        if let Some(stamps) = stamps {
            stamps.calibrate();
        }
        let finish = || {
            // SAFETY: this runs only once the semaphore has reached the submit's serial.
            let stamped = stamps.and_then(|stamps| unsafe { stamps.finished(submit) });
            stamped.unwrap_or(Finish::Seen)
        };
        Ok(self.semaphore.wait(submit.0, timeout)?.then(finish))
    }
}
