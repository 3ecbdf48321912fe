//! What the pacer is asked for one frame, and what it plans for it.

use std::fmt;

use crate::time::{Span, Time};

/// No sleep is longer than this, unless the frame limit is.
pub const LONGEST_SLEEP: Span = Span::millis(250);

/// An animation error of this much can be seen.
pub(super) const JERK: Span = Span::millis(1);
/// So starts on a display move by less, which leaves this share of their interval for its error.
const INTERVALS_ERROR: f64 = 0.006;
/// Nor do they move by more than this share of it.
const SLEW_SHARE: f64 = 0.125;

/// How far a start may be from even, where frames come at `interval`.
pub(super) fn slew(interval: Span) -> Span {
    (JERK - interval * INTERVALS_ERROR)
        .max(JERK * 0.5)
        .min(interval * SLEW_SHARE)
}

/// A frame's place on the display.
#[derive(Clone, Copy, Debug)]
pub(super) struct Aim {
    pub start: Time,
    pub flip: Time,
    /// The start that would give it the shortest safe lead.
    pub ideal: Time,
}

/// Who keeps a frame out of queues.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum Sleeper {
    #[default]
    Nobody,
    Pacer,
    Driver,
}

/// What is asked of the pacer for one frame.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Request {
    pub called: Time,
    pub sleeper: Sleeper,
    /// Whether the application asks, and so is given a step.
    pub by_hand: bool,
    /// The shortest interval between frames. Zero for no limit.
    pub limit: Span,
    /// How many other threads' frames come before it: now, and when it was asked for.
    pub ahead: usize,
    pub first_ahead: usize,
}

/// When a frame should wake, and why. It prints as a sentence for the debug log.
#[derive(Clone, Copy, Debug, Default)]
pub struct Plan {
    pub(crate) wake: Time,
    pub(super) request: Request,
    /// When it would wake with no pacing: at once, or at the frame limit.
    pub(super) unpaced: Time,
    /// In a loop that a queue holds back: when it would be just in time, and how much earlier it is.
    pub(super) queue: Option<(Time, Span)>,
    pub(super) aim: Option<Aim>,
    /// The latest that the guard lets it wake.
    pub(super) latest: Option<Time>,
}

impl Plan {
    /// How much later than `wake` our own pacing would start the frame, once it had settled.
    pub(super) fn surplus(&self, wake: Time) -> Span {
        let queue = self.queue.map(|(time, margin)| time - margin);
        let ideal = queue.max(self.aim.map(|aim| aim.ideal));
        ideal.map_or(Span::ZERO, |ideal| (ideal - wake).or_zero())
    }
}

impl fmt::Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let millis = |span: Span| span / Span::millis(1);
        let slept = millis(self.wake - self.request.called);
        match (self.request.sleeper, self.queue, self.aim) {
            _ if self.latest.is_some() => write!(f, "slept {slept:.2} ms, as the guard let it"),
            (Sleeper::Driver, ..) => write!(f, "woke when the driver let it"),
            (_, None, None) if slept <= 0.0 => {
                write!(f, "did not sleep: it had no queue to keep out of")
            }
            _ if slept <= 0.0 => write!(f, "did not sleep: its time to start had passed"),
            _ if self.wake == self.unpaced => write!(f, "slept {slept:.2} ms for the frame limit"),
            (_, _, Some(aim)) if aim.start == self.wake => {
                let lead = millis(aim.flip - aim.start);
                write!(f, "slept {slept:.2} ms, until {lead:.2} ms before its flip")
            }
            (_, Some((time, _)), _) => {
                let margin = millis(time - self.wake);
                write!(
                    f,
                    "slept {slept:.2} ms, to be {margin:.2} ms early for the GPU or the render thread"
                )
            }
            _ => write!(f, "slept {slept:.2} ms, which is the longest allowed"),
        }
    }
}
