//! Gives each submit its frame and its tag.

use ash::vk;

use super::Engine;
use crate::FrameId;
use crate::pacer::{Serial, Stage, Time};

/// What one submit carries for us.
pub(crate) struct SubmitPlan {
    /// It signals this semaphore with `serial`, which saves a submit of our own.
    pub semaphore: vk::Semaphore,
    pub serial: Serial,
    /// The `presentID` for a `VkLatencySubmissionPresentIdNV`, if it is to have one.
    pub tag: Option<u64>,
    frame: Option<FrameId>,
    start: Time,
}

/// The driver's explicit attribution, which lasts from a non-zero tag to a zero one.
#[derive(Default)]
pub(super) struct Tags {
    highest: u64,
    /// Whether a tag of ours is in force.
    in_force: bool,
}

impl Tags {
    fn next(&mut self, wanted: Option<FrameId>, theirs: Option<u64>) -> Option<u64> {
        let ours = wanted.map(FrameId::get).filter(|_| theirs.is_none());
        self.highest = self.highest.max(ours.or(theirs).unwrap_or(0));
        let was_in_force = std::mem::replace(&mut self.in_force, ours.is_some());
        match ours {
            Some(_) => Some(self.highest),
            None => (was_in_force && theirs.is_none()).then_some(0),
        }
    }
}

impl Engine {
    /// Called under the queue's lock. `their_tag` is one that the application has chained itself.
    pub(crate) fn plan_submit(&self, their_tag: Option<u64>) -> Option<SubmitPlan> {
        if !self.is_active() {
            return None;
        }
        let mut state = self.state.lock();
        let (frame, now) = (state.pacer.owner(), self.clock.now());
        let automatic = state.automatic.frame;
        let markers = automatic.and_then(|frame| state.advance(frame, Stage::Rendering, now));
        let tagged = state.settings.explicit_attribution && self.functions.nvidia.is_ok();
        // Between frames, work counts towards the next one, as it does with no tags.
        let wanted = tagged.then(|| frame.unwrap_or(state.pacer.newest().next()));
        state.serial.0 += 1;
        let plan = SubmitPlan {
            semaphore: state.gpu_semaphore,
            serial: state.serial,
            tag: state.tags.next(wanted, their_tag),
            frame,
            start: now,
        };
        drop(state);
        if let Some(markers) = markers {
            self.send(markers);
        }
        Some(plan)
    }

    /// The driver has accepted the submit.
    pub(crate) fn submitted(&self, plan: &SubmitPlan) {
        let mut state = self.state.lock();
        if state.inert.is_none() {
            (state.pacer).submitted(plan.frame, plan.serial, plan.start, self.clock.now());
        }
        drop(state);
        self.submitted.notify();
    }
}
