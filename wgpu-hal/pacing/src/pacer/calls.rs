//! Tells an acquire or present that waits for the display from one that is only slow. A sleep earlier
//! in the frame shortens the first, and leaves the second as it was.

use crate::time::Span;

/// Frames that each mean remembers. A beat is found in fewer unslept frames than it is kept for.
const UNSLEPT_MEMORY: f64 = 8.0;
const WORK_MEMORY: f64 = 32.0;
/// Work that was a wait after all is forgotten this slowly, because each new trial costs frames.
const FORGETTING: f64 = 16384.0;
/// Work that is far over the quickest call also varies. One this many deviations over it is a wait.
const DEVIATIONS: f64 = 12.0;
/// A call has waited if it takes this many times as long as the driver's own work.
pub(super) const CLEARLY_LONGER: f64 = 1.5;

/// One of the two calls, over the latest frames.
#[derive(Default)]
pub(super) struct Calls {
    /// How long a call takes in a frame that has not slept for a flip, and in one that has.
    unslept: Span,
    work: Span,
    /// The mean deviation of the first, and the quickest of all.
    deviation: Span,
    quickest: Option<Span>,
}

impl Calls {
    /// Learns from a call that `took` so long, and says whether its end may be a flip. After a
    /// sleep it never is, because it may only echo our own beat.
    pub fn observe(&mut self, took: Span, has_slept: bool) -> bool {
        let quickest = self.quickest.map_or(took, |quickest| quickest.min(took));
        self.quickest = Some(quickest);
        if has_slept {
            self.work.approach(took, WORK_MEMORY);
            // Any more is a wait for a display that has become slower.
            self.work = self.work.min(self.unslept);
            return false;
        }
        self.unslept.approach(took, UNSLEPT_MEMORY);
        (self.deviation).approach((took - self.unslept).abs(), WORK_MEMORY);
        self.work.approach(Span::ZERO, FORGETTING);
        self.work = self.work.min(quickest + self.deviation * DEVIATIONS);
        self.are_waits() && took > self.work * CLEARLY_LONGER
    }

    /// Whether calls take clearly longer without a sleep, as far as is known.
    pub fn are_waits(&self) -> bool {
        self.unslept > self.work * CLEARLY_LONGER
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Whether the last of these runs of calls counts as waits.
    fn waits(unslept: i64, slept: i64, then: i64) -> bool {
        let mut calls = Calls::default();
        for _ in 0..20 {
            assert!(calls.observe(Span::millis(unslept), false));
        }
        for _ in 0..200 {
            assert!(!calls.observe(Span::millis(slept), true));
        }
        calls.observe(Span::millis(then), false)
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
