//! Works out when each submit reached the GPU and when it ran, with timestamps or without.

use super::stats::Window;
use crate::graphics::Finish;
use crate::time::{Span, Time};

/// Without timestamps, a submit's transit to the GPU and the waking of the thread that waits for it look like
/// GPU time. Together they take under this on an idle machine, even a virtual one.
const UNSEEN: Span = Span::micros(500);
/// The GPU takes no longer than this to turn to a waiting submit.
const SWITCH: Span = Span::micros(50);
/// One that is never quick at that, such as a software one, varies by up to four times its
/// shortest gap, and by no more than this.
const LONGEST_SWITCH: Span = Span::micros(600);
/// This share of the transit is kept in each frame, until a gap shows it again. So one that has become
/// shorter is forgotten.
const KEPT_TRANSIT: f64 = 0.996;

/// One submit's time on the GPU.
#[derive(Debug, PartialEq)]
pub(super) struct Ran {
    pub arrived: Time,
    pub start: Time,
    pub end: Time,
    /// That end as it was timed, with no allowance for timing it late.
    pub seen: Time,
    /// How long the GPU stood idle before it, though it was already in the queue.
    pub held: Span,
}

#[derive(Default)]
pub(super) struct Gpu {
    /// When it last finished a submit.
    pub free: Time,
    /// From a submit to the earliest that the GPU can start on it, as when it waits for a decoder.
    pub transit: Span,
    /// How long the first submits of the last frames took to start, and how long the GPU idled first.
    firsts: Window<(Span, Span), 256>,
    /// The transit that three of them in a row have shown.
    shown: Span,
}

impl Gpu {
    /// The next submit in order, which was made at `submitted`, was found finished at `now`.
    pub fn finished(&mut self, submitted: Time, is_first: bool, finish: Finish, now: Time) -> Ran {
        let (start, end, seen) = match finish {
            Finish::Stamped { start, end } => (start, end.min(now), end.min(now)),
            Finish::Seen => (submitted, now - UNSEEN, now),
        };
        let start = start.min(now).max(self.free).max(submitted);
        let took = start - submitted;
        let held = (start - self.free) * f64::from(submitted < self.free);
        if is_first && finish != Finish::Seen {
            self.learn_transit(took, start - self.free);
        }
        self.transit = self.transit.min(took);
        self.free = end.max(start);
        Ran {
            arrived: submitted + self.transit,
            start,
            end: self.free,
            seen: seen.max(self.free),
            held,
        }
    }

    /// A submit that waits in a queue says nothing of the transit. Nor does a gap that comes before
    /// every frame, which may be a compositor's, or one that comes only now and then.
    fn learn_transit(&mut self, took: Span, gap: Span) {
        self.firsts.push((took, gap));
        let usual = self
            .firsts
            .iter()
            .map(|first| first.1)
            .min()
            .unwrap_or_default();
        let unusual = usual + (usual * 4.0).min(LONGEST_SWITCH) + SWITCH;
        let shows = |&(took, gap): &(Span, Span)| gap >= took || gap > unusual;
        let latest = self.firsts.iter().rev().take(3);
        if latest.clone().all(shows) {
            self.shown = latest.map(|first| first.0).min().unwrap_or_default();
        }
        self.shown = self.shown.min(took);
        self.transit = match shows(&(took, gap)) {
            true => self.shown,
            false => self.transit * KEPT_TRANSIT,
        };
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
    fn stamps_show_a_wait_before_the_start_however_long_it_is() {
        let mut gpu = Gpu::default();
        gpu.finished(at(0.0), true, stamped(6.0, 14.0), at(14.1));
        let ran = gpu.finished(at(15.0), true, stamped(21.0, 29.0), at(29.1));
        assert_eq!(
            (ran.arrived, ran.start, ran.end),
            (at(21.0), at(21.0), at(29.0))
        );
    }

    #[test]
    fn a_wait_in_the_queue_is_no_transit_to_a_gpu_whose_gaps_vary() {
        let (mut gpu, mut free) = (Gpu::default(), 20.0);
        gpu.finished(at(9.9), true, stamped(10.0, free), at(free));
        for gap in [0.1, 0.3, 0.35, 0.4, 0.3] {
            let (submitted, start) = (at(free - 9.0), free + gap);
            free = start + 10.0;
            let ran = gpu.finished(submitted, true, stamped(start, free), at(free));
            assert!(ran.arrived - submitted < Span::millis(1));
        }
    }

    #[test]
    fn wrong_stamps_never_run_backwards_or_into_the_future() {
        let mut gpu = Gpu::default();
        let ran = gpu.finished(at(0.0), true, stamped(900.0, 950.0), at(5.0));
        assert_eq!(ran.end, at(5.0));
        let ran = gpu.finished(at(4.0), true, stamped(-70.0, -60.0), at(9.0));
        assert_eq!((ran.start, ran.end), (at(5.0), at(5.0)));
    }

    #[test]
    fn without_stamps_an_end_counts_as_earlier_than_it_was_seen() {
        let ran = Gpu::default().finished(at(1.0), true, Finish::Seen, at(11.0));
        assert_eq!(
            (ran.start, ran.end, ran.seen),
            (at(1.0), at(11.0) - UNSEEN, at(11.0))
        );
    }
}
