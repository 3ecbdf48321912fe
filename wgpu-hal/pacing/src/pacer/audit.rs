//! Judges a driver's pacer by what comes of its sleeps.

use crate::budget::Budget;
use crate::status::Reason;
use crate::time::{Span, Time};

/// Our own pacer is clearly better if it would have cut a frame's latency by this share, and by
/// more than timing can be wrong.
const CLEARLY: f64 = 0.08;
const LEAST_GAIN: Span = Span::micros(300);
/// So many more such frames than others show that the driver leaves frames in queues.
const QUEUED_FRAMES: u32 = 48;
/// The driver may cost this share more than the budget, and this many frames more in all.
const TOLERANCE: f64 = 0.005;
const MOST_DEBT: f64 = 8.0;
/// A sleep that waits for an unknown display looks like a cost. So before that counts against the
/// driver, up to so many frames do not wait for it, which fills the swapchain and shows the display.
const TRIAL_FRAMES: u32 = 32;
/// If the display stays unknown, the rate over the trial's last frames is the one to keep.
const MEASURED_FRAMES: u32 = 16;

#[derive(Default)]
pub(super) struct Audit {
    queued: u32,
    debt: f64,
    last_flip: Option<Time>,
    last_drawn: Time,
    /// The latest interval between drawn frames.
    interval: Span,
    /// What that should be while the display is unknown: its last known beat, or the trial's mean.
    unpaced_interval: Span,
    /// Whether the latest frame was drawn before the one ahead of it was shown.
    waited_in_line: bool,
    /// The frames of the trial that are left, once it has begun.
    trial: Option<u32>,
    /// Why our own pacer should take over.
    pub verdict: Option<Reason>,
}

impl Audit {
    /// Whether the next frame should start without waiting for the driver.
    pub fn is_trying(&self) -> bool {
        self.trial.is_some_and(|left| left > 0)
    }

    /// A frame with that `floor` woke, and our own pacer would have slept so much `longer`.
    pub fn woke(&mut self, longer: Span, floor: Span, knows_display: bool) {
        if let Some(left @ 1..) = self.trial {
            self.trial = Some(if knows_display { 0 } else { left - 1 });
        } else if longer > LEAST_GAIN.max(floor * CLEARLY)
            || (self.waited_in_line && !knows_display)
        {
            self.queued += 1;
        } else {
            self.queued = self.queued.saturating_sub(1);
        }
        if self.queued >= QUEUED_FRAMES {
            self.verdict.get_or_insert(Reason::StillQueued);
        }
    }

    /// A frame was `drawn`, and perhaps seen to `flip`. On a busy machine flips are seen too unevenly
    /// to learn the display from, and this is then the only sign of a queue before it.
    pub fn shown(&mut self, drawn: Time, flip: Option<Time>, beat: Option<Span>) {
        let ahead = std::mem::replace(&mut self.last_flip, flip);
        self.waited_in_line = ahead.is_some_and(|ahead| drawn < ahead);
        self.interval = drawn - std::mem::replace(&mut self.last_drawn, drawn);
        if let Some(left @ 1..=MEASURED_FRAMES) = self.trial {
            let seen = f64::from(MEASURED_FRAMES + 1 - left);
            self.unpaced_interval.approach(self.interval, seen);
        }
        self.unpaced_interval = beat.unwrap_or(self.unpaced_interval);
    }

    /// A frame drew nothing, so it waited in no queue.
    pub fn drew_nothing(&mut self) {
        (self.waited_in_line, self.last_flip) = (false, None);
    }

    /// The driver's sleep has cost that share of a frame.
    pub fn book(&mut self, cost: f64, budget: Budget, knows_display: bool) {
        let cost = match knows_display || self.unpaced_interval == Span::ZERO {
            true => cost,
            false => cost.min(self.interval / self.unpaced_interval - 1.0),
        };
        self.debt = (self.debt + cost.min(1.0) - budget.share() - TOLERANCE).max(0.0);
        if self.is_trying() {
            self.debt = 0.0;
        } else if self.debt > MOST_DEBT && !knows_display && self.trial.is_none() {
            self.trial = Some(TRIAL_FRAMES);
        } else if self.debt > MOST_DEBT {
            self.verdict.get_or_insert(Reason::OverBudget);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::time::at;

    fn verdict(frames: u32, longer: fn(u32) -> i64, cost: f64) -> Option<Reason> {
        let mut audit = Audit::default();
        for frame in 0..frames {
            audit.woke(Span::millis(longer(frame)), Span::millis(14), true);
            audit.book(cost, Budget::default(), true);
        }
        audit.verdict
    }

    #[test]
    fn a_driver_is_replaced_only_for_lasting_queues_or_cost() {
        assert_eq!(verdict(60, |_| 10, 0.0), Some(Reason::StillQueued));
        assert_eq!(verdict(60, |_| 0, 0.2), Some(Reason::OverBudget));
        assert_eq!(
            verdict(10_000, |frame| 10 * i64::from(frame % 100 < 30), 0.03),
            None
        );
    }

    #[test]
    fn frames_that_draw_nothing_are_not_held_against_the_driver() {
        let mut audit = Audit::default();
        for drawn in [1.0, 2.0] {
            audit.shown(at(drawn), Some(at(drawn + 16.0)), None);
        }
        for _ in 0..QUEUED_FRAMES * 2 {
            audit.woke(Span::ZERO, Span::ZERO, false);
            audit.drew_nothing();
        }
        assert_eq!(audit.verdict, None);
    }

    #[test]
    fn a_cost_under_an_unknown_display_first_brings_a_trial() {
        let mut audit = Audit::default();
        (0..10).for_each(|_| audit.book(1.0, Budget::default(), false));
        assert!(audit.is_trying() && audit.verdict.is_none());
        audit.woke(Span::ZERO, Span::ZERO, true);
        assert!(!audit.is_trying());
    }
}
