//! Works out when each submit reached the GPU and when it ran, with timestamps or without.

use crate::graphics::Finish;
use crate::time::{Span, Time};

/// A submit that was made this much sooner than its way takes was surely waiting at the GPU.
const SURELY: Span = Span::micros(300);
/// The GPU takes no longer than this to turn to a waiting submit.
const LONGEST_SWITCH: Span = Span::micros(50);
/// A submit takes no longer than this to reach the GPU. Beyond it, the GPU had other work.
const LONGEST_WAY: Span = Span::micros(1500);
/// Without timestamps, the way to the GPU and the waking of the thread that waits for it look like
/// GPU time. Together they take under this on an idle machine.
const UNSEEN: Span = Span::micros(280);
const MEMORY: f64 = 32.0;

/// One submit's time on the GPU.
#[derive(Debug, PartialEq)]
pub(super) struct Ran {
    pub arrived: Time,
    /// When the GPU was through with earlier work.
    pub free: Time,
    pub start: Time,
    pub end: Time,
    pub seen: Time,
}

pub(super) struct Gpu {
    /// When it last finished a submit.
    pub free: Time,
    /// How long a submit takes to reach it.
    pub way: Span,
    /// How long it takes to turn to one that is waiting. That counts as work.
    switch: Span,
    /// How late this process's threads wake. The waiting thread is one of them.
    lateness: Span,
}

impl Gpu {
    pub fn new() -> Self {
        Self {
            free: Time::LONG_AGO,
            way: Span::ZERO,
            switch: Span::ZERO,
            lateness: Span::ZERO,
        }
    }

    pub fn overslept(&mut self, span: Span) {
        self.lateness.approach(span.min(Span::millis(8)), MEMORY);
    }

    /// How long a submit took to reach the GPU, which began on it at `start`.
    fn way_of(&mut self, submitted: Time, start: Time) -> Span {
        let gap = (start - self.free).or_zero();
        let surely_waited = submitted + self.way + SURELY < self.free;
        if surely_waited {
            self.switch.approach(gap.min(LONGEST_SWITCH), MEMORY / 4.0);
        }
        let way = (start - submitted - self.switch).or_zero();
        if surely_waited || gap <= self.switch * 1.5 || way > LONGEST_WAY {
            // This tells nothing of the way, so doubt it until a submit finds the GPU idle.
            self.way.approach(Span::ZERO, MEMORY * 8.0);
            return self.way.min(way);
        }
        // A short gap may be a slow switch. If that could lengthen the way, nothing would stop it.
        if gap > LONGEST_SWITCH * 2.0 || submitted >= self.free {
            self.way.approach(way, MEMORY / 8.0);
        }
        way
    }

    /// The next submit in order, which was made at `submitted`, was found finished at `now`.
    pub fn finished(&mut self, submitted: Time, finish: Finish, now: Time) -> Ran {
        let free = self.free;
        let (arrived, end, seen) = match finish {
            Finish::Stamped { start, end } => {
                let way = self.way_of(submitted, start);
                (submitted + way, end.min(now), end.min(now))
            }
            Finish::Seen => (submitted, now - UNSEEN - self.lateness, now),
        };
        let start = arrived.min(now).max(free);
        self.free = end.max(start);
        Ran {
            arrived,
            free,
            start,
            end: self.free,
            seen: seen.max(self.free),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::time::at;

    fn stamped(start: f64, end: f64) -> Finish {
        let (start, end) = (at(start), at(end));
        Finish::Stamped { start, end }
    }

    #[test]
    fn stamps_show_the_gap_that_a_slow_way_to_the_gpu_leaves() {
        let mut gpu = Gpu::new();
        gpu.finished(at(0.0), stamped(0.5, 10.0), at(14.0));
        let ran = gpu.finished(at(9.8), stamped(10.5, 20.0), at(24.0));
        assert_eq!(
            (ran.free, ran.start, ran.end),
            (at(10.0), at(10.5), at(20.0))
        );
        let queued = gpu.finished(at(12.0), stamped(20.01, 30.0), at(30.1));
        assert_eq!(queued.start, at(20.0));
        assert!(queued.arrived < at(12.7));
    }

    #[test]
    fn wrong_stamps_never_run_backwards_or_into_the_future() {
        let mut gpu = Gpu::new();
        assert_eq!(
            gpu.finished(at(0.0), stamped(900.0, 950.0), at(5.0)).end,
            at(5.0)
        );
        let ran = gpu.finished(at(4.0), stamped(-70.0, -60.0), at(9.0));
        assert_eq!((ran.start, ran.end), (at(5.0), at(5.0)));
    }

    #[test]
    fn without_stamps_an_end_counts_as_earlier_than_it_was_seen() {
        let ran = Gpu::new().finished(at(1.0), Finish::Seen, at(11.0));
        assert_eq!(
            (ran.start, ran.end, ran.seen),
            (at(1.0), at(11.0) - UNSEEN, at(11.0))
        );
    }
}
