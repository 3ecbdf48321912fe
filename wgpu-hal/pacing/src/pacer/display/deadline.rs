//! How long before a flip the compositor stops taking frames for it.

use crate::time::{Span, Time};

/// After a miss, frames are earlier than the one that missed by this factor, and a step more.
const EARLIER: f64 = 1.1;
const STEP: Span = Span::millis(1);
const STEP_SHARE: f64 = 0.125;
/// No compositor needs a frame more refreshes ahead.
const MOST_REFRESHES: f64 = 1.25;
/// A miss that comes back within this time is no accident. It then outweighs what was proven for
/// this long, and for longer each time that it comes back.
const SOON: Span = Span::millis(2000);
const FIRST_HOLD: Span = Span::millis(8000);
const HOLD_GROWTH: f64 = 4.0;
/// With no flip times, it grows by this share of a refresh when frames turn out to have missed, and
/// shrinks by this share when they have not.
const BLIND_RISE: f64 = 0.5;
const BLIND_FALL: f64 = 0.0625;

#[derive(Default)]
pub(super) struct Deadline {
    /// What misses have asked for.
    asked: Span,
    /// The shortest wait that a frame was shown after, which proves the deadline no longer.
    proven: Option<Span>,
    /// Until when, and for how long, misses outweigh that proof.
    doubted_until: Option<Time>,
    hold: Span,
    now: Time,
    /// The deadline with no flip times, in refreshes.
    pub blind: f64,
}

impl Deadline {
    /// The deadline where flips are timed.
    pub fn timed(&self) -> Span {
        match self.doubted_until <= Some(self.now) {
            true => self.least(),
            false => self.asked,
        }
    }

    /// The part of it that nothing has disproved. To expect a miss for more would cause one.
    pub fn least(&self) -> Span {
        self.asked.min(self.proven.unwrap_or(self.asked))
    }

    /// A frame was `ready` then, and shown at `flip`.
    pub fn shown(&mut self, ready: Time, flip: Time) {
        let waited = (flip - ready).or_zero();
        self.proven = Some(self.proven.unwrap_or(waited).min(waited));
        self.now = flip;
    }

    /// A frame was shown so much `later` than the flip for which it was so `early`.
    pub fn missed(&mut self, early: Span, later: Span, period: Span) {
        if early <= self.timed() || early > period * MOST_REFRESHES {
            return;
        }
        self.asked = early * EARLIER + STEP.min(period * STEP_SHARE);
        // Less than half a refresh may be noise in the flips' times, which disproves nothing.
        if Some(early) < self.proven || later < period * 0.5 {
            return;
        }
        self.hold = match self.doubted_until {
            Some(until) if self.now < until => self.hold,
            Some(until) if self.now < until + SOON => (self.hold * HOLD_GROWTH).max(FIRST_HOLD),
            _ => Span::ZERO,
        };
        self.doubted_until = Some(self.now + self.hold);
    }

    /// After a time with no sight of the flips, frames turn out to have `missed` one, or not.
    pub fn looked(&mut self, missed: bool) {
        let change = if missed { BLIND_RISE } else { -BLIND_FALL };
        self.blind = (self.blind + change).clamp(0.0, 1.0);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::time::at;

    const PERIOD: Span = Span::millis(16);

    /// The deadline after a frame is shown at `now` after a wait of `waited`, and one has `missed`.
    fn after(deadline: &mut Deadline, now: f64, waited: f64, missed: Option<i64>) -> Span {
        deadline.shown(at(now - waited), at(now));
        missed.inspect(|&early| deadline.missed(Span::millis(early), PERIOD, PERIOD));
        deadline.timed()
    }

    #[test]
    fn a_miss_sets_it_and_a_frame_that_is_shown_after_less_lowers_it() {
        let deadline = &mut Deadline::default();
        assert_eq!(after(deadline, 0.0, 20.0, Some(5)), Span::micros(6500));
        assert_eq!(after(deadline, 100.0, 6.0, None), Span::millis(6));
    }

    #[test]
    fn flips_that_are_a_little_late_again_and_again_do_not_outweigh_a_proof() {
        let deadline = &mut Deadline::default();
        after(deadline, 0.0, 1.0, None);
        for now in [500.0, 1000.0, 1500.0] {
            after(deadline, now, 9.0, None);
            deadline.missed(Span::millis(9), Span::millis(1), PERIOD);
        }
        assert_eq!(deadline.timed(), Span::millis(1));
    }

    #[test]
    fn a_stall_of_the_compositor_teaches_nothing_and_repeated_misses_hold_for_a_while() {
        let deadline = &mut Deadline::default();
        assert_eq!(after(deadline, 0.0, 1.0, Some(10)), Span::millis(1));
        assert_eq!(after(deadline, 5000.0, 9.0, Some(10)), Span::millis(1));
        assert_eq!(after(deadline, 6000.0, 9.0, Some(10)), Span::millis(12));
        assert_eq!(after(deadline, 14_001.0, 12.0, None), Span::millis(1));
    }
}
