//! What is known about one frame.

use super::{Span, Time};
use crate::ids::FrameId;
use crate::report::FrameReport;

/// A submit this long leaves room for a nap and a slice, and polling adds little to its cost.
const LONG_SUBMIT: Span = Span::micros(2500);
/// One this short, such as wgpu's own at a present, ends together with the one before it.
const TINY_SUBMIT: Span = Span::micros(100);

/// How far a frame's CPU work has come. A frame only moves forward, and may skip steps.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    /// Awake, and reading input or simulating.
    #[default]
    Simulating,
    /// Waiting for the renderer.
    Simulated,
    /// Recording and submitting.
    Rendering,
    /// The pacing window has been presented. Other windows may follow.
    Presented,
    /// No more work will come.
    Ended,
}

/// Whether the frame has reached the screen.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) enum Flip {
    #[default]
    Unknown,
    Awaited,
    At(Time),
}

/// What a frame's finished submits asked of the GPU.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct GpuWork {
    pub busy: Span,
    /// The earliest that the GPU could have started and then worked through without a gap, had
    /// nothing blocked. With one submit, that is when it arrived.
    pub ready: Option<Time>,
}

impl GpuWork {
    /// Adds a submit that arrived after its frame had been `blocked`, and that had the GPU to
    /// itself from `free` until it was `done`. Returns how long it ran.
    pub fn add(&mut self, arrived: Time, blocked: Span, free: Time, done: Time) -> Span {
        self.ready = self.ready.max(Some(arrived - blocked - self.busy));
        let ran = (done - arrived.max(free)).or_zero();
        self.busy += ran;
        ran
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Record {
    pub id: FrameId,
    pub stage: Stage,
    /// When the application asked for this frame, and when it got it.
    pub called: Time,
    pub wake: Time,
    pub previous_wake: Option<Time>,
    /// When the application asked for the frame after this one.
    pub next_called: Option<Time>,
    /// Only where the application said so before it began to render.
    pub simulation_end: Option<Time>,
    pub render_start: Option<Time>,
    pub first_submit: Option<Time>,
    /// The return of its latest submit or present.
    pub last_call: Option<Time>,
    pub present: Option<(Time, Time)>,
    /// When the application let go of it. `None` if a later frame pushed it out.
    pub end: Option<Time>,
    /// Time spent waiting inside acquire, submit and present: in all, and before rendering began.
    pub blocked: Span,
    pub blocked_simulating: Span,
    pub submits: u32,
    /// How long each of them counts as taking to reach the GPU.
    pub delay: Span,
    /// Whether it started early, to test that delay.
    pub probe: bool,
    /// Submits that the GPU has not finished.
    pub pending: u32,
    /// The index of the last finished one that was long, unless more than tiny ones followed it.
    pub closing: Option<u32>,
    /// The finished ones as they were timed, for the report.
    pub gpu_seen: GpuWork,
    /// The same without that delay, for the law.
    pub gpu_net: GpuWork,
    pub gpu_done: Option<Time>,
    pub flip: Flip,
}

impl Record {
    /// When rendering began, also for an application that never says so.
    pub fn started(&self) -> Option<Time> {
        self.render_start.or(self.first_submit)
    }

    /// Whether the CPU and the GPU are both through with it.
    pub fn is_drawn(&self) -> bool {
        self.stage == Stage::Ended && self.pending == 0
    }

    pub fn finished_submits(&self) -> u32 {
        self.submits - self.pending
    }

    /// Its oldest pending submit has finished, and `ran` this long.
    pub fn finish_submit(&mut self, ran: Span) {
        if ran > TINY_SUBMIT {
            self.closing = (ran >= LONG_SUBMIT).then_some(self.finished_submits());
        }
        self.pending -= 1;
    }

    pub fn blocked_rendering(&self) -> Span {
        self.blocked - self.blocked_simulating
    }

    pub fn report(&self, created: Time) -> FrameReport {
        let simulated = self.simulation_end.or(self.started());
        let done = self.gpu_done.filter(|_| self.pending == 0);
        let flip = match self.flip {
            Flip::At(time) => Some(time),
            Flip::Unknown | Flip::Awaited => None,
        };
        let between = |from: Option<Time>, to: Option<Time>| Some(to? - from?);
        let handed_over = between(simulated, self.started()).unwrap_or_default();
        let present = self.present.map(|(start, end)| end - start);
        let known = |span: Option<Span>| span?.duration();
        let less = |span: Option<Span>, part: Span| known(Some((span? - part).or_zero()));
        let rendering = between(self.started(), self.last_call);
        let around_present = present.map_or(Span::ZERO, super::ledger::unblocked);
        FrameReport {
            id: self.id,
            start: known(Some(self.wake - created)),
            interval: known(between(self.previous_wake, Some(self.wake))),
            sleep: known(Some(self.wake - self.called)),
            simulation: less(between(Some(self.wake), simulated), self.blocked_simulating),
            render_submit: less(rendering, self.blocked_rendering() + around_present),
            present: known(present),
            queue_wait: less(
                between(self.gpu_seen.ready, done),
                self.gpu_seen.busy - handed_over,
            ),
            gpu: known(done.map(|_| self.gpu_seen.busy)),
            gpu_span: known(done.map(|_| self.gpu_seen.busy)),
            flip: less(between(done, flip), Span::ZERO),
            latency: known(between(Some(self.wake), flip.or(done))),
        }
    }
}
