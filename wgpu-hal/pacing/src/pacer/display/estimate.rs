//! How exactly the refresh period is known.
//!
//! With no flip times, a period that is too long skips refreshes unseen, and one that is too short
//! only refills the queue. So each has an uncertainty, and frames keep to the short end of it.

use super::beat::Beat;
use crate::time::{Span, Time};

/// A beat's period is good to this share of its flips' error, and no flip is timed better than this.
const BEAT_UNCERTAINTY: f64 = 0.25;
const FINEST: Span = Span::micros(10);
/// A measurement contradicts an estimate once it is so many of its own uncertainties beyond that one's.
const CONTRADICTS: f64 = 3.0;
/// Refreshes can be counted for as long as their uncertainties add up to less than this share of one.
const COUNTABLE: f64 = 0.4;
/// A few flips can look even by chance, so only a count of so many refreshes slows frames down.
const CONVINCING: f64 = 32.0;

#[derive(Clone, Copy, Default)]
pub(super) struct Estimate {
    period: Span,
    uncertainty: Span,
    /// The refreshes that it was counted over.
    refreshes: f64,
    /// The flip from which refreshes are counted, and its error.
    anchor: Option<(Time, Span)>,
}

impl Estimate {
    pub fn new(period: Span, uncertainty: Span) -> Self {
        Self {
            period,
            uncertainty,
            ..Self::default()
        }
    }

    /// A period that was told, and is good to that `share`.
    pub fn at_least(period: Span, share: f64) -> Self {
        Self::new(period + period * share, period * share)
    }

    /// What one beat says.
    pub fn of(beat: Beat) -> Self {
        let uncertainty = (beat.error + FINEST) * BEAT_UNCERTAINTY;
        let anchor = Some((beat.flip, beat.error));
        Self {
            anchor,
            ..Self::new(beat.period, uncertainty)
        }
    }

    pub fn shortest(&self) -> Span {
        self.period - self.uncertainty
    }

    /// The period for frames that have kept to `before`.
    pub fn safe(&self, before: Span) -> Span {
        match self.refreshes >= CONVINCING {
            true => self.shortest(),
            false => self.shortest().min(before),
        }
    }

    /// By what share flips may come later than a count of the shortest period says.
    pub fn drift(&self) -> f64 {
        self.uncertainty * 2.0 / self.period
    }

    /// The longest period that would not contradict it.
    pub fn longest(&self) -> Span {
        self.period + self.uncertainty * CONTRADICTS
    }

    pub fn is_counted(&self) -> bool {
        self.refreshes > 0.0
    }

    /// Whether only one count of refreshes would fit so long a `time`.
    pub fn can_count(&self, time: Span) -> bool {
        self.uncertainty * (time / self.period) < self.period * COUNTABLE
    }

    pub fn allows(&self, new: Self) -> bool {
        (self.period - new.period).abs() < self.uncertainty + new.uncertainty * CONTRADICTS
    }

    fn keep_surer(&mut self, new: Self) {
        if new.uncertainty < self.uncertainty {
            *self = Self {
                anchor: self.anchor,
                ..new
            };
        }
    }

    /// Narrows the uncertainty by a beat, and by the refreshes since the anchor. Says whether they could be
    /// counted, or the count only begins.
    pub fn refine(&mut self, beat: Beat) -> bool {
        let seen = Self::of(beat);
        if self.allows(seen) {
            self.keep_surer(seen);
            if let Some(counted) = self.count(beat) {
                self.keep_surer(counted);
                return true;
            }
        }
        self.anchor.replace((beat.flip, beat.error)).is_none()
    }

    /// The period by a count of refreshes, if only one count fits.
    fn count(&self, beat: Beat) -> Option<Self> {
        let (anchor, error) = self.anchor?;
        let (time, error) = (beat.flip - anchor, error + beat.error + FINEST * 2.0);
        let refreshes = (time / self.period).round().max(1.0);
        let [period, uncertainty] = [time, error].map(|time| time * (1.0 / refreshes));
        let counted = Self {
            refreshes,
            ..Self::new(period, uncertainty)
        };
        (self.can_count(time) && self.allows(counted)).then_some(counted)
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
        assert!(!estimate.refine(beat(10_020, 9995.0)));
        assert_eq!(estimate.shortest(), Span::micros(9990));
    }

    #[test]
    fn a_beat_beyond_the_doubt_does_not_fit() {
        assert!(!Estimate::of(beat(10_000, 0.0)).refine(beat(9900, 500.0)));
    }
}
