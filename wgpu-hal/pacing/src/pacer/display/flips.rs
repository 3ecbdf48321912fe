//! Works out when frames flip: a refresh after the one before, and a deadline after they are ready.
//!
//! That is a lower bound, and to aim too early costs no frames. Flips that are seen correct it.

use super::deadline::Deadline;
use crate::pacer::stats::Window;
use crate::time::{Span, Time};

/// Among so many flips one was seen on time, even if a quarter of all wake-ups are late.
const ENOUGH: usize = 8;
/// A flip is on the grid of refreshes within this share of one, and never further off than this.
const ON_GRID: f64 = 0.05;
const FURTHEST_ON_GRID: Span = Span::micros(400);
/// It is compared with the flip so many frames before, so that a rate just under the display's
/// drifts off the grid.
const LAG: usize = 4;
/// The rate is fixed if, of about so many flips, this share are on the grid.
const GRID_MEMORY: f64 = 24.0;
const FIXED: f64 = 0.4;
/// A frame that is ready within so many refreshes of the last flip has not broken the run of starts.
const A_LITTLE_LATE: f64 = 2.0;
/// Flips that were not seen have missed a refresh if they turn out later by this share of one.
const MISSED: f64 = 0.9;

#[derive(Clone, Copy)]
struct Timed {
    seen: Time,
    /// How much later that was than expected.
    late: Span,
    /// How early the frame was for the expected flip, unless it had set that flip's time itself.
    early: Option<Span>,
}

#[derive(Default)]
pub(super) struct Flips {
    /// The flip of the last frame that is through.
    pub last: Time,
    /// The last that waits have shown.
    sighted: Time,
    deadline: Deadline,
    /// The latest frames' flips, with none left out.
    timed: Window<Timed, ENOUGH>,
    on_grid: f64,
    /// Whether the last late frame was shown between two refreshes. At its highest rate, a variable
    /// display looks like a fixed one in all else.
    is_variable: bool,
}

fn tolerance(period: Span) -> Span {
    (period * ON_GRID).min(FURTHEST_ON_GRID)
}

fn is_whole(time: Span, period: Span) -> bool {
    (time - period * (time / period).round()).abs() < tolerance(period)
}

impl Flips {
    pub fn are_timed(&self) -> bool {
        !self.timed.is_empty()
    }

    /// Whether timed flips come on a grid.
    pub fn are_fixed(&self) -> bool {
        self.on_grid > FIXED
    }

    /// Whether a late frame waits for the next refresh of that grid.
    pub fn wait_for_refreshes(&self) -> bool {
        self.are_fixed() && !self.is_variable
    }

    pub fn deadline(&self, period: Span) -> Span {
        match self.are_timed() {
            true => self.deadline.timed(),
            // Flips may go untimed for a few frames, as when another window has paced meanwhile.
            false => self.deadline.least().max(period * self.deadline.blind),
        }
    }

    /// The flip of a frame that is `ready` then, if the one before it flips at `previous`.
    pub fn after(&self, previous: Time, ready: Time, period: Span) -> Time {
        let deadline = match self.are_timed() {
            true => self.deadline.least(),
            false => self.deadline(period),
        };
        let refreshes = ((ready + deadline - previous) / period).max(1.0);
        // On a variable display the grid is too late. That matters only where the next start is not kept even.
        match self.wait_for_refreshes() || (self.are_fixed() && refreshes < A_LITTLE_LATE) {
            true => previous + period * refreshes.ceil(),
            false => previous + period * refreshes,
        }
    }

    /// The next frame was `ready` then. Its flip may have been `seen`.
    pub fn learn(&mut self, ready: Time, seen: Option<Time>, period: Span) {
        self.last = self.after(self.last, ready, period);
        let Some(seen) = seen else {
            self.on_grid = 0.0;
            return self.timed.keep_newest(0);
        };
        let late = seen - self.last;
        let was_in_time = |early: &Span| *early > self.deadline(period) + Span::micros(10);
        let early = Some(self.last - ready)
            .filter(was_in_time)
            .filter(|_| self.are_timed());
        let newest = Timed { seen, late, early };
        self.learn_grid(newest, period);
        self.timed.push(newest);
        self.deadline.shown(ready, seen);

        // A flip that is late by whole refreshes was missed. Otherwise it may only have been seen
        // late, unless all of the latest were: then the first of them was missed.
        let is_sure = late < Span::ZERO || (late > period * 0.5 && is_whole(late, period));
        let least_late = self.timed.iter().map(|flip| flip.late).min();
        let (moved, first) = match least_late {
            _ if is_sure => (late, newest),
            Some(least) if self.timed.is_full() => (least.or_zero(), self.timed[0]),
            _ => return,
        };
        self.last = self.last + moved;
        (self.timed.iter_mut()).for_each(|flip| flip.late = flip.late - moved.or_zero());
        if let Some(early) = first.early.filter(|_| moved > tolerance(period)) {
            self.deadline.missed(early, moved, period);
        }
    }

