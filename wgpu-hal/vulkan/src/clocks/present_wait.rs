//! The display clock that a thread waits on: present wait, in either version.

use std::sync::Arc;
use std::time::{Duration, Instant};

use ash::vk;
use wgpu_hal_pacing::graphics::DisplayClock;
use wgpu_hal_pacing::{PresentId, Reason, SwapchainId};

use super::handles::Handles;
use crate::driver::{IdVersion, WaitFunctions, failed, newer};

pub(crate) struct PresentWait {
    handles: Arc<Handles>,
    functions: WaitFunctions,
}

impl PresentWait {
    /// `None` if there is neither version.
    ///
    /// # Safety
    /// `functions` must be those of the device in `handles`.
    pub unsafe fn new(handles: &Arc<Handles>, functions: WaitFunctions) -> Option<Self> {
        let handles = Arc::clone(handles);
        (functions.first.is_some() || functions.second.is_some())
            .then_some(Self { handles, functions })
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
            let (functions, ids) = (self.functions, self.handles.id_version(swapchain));
            // SAFETY: `handles` keeps device and swapchain alive, and the swapchain unretired. The
            // engine waits only on one whose clock this is.
            let wait = |raw| unsafe {
                Some(match ids? {
                    IdVersion::First => functions.first?(device, raw, present.0, info.timeout),
                    IdVersion::Second => functions.second?(device, raw, &info),
                })
            };
            let start = Instant::now();
            match self.handles.with_swapchain(swapchain, wait).flatten() {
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
