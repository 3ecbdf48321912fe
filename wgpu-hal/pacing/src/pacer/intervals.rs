//! Finds the steady interval in flip times, some of which are seen late.

use crate::time::Span;

/// Events this close together have one cause: a flip that did not wait for a refresh, or a call that
/// waited for the GPU.
pub(super) const TOGETHER: Span = Span::micros(450);
/// So many intervals are compared, and most of them must agree.
const LENGTH: usize = 9;
/// Intervals agree if they differ by under this much and a share. The first shares leave out flips
/// that were seen late, and the last does where they all are.
const NOISE: Span = Span::micros(70);
const NOISE_SHARES: [f64; 3] = [0.0, 0.03, 0.1];
/// No squared error counts as less than this share of that.
const EXACT: f64 = 1e-6;

pub(super) fn agree(a: Span, b: Span) -> bool {
    (a - b).abs() <= NOISE + b * NOISE_SHARES[1]
}

/// An interval, and its standard error.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Steady {
    pub mean: Span,
    pub error: Span,
}

impl Steady {
    /// Whether a `new` measurement may be of the same interval.
    pub fn admits(self, new: Self) -> bool {
        agree(new.mean, self.mean) || (new.mean - self.mean).abs() < (new.error + self.error) * 3.0
    }

    /// The interval of which `time` is a whole number, if this one leaves no doubt of that number.
    /// It began and ended with flips that were timed as well as those of the `latest` measurement.
    ///
    /// Each of the frames `shown` in it took an interval or more, which refutes one that is too long.
    pub fn over(self, time: Span, shown: u32, latest: Self) -> Option<Self> {
        let (nearest, fewest) = ((time / self.mean).round(), f64::from(shown.max(1)));
        let count = nearest.max(fewest);
        let (mean, error) = (time * count.recip(), latest.error * (3.0 / count));
        let doubt = (self.error + error) * 3.0;
        let is_sure = (mean - self.mean).abs() <= doubt && doubt * count < mean * 0.5;
        (is_sure || nearest < fewest).then_some(Self { mean, error })
    }

    /// Weighs this against a `new` measurement, each by its precision.
    pub fn refined(self, new: Self) -> Self {
        let [old, fresh] = [self.error, new.error].map(|error| (error / NOISE).powi(2) + EXACT);
        let weight = old / (old + fresh);
        let (gap, furthest) = (self.mean - new.mean, new.error * 3.0);
        Self {
            mean: new.mean + (gap * (1.0 - weight)).clamp(Span::ZERO - furthest, furthest),
            error: new.error * weight.sqrt(),
        }
    }
}

#[derive(Default)]
pub(super) struct Intervals {
    /// Newest first.
    recent: [Span; LENGTH],
    count: usize,
}

impl Intervals {
    /// Adds an interval, or zero for a frame that showed none. If it is one of a majority that agree,
    /// returns theirs and starts anew.
    pub fn push(&mut self, interval: Span) -> Option<Steady> {
        self.recent.rotate_right(1);
        self.recent[0] = interval;
        self.count = (self.count + 1).min(LENGTH);
        let mut sorted = self.recent;
        sorted.sort_unstable();
        let median = sorted[LENGTH / 2];
        let mean_within = |share: f64| {
            let is_near = |other: Span| (other - median).abs() <= NOISE + median * share;
            let near = || self.recent.into_iter().filter(|&other| is_near(other));
            let count = near().count();
            let mean = near().fold(Span::ZERO, |sum, span| sum + span) * (1.0 / count as f64);
            let squares: f64 = near().map(|span| ((span - mean) / NOISE).powi(2)).sum();
            let error = NOISE * (squares.sqrt() / count as f64);
            (count > LENGTH / 2).then(|| is_near(interval).then_some(Steady { mean, error }))
        };
        let found = NOISE_SHARES.into_iter().find_map(mean_within)?;
        found
            .filter(|found| self.count == LENGTH && found.mean > NOISE)
            .inspect(|_| self.count = 0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found(millis: [i64; LENGTH]) -> Option<Span> {
        let mut intervals = Intervals::default();
        let found = millis.map(|interval| intervals.push(Span::millis(interval)));
        found[LENGTH - 1].map(|found| found.mean)
    }

    #[test]
    fn a_long_time_sharpens_an_interval_only_while_their_number_is_sure() {
        let steady = |mean, error| Steady {
            mean: Span::micros(mean),
            error: Span::micros(error),
        };
        let rough = steady(10_100, 100);
        let over = |millis| rough.over(Span::millis(millis), 5, rough);
        assert_eq!([over(100), over(1000)], [Some(steady(10_000, 30)), None]);
        let crowded = rough.over(Span::millis(900), 100, rough);
        assert_eq!(crowded, Some(steady(9_000, 3)));
        let refined = rough.refined(steady(10_000, 100));
        assert!((refined.mean - Span::micros(10_050)).abs() < Span::micros(1));
        assert!(refined.error < Span::micros(71));
    }

    #[test]
    fn late_sightings_are_left_out_and_disorder_gives_nothing() {
        assert_eq!(found([8, 12, 4, 8, 8, 11, 5, 8, 8]), Some(Span::millis(8)));
        assert_eq!(
            found([30, 32, 28, 31, 29, 33, 27, 29, 31]),
            Some(Span::millis(30))
        );
        assert_eq!(found([8, 12, 4, 9, 7, 11, 5, 8, 8]), None);
    }
}
