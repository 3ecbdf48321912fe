//! The driver's pacer: NVIDIA Reflex. The machine names only swapchains that have opted in.

use std::sync::Arc;
use std::time::Duration;

use ash::vk;
use wgpu_hal_pacing::graphics::{DriverPacer, Marker, SleepId, SleepMode};
use wgpu_hal_pacing::{FrameId, FrameReport, Reason, SwapchainId};

use super::handles::Handles;
use super::semaphore::Semaphore;
use crate::vulkan::{Nvidia, Timelines};

pub(crate) struct Reflex {
    handles: Arc<Handles>,
    nvidia: Nvidia,
    /// The driver signals it to end a sleep.
    semaphore: Semaphore,
}

impl Reflex {
    /// # Safety
    /// The functions must be those of the device in `handles`.
    pub unsafe fn new(handles: &Arc<Handles>, nvidia: Nvidia, timelines: Timelines) -> Self {
        Self {
            handles: Arc::clone(handles),
            nvidia,
            // SAFETY: passed on to the caller.
            semaphore: unsafe { Semaphore::new(handles, timelines) },
        }
    }

    /// # Safety
    /// `device` must be the one that `revoke_device` returned.
    pub unsafe fn destroy(&self, device: vk::Device) {
        // SAFETY: Vulkan asks only that no submit still uses a semaphore, and none ever uses this
        // one. It has no call to cancel a sleep, nor a promise that a wait for one would end.
        unsafe { self.semaphore.destroy(device) };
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
        Ok(asked.transpose()?.is_some())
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
