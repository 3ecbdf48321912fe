//! Learns from finished frames how long each stage takes when nothing makes it wait.

use super::forecast::Forecast;
use super::frame::{Call, Frame};
use super::habit::Habit;
use crate::ids::FrameId;
use crate::time::{Span, Time};

/// A render thread that takes a frame this soon after its last one had kept that frame waiting.
const BACK_TO_BACK: Span = Span::micros(200);
/// Frames of hidden waiting before the first cut in the simulation forecast. Each cut that goes too
/// far idles the render thread briefly, and this keeps that under 0.3% of its time.
const FRAMES_BEFORE_TRIM: u32 = 12;
const FIRST_TRIM: Span = Span::micros(50);
/// A frame comes this early for its turn. So its acquire still waits, which shows that it must.
const EARLY_FOR_TURN: Span = Span::micros(600);

/// What one frame's stages took, with the waiting left out.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Took {
    /// From waking to the start of rendering.
    pub simulation: Span,
    /// From the start of rendering to the last submit or present.
    pub render: Span,
    /// From then until the thread that renders could turn to the next frame.
    pub clean_up: Span,
    /// How long the main thread stayed after it had handed the frame to a render thread.
    pub hand_over: Span,
    /// From the start of rendering until the GPU can work through the frame without a gap.
    pub lead: Span,
    pub gpu: Span,
    /// Whether the next frame was asked for while this one still rendered.
    pub pipelined: bool,
    /// Whether it was asked for even before this one began to render.
    pub runs_ahead: bool,
    /// From the start of rendering to its acquire. Below zero if that came first.
    pub until_acquire: Span,
    /// Whether acquires wait until the frame before is drawn, as they may with two images.
    pub takes_turns: bool,
    /// How much later the frame could have woken and left the render thread or the GPU no gap.
    /// It is negative if it left both one.
    pub slack: Span,
}

impl Took {
    /// From waking to the end of the GPU's work.
    pub fn floor(&self) -> Span {
        self.simulation + self.lead + self.gpu
    }

    /// Whether frames that take turns can be drawn between one flip and the next.
    pub fn fits(&self, beat: Span) -> bool {
        !self.takes_turns || self.lead + self.gpu - self.until_acquire < beat
    }

    /// The shortest interval at which the CPU can turn out such frames.
    pub fn cpu(&self) -> Span {
        let rendering = self.render + self.clean_up;
        match self.pipelined {
            true => rendering.max(self.simulation + self.hand_over),
            false => rendering + self.simulation,
        }
    }
}

/// How long before the GPU is free a frame must start rendering.
fn head_start(turn: Option<Span>, lead: Span) -> Span {
    turn.map_or(lead, |turn| turn + EARLY_FOR_TURN)
}

#[derive(Default)]
pub(super) struct Stages {
    simulation: Forecast,
    pub render: Forecast,
    pub lead: Forecast,
    pub gpu: Forecast,
    /// How many submits the last frame had. Zero until one has been learnt from.
    pub submits: u32,
    /// When the render thread let go of that frame, if it has a thread of its own.
    renderer_free: Option<Time>,
    /// That frame's last call, and the time from one to the thread being free, as last seen.
    last_call: Time,
    clean_up: Span,
    /// When it took that frame, which ends a wait in a hand-over with room for one.
    taken: Time,
    /// When the GPU finished the last few frames, newest first.
    drawn: [Option<Time>; 4],
    last_end: Time,
    /// Frames in a row whose simulation time hid an unknown wait for the render thread.
    hidden_waits: u32,
    /// Whether frames take turns, and when in a frame that is.
    acquires: Habit,
    turn: Forecast,
}

impl Stages {
    /// Learns from a frame that is over, unless it drew nothing. The display may leave the loop
    /// only one image to draw to.
    pub fn learn(&mut self, frame: &Frame, has_one_image: bool) -> Option<Took> {
        let (start, last_call, ready) = (frame.started()?, frame.last_call?, frame.gpu.ready?);
        let id = frame.id;
        let simulation = self.learn_simulation(frame, start);
        let lead = ready - start + frame.blocked_simulating;
        let simulated = frame.wake + simulation;
        let for_renderer = self.renderer_free.map(|free| free - simulated);
        let until_acquire = (frame.acquire_called).map_or(Span::ZERO, |at| {
            at - if at < start { simulated } else { start }
        });
        let takes_turns = self.learn_turn(frame, has_one_image, until_acquire);
        let turn = takes_turns.then_some(until_acquire);
        let for_gpu = frame.gpu.free - (simulated + head_start(turn, lead));
        let pipelined = frame.next_called.is_some_and(|called| called < last_call);
        let until_next = |from: Time| frame.next_called.map_or(Span::ZERO, |next| next - from);
        self.learn_clean_up(frame, start);
        self.last_call = last_call;
        let took = Took {
            simulation,
            render: last_call - start - frame.blocked_rendering() + frame.present_work,
            clean_up: match pipelined {
                true => self.clean_up,
                false => until_next(last_call).min(self.floor(id)),
            },
            hand_over: until_next(start).or_zero(),
            lead,
            gpu: frame.gpu.busy,
            pipelined,
            runs_ahead: frame
                .next_called
                .is_some_and(|called| called + BACK_TO_BACK < start),
            until_acquire,
            takes_turns,
            slack: for_renderer.map_or(for_gpu, |slack| slack.max(for_gpu)),
        };
        self.render.observe(id, took.render);
        self.lead.observe(id, took.lead);
        self.gpu.observe(id, took.gpu);
        self.submits = frame.submits;
        self.renderer_free = frame.end.filter(|_| took.pipelined);
        self.drawn.rotate_right(1);
        self.drawn[0] = Some(frame.gpu.seen);
        Some(took)
    }

