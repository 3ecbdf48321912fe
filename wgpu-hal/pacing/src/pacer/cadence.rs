//! Decides whether frames under a limit are aimed at flips.
//!
//! A limit of a whole number of refreshes can show every frame for as long as the next. Unaimed, a
//! frame waits half a refresh for its flip on average. So aiming is worth it only with a margin
//! under that, and the length of a refresh must be found first.

use super::intervals::{Intervals, Steady, TOGETHER};
use crate::time::Span;

/// A limit within this share of a whole number of refreshes counts as that number.
pub(super) const NEAR_THE_LIMIT: f64 = 0.003;
/// To find a refresh, frames start later by this share of their margin each, until one is late.
const STEP: f64 = 0.5;
/// The margin, in refreshes, with which aiming starts, and with which it stops.
const STARTS: f64 = 0.4;
const STOPS: f64 = 0.45;
const MEMORY: f64 = 8.0;
/// Frames between tests of the display. Each costs a little, and a wrong belief lasts under 300.
pub(super) const TEST_EVERY: u32 = 240;

#[derive(Default)]
pub(super) struct Cadence {
    intervals: Intervals,
    /// How long unaimed frames have lately waited for their flips.
    waited: Span,
    /// How long a frame waits that has just missed its flip: a refresh, or nothing where the rate
    /// is variable. `None` until that has been tried.
    pub refresh: Option<Span>,
    /// Unaimed frames since that was last doubted.
    undoubted: u32,
}

impl Cadence {
    /// Whether a frame that is late flips at once, as it does at a variable refresh rate.
    pub fn is_on_demand(&self) -> bool {
        self.refresh.is_some_and(|wait| wait < TOGETHER)
    }

    /// An unaimed frame `waited` for a flip that came an `interval` after the last. Returns the beat
    /// to aim at, if there is one.
    pub fn observe(
        &mut self,
        interval: Span,
        waited: Span,
        limit: Span,
        margin: Span,
    ) -> Option<Steady> {
        self.waited.approach(waited, MEMORY);
        self.undoubted = self.undoubted.saturating_add(1);
        let is_limit = |beat: &Steady| (beat.mean - limit).abs() <= limit * NEAR_THE_LIMIT;
        let beat = self.intervals.push(interval).filter(is_limit)?;
        // No frame waits longer than a refresh, unless the display has changed or frames queue.
        let is_doubted = |refresh| self.waited > refresh + margin * 0.5;
        // Emptying a queue loses its length for good, so it must have been earned.
        let is_earned = limit * (f64::from(self.undoubted) * NEAR_THE_LIMIT) > self.waited;
        let is_due = is_earned || self.undoubted >= TEST_EVERY;
        if is_due && self.refresh.is_some_and(is_doubted) {
            (self.refresh, self.undoubted) = (None, 0);
        }
        let fits = margin < self.refresh.unwrap_or(beat.mean) * STARTS;
        (fits && margin < self.waited).then_some(beat)
    }

    /// How much earlier than usual the next frame starts, if the last one started so `early`.
    /// `None` to stop aiming.
    pub fn next(&self, early: Span, beat: Span, margin: Span) -> Option<Span> {
        match self.refresh {
            Some(refresh) => (margin < refresh * STOPS).then_some(Span::ZERO),
            None => Some(early - margin * STEP).filter(|early| early.abs() < beat),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const LIMIT: Span = Span::millis(32);

    fn beat(cadence: &mut Cadence, interval: i64, margin: i64) -> Option<Span> {
        let [interval, waited, margin] = [interval, 15, margin].map(Span::millis);
        (0..9).find_map(|_| Some(cadence.observe(interval, waited, LIMIT, margin)?.mean))
    }

    #[test]
    fn frames_are_aimed_only_on_the_limits_beat_and_with_under_half_a_refresh_of_margin() {
        let mut cadence = Cadence::default();
        assert_eq!(
            [31, 32].map(|interval| beat(&mut cadence, interval, 3)),
            [None, Some(LIMIT)]
        );
        assert_eq!(
            cadence.next(Span::ZERO, LIMIT, Span::millis(4)),
            Some(Span::millis(-2))
        );
        cadence.refresh = Some(Span::millis(16));
        assert_eq!(
            [3, 9].map(|margin| beat(&mut cadence, 32, margin)),
            [Some(LIMIT), None]
        );
        assert_eq!(cadence.next(Span::ZERO, LIMIT, Span::millis(9)), None);
    }
}
