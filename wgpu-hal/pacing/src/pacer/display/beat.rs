//! Finds a refresh period in the times at which flips were seen.
//!
//! A flip can be seen late, but never early. So among several, the earliest tells the truth.

use crate::pacer::stats::{Mean, Window};
use crate::time::{Span, Time};

/// Flips from which a period is worked out. A burst of 20 frames has so many with a full swapchain.
pub(super) const MEASURED: usize = 15;
/// Among so many flips, one is nearly always seen on time.
const GROUP: usize = 5;
/// Flips are even if two in three are within this share of a period of their times, and this time.
const EVEN: f64 = 0.125;
const FURTHEST_EVEN: Span = Span::micros(1500);

/// Flips that come one a frame, evenly.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Beat {
    pub period: Span,
    /// The newest of them, and by about how much that may be off.
    pub flip: Time,
    pub error: Span,
}

/// When the flips of the latest frames were seen, with none left out.
#[derive(Default)]
pub(super) struct Sightings {
    seen: Window<Time, MEASURED>,
    /// How uneven they have lately been. Among noisy flips, a few are even by chance.
    spread: Mean<16>,
    /// Their beat, if they are even.
    pub beat: Option<Beat>,
}

impl Sightings {
    /// The next frame's flip, if it was seen.
    pub fn push(&mut self, seen: Option<Time>) {
        match seen {
            Some(seen) => self.seen.push(seen),
            None => self.seen.keep_newest(0),
        }
        self.beat = self.fit().and_then(|(beat, spread)| {
            let most = FURTHEST_EVEN.min(beat.period * EVEN);
            self.spread.add(spread.min(most * 2.0));
            (spread.max(self.spread.get()) < most).then_some(beat)
        });
    }

    pub fn last(&self) -> Option<Time> {
        self.seen.back().copied()
    }

    /// The beat that is nearest to them, and how far two in three are from it.
    fn fit(&self) -> Option<(Beat, Span)> {
        let seen = Some(&self.seen).filter(|seen| seen.is_full())?;
        let newest = MEASURED - 1;
        let carried = |index: usize, period: Span| seen[index] + period * (newest - index) as f64;
        let mut period = (seen[newest] - seen[0]) * (1.0 / newest as f64);
        let mut flip = seen[newest];
        // The first round finds a period that is near enough to pick the earliest flips by.
        for _ in 0..2 {
            let earliest = |from| (from..from + GROUP).min_by_key(|&index| carried(index, period));
            let (first, last) = (earliest(0)?, earliest(MEASURED - GROUP)?);
            period = (seen[last] - seen[first]) * (1.0 / (last - first) as f64);
            flip = carried(last, period);
        }
        let mut late: [Span; MEASURED] = std::array::from_fn(|index| carried(index, period) - flip);
        late.sort_unstable();
        let error = late[MEASURED / 2] * 0.5;
        Some((
            Beat {
                period,
                flip,
                error,
            },
            late[MEASURED * 2 / 3] - late[0] * 2.0,
        ))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::time::at;

    fn beat_of(late: impl Fn(u32) -> Option<f64>) -> Option<(Span, Time)> {
        let mut sightings = Sightings::default();
        (0..20).for_each(|n| sightings.push(late(n).map(|late| at(f64::from(n) * 10.0 + late))));
        sightings.beat.map(|beat| (beat.period, beat.flip))
    }

    #[test]
    fn flips_that_are_seen_late_change_nothing() {
        let late = |n| Some(if n % 4 == 3 { 3.0 } else { 0.0 });
        assert_eq!(beat_of(late), Some((Span::millis(10), at(190.0))));
    }

    #[test]
    fn a_few_even_flips_after_many_uneven_ones_are_taken_for_chance() {
        let mut sightings = Sightings::default();
        let beats = (0..80).filter(|&n| {
            let late = if n < 40 { f64::from(n % 2) * 3.0 } else { 0.0 };
            sightings.push(Some(at(f64::from(n) * 10.0 + late)));
            sightings.beat.is_some()
        });
        assert_eq!(beats.min(), Some(56));
    }

    #[test]
    fn uneven_flips_have_no_beat_and_nor_have_those_with_a_gap() {
        assert_eq!(beat_of(|n| Some(f64::from(n % 2) * 3.0)), None);
        assert_eq!(beat_of(|n| (n != 10).then_some(0.0)), None);
    }
}
