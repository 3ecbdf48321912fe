//! Tells a present that waits for the display from one that is only slow. A sleep earlier in the
//! frame shortens the first, and leaves the second as it was.

use crate::time::Span;

/// Frames that each mean remembers. A beat is found in fewer unslept frames than it is kept for.
const UNSLEPT_MEMORY: f64 = 8.0;
const WORK_MEMORY: f64 = 32.0;
/// A call has waited if it takes this many times as long as the driver's own work.
pub(super) const CLEARLY_LONGER: f64 = 1.5;

#[derive(Default)]
pub(super) struct Presents {
    /// How long a present takes in a frame that has not slept for a flip, and in one that has.
    unslept: Span,
    work: Span,
}

impl Presents {
    /// Learns from a present that `took` so long, and says whether its end may be a flip. After a
    /// sleep it never is, because it may only echo our own beat.
    pub fn observe(&mut self, took: Span, has_slept: bool) -> bool {
        if has_slept {
            self.work.approach(took, WORK_MEMORY);
            // Any more is a wait for a display that has become slower.
            self.work = self.work.min(self.unslept);
            return false;
        }
        self.unslept.approach(took, UNSLEPT_MEMORY);
        self.are_waits() && took > self.work * CLEARLY_LONGER
    }

    /// Whether presents take clearly longer without a sleep, as far as is known.
    pub fn are_waits(&self) -> bool {
        self.unslept > self.work * CLEARLY_LONGER
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Whether the last of these runs of presents counts as waits.
    fn waits(unslept: i64, slept: i64, then: i64) -> bool {
        let mut presents = Presents::default();
        for _ in 0..20 {
            assert!(presents.observe(Span::millis(unslept), false));
        }
        for _ in 0..200 {
            assert!(!presents.observe(Span::millis(slept), true));
        }
        presents.observe(Span::millis(then), false)
    }

    #[test]
    fn time_that_a_sleep_does_not_shorten_is_no_wait() {
        assert!(!waits(3, 3, 4));
        assert!(waits(14, 3, 14));
    }

    #[test]
    fn a_display_that_becomes_slower_is_not_taken_for_work() {
        assert!(waits(3, 46, 49));
    }
}
