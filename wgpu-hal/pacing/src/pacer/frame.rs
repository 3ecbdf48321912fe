//! What is known about one frame.

use crate::ids::FrameId;
use crate::report::FrameReport;
use crate::time::{Span, Time};

/// A driver call that takes longer than this was waiting for something, not working.
pub(super) const LONGEST_BUSY_CALL: Span = Span::micros(300);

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

/// What the pacer expected when the frame woke, to be compared with what came of it.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Plan {
    /// How much later it woke than with no pacing, which is at once or at the frame limit.
    pub paced: Span,
    /// The part of that by which the thread woke late.
    pub overslept: Span,
    /// Whether it was aimed at a flip under a frame limit.
    pub aimed: bool,
    /// Whether it slept with the display known, and not during a test of it.
    pub for_flip: bool,
    /// The wake that would just keep the render thread and the GPU busy, with no margin.
    pub just_in_time: Option<Time>,
    /// Its expected time from waking to the end of the GPU's work.
    pub floor: Span,
    /// The frame limit.
    pub interval: Span,
}

/// What a frame's finished submits asked of the GPU.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct GpuWork {
    pub busy: Span,
    /// How many of them carried timestamps.
    pub stamped: u32,
    /// The longest submit of no frame that it ran since the frame before.
    pub longest_other: Span,
    /// The earliest that the GPU could have started and then worked through without a gap, had
    /// nothing blocked. With one submit, that is when it arrived.
    pub ready: Option<Time>,
    /// When the GPU was through with earlier work, when it began, and when it ended.
    pub free: Time,
    pub start: Time,
    pub end: Time,
    /// That end as it was timed, with no allowance for timing it late.
    pub seen: Time,
}

/// A call that may wait for one of the pacing window's images. It indexes what is kept for each.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Call {
    /// Waits for its own frame's image.
    Acquire,
    /// Waits for the next frame's.
    Present,
}

/// The end of a wait in acquire or present for one of the pacing window's images.
#[derive(Clone, Copy, Debug)]
pub(super) struct Release {
    pub at: Time,
    pub call: Call,
    /// How much of the call may be the driver's own work.
    pub work: Span,
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Frame {
    pub id: FrameId,
    pub stage: Stage,
    /// When the application asked for this frame, and when it got it.
    pub called: Time,
    pub wake: Time,
    pub plan: Plan,
    /// From the previous frame's wake to this one's, less any wait for input.
    pub interval: Option<Span>,
    /// Whether the application waited for input while it held the frame.
    pub idled: bool,
    /// When the application asked for the frame after this one.
    pub next_called: Option<Time>,
    /// Only where the application said so before it began to render.
    pub simulation_end: Option<Time>,
    pub render_start: Option<Time>,
    pub first_submit: Option<Time>,
    /// The return of its latest submit or present.
    pub last_call: Option<Time>,
    /// When it asked for the pacing window's image, and how long that took.
    pub acquire_called: Option<Time>,
    pub acquire: Span,
    pub present: Option<(Time, Time)>,
    /// When the application let go of it. `None` if a later frame pushed it out.
    pub end: Option<Time>,
    /// Time spent waiting inside acquire, submit and present: in all, and before rendering began.
    pub blocked: Span,
    pub blocked_simulating: Span,
    /// The part of that which may have been the driver's own work in present.
    pub present_work: Span,
    /// The wait in each [`Call`], if it had one.
    pub releases: [Option<Release>; 2],
    pub submits: u32,
    /// Submits that the GPU has not finished.
    pub pending: u32,
    pub gpu: GpuWork,
    pub flip: Flip,
    pub delta: Option<std::time::Duration>,
}

impl Frame {
    /// When rendering began, also for an application that never says so.
    pub fn started(&self) -> Option<Time> {
        self.render_start.or(self.first_submit)
    }

    /// Whether the CPU and the GPU are both through with it.
    pub fn is_over(&self) -> bool {
        self.stage == Stage::Ended && self.pending == 0
    }

    /// When the GPU finished the last of its submits so far.
    pub fn drawn(&self) -> Option<Time> {
        (self.gpu.ready.is_some() && self.pending == 0).then_some(self.gpu.end)
    }

    pub fn flipped(&self) -> Option<Time> {
        match self.flip {
            Flip::At(time) => Some(time),
            Flip::Unknown | Flip::Awaited => None,
        }
    }

    /// Whether the driver held its present until it was drawn, as a software one does.
    pub fn present_waited_for_gpu(&self) -> bool {
        let longest = LONGEST_BUSY_CALL + self.present_work;
        self.present.is_some_and(|(start, end)| {
            let with_the_gpu = self.gpu.seen - LONGEST_BUSY_CALL..self.gpu.seen + longest;
            end - start > longest + self.present_work * 0.5 && with_the_gpu.contains(&end)
        })
    }

    /// How long its present took, less any part that may have been a wait for the GPU.
    pub fn present_alone(&self) -> Span {
        self.present.map_or(Span::ZERO, |(start, end)| {
            let drawn = Some(self.gpu.seen).filter(|drawn| (start..end).contains(drawn));
            end - drawn.unwrap_or(start)
        })
    }

    /// How long after the GPU the driver's work in present ended. The display waits for both.
    pub fn present_lag(&self) -> Span {
        self.present.map_or(Span::ZERO, |(start, end)| {
            let worked = start.max(self.gpu.seen) + self.present_work + LONGEST_BUSY_CALL;
            // Nothing queues before an aimed frame, so its present can wait only for its own flip.
            let is_all_work = self.plan.aimed
                && (self.flipped()).is_some_and(|flip| flip > end + LONGEST_BUSY_CALL);
            (if is_all_work { end } else { worked.min(end) } - self.gpu.seen).or_zero()
        })
    }

    pub fn blocked_rendering(&self) -> Span {
        self.blocked - self.blocked_simulating
    }

    pub fn report(&self, created: Time) -> FrameReport {
        let simulated = self.simulation_end.or(self.started());
        let seen = self.drawn().map(|_| self.gpu.seen);
        let between = |from: Option<Time>, to: Option<Time>| Some(to? - from?);
        let handed_over = between(simulated, self.started()).unwrap_or_default();
        let present = self.present.map(|(start, end)| end - start);
        let known = |span: Option<Span>| span?.duration();
        let less = |span: Option<Span>, part: Span| known(Some((span? - part).or_zero()));
        let rendering = between(self.started(), self.last_call);
        let in_present = present.map_or(Span::ZERO, |call| call.min(LONGEST_BUSY_CALL));
        FrameReport {
            id: self.id,
            start: known(Some(self.wake - created)),
            interval: known(self.interval),
            sleep: known(Some(self.wake - self.called)),
            simulation: less(between(Some(self.wake), simulated), self.blocked_simulating),
            render_submit: less(rendering, self.blocked_rendering() + in_present),
            present: known(present),
            queue_wait: less(
                between(self.gpu.ready, self.drawn()),
                self.gpu.busy - handed_over,
            ),
            gpu: known(seen.map(|_| self.gpu.busy)),
            gpu_span: known(between(Some(self.gpu.start), self.drawn())),
            flip: less(between(seen, self.flipped()), Span::ZERO),
            latency: known(between(Some(self.wake), self.flipped().or(seen))),
            delta: self.delta,
            ..FrameReport::default()
        }
    }
}