    fn learn_grid(&mut self, flip: Timed, period: Span) {
        let since = |back| Some(flip.seen - self.timed.iter().rev().nth(back)?.seen);
        let (interval, lagged) = (since(0), since(LAG - 1));
        if let Some(interval) = interval.filter(|&time| time > period + tolerance(period) * 2.0) {
            // A flip that was seen late is off the grid too, but is never sooner than expected.
            let is_sooner = self.is_variable || flip.late < Span::ZERO;
            self.is_variable = is_sooner && !is_whole(interval, period);
        }
        if let Some(lagged) = lagged {
            // Intervals of a refresh and a half add up to whole ones too, so one of them must be whole.
            let earlier = (1..LAG).filter_map(|back| Some(since(back)? - since(back - 1)?));
            let has_whole = earlier.chain(interval).any(|time| is_whole(time, period));
            let is_on = has_whole && is_whole(lagged, period);
            self.on_grid += (f64::from(is_on) - self.on_grid) / GRID_MEMORY;
        }
    }

    /// Waits show that the last frame flips then. It may be the first such sight `for_a_while`, in
    /// which the count of refreshes may have fallen behind by a share, the `drift`.
    pub fn sighted(&mut self, flip: Time, period: Span, for_a_while: bool, drift: f64) {
        let drift = (flip - std::mem::replace(&mut self.sighted, flip)) * drift;
        if for_a_while {
            self.deadline
                .looked(flip - self.last - drift > period * MISSED);
        }
        self.last = flip;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::time::at;

    const PERIOD: Span = Span::millis(10);

    /// Flips after 100 frames that were each ready 3 ms before theirs, `apart` from each other.
    fn warm(apart: f64) -> Flips {
        let mut flips = Flips::default();
        for flip in (-99..=0).map(|frame| f64::from(frame) * apart + 1000.0) {
            flips.learn(at(flip - 3.0), Some(at(flip)), PERIOD);
        }
        flips
    }

    #[test]
    fn unseen_flips_come_a_refresh_apart_or_when_a_late_frame_is_ready() {
        let mut flips = Flips::default();
        let shown = [100.0, 101.0, 125.0, 126.0].map(|ready| {
            flips.learn(at(ready), None, PERIOD);
            flips.last
        });
        assert_eq!(shown, [100.0, 110.0, 125.0, 135.0].map(at));
    }

    #[test]
    fn only_flips_on_the_grid_show_a_fixed_rate_where_a_late_frame_waits_for_a_refresh() {
        assert!(!warm(10.2).are_fixed());
        assert_eq!(warm(10.0).after(at(0.0), at(11.0), PERIOD), at(20.0));
    }

    #[test]
    fn a_late_frame_that_was_shown_off_the_grid_shows_that_one_after_a_pause_will_be_too() {
        let mut flips = warm(10.0);
        flips.learn(at(1013.0), Some(at(1013.0)), PERIOD);
        assert!(flips.are_fixed());
        let shown = [15.0, 115.0].map(|ready| flips.after(at(0.0), at(ready), PERIOD));
        assert_eq!(shown, [20.0, 115.0].map(at));
    }

    #[test]
    fn a_flip_that_is_seen_late_moves_nothing_and_one_that_is_missed_does() {
        let mut flips = warm(10.0);
        flips.learn(at(1007.0), Some(at(1014.0)), PERIOD);
        assert_eq!(
            (flips.last, flips.deadline(PERIOD)),
            (at(1010.0), Span::ZERO)
        );
        flips.learn(at(1018.0), Some(at(1030.0)), PERIOD);
        assert_eq!(
            (flips.last, flips.deadline(PERIOD)),
            (at(1030.0), Span::millis(3))
        );
    }

    #[test]
    fn flips_between_refreshes_are_on_no_grid_even_if_four_of_them_add_up_to_whole_ones() {
        let are_fixed = [12.5, 15.0, 20.0, 25.0].map(|apart| warm(apart).are_fixed());
        assert_eq!(are_fixed, [false, false, true, false]);
    }
}
