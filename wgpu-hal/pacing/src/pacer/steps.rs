//! The steps that a game animates by. They follow the expected flips, and add up to real time.

use super::frame::JERK;
use super::stats::Mean;
use crate::time::{Span, Time};

/// The game's time may be so many frames ahead of the display or behind it, and be eased back.
const EASED: f64 = 1.2;
/// No step is shorter.
const SHORTEST: Span = Span::micros(1);

/// Guesses at the time from the frame before to this one on screen: by the pipeline's forecast, by
/// the time between their starts, and by the mean.
pub(super) type Guesses = [Span; 3];

#[derive(Default)]
pub(super) struct Steps {
    /// The time that the steps so far add up to.
    sum: Option<Time>,
    /// How far that was behind the display for the frame before.
    behind: Span,
    /// How much each guess has lately erred.
    errors: [Mean<64>; 3],
}

impl Steps {
    /// A frame came so long after the one before.
    pub fn learn(&mut self, guesses: Guesses, interval: Span) {
        for (error, guess) in self.errors.iter_mut().zip(guesses) {
            error.add((guess - interval).abs().min(JERK * 1.5));
        }
    }

    /// The step for a frame that is expected on screen at `shown`. A display with a fixed rate has
    /// a `period`.
    pub fn next(&mut self, shown: Time, guesses: Guesses, period: Option<Span>) -> Span {
        let scored = self.errors.iter().map(Mean::get).zip(guesses);
        let expected = scored.min_by_key(|guess| guess.0).unwrap_or_default().1;
        let sum = *self.sum.get_or_insert(shown - expected);
        let behind = shown - (sum + expected);
        let eased = guesses[2].max(period.unwrap_or_default()) * EASED;
        let at_once = behind - behind.within(eased);
        // One forecast may be wrong, so a missed refresh is made up when a second one agrees.
        let surely = behind.min(std::mem::replace(&mut self.behind, behind));
        let step = match period {
            Some(period) => {
                let made_up = if at_once > Span::ZERO || surely > period * 0.75 {
                    behind
                } else {
                    at_once
                };
                self.behind = behind - made_up.or_zero();
                match ((expected + made_up) / period).round() {
                    refreshes if at_once < Span::ZERO && refreshes <= 1.0 => {
                        period - (JERK * 0.5).min(period * 0.125)
                    }
                    refreshes => period * refreshes.max(1.0),
                }
            }
            None => {
                let gently = (behind * 0.01).within(JERK * 0.05);
                (expected + at_once + gently).max(guesses[2] * 0.25)
            }
        };
        let step = step.max(SHORTEST);
        self.sum = Some(sum + step);
        step
    }

    /// Takes back the last `step`, which is to be worked out anew.
    pub fn take_back(&mut self, step: Span) {
        self.sum = self.sum.map(|sum| sum - step);
    }
}
