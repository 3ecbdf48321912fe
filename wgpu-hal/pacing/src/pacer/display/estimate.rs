//! How exactly the refresh period is known.
//!
//! With no flip times, a period that is too long skips refreshes unseen, and one that is too short
//! only refills the queue. So each has a doubt, and frames keep to the short end of it.

use super::beat::Beat;
use crate::time::{Span, Time};

/// A beat's period is good to this share of its flips' error, and no flip is timed better than this.
const BEAT_DOUBT: f64 = 0.25;
const FINEST: Span = Span::micros(10);
/// A measurement contradicts an estimate once it is so many of its own doubts beyond that one's.
const CONTRADICTS: f64 = 3.0;
/// Refreshes can be counted for as long as their doubts add up to less than this share of one.
const COUNTABLE: f64 = 0.4;

#[derive(Clone, Copy, Default)]
pub(super) struct Estimate {
    period: Span,
    doubt: Span,
    /// The flip from which refreshes are counted, and its error.
    anchor: Option<(Time, Span)>,
}

impl Estimate {
    fn new(period: Span, doubt: Span) -> Self {
        let anchor = None;
        Self {
            period,
            doubt,
            anchor,
        }
    }

    /// A period that was told, and is good to that `share`.
    pub fn at_least(period: Span, share: f64) -> Self {
        Self::new(period + period * share, period * share)
    }

    /// What one beat says.
    pub fn of(beat: Beat) -> Self {
        let doubt = (beat.error + FINEST) * BEAT_DOUBT;
        let anchor = Some((beat.flip, beat.error));
        Self {
            anchor,
            ..Self::new(beat.period, doubt)
        }
    }

    pub fn shortest(&self) -> Span {
        self.period - self.doubt
    }

    /// By what share flips may come later than a count of the shortest period says.
    pub fn drift(&self) -> f64 {
        self.doubt * 2.0 / self.period
    }

    /// The longest period that would not contradict it.
    pub fn longest(&self) -> Span {
        self.period + self.doubt * CONTRADICTS
    }

    pub fn allows(&self, new: Self) -> bool {
        (self.period - new.period).abs() < self.doubt + new.doubt * CONTRADICTS
    }

    fn keep_surer(&mut self, new: Self) {
        if new.doubt < self.doubt {
            (self.period, self.doubt) = (new.period, new.doubt);
        }
    }

    /// Narrows the doubt by a beat, and by the refreshes since the anchor. Says whether both fit.
    pub fn refine(&mut self, beat: Beat) -> bool {
        let seen = Self::of(beat);
        if self.allows(seen) {
            self.keep_surer(seen);
            if let Some(counted) = self.count(beat) {
                self.keep_surer(counted);
                return true;
            }
        }
        self.anchor = seen.anchor;
        false
    }

    fn count(&self, beat: Beat) -> Option<Self> {
        let (anchor, error) = self.anchor?;
        let (time, error) = (beat.flip - anchor, error + beat.error + FINEST * 2.0);
        let refreshes = (time / self.period).round().max(1.0);
        let counted = Self::new(time * (1.0 / refreshes), error * (1.0 / refreshes));
        let is_sure = self.doubt * refreshes < self.period * COUNTABLE;
        (is_sure && self.allows(counted)).then_some(counted)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::time::at;

    fn beat(micros: i64, flip: f64) -> Beat {
        let (period, flip, error) = (Span::micros(micros), at(flip), Span::micros(70));
        Beat {
            period,
            flip,
            error,
        }
    }

    #[test]
    fn a_beat_errs_short_and_a_count_of_refreshes_corrects_it() {
        let mut estimate = Estimate::of(beat(10_010, 0.0));
        assert_eq!(estimate.shortest(), Span::micros(9990));
        assert!(estimate.refine(beat(9985, 1600.0)));
        assert_eq!(estimate.shortest(), Span::micros(9999));
    }

    #[test]
    fn refreshes_are_not_counted_over_a_time_that_two_counts_would_fit() {
        let mut estimate = Estimate::of(beat(10_010, 0.0));
        assert!(!estimate.refine(beat(10_020, 10_000.0)));
        assert_eq!(estimate.shortest(), Span::micros(9990));
    }

    #[test]
    fn a_beat_beyond_the_doubt_does_not_fit() {
        assert!(!Estimate::of(beat(10_000, 0.0)).refine(beat(9900, 500.0)));
    }
}
