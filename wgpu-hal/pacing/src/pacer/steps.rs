//! The steps that a game animates by. They follow the expected flips, and add up to real time.

use super::frame::JERK;
use crate::time::{Span, Time};

/// The game's time may be so many frames ahead of the display or behind it, and be eased back.
const EASED: f64 = 1.5;
/// No step is shorter.
const SHORTEST: Span = Span::micros(1);

/// The time that the steps so far add up to.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Steps(Option<Time>);

impl Steps {
    /// The step for a frame that is expected on screen at `shown`, which is `expected` after the
    /// frame before. A display with a fixed rate has a `period`.
    pub fn next(&mut self, shown: Time, expected: Span, usual: Span, period: Option<Span>) -> Span {
        let now = *self.0.get_or_insert(shown - expected);
        let behind = shown - (now + expected);
        let eased = usual.max(period.unwrap_or_default()) * EASED;
        let gently = (JERK * 0.4).min(expected * 0.125);
        let step = match period {
            Some(period) => {
                let made_up = if behind > period * 0.75 {
                    behind
                } else {
                    Span::ZERO
                };
                let refreshes = ((expected + made_up) / period).round().max(1.0);
                match behind < Span::ZERO - eased {
                    true if refreshes > 1.0 => period * (refreshes - 1.0),
                    true => period - gently,
                    false => period * refreshes,
                }
            }
            None => {
                let at_once = behind - behind.clamp(Span::ZERO - eased, eased);
                let step = expected + at_once + (behind * 0.125).clamp(Span::ZERO - gently, gently);
                step.max(expected * 0.25)
            }
        };
        let step = step.max(SHORTEST);
        self.0 = Some(now + step);
        step
    }

    /// Takes back the last `step`, which is to be worked out anew.
    pub fn take_back(&mut self, step: Span) {
        self.0 = self.0.map(|now| now - step);
    }
}
