//! Learns how long before a flip a compositor stops taking frames for it.

use crate::time::Span;

/// Flips without a miss before the time is cut by a quarter. It doubles with each miss.
const FIRST_PATIENCE: u32 = 32;
const LONGEST_PATIENCE: u32 = 4096;
/// A frame with less to spare may have been late: flips are seen about this long after they happen.
const IN_TIME: Span = Span::micros(250);

#[derive(Default)]
pub(super) struct Latch {
    pub time: Span,
    /// Set while flips are late: what the first of them had to spare, unless it was drawn late.
    late_run: Option<Option<Span>>,
    since_miss: u32,
    patience: u32,
}

impl Latch {
    /// A frame was drawn with time to `spare`. Its flip may have been seen late, and with it a run
    /// of those may have `proved` a missed refresh. Returns the new time.
    pub fn observe(&mut self, spare: Span, is_late: bool, proved: bool, beat: Span) -> Span {
        let in_time = (spare >= IN_TIME).then_some(spare);
        self.late_run = is_late.then(|| self.late_run.unwrap_or(in_time));
        self.since_miss += 1;
        if let Some(Some(spare)) = self.late_run.take_if(|_| proved) {
            // Double at first, since every step costs a miss, then go by fifths of a beat.
            let too_little = (self.time + spare).min(beat * 2.0);
            self.time = too_little + too_little.min(beat * 0.2);
            self.patience = (self.patience * 2).clamp(FIRST_PATIENCE, LONGEST_PATIENCE);
            self.since_miss = 0;
        } else if self.since_miss > self.patience {
            (self.time, self.since_miss) = (self.time * 0.75, 0);
        }
        self.time
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_miss_of_a_frame_that_was_in_time_widens_it() {
        let after_a_miss = |spare| {
            let (mut latch, beat) = (Latch::default(), Span::millis(20));
            latch.observe(Span::millis(spare), true, false, beat);
            latch.observe(Span::millis(1), true, true, beat)
        };
        assert_eq!([1, -1].map(after_a_miss), [2, 0].map(Span::millis));
    }
}
