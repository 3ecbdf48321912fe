//! The ledger: measures what sleeping costs, and keeps that within the budget.
//!
//! A frame costs the time that the GPU, or the render thread, stood idle before it, as far as our
//! sleeps had held the loop back.

mod margin;
mod trial;

use super::Sleeper;
use super::frame::Frame;
use super::pipeline::Stages;
use super::stats::Mean;
use super::work::Took;
use crate::budget::Budget;
use crate::time::Span;
use margin::Margin;
use trial::Trials;

/// The margin covers timers and stamps that wobble by this much, and by a hundredth of a frame.
const WOBBLE: Span = Span::micros(40);
/// Frames over which a debt is repaid.
const REPAYMENT: f64 = 512.0;
/// The most frames of unspent budget that are saved up: enough for one hitch with an empty queue.
const SAVINGS: f64 = 3.0;
/// The most frames of debt that are carried. More than that comes from wrong timestamps.
const MOST_DEBT: f64 = 8.0;
/// Frames that take this many times as long as before, or as short, are another load.
const OTHER_LOAD: f64 = 2.5;

pub(super) struct Ledger {
    /// How far the loop would be ahead by now, had it never slept.
    pub held_back: Span,
    /// What has been spent beyond the budget.
    debt: Span,
    cost: Mean<256>,
    interval: Mean<256>,
    /// The time of the busiest stage when the load last changed.
    level: Span,
    margin: Margin,
    trials: Trials,
}

impl Ledger {
    pub fn new() -> Self {
        Self {
            held_back: Span::ZERO,
            debt: Span::ZERO,
            cost: Mean::default(),
            interval: Mean::default(),
            level: Span::ZERO,
            margin: Margin::default(),
            trials: Trials::new(),
        }
    }

    /// How much earlier than just in time a frame that takes so long should start.
    pub fn margin(&self, frame: &Stages) -> Span {
        self.margin.time.max(frame.queued() * 0.01 + WOBBLE) + self.trials.extra
    }

    /// Whether frames are to run unpaced.
    pub fn is_on_trial(&self) -> bool {
        self.trials.is_running()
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

    /// Whether gaps that the driver's sleep left have lowered the 1% low too far.
    pub fn had_hitches(&self, budget: Budget) -> bool {
        self.margin.had_hitches(budget)
    }

    /// Another pacer takes over, which does not answer for this one's debt.
    pub fn write_off(&mut self) {
        self.debt = Span::ZERO;
        self.margin.forget();
    }

    /// Books a frame that came `gap` later than it could have, and returns our share of that. With
    /// no pacing, the loop could have been up to `room` further ahead.
    pub fn book(
        &mut self,
        frame: &Frame,
        gap: Span,
        room: Span,
        interval: Span,
        budget: Budget,
    ) -> Span {
        self.held_back = (self.held_back + frame.slept).min(room).or_zero();
        let ours = gap.within(self.held_back);
        self.held_back = self.held_back - ours.or_zero();
        let cost = match frame.plan.queue {
            Some(_) => ours + self.trials.hidden,
            None => ours,
        };
        self.cost.add(cost);
        self.interval.add(interval);
        let [least, most] =
            [-SAVINGS, MOST_DEBT].map(|frames| self.interval.get().or_zero() * frames);
        self.debt = (self.debt + cost - interval * budget.share()).clamp(least, most);
        ours
    }

    /// Learns from a frame of a loop that a queue holds back, whose gap `cost` so much.
    pub fn learn(
        &mut self,
        frame: &Frame,
        took: &Took,
        cost: Span,
        usual: &Stages,
        budget: Budget,
    ) {
        let busiest = usual.queued().max(WOBBLE);
        if !(1.0 / OTHER_LOAD..OTHER_LOAD).contains(&(self.level / busiest)) {
            // The debt stays the same number of frames.
            self.debt = busiest * self.debt();
            (self.cost, self.interval, self.level) = (Mean::default(), Mean::default(), busiest);
            self.margin.forget();
            self.trials.start_over();
        }
        let unexplained = match frame.gpu.stamped {
            true => took.stages.gpu - frame.gpu.busy,
            false => took.interval - cost,
        };
        let to_fill = (2.0 * (busiest / (busiest - usual.main()).max(WOBBLE))).min(32.0) as u32;
        let slight = busiest * (budget.share() / 3.0) + WOBBLE * 0.25;
        (self.trials).learn(unexplained, frame.plan.in_trial, slight, to_fill);
        let Some((_, margin)) = frame.plan.queue else {
            return;
        };
        let late = if cost > Span::ZERO {
            cost
        } else {
            Span::ZERO - took.slack
        };
        let need = match frame.plan.request.sleeper {
            Sleeper::Driver => cost,
            _ => margin - self.trials.extra + late,
        };
        let spoken_for = self.trials.hidden / busiest + self.debt().max(0.0) / REPAYMENT;
        let share = budget.share() * 0.9 - spoken_for;
        self.margin.learn(need, took.interval - cost, share, budget);
        if self.debt <= Span::ZERO {
            self.margin.forget_past_scene();
        }
    }
}
