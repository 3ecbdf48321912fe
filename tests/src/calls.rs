//! Views of the layer's log.

use latency_rig::{
    Call, Event, Handle, Layer, Marker, Present, SleepMode, Submit, SwapchainCreation,
};

/// One of the calls that make up a frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    /// `vkLatencySleepNV`.
    Sleep,
    /// A marker and its frame.
    Mark(Marker, u64),
    /// A submit and its tag.
    Submit(Option<u64>),
    /// A present.
    Present,
}

impl Step {
    /// A frame on the NVIDIA back end that submits and presents.
    pub fn frame(id: u64, tag: Option<u64>) -> [Self; 10] {
        [
            Self::Sleep,
            Self::Mark(Marker::SIMULATION_START, id),
            Self::Mark(Marker::INPUT_SAMPLE, id),
            Self::Mark(Marker::SIMULATION_END, id),
            Self::Mark(Marker::RENDERSUBMIT_START, id),
            Self::Submit(tag),
            Self::Mark(Marker::RENDERSUBMIT_END, id),
            Self::Mark(Marker::PRESENT_START, id),
            Self::Present,
            Self::Mark(Marker::PRESENT_END, id),
        ]
    }
}

/// A stretch of the log.
pub struct Calls(pub Vec<Event>);

impl Calls {
    /// The calls since the last time.
    pub fn take() -> Self {
        Self(Layer::get().take_events())
    }

    /// The calls that are made while `work` runs.
    pub fn during(work: impl FnOnce()) -> Self {
        Self::take();
        work();
        Self::take()
    }

    /// What `pick` finds in each call.
    pub fn pick<'a, T>(&'a self, pick: impl FnMut(&'a Call) -> Option<T>) -> Vec<T> {
        let calls = self.0.iter().map(|event| &event.call);
        calls.filter_map(pick).collect()
    }

    /// The sleeps, markers, submits and presents. Submits in a row with one tag are one step, since
    /// some majors add their own to a present.
    pub fn steps(&self) -> Vec<Step> {
        let mut steps = self.pick(|call| match call {
            Call::Sleep { .. } => Some(Step::Sleep),
            Call::Marker { frame, marker, .. } => Some(Step::Mark(*marker, frame.0)),
            Call::Submit(submit) => Some(Step::Submit(submit.tag.map(|tag| tag.0))),
            Call::Present(_) => Some(Step::Present),
            _ => None,
        });
        steps.dedup_by(|a, b| matches!(a, Step::Submit(_)) && a == b);
        steps
    }

    /// The submits.
    pub fn submits(&self) -> Vec<&Submit> {
        self.pick(|call| match call {
            Call::Submit(submit) => Some(submit),
            _ => None,
        })
    }

    /// Each submit's tag.
    pub fn tags(&self) -> Vec<Option<u64>> {
        let submits = self.submits().into_iter();
        submits.map(|submit| submit.tag.map(|tag| tag.0)).collect()
    }

    /// The presents.
    pub fn presents(&self) -> Vec<&Present> {
        self.pick(|call| match call {
            Call::Present(present) => Some(present),
            _ => None,
        })
    }

    /// Each present's id.
    pub fn present_ids(&self) -> Vec<Option<u64>> {
        let presents = self.presents().into_iter();
        presents.map(|p| p.present_id.map(|id| id.0)).collect()
    }

    /// The id in each present wait.
    pub fn awaited(&self) -> Vec<u64> {
        self.pick(|call| match call {
            Call::WaitForPresent { present_id, .. } => Some(present_id.0),
            _ => None,
        })
    }

    /// The swapchain creations.
    pub fn swapchains(&self) -> Vec<&SwapchainCreation> {
        self.pick(|call| match call {
            Call::CreateSwapchain(creation) => Some(creation),
            _ => None,
        })
    }

    /// The swapchain of each driver sleep.
    pub fn sleeps(&self) -> Vec<Handle> {
        self.pick(|call| match call {
            Call::Sleep { swapchain, .. } => Some(*swapchain),
            _ => None,
        })
    }

    /// Each mode that was set. A null one panics.
    pub fn modes(&self) -> Vec<SleepMode> {
        self.pick(|call| match call {
            Call::SetSleepMode { mode, .. } => Some(mode.expect("the mode is never null")),
            _ => None,
        })
    }

    /// Whether the first device that was created has that extension.
    pub fn enables(&self, name: &str) -> bool {
        self.device_extensions().iter().any(|each| each == name)
    }

    /// The extensions of the first device that was created.
    pub fn device_extensions(&self) -> &[String] {
        self.pick(|call| match call {
            Call::CreateDevice { extensions, .. } => Some(extensions),
            _ => None,
        })[0]
    }
}
