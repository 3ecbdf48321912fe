//! The frame limit.

use super::{Span, Time};

/// A wake this late is made up for by the next, so that lateness does not add up to a lower rate.
/// More is written off: making it up would spoil two intervals instead of one.
const MADE_UP: Span = Span::micros(50);

pub(super) struct Limiter {
    /// When the latest frame was due.
    slot: Time,
}

impl Limiter {
    pub fn new() -> Self {
        Self {
            slot: Time::LONG_AGO,
        }
    }

    pub fn wake_time(&self, interval: Span) -> Time {
        self.slot + interval
    }

    pub fn woke(&mut self, now: Time, interval: Span) {
        self.slot = self.wake_time(interval).clamp(now - MADE_UP, now);
    }
}
