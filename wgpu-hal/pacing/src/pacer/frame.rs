//! What is known about one frame.

use super::plan::Plan;
use super::steps::Step;
use crate::ids::FrameId;
use crate::report::FrameReport;
use crate::time::{Span, Time};
use crate::timing::FrameTiming;

/// A driver call that takes less was working, not waiting for something.
pub(super) const SHORTEST_WAIT: Span = Span::micros(300);
/// No driver works longer than this in an acquire or a present.
pub(super) const LONGEST_CALL: Span = Span::millis(3);
/// No swapchain and driver queue more frames between them.
pub(super) const DEEPEST_QUEUE: usize = 8;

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
    /// The stamped parts of that: from the frames' own threads, if they submitted, and from others.
    pub own: Option<Span>,
    pub guests: Span,
    /// Whether any of them carried timestamps.
    pub stamped: bool,
    /// The earliest that the GPU could have started and then worked through without a gap. With one
    /// submit, that is when it arrived. `ready` is the same had no call blocked.
    pub begun: Time,
    pub ready: Option<Time>,
    /// When the GPU began, and when it ended.
    pub start: Time,
    pub end: Time,
    /// That end as it was timed, with no allowance for timing it late.
    pub seen: Time,
    /// The longest that the GPU stood idle with one of them queued, and until when.
    pub held: (Span, Time),
}

