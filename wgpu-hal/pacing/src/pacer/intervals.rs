//! Finds the steady interval in flip times, some of which are seen late.

use crate::time::Span;

/// So many intervals are compared, and most of them must agree.
const LENGTH: usize = 9;
/// Intervals agree if they differ by under this much and this share.
const NOISE: Span = Span::micros(70);
const NOISE_SHARE: f64 = 0.03;

pub(super) fn agree(a: Span, b: Span) -> bool {
    (a - b).abs() <= NOISE + b * NOISE_SHARE
}

#[derive(Default)]
pub(super) struct Intervals {
    /// Newest first.
    recent: [Span; LENGTH],
    count: usize,
}

impl Intervals {
    /// Adds an interval. If it is one of a majority that agree, returns their mean and starts anew.
    pub fn push(&mut self, interval: Span) -> Option<Span> {
        self.recent.rotate_right(1);
        self.recent[0] = interval;
        self.count = (self.count + 1).min(LENGTH);
        let mut sorted = self.recent;
        sorted.sort_unstable();
        let median = sorted[LENGTH / 2];
        let agreeing = self.recent.iter().filter(|&&other| agree(other, median));
        let (sum, count) = agreeing.fold((Span::ZERO, 0), |(sum, n), &span| (sum + span, n + 1));
        let found = self.count == LENGTH && count > LENGTH / 2 && agree(interval, median);
        found.then(|| {
            self.count = 0;
            sum * (1.0 / count as f64)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found(millis: [i64; LENGTH]) -> Option<Span> {
        let mut intervals = Intervals::default();
        millis.map(|interval| intervals.push(Span::millis(interval)))[LENGTH - 1]
    }

    #[test]
    fn late_sightings_are_left_out_and_disorder_gives_nothing() {
        assert_eq!(found([8, 12, 4, 8, 8, 11, 5, 8, 8]), Some(Span::millis(8)));
        assert_eq!(found([8, 12, 4, 9, 7, 11, 5, 8, 8]), None);
    }
}
