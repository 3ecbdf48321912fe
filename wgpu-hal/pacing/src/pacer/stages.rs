//! Learns from finished frames how long each stage takes when nothing makes it wait.

use super::delay::Delay;
use super::forecast::Forecast;
use super::record::Record;
use super::{Span, Time};
use crate::ids::FrameId;

/// A render thread that takes a frame this soon after its last one had kept that frame waiting.
const BACK_TO_BACK: Span = Span::micros(200);
/// Frames of hidden waiting before the first cut in the simulation forecast. Each cut that goes too
/// far idles the render thread briefly, and this keeps that under 0.3% of its time.
const FRAMES_BEFORE_TRIM: u32 = 12;
const FIRST_TRIM: Span = Span::micros(50);

#[derive(Default)]
pub(super) struct Stages {
    /// From waking to the start of rendering.
    pub simulation: Forecast,
    /// From the start of rendering to the last submit or present.
    pub render: Forecast,
    /// From the start of rendering until the GPU can work through the frame without a gap, less
    /// the `delay`.
    pub lead: Forecast,
    pub delay: Delay,
    pub gpu: Forecast,
    /// How many submits the last frame had. Zero until one has been learnt from.
    pub submits: u32,
    /// Which of them kept the GPU busy until its end, if a long one did.
    pub closing: Option<u32>,
    /// Whether the next frame is asked for while this one still renders.
    pipelined: bool,
    previous_end: Option<Time>,
    /// When the GPU finished the last few frames, newest first.
    drawn: [Option<Time>; 4],
    /// Frames in a row whose simulation time hid an unknown wait for the render thread.
    hidden_waits: u32,
}

impl Stages {
    pub fn learn(&mut self, frame: &Record) {
        let (Some(start), Some(last_call), Some(ready)) =
            (frame.started(), frame.last_call, frame.gpu_net.ready)
        else {
            return;
        };
        self.learn_simulation(frame, start);
        let id = frame.id;
        (self.render).observe(id, last_call - start - frame.blocked_rendering());
        (self.lead).observe(id, ready - frame.delay - start + frame.blocked_simulating);
        let saved = self.gpu.at(id) - frame.gpu_net.busy;
        self.delay.observe(frame.probe, saved, self.gpu.error());
        self.gpu.observe(id, frame.gpu_net.busy);
        self.submits = frame.submits;
        self.closing = frame.closing;
        self.pipelined = frame.next_called.is_some_and(|called| called < last_call);
        self.previous_end = frame.end;
        self.drawn.rotate_right(1);
        self.drawn[0] = frame.gpu_done;
    }

    fn learn_simulation(&mut self, frame: &Record, start: Time) {
        let renderer_free = self.previous_end.filter(|end| *end <= start);
        let renderer_free = renderer_free.unwrap_or(Time::LONG_AGO);
        let simulated = frame.simulation_end.or(frame.next_called).unwrap_or(start);
        let waited = (renderer_free - simulated).or_zero();
        let sample = start - frame.wake - frame.blocked_simulating - waited;

        // Where the hand-over itself blocks and the application does not mark the simulation's
        // end, the sample is only an upper bound.
        let hidden = frame.simulation_end.is_none()
            && waited == Span::ZERO
            && renderer_free > frame.wake + BACK_TO_BACK
            && start - renderer_free < BACK_TO_BACK;
        self.hidden_waits = if hidden { self.hidden_waits + 1 } else { 0 };
        // So it is where the engine has a limit of its own on frames in flight, and sat waiting
        // for the GPU to finish an earlier one.
        let throttled = (self.drawn[1..].iter().flatten())
            .any(|done| (start - *done).abs() < BACK_TO_BACK)
            && start - simulated > BACK_TO_BACK;
        if !(hidden || throttled) || sample < self.simulation.at(frame.id) {
            self.simulation.observe(frame.id, sample);
        }
    }

    /// The expected simulation time, cut more and more until a hidden wait is gone.
    pub fn simulation(&self, frame: FrameId) -> Span {
        let expected = self.simulation.at(frame);
        match self.hidden_waits.checked_sub(FRAMES_BEFORE_TRIM) {
            Some(cuts) => (expected - FIRST_TRIM * 1.6_f64.powi(cuts.min(20) as i32)).or_zero(),
            None => expected,
        }
    }

    /// The expected time from the start of rendering until the GPU can work through the frame.
    pub fn lead(&self, frame: FrameId) -> Span {
        self.lead.at(frame) + self.delay.estimate()
    }

    /// From waking to the end of the GPU's work, with no waiting.
    pub fn floor(&self, frame: FrameId) -> Span {
        self.simulation(frame) + self.lead(frame) + self.gpu.at(frame)
    }

    /// The shortest interval at which CPU and GPU can turn out frames.
    pub fn bottleneck(&self, frame: FrameId) -> Span {
        let (simulation, render) = (self.simulation(frame), self.render.at(frame));
        let cpu = match self.pipelined {
            true => simulation.max(render),
            false => simulation + render,
        };
        cpu.max(self.gpu.at(frame))
    }
}