/// A call that may wait for one of the pacing window's images. It indexes what is kept for each.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Call {
    /// Waits for its own frame's image.
    Acquire,
    /// Waits for the next frame's.
    Present,
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Frame {
    pub id: FrameId,
    pub stage: Stage,
    pub plan: Plan,
    /// When the application got it, and how long it had waited for that.
    pub wake: Time,
    pub sleep: Span,
    /// How much later that was than with no pacing, and how much of that its thread woke late.
    pub slept: Span,
    pub overslept: Span,
    /// From the previous frame's wake to this one's, less any wait for input.
    pub interval: Option<Span>,
    /// When it is expected on screen, and the step to animate it by.
    pub shown: Time,
    pub step: Step,
    /// When the application asked for the frame after this one.
    pub next_called: Option<Time>,
    /// Only where the application said so before it began to render.
    pub simulation_end: Option<Time>,
    pub render_start: Option<Time>,
    pub acquire_called: Option<Time>,
    pub first_submit: Option<Time>,
    pub last_submit: Option<Time>,
    /// The return of its latest submit or present.
    pub last_call: Option<Time>,
    pub present: Option<(Time, Time)>,
    /// When the application let go of it. `None` if a later frame pushed it out.
    pub end: Option<Time>,
    /// Time spent waiting inside the driver: in all, before rendering began, for the pacing window's
    /// images, and in its present.
    pub blocked: Span,
    pub blocked_simulating: Span,
    pub blocked_for_images: Span,
    pub blocked_presenting: Span,
    /// When its wait in each [`Call`] ended, if it had one.
    pub released: [Option<Time>; 2],
    /// Its longest wait in any call, and when that ended.
    pub longest_wait: (Span, Time),
    pub submits: u32,
    /// Submits that the GPU has not finished.
    pub pending: u32,
    pub gpu: GpuWork,
    /// Whether it drew something, and its times have been learnt from.
    pub is_learnt: bool,
    pub flip: Flip,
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

    /// When it was drawn, and the driver's work in its present was done too.
    pub fn ready(&self) -> Time {
        let presented = self
            .present
            .map(|(_, end)| match self.present_waited_for_gpu() {
                true => end,
                false => end - self.blocked_presenting,
            });
        self.gpu.seen.max(presented.unwrap_or(Time::LONG_AGO))
    }

    /// Whether the driver held its present until it was drawn, as a software one does.
    pub fn present_waited_for_gpu(&self) -> bool {
        self.present.is_some_and(|(start, end)| {
            // The driver's work after that is not known until the display is, but it is short.
            let short = (self.interval.unwrap_or_default() * 0.1).min(LONGEST_CALL);
            let work = (end - start - self.blocked_presenting).max(short);
            (Span::ZERO - SHORTEST_WAIT..work + SHORTEST_WAIT).contains(&(end - self.gpu.seen))
        })
    }

    /// The call in which it waited for the display to free an image, and when that ended.
    pub fn release(&self) -> Option<(Call, Time)> {
        let [acquire, present] = self.released;
        let present = present.filter(|_| !self.present_waited_for_gpu());
        let acquire = acquire.filter(|_| {
            present.is_none() || self.blocked_for_images > self.blocked_presenting * 2.0
        });
        acquire
            .map(|at| (Call::Acquire, at))
            .or(present.map(|at| (Call::Present, at)))
    }

    pub fn flipped(&self) -> Option<Time> {
        match self.flip {
            Flip::At(time) => Some(time),
            Flip::Unknown | Flip::Awaited => None,
        }
    }

    /// Whether the next frame was asked for while this one was still being rendered.
    pub fn is_pipelined(&self) -> bool {
        self.next_called.is_some() && self.next_called < self.last_call
    }

    /// How long its main thread, its render thread and, if that is sure, the GPU worked on it.
    pub fn busy(&self) -> [Span; 3] {
        let started = self.started().unwrap_or(self.wake);
        // Once the main thread has asked for the next frame, this one only waits for the renderer.
        let handed_over = self.next_called.unwrap_or(started).min(started);
        let simulation =
            self.simulation_end.unwrap_or(handed_over) - self.wake - self.blocked_simulating;
        let render = self.last_call.unwrap_or(started) - started - self.blocked_rendering();
        // With no window, nothing shows which thread renders for the one that says when.
        let gpu = self.gpu.own.unwrap_or(self.gpu.guests);
        match self.is_pipelined() {
            true => [simulation, render, gpu],
            false => [simulation + render, Span::ZERO, gpu],
        }
    }

    /// The longest of those.
    pub fn busiest(&self) -> Span {
        self.busy().into_iter().fold(Span::ZERO, Span::max)
    }

    /// How long after the frame `before` it came to such a time.
    pub fn since(&self, before: &Self, time: fn(&Self) -> Option<Time>) -> Option<Span> {
        Some(time(self)? - time(before)?)
    }

    /// How long it waited in such calls.
    pub fn blocked_in(&self, call: Call) -> Span {
        match call {
            Call::Acquire => self.blocked_for_images - self.blocked_presenting,
            Call::Present => self.blocked_presenting,
        }
    }

    pub fn blocked_rendering(&self) -> Span {
        self.blocked - self.blocked_simulating
    }

    pub fn waited(&mut self, time: Span, until: Time) {
        self.longest_wait = self.longest_wait.max((time, until));
        self.blocked += time;
        if self.started().is_none() {
            self.blocked_simulating = self.blocked;
        }
    }

    pub fn waited_for_image(&mut self, call: Call, time: Span, until: Time) {
        if time > Span::ZERO {
            self.released[call as usize] = Some(until);
        }
        if call == Call::Present {
            self.blocked_presenting = time;
        }
        self.blocked_for_images += time;
        self.waited(time, until);
    }

    pub fn timing(&self) -> FrameTiming {
        FrameTiming {
            delta: self
                .step
                .time
                .duration()
                .unwrap_or(FrameTiming::FIRST_DELTA),
            display_time: self.shown,
        }
    }

    /// Its report. `period` is the display's, if that has a fixed rate.
    pub fn report(&self, before: &Self, period: Option<Span>, created: Time) -> FrameReport {
        let simulated = self.simulation_end.or(self.started());
        let seen = self.drawn().map(|_| self.gpu.seen);
        let between = |from: Option<Time>, to: Option<Time>| Some(to? - from?);
        let handed_over = between(simulated, self.started()).unwrap_or_default();
        let present = self.present.map(|(start, end)| end - start);
        let known = |span: Option<Span>| span?.duration();
        let less = |span: Option<Span>, part: Span| known(Some((span? - part).or_zero()));
        let rendering = between(self.started(), self.last_call);
        let in_present = present.unwrap_or_default() - self.blocked_presenting;
        let on_screen = self.since(before, Self::flipped);
        let delta = Some(self.step.time).filter(|_| self.plan.request.by_hand);
        let step = delta.unwrap_or(self.wake - before.wake);
        FrameReport {
            id: self.id,
            start: known(Some(self.wake - created)),
            interval: known(self.interval),
            sleep: known(Some(self.sleep)),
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
            delta: known(delta),
            animation_error_ms: on_screen.map(|shown| (step - shown) / Span::millis(1)),
            stutters: on_screen.zip(period).map(|(shown, period)| {
                let asked = (self.plan.request.limit / period - 0.01).ceil().max(1.0);
                ((shown / period).round() - asked) as u32
            }),
            bottleneck: None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::time::at;

    #[test]
    fn a_wait_for_the_render_thread_is_not_the_main_threads_work() {
        let frame = Frame {
            wake: at(0.0),
            next_called: Some(at(3.0)),
            render_start: Some(at(10.0)),
            last_call: Some(at(14.0)),
            ..Frame::default()
        };
        assert_eq!(frame.busy(), [3, 4, 0].map(Span::millis));
    }
}
