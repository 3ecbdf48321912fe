//! The display clock: `VK_KHR_present_wait`.

use std::sync::Arc;
use std::time::Duration;

use ash::vk;
use wgpu_hal_pacing::graphics::DisplayClock;
use wgpu_hal_pacing::{PresentId, Reason, SwapchainId};

use super::handles::Handles;
use crate::vulkan::failed;

pub(crate) struct PresentWait {
    handles: Arc<Handles>,
    wait: vk::PFN_vkWaitForPresentKHR,
}

impl PresentWait {
    /// # Safety
    /// `wait` must be that of the device in `handles`.
    pub unsafe fn new(handles: &Arc<Handles>, wait: vk::PFN_vkWaitForPresentKHR) -> Self {
        let handles = Arc::clone(handles);
        Self { handles, wait }
    }
}

impl DisplayClock for PresentWait {
    fn wait(
        &self,
        swapchain: SwapchainId,
        present: PresentId,
        timeout: Duration,
    ) -> Result<bool, Reason> {
        self.handles.with_device(|device| {
            // SAFETY: `handles` keeps device and swapchain alive, and the swapchain unretired.
            let wait =
                |raw| unsafe { (self.wait)(device, raw, present.0, timeout.as_nanos() as u64) };
            match self.handles.with_swapchain(swapchain, wait) {
                Some(vk::Result::SUCCESS | vk::Result::SUBOPTIMAL_KHR) => Ok(true),
                Some(vk::Result::TIMEOUT) => Ok(false),
                Some(error) => Err(failed("vkWaitForPresentKHR", error)),
                None => Err(Reason::NoSwapchain),
            }
        })
    }
}
