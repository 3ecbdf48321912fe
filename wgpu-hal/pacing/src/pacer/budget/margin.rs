//! How much earlier than just in time frames start, so that uneven work stays within the budget.

use crate::budget::Budget;
use crate::pacer::stats::Window;
use crate::time::Span;

/// Frames that are remembered: enough to hold several of a spike that comes once in 200.
const MEMORY: usize = 1024;
/// Frames between two searches for the margin, unless one is late.
const SEARCH_EVERY: u32 = 32;
/// A scene is over once frames have been calm for this many times its usual time between late ones.
const CALM: usize = 8;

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
        if calm >= 2 * CALM && late > 0 && calm * late > CALM * (self.needs.len() - calm) {
            self.needs.keep_newest(calm);
        }
    }

    pub fn forget(&mut self) {
        self.needs.keep_newest(0);
    }

    /// The smallest margin with which the remembered frames would have been acceptable.
    fn search(&self, share: f64, budget: Budget) -> Span {
        let total = self.needs.iter().map(|need| need.interval).sum::<Span>();
        // A margin that many frames overrun saves little latency for the rate that it costs.
        let may_be_late = (self.needs.len() as f64 * budget.share() * 8.0) as usize;
        let slowest = self.slowest();
        let fits = |margin: Span| {
            let late = || self.needs.iter().filter(|need| need.margin > margin);
            late().count() <= may_be_late
                && late().map(|need| need.margin - margin).sum::<Span>() <= total * share.max(0.0)
                && !self.hitches(margin, slowest, budget)
        };
        let (mut low, mut high) = (Span::ZERO, self.needs.longest(0, |n| n.margin).or_zero());
        for _ in 0..9 {
            let middle = (low + high) * 0.5;
            *(if fits(middle) { &mut high } else { &mut low }) = middle;
        }
        high
    }

    /// The unpaced interval at the 1% low.
    fn slowest(&self) -> Span {
        self.needs.longest(self.needs.len() / 200, |n| n.interval)
    }

    /// Whether `margin` leaves the 1% low under 60% of the unpaced one, or under 85% with a budget
    /// of 0.5% or less. Two thirds of that allowance go to every frame, and a quarter to the worst.
    fn hitches(&self, margin: Span, slowest: Span, budget: Budget) -> bool {
        let longer = if budget.percent() > 0.5 { 0.66 } else { 0.17 };
        let over = |need: &Need| {
            let harmless = need.interval.max(slowest) * (1.0 + longer * 0.65);
            (need.interval + need.margin - margin - harmless).or_zero()
        };
        let frames = self.needs.len().max(200) as f64 / 100.0;
        self.needs.iter().map(over).sum::<Span>() > slowest * (longer * 0.25 * frames)
    }

    /// Whether the remembered frames had too many hitches with no margin at all.
    pub fn had_hitches(&self, budget: Budget) -> bool {
        self.since_search == 0
            && self.needs.len() >= MEMORY / 4
            && self.hitches(Span::ZERO, self.slowest(), budget)
    }
}
