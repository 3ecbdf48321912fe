//! What the machine decides under the state lock, for its driver to carry out afterwards.

use crate::graphics::Marker;
use crate::ids::{FrameId, PresentId, Serial, SwapchainId};
use crate::pacer::Stage;
use crate::time::Time;

/// Markers for the driver's pacer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Markers {
    /// The swapchain that they go to.
    pub swapchain: SwapchainId,
    /// Their frame.
    pub frame: FrameId,
    /// At least one, in order.
    pub list: &'static [Marker],
}

/// The markers that a frame passes on its way from one stage to a later one.
pub(super) fn markers_between(before: Stage, after: Stage) -> &'static [Marker] {
    const STEPS: [Marker; 4] = [
        Marker::SimulationEnd,
        Marker::RenderSubmitStart,
        Marker::RenderSubmitEnd,
        Marker::PresentStart,
    ];
    let taken = |stage| match stage {
        Stage::Simulating => 0,
        Stage::Simulated => 1,
        Stage::Rendering => 2,
        Stage::Presented | Stage::Ended => STEPS.len(),
    };
    // A frame that ends early only closes what it has open.
    let last = match (before, after) {
        (Stage::Simulating | Stage::Rendering, Stage::Ended) => taken(before) + 1,
        (_, Stage::Ended) => taken(before),
        _ => taken(after),
    };
    &STEPS[taken(before)..last]
}

/// What a sleeping frame is to do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wake {
    /// Sleep until then, or until woken, and ask again.
    At(Time),
    /// Send the markers and start.
    Now(FrameId, Option<Markers>),
}

/// What one submit carries for us.
#[derive(Clone, Copy, Debug)]
pub struct SubmitPlan {
    /// Its name for the GPU clock.
    pub serial: Serial,
    /// Its tag for the driver's pacer, if it is to have one.
    pub tag: Option<u64>,
    /// To be sent first.
    pub markers: Option<Markers>,
    pub(super) frame: Option<FrameId>,
    pub(super) is_guest: bool,
    pub(super) start: Time,
}

/// What was decided before one present.
#[derive(Clone, Copy, Debug)]
pub struct PresentPlan {
    /// To be sent first.
    pub markers: Option<Markers>,
    pub(super) swapchain: SwapchainId,
    /// Set for a frame's first present to the pacing window.
    pub(super) frame: Option<FrameId>,
    pub(super) pacing: bool,
    /// Whether a thread that draws another window by itself makes it.
    pub(super) apart: bool,
    /// When it began.
    pub start: Time,
}

impl PresentPlan {
    /// Whether the fork may sleep after it, where it runs the frames itself.
    pub(crate) fn may_sleep(&self) -> bool {
        !self.apart
    }

    /// Whether there is any use for the time of this present's flip.
    pub fn wants_flip(&self) -> bool {
        self.frame.is_some()
    }

    /// The id for this present. It equals the frame's where the order allows, which makes captures
    /// easier to read.
    pub fn id_after(&self, last: PresentId) -> PresentId {
        PresentId(self.frame.map_or(0, FrameId::get).max(last.0 + 1))
    }
}