    fn learn_turn(&mut self, frame: &Frame, has_one_image: bool, until_acquire: Span) -> bool {
        let previous = std::mem::replace(&mut self.last_end, frame.gpu.end);
        // Work that is submitted before the acquire need not wait for its turn.
        let called =
            (frame.acquire_called).filter(|&at| has_one_image && Some(at) <= frame.first_submit);
        let wait = called.and(frame.releases[Call::Acquire as usize]);
        self.acquires
            .observe(wait.is_some_and(|wait| wait.at >= previous));
        if called.is_some() {
            self.turn.observe(frame.id, until_acquire);
        }
        called.is_some() && self.acquires.holds()
    }

    /// How long before the GPU is free `frame` should start rendering.
    pub fn head_start(&self, frame: FrameId) -> Span {
        head_start(self.turn(frame), self.lead.at(frame))
    }

    /// The expected [`Took::until_acquire`], if frames take turns.
    pub fn turn(&self, frame: FrameId) -> Option<Span> {
        self.acquires.holds().then(|| self.turn.at(frame))
    }

    /// A render thread may hold a frame that it has finished until the next one comes. So the time
    /// at which it lets go counts only if that is clearly before or after the next was ready.
    fn learn_clean_up(&mut self, next: &Frame, start: Time) {
        let Some(free) = self.renderer_free else {
            return;
        };
        let simulated = next.simulation_end.or(next.next_called);
        let was_kept_waiting = simulated.is_some_and(|end| end + BACK_TO_BACK < free);
        self.clean_up = match (was_kept_waiting, free + BACK_TO_BACK < start) {
            (true, false) => start - self.last_call,
            (_, true) => free - self.last_call,
            (false, false) => self.clean_up.min(free - self.last_call),
        }
        .or_zero();
    }

    fn learn_simulation(&mut self, frame: &Frame, start: Time) -> Span {
        let renderer_free = self.renderer_free.filter(|end| *end <= start);
        let renderer_free = renderer_free.unwrap_or(Time::LONG_AGO);
        let simulated = frame.simulation_end.or(frame.next_called).unwrap_or(start);
        let waited = (renderer_free - simulated).or_zero();
        let sample = start - frame.wake - frame.blocked_simulating - waited;

        // Where the hand-over itself blocks and the application does not mark the simulation's
        // end, the sample is only an upper bound.
        let released =
            |at: Time, by: Time| at > frame.wake + BACK_TO_BACK && (by - at).abs() < BACK_TO_BACK;
        let taken = std::mem::replace(&mut self.taken, start);
        let hidden = frame.simulation_end.is_none()
            && match waited == Span::ZERO {
                true => released(renderer_free, start),
                false => released(taken, simulated),
            };
        self.hidden_waits = if hidden { self.hidden_waits + 1 } else { 0 };
        // So it is where the engine has a limit of its own on frames in flight, and sat waiting
        // for the GPU to finish an earlier one.
        let throttled = (self.drawn[1..].iter().flatten())
            .any(|done| (start - *done).abs() < BACK_TO_BACK)
            && (frame.simulation_end.is_none() || start - simulated > BACK_TO_BACK)
            && self.renderer_free.is_some();
        if (hidden || throttled) && sample >= self.simulation.at(frame.id) {
            return self.simulation(frame.id);
        }
        self.simulation.observe(frame.id, sample);
        sample
    }

    pub fn is_pipelined(&self) -> bool {
        self.renderer_free.is_some()
    }

    /// The expected simulation time, cut more and more until a hidden wait is gone.
    pub fn simulation(&self, frame: FrameId) -> Span {
        let expected = self.simulation.at(frame);
        match self.hidden_waits.checked_sub(FRAMES_BEFORE_TRIM) {
            Some(cuts) => (expected - FIRST_TRIM * 1.6_f64.powi(cuts.min(20) as i32)).or_zero(),
            None => expected,
        }
    }

    /// The expected time from waking to the end of the GPU's work, with no waiting.
    pub fn floor(&self, frame: FrameId) -> Span {
        self.simulation(frame) + self.lead.at(frame) + self.gpu.at(frame)
    }

    /// The same without the cuts. One that goes too far says nothing of how the load varies.
    pub fn uncut_floor(&self, frame: FrameId) -> Span {
        self.simulation.at(frame) + self.lead.at(frame) + self.gpu.at(frame)
    }
}
