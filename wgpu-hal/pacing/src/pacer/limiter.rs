//! The frame limit's schedule.

use crate::time::{Span, Time};

/// A wake this late is made up for by the next, so that lateness does not add up to a lower rate.
/// More is written off: making it up would spoil two intervals instead of one.
const MADE_UP: Span = Span::micros(50);

pub(super) struct Limiter {
    /// When the latest frame was due.
    slot: Time,
}

impl Default for Limiter {
    fn default() -> Self {
        let slot = Time::LONG_AGO;
        Self { slot }
    }
}

impl Limiter {
    /// When the next frame is due.
    pub fn due(&self, interval: Span) -> Time {
        self.slot + interval
    }

    /// A frame woke. The frames after it may catch up with the schedule by up to `catch_up`.
    pub fn woke(&mut self, now: Time, interval: Span, catch_up: Span) {
        self.slot = self.due(interval).clamp(now - MADE_UP - catch_up, now);
    }

    /// The latest frame only began its work at `start`, after waiting for input.
    pub fn resumed(&mut self, start: Time) {
        self.slot = self.slot.max(start);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::time::at;

    const TEN: Span = Span::millis(10);

    #[test]
    fn slight_lateness_is_made_up_and_a_hitch_or_an_idle_spell_is_not() {
        let mut limiter = Limiter::default();
        limiter.woke(at(0.0), TEN, Span::ZERO);
        let first = limiter.due(TEN);
        limiter.woke(first + MADE_UP * 0.5, TEN, Span::ZERO);
        assert_eq!(limiter.due(TEN), first + TEN);
        limiter.woke(at(50.0), TEN, Span::ZERO);
        assert_eq!(limiter.due(TEN), at(60.0) - MADE_UP);
        limiter.resumed(at(90.0));
        assert_eq!(limiter.due(TEN), at(100.0));
    }

    #[test]
    fn a_late_frame_moves_the_schedule_only_beyond_what_may_be_caught_up() {
        let next_after = |late| {
            let mut limiter = Limiter::default();
            limiter.woke(at(0.0), TEN, Span::ZERO);
            limiter.woke(at(10.0 + late), TEN, Span::millis(5));
            limiter.due(TEN) + MADE_UP
        };
        assert_eq!([0.0, 4.0, 8.0].map(next_after), [20.0, 20.0, 23.0].map(at));
    }
}
