//! Finds the steady interval in flip times, some of which are seen late.

use crate::time::Span;

/// So many intervals are compared, and most of them must agree.
const LENGTH: usize = 9;
/// Intervals agree if they differ by under this much and a share. The first shares leave out flips
/// that were seen late, and the last does where they all are.
const NOISE: Span = Span::micros(70);
const NOISE_SHARES: [f64; 3] = [0.0, 0.03, 0.1];

pub(super) fn agree(a: Span, b: Span) -> bool {
    (a - b).abs() <= NOISE + b * NOISE_SHARES[1]
}

/// The mean of the intervals that agree, and how far from it the truth may be.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Steady {
    pub mean: Span,
    pub error: Span,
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
            let error = NOISE + median * share;
            let is_near = |other: Span| (other - median).abs() <= error;
            let near = self.recent.into_iter().filter(|&other| is_near(other));
            let (sum, count) = near.fold((Span::ZERO, 0), |(sum, n), span| (sum + span, n + 1));
            let mean = sum * (1.0 / count as f64);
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
    fn late_sightings_are_left_out_and_disorder_gives_nothing() {
        assert_eq!(found([8, 12, 4, 8, 8, 11, 5, 8, 8]), Some(Span::millis(8)));
        assert_eq!(
            found([30, 32, 28, 31, 29, 33, 27, 29, 31]),
            Some(Span::millis(30))
        );
        assert_eq!(found([8, 12, 4, 9, 7, 11, 5, 8, 8]), None);
    }
}
