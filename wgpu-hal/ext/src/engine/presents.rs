//! Follows swapchains from creation to retirement, and marks and times their presents.

use std::sync::Arc;

use ash::vk;

use super::{Engine, Swapchain};
use crate::pacer::{Display, Stage, Time};
use crate::{FrameId, NewSwapchain};

/// The id in a `VkPresentIdKHR`. It belongs to one swapchain, and strictly increases there.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct PresentId(pub u64);

/// What was decided before one present.
pub(crate) struct PresentPlan {
    /// Set for a frame's first present to the pacing window.
    frame: Option<FrameId>,
    pacing: bool,
    with_id: bool,
    start: Time,
}

impl PresentPlan {
    /// The id that this present carries. It equals the frame's where the order allows, which makes
    /// captures easier to read.
    pub fn id_after(&self, last: PresentId) -> Option<PresentId> {
        let frame = self.frame.map_or(0, FrameId::get);
        self.with_id.then_some(PresentId(frame.max(last.0 + 1)))
    }
}

impl Engine {
    /// # Safety
    /// The swapchain must be this device's, and both must stay alive until [`Self::retire`].
    pub(crate) unsafe fn adopt(self: &Arc<Self>, new: NewSwapchain, images: u32) -> Arc<Swapchain> {
        let swapchain = Arc::new(Swapchain::new(new, images));
        self.update(|state, _| state.change_windows(|windows| windows.add(Arc::clone(&swapchain))));
        self.start_if_automatic();
        self.apply_modes();
        swapchain
    }

    pub(crate) fn retire(&self, swapchain: &Arc<Swapchain>) {
        self.update(|state, _| state.change_windows(|windows| windows.remove(swapchain)));
        swapchain.gate.close();
    }

    pub(crate) fn leave_present_ids_to_user(&self) {
        self.state.lock().user_present_ids = true;
    }

    /// The time at which an acquire starts, if it is to be timed.
    pub(crate) fn before_acquire(self: &Arc<Self>, swapchain: &Arc<Swapchain>) -> Option<Time> {
        self.is_active().then(|| {
            self.sleep_if_owed(|windows| windows.is_pacing(swapchain));
            self.clock.now()
        })
    }

    pub(crate) fn acquired(&self, swapchain: &Arc<Swapchain>, start: Time) {
        let (mut state, now) = (self.state.lock(), self.clock.now());
        state.windows.acquired(swapchain);
        match state.windows.is_pacing(swapchain) {
            true => state.pacer.acquired(start, now),
            false => state.pacer.waited(start, now),
        }
    }

    pub(crate) fn plan_present(&self, swapchain: &Arc<Swapchain>) -> Option<PresentPlan> {
        if !self.is_active() {
            return None;
        }
        let (mut state, now) = (self.state.lock(), self.clock.now());
        let pacing = state.change_windows(|windows| windows.presenting(swapchain));
        let frame = state.pacer.owner().filter(|_| pacing);
        let markers = frame.and_then(|frame| state.advance(frame, Stage::Presented, now));
        let plan = PresentPlan {
            frame: frame.filter(|_| markers.is_some()),
            pacing,
            with_id: self.functions.present_ids && !state.user_present_ids,
            start: now,
        };
        drop(state);
        if let Some(markers) = markers {
            self.send(markers);
        }
        Some(plan)
    }

    /// The present is over. `id` is the one that the driver accepted.
    pub(crate) fn presented(
        self: &Arc<Self>,
        swapchain: &Arc<Swapchain>,
        plan: &PresentPlan,
        id: Option<PresentId>,
    ) {
        let markers = self.update(|state, now| {
            state.automatic.owed |= plan.pacing;
            let Some(frame) = plan.frame.filter(|_| state.windows.is_pacing(swapchain)) else {
                state.pacer.waited(plan.start, now);
                return None;
            };
            let id = id.filter(|_| self.functions.wait_for_present.is_some());
            // Waiting for presents in the other modes would cap their frame rate.
            let display = if !swapchain.fifo || state.inert.is_some() {
                Display::Free
            } else if id.is_some_and(|id| state.flips.watch(swapchain, frame, id, now)) {
                self.presented.notify();
                Display::Watched
            } else {
                let images = swapchain.images;
                Display::Blind { images }
            };
            state.pacer.presented(frame, display, plan.start, now);
            Some(state.markers(frame, &[vk::LatencyMarkerNV::PRESENT_END]))
        });
        if let Some(markers) = markers {
            self.send(markers);
        }
        self.sleep_if_owed(|windows| !windows.any_holds_image());
    }
}
