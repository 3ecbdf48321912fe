//! Stops pacing for a while when the sleep does not help, or is itself what the frames wait for.

use super::Span;

/// Sleeps in a row that run into their bound before the pacer stands back.
const TIMEOUTS: u32 = 2;
/// GPU work that waits for something the next frame does seems to grow with every sleep. So many
/// overruns in a row, adding up to this much growth, are taken for that.
const OVERRUNS: u32 = 8;
const GROWTH: f64 = 1.5;
/// The first rest, in frames, is short because an honest ramp can trip the check. Each further one
/// is four times as long.
const FIRST_REST: u32 = 4;
const LONGEST_REST: u32 = 1024;
/// Frames of successful pacing that wipe the slate.
const FORGIVEN: u32 = 64;

#[derive(Default)]
pub(super) struct Watchdog {
    timeouts: u32,
    overruns: u32,
    before_overruns: Span,
    resting: u32,
    last_rest: u32,
    paced: u32,
}

impl Watchdog {
    pub fn is_resting(&self) -> bool {
        self.resting > 0
    }

    pub fn woke(&mut self, timed_out: bool) {
        self.timeouts = if timed_out { self.timeouts + 1 } else { 0 };
        if self.timeouts >= TIMEOUTS {
            self.rest();
        } else if self.is_resting() {
            self.resting -= 1;
        } else {
            self.paced = self.paced.saturating_add(1);
        }
    }

    pub fn gpu_took(&mut self, actual: Span, expected: Span) {
        if actual <= expected || self.is_resting() {
            (self.overruns, self.before_overruns) = (0, actual);
            return;
        }
        // A single step is no runaway, so growth counts from after the forecast has caught up.
        if self.overruns < 3 {
            self.before_overruns = actual;
        }
        self.overruns += 1;
        if self.overruns >= OVERRUNS && actual > self.before_overruns * GROWTH {
            self.rest();
        }
    }

    fn rest(&mut self) {
        let again = if self.paced < FORGIVEN {
            self.last_rest * 4
        } else {
            0
        };
        let rest = again.clamp(FIRST_REST, LONGEST_REST);
        *self = Self {
            resting: rest,
            last_rest: rest,
            ..Self::default()
        };
    }
}
