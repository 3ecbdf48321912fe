//! The driver's pacer: NVIDIA Reflex. The machine names only swapchains that have opted in.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use ash::vk;
use wgpu_hal_pacing::graphics::{DriverPacer, Marker, SleepId, SleepMode};
use wgpu_hal_pacing::{FrameId, FrameReport, Reason, SwapchainId};

use super::handles::Handles;
use super::semaphore::Semaphore;
use crate::driver::{Nvidia, Timelines};

/// How long a device that is dropped waits for a sleep that had timed out.
const LAST_WAIT: Duration = Duration::from_millis(100);

pub(crate) struct Reflex {
    handles: Arc<Handles>,
    nvidia: Nvidia,
    /// The driver signals it to end a sleep.
    semaphore: Semaphore,
    /// The latest sleep that the driver has accepted.
    last_sleep: AtomicU64,
}

impl Reflex {
    /// # Safety
    /// The functions must be those of the device in `handles`.
    pub unsafe fn new(handles: &Arc<Handles>, nvidia: Nvidia, timelines: Timelines) -> Self {
        Self {
            handles: Arc::clone(handles),
            nvidia,
            last_sleep: AtomicU64::new(0),
            // SAFETY: passed on to the caller.
            semaphore: unsafe { Semaphore::new(handles, timelines) },
        }
    }

    /// # Safety
    /// `device` must be the one that `revoke_device` returned.
    pub unsafe fn destroy(&self, device: vk::Device) {
        // A sleep cannot be cancelled. If one may still signal the semaphore, that goes only with
        // the device.
        let last = self.last_sleep.load(Ordering::Relaxed);
        // SAFETY: the caller vouches for the device, and no submit ever uses this semaphore.
        unsafe {
            if last == 0 || self.semaphore.reaches(device, last, LAST_WAIT) {
                self.semaphore.destroy(device);
            }
        }
    }
}

impl DriverPacer for Reflex {
    fn revision(&self) -> u32 {
        self.nvidia.revision
    }

    fn start(&self) -> Result<(), Reason> {
        self.semaphore.create()
    }

    fn set_mode(&self, swapchain: SwapchainId, mode: SleepMode) -> Result<(), Reason> {
        // SAFETY: `with_swapchain` keeps it alive, and it has opted in.
        let set = |raw| unsafe { self.nvidia.set_mode(raw, mode) };
        (self.handles.with_swapchain(swapchain, set)).unwrap_or(Ok(()))
    }

    fn sleep(&self, swapchain: SwapchainId, sleep: SleepId) -> Result<bool, Reason> {
        let asked = self.semaphore.raw().and_then(|semaphore| {
            // SAFETY: as in `set_mode`. A live swapchain's device is alive, and so is the semaphore.
            let ask = |raw| unsafe { self.nvidia.sleep(raw, (semaphore, sleep.0)) };
            self.handles.with_swapchain(swapchain, ask)
        });
        let accepted = asked.transpose()?.is_some();
        if accepted {
            self.last_sleep.store(sleep.0, Ordering::Relaxed);
        }
        Ok(accepted)
    }

    fn wait(&self, sleep: SleepId, timeout: Duration) -> Result<bool, Reason> {
        self.semaphore.wait(sleep.0, timeout)
    }

    fn mark(&self, swapchain: SwapchainId, frame: FrameId, markers: &[Marker]) {
        self.handles.with_swapchain(swapchain, |raw| {
            for &marker in markers {
                // SAFETY: as in `set_mode`.
                unsafe { self.nvidia.mark(raw, frame, marker) };
            }
        });
    }

    fn reports(&self, swapchain: SwapchainId) -> Vec<FrameReport> {
        // SAFETY: as in `set_mode`.
        let read = |raw| unsafe { self.nvidia.reports(raw) };
        (self.handles.with_swapchain(swapchain, read)).unwrap_or_default()
    }
}
