//! The frame limit.

use super::cadence::NEAR_THE_LIMIT;
use super::frame::Plan;
use crate::time::{Span, Time};

/// A wake this late is made up for by the next, so that lateness does not add up to a lower rate.
/// More is written off: making it up would spoil two intervals instead of one.
const MADE_UP: Span = Span::micros(50);

pub(super) struct Limiter {
    /// When the latest frame was due, and when it woke.
    slot: Time,
    woke: Time,
    /// While frames are aimed: when it would have been due without that. The limiter goes back to
    /// this schedule afterwards, so a spell of aiming leaves frames where they were in the refresh.
    unaimed: Option<Time>,
}

impl Limiter {
    pub fn new() -> Self {
        Self {
            slot: Time::LONG_AGO,
            woke: Time::LONG_AGO,
            unaimed: None,
        }
    }

    /// When the next frame is due.
    ///
    /// A frame that is `aimed` at a flip may come up to half an interval sooner. The display then
    /// keeps the frames apart, and frames of different lengths start at different times before it.
    pub fn wake_time(&self, called: Time, interval: Span, aimed: Option<Time>) -> Time {
        let due = self.slot + interval;
        match (aimed, self.unaimed.filter(|_| interval > Span::ZERO)) {
            (Some(aimed), _) => aimed.clamp(due - interval * 0.5, due),
            (None, Some(slot)) => {
                let earliest = called.max(self.woke + interval * 0.5);
                slot + interval * ((earliest - slot) / interval).ceil()
            }
            (None, None) => due,
        }
    }

    /// A frame woke. Up to half an interval of its sleep does not hold up the next: with no pacing this
    /// one would have started on time, and waited in a queue.
    pub fn woke(&mut self, called: Time, now: Time, plan: &Plan) {
        let (interval, aimed) = (plan.interval, plan.aimed);
        let paced = (plan.paced - plan.overslept).or_zero();
        let due = self.wake_time(called, interval, None);
        let busy = called - std::mem::replace(&mut self.woke, now);
        let step = interval.max(busy) + (plan.overslept - MADE_UP).or_zero();
        self.unaimed = aimed.then(|| self.unaimed.unwrap_or(self.slot) + step);
        self.slot = match aimed {
            true => {
                (self.slot + interval * (1.0 - NEAR_THE_LIMIT)).clamp(now, now + interval * 0.5)
            }
            false => due.clamp(now - MADE_UP - paced.min(interval * 0.5), now),
        };
    }

    /// How much sooner than an interval after the latest frame the next is due.
    pub fn catching_up(&self) -> Span {
        (self.woke - MADE_UP - self.slot).or_zero()
    }

    /// The next frame comes a whole interval after the latest.
    pub fn do_not_catch_up(&mut self) {
        self.slot = self.slot + self.catching_up();
    }

    /// Does not go back to the schedule from before the aiming.
    pub fn keep_this_schedule(&mut self) {
        self.unaimed = None;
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

    fn plan(aimed: bool, paced: Span) -> Plan {
        Plan {
            aimed,
            paced,
            interval: TEN,
            ..Plan::default()
        }
    }

    #[test]
    fn slight_lateness_is_made_up_and_a_hitch_or_an_idle_spell_is_not() {
        let mut limiter = Limiter::new();
        limiter.woke(at(0.0), at(0.0), &plan(false, Span::ZERO));
        let first = limiter.wake_time(at(0.0), TEN, None);
        limiter.woke(at(1.0), first + MADE_UP * 0.5, &plan(false, Span::ZERO));
        assert_eq!(limiter.wake_time(at(0.0), TEN, None), first + TEN);
        limiter.woke(at(50.0), at(50.0), &plan(false, Span::ZERO));
        assert_eq!(limiter.wake_time(at(0.0), TEN, None), at(60.0) - MADE_UP);
        limiter.resumed(at(90.0));
        assert_eq!(limiter.wake_time(at(0.0), TEN, None), at(100.0));
    }

    #[test]
    fn a_sleep_for_the_queues_moves_the_schedule_only_beyond_half_an_interval() {
        let next_after = |paced| {
            let (mut limiter, paced) = (Limiter::new(), Span::millis(paced));
            limiter.woke(at(0.0), at(0.0), &plan(false, Span::ZERO));
            limiter.woke(at(1.0), at(10.0) + paced, &plan(false, paced));
            limiter.wake_time(at(19.0), TEN, None) + MADE_UP
        };
        assert_eq!([0, 4, 8].map(next_after), [20.0, 20.0, 23.0].map(at));
    }

    #[test]
    fn aiming_at_flips_cannot_raise_the_rate() {
        let (mut limiter, mut now) = (Limiter::new(), at(0.0));
        for _ in 0..1000 {
            limiter.woke(now, now, &plan(true, Span::ZERO));
            now = limiter.wake_time(at(0.0), TEN, Some(now));
        }
        assert!(now > at(9960.0), "{now:?}");
    }

    #[test]
    fn going_back_from_aiming_adds_no_frame() {
        let mut limiter = Limiter::new();
        limiter.woke(at(0.0), at(0.0), &plan(false, Span::ZERO));
        limiter.woke(at(1.0), at(8.0), &plan(true, Span::ZERO));
        assert_eq!(limiter.wake_time(at(9.0), TEN, None), at(20.0) - MADE_UP);
    }
}
