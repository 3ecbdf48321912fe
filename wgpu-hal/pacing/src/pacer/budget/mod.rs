//! The ledger: measures what sleeping costs, and keeps that within the budget.
//!
//! A frame costs the time that the GPU, or the render thread, stood idle before it, as far as our
//! sleeps had held the loop back.

mod margin;

use super::pipeline::Stages;
use super::stats::Mean;
use super::work::Took;
use crate::budget::Budget;
use crate::time::Span;
use margin::Margin;

/// The least margin covers timers and stamps that wobble by this much, and by this share of a frame.
const WOBBLE: Span = Span::micros(40);
const WOBBLE_SHARE: f64 = 0.01;
/// A cautious budget is less than the guard can measure, so this share covers costs that are hidden.
const CAUTIOUS_SHARE: f64 = 0.15;
/// The margin is sought for this share of the budget. A queue would not have hidden all of the
/// lateness that it counts, so until there is a debt it is sought for up to this share more, and at
/// most this share of the frame rate more.
const BOOKED: f64 = 0.9;
const OVERBOOKED: f64 = 0.6;
const MOST_OVERBOOKED: f64 = 0.018;
/// Frames over which a debt is repaid.
const REPAYMENT: f64 = 640.0;
/// The most frames of unspent budget that are saved up: enough for one hitch with an empty queue.
const SAVINGS: f64 = 3.0;
/// The most frames of debt that are carried. More than that comes from wrong timestamps.
const MOST_DEBT: f64 = 8.0;

#[derive(Default)]
pub(super) struct Ledger {
    /// How far the loop would be ahead by now, had it never slept.
    held_back: Span,
    /// What has been spent beyond the budget.
    debt: Span,
    cost: Mean<256>,
    interval: Mean<256>,
    margin: Margin,
}

impl Ledger {
    /// How much earlier than just in time a frame that takes so long should start.
    pub fn margin(&self, frame: &Stages, budget: Budget) -> Span {
        let share = if budget.is_cautious() {
            CAUTIOUS_SHARE
        } else {
            WOBBLE_SHARE
        };
        self.margin.time.max(frame.queued() * share + WOBBLE)
    }

    /// The share of the frame rate that sleeping has lately cost.
    pub fn cost(&self) -> f64 {
        (self.cost.get() / self.interval.get().max(WOBBLE)).clamp(0.0, 1.0)
    }

    /// The mean of that cost in a frame.
    pub fn cost_per_frame(&self) -> Span {
        self.cost.get()
    }

    /// The debt, in frames.
    pub fn debt(&self) -> f64 {
        self.debt / self.interval.get().max(WOBBLE)
    }

    /// Another pacer takes over, which does not answer for this one's debt.
    pub fn write_off(&mut self) {
        self.debt = Span::ZERO;
        self.margin.forget();
    }

    /// Books a frame that `slept`, and came `gap` later than it could have. Returns our share of that.
    /// With no pacing, the loop could have been up to `most_ahead` further ahead.
    pub fn book(
        &mut self,
        slept: Span,
        gap: Span,
        most_ahead: Span,
        interval: Span,
        budget: Budget,
    ) -> Span {
        self.held_back = (self.held_back + slept).min(most_ahead).or_zero();
        let cost = gap.within(self.held_back);
        self.held_back = self.held_back - cost.or_zero();
        self.cost.add(cost);
        self.interval.add(interval);
        let [least, most] =
            [-SAVINGS, MOST_DEBT].map(|frames| self.interval.get().or_zero() * frames);
        self.debt = (self.debt + cost - interval * budget.share()).clamp(least, most);
        cost
    }

    /// Learns from a frame that had that `margin` before a queue, and whose gap `cost` so much.
    pub fn learn(&mut self, margin: Span, took: &Took, cost: Span, budget: Budget) {
        let need = if cost > Span::ZERO {
            margin + cost
        } else {
            margin - took.slack
        };
        let solvent = (0.5 - self.debt() / SAVINGS).clamp(0.0, 1.0);
        let more = (budget.share() * OVERBOOKED).min(MOST_OVERBOOKED) * solvent;
        let share = budget.share() * BOOKED + more - self.debt().max(0.0) / REPAYMENT;
        self.margin.learn(need, took.interval - cost, share, budget);
        if self.debt <= Span::ZERO {
            self.margin.forget_past_scene();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The cost and the debt after 100 frames of 10 ms, that each slept and left a gap of so many.
    fn after(slept: i64, gap: i64) -> (f64, f64) {
        let mut ledger = Ledger::default();
        let [slept, gap, most_ahead, interval] = [slept, gap, 20, 10].map(Span::millis);
        for _ in 0..100 {
            ledger.book(slept, gap, most_ahead, interval, Budget::default());
        }
        (ledger.cost(), ledger.debt().round())
    }

    #[test]
    fn a_gap_is_our_cost_only_as_far_as_we_slept() {
        assert_eq!(
            [after(0, 4), after(1, 4), after(5, 1)],
            [(0.0, -3.0), (0.1, 7.0), (0.1, 7.0)]
        );
    }
}
