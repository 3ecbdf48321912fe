//! The display clock that a thread waits on: present wait, in either version.

use std::sync::Arc;
use std::time::{Duration, Instant};

use ash::vk;
use wgpu_hal_pacing::graphics::DisplayClock;
use wgpu_hal_pacing::{PresentId, Reason, SwapchainId};

use super::handles::Handles;
use crate::driver::{failed, newer};

#[derive(Clone, Copy)]
pub(crate) enum WaitFunction {
    First(vk::PFN_vkWaitForPresentKHR),
    /// Only for swapchains that were made with its flag.
    Second(newer::WaitForPresent2),
}

pub(crate) struct PresentWait {
    handles: Arc<Handles>,
    wait: WaitFunction,
}

impl PresentWait {
    /// # Safety
    /// `wait` must be that of the device in `handles`.
    pub unsafe fn new(handles: &Arc<Handles>, wait: WaitFunction) -> Self {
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
            let info = newer::Wait2Info {
                present_id: present.0,
                timeout: timeout.as_nanos() as u64,
                ..Default::default()
            };
            // SAFETY: `handles` keeps device and swapchain alive, and the swapchain unretired. The
            // engine waits only on one whose clock this is.
            let wait = |raw| unsafe {
                match self.wait {
                    WaitFunction::First(wait) => wait(device, raw, info.present_id, info.timeout),
                    WaitFunction::Second(wait) => wait(device, raw, &info),
                }
            };
            let start = Instant::now();
            match self.handles.with_swapchain(swapchain, wait) {
                Some(vk::Result::SUCCESS | vk::Result::SUBOPTIMAL_KHR) => Ok(true),
                Some(vk::Result::TIMEOUT) => Ok(false),
                // Mesa's `x11_wait_for_present` (25.0 to 26.1) answers so for a time-out. A device that
                // is really lost answers the next wait at once.
                Some(vk::Result::ERROR_DEVICE_LOST) if start.elapsed() >= timeout / 2 => Ok(false),
                Some(error) => Err(failed("vkWaitForPresentKHR", error)),
                None => Err(Reason::NoSwapchain),
            }
        })
    }
}
