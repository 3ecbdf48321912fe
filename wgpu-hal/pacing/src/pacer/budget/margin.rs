//! How much earlier than just in time frames start, so that uneven work stays within the budget.

use crate::budget::Budget;
use crate::pacer::stats::Window;
use crate::time::Span;

/// Frames that are remembered: enough to hold several of a spike that comes once in 200.
const MEMORY: usize = 1536;
/// Frames between two searches for the margin, unless one is late.
const SEARCH_EVERY: u32 = 32;
/// A scene is over once frames have been calm for this many times its usual time between late ones.
const CALM: usize = 5;
const FEWEST_CALM: usize = 16;
/// A margin that many frames overrun saves little latency for the rate that it costs. Their share may
/// be so many times the budget's.
const LATE_FOR_BUDGET: f64 = 8.0;
/// The slowest frames may be longer by this share, which keeps 60% of the 1% low, or 85%.
const LOW: f64 = 0.66;
const CAUTIOUS_LOW: f64 = 0.17;
/// Each frame may take this share of that allowance, and the worst together this share more.
const FOR_EACH: f64 = 0.65;
const FOR_THE_WORST: f64 = 0.25;

#[derive(Clone, Copy)]
struct Need {
    /// The margin with which the frame would have left no gap.
    margin: Span,
    /// The interval that it would have had with no pacing.
    interval: Span,
}

#[derive(Default)]
pub(super) struct Margin {
    pub time: Span,
    needs: Window<Need, MEMORY>,
    since_search: u32,
}

impl Margin {
    /// Learns from a frame, and searches anew if that is due. `share` of the rate may be spent.
    pub fn learn(&mut self, margin: Span, interval: Span, share: f64, budget: Budget) {
        self.needs.push(Need { margin, interval });
        self.since_search += 1;
        let is_early = self.needs.len() < SEARCH_EVERY as usize;
        if is_early || self.since_search >= SEARCH_EVERY || margin > self.time + interval * 0.25 {
            self.since_search = 0;
            self.time = self.search(share, budget);
        }
    }

    /// Forgets a rough scene or a loading screen that is over.
    pub fn forget_past_scene(&mut self) {
        if self.since_search != 0 {
            return;
        }
        let is_late = |need: &&Need| need.margin > self.time * 0.5 + need.interval * 0.02;
        let late = self.needs.iter().filter(is_late).count();
        let calm = self.needs.iter().rev().take_while(|n| !is_late(n)).count();
        if calm >= FEWEST_CALM && late > 0 && calm * late > CALM * (self.needs.len() - calm) {
            self.needs.keep_newest(calm);
        }
    }

    pub fn forget(&mut self) {
        self.needs.keep_newest(0);
    }

    /// The smallest margin with which the remembered frames would have been acceptable.
    fn search(&self, share: f64, budget: Budget) -> Span {
        let total = self.needs.iter().map(|need| need.interval).sum::<Span>();
        let may_be_late = (self.needs.len() as f64 * budget.share() * LATE_FOR_BUDGET) as usize;
        let slowest = (self.needs).longest(self.needs.len() / 200, |need| need.interval);
        let most = self.needs.longest(0, |need| need.margin).or_zero();
        Span::least(most, |margin| {
            let late = || self.needs.iter().filter(|need| need.margin > margin);
            late().count() <= may_be_late
                && late().map(|need| need.margin - margin).sum::<Span>() <= total * share.max(0.0)
                && self.keeps_low(margin, slowest, budget)
        })
    }

    /// Whether `margin` keeps enough of the 1% low, where unpaced frames take `slowest`.
    fn keeps_low(&self, margin: Span, slowest: Span, budget: Budget) -> bool {
        let longer = if budget.is_cautious() {
            CAUTIOUS_LOW
        } else {
            LOW
        };
        let over = |need: &Need| {
            let harmless = need.interval.max(slowest) * (1.0 + longer * FOR_EACH);
            (need.interval + need.margin - margin - harmless).or_zero()
        };
        let hundredth = self.needs.len().max(200) as f64 / 100.0;
        self.needs.iter().map(over).sum::<Span>() <= slowest * (longer * FOR_THE_WORST * hundredth)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The margin in milliseconds for frames of 10 ms, of which one in `every` needs `need`.
    fn margin(every: usize, need: i64) -> f64 {
        let (mut margin, budget) = (Margin::default(), Budget::default());
        for frame in 0..MEMORY {
            let need = Span::millis(if frame % every == 1 { need } else { 0 });
            margin.learn(need, Span::millis(10), budget.share(), budget);
        }
        (margin.time / Span::millis(1) * 10.0).round() / 10.0
    }

    #[test]
    fn it_leaves_as_much_uncovered_as_the_budget_pays_for() {
        assert_eq!([margin(20, 4), margin(5, 4)], [0.0, 2.5]);
    }

    #[test]
    fn it_covers_what_many_frames_need_and_what_would_spoil_the_low() {
        assert_eq!([margin(2, 1), margin(100, 12)], [1.0, 6.1]);
    }
}
