//! Sets what sleeping has cost against the budget. All amounts are in frames.

use crate::budget::Budget;

/// The aim is this share of the budget under it. That covers the account's swings and the model's
/// error.
const RESERVE: f64 = 0.075;
/// At many submits a second, what timing costs beyond this is taken out of the budget, up to this
/// share of it.
const SLIGHT_TIMING: f64 = 0.002;
const MOST_FOR_TIMING: f64 = 0.25;
/// Even a budget of nothing is paid back at this rate.
const LEAST_AIM: f64 = 0.001;
/// A loop that keeps up with its display or its limit may lose only this share of its frames, since
/// each loss there is a visible stutter.
const AIM_ON_A_BEAT: f64 = 0.003;
/// Savings stop at one frame and the allowance of this many, and at so many frames in all.
const SAVED_FRAMES: f64 = 100.0;
const MOST_SAVED: f64 = 6.0;
/// Full savings allow this much more than the aim.
const GAIN: f64 = 1.5;
/// A debt beyond the savings' size widens every margin, with the square of the excess. At this
/// excess the margin is this many frames, which is not sleeping at all.
const MOST_EXCESS: f64 = 5.0;
const WIDEST: f64 = 7.0;

/// A debt is written off after so many frames with no cost, which show that its cause has gone.
/// That happens once in so many frames at most, so it cannot add up.
const CALM_FRAMES: u32 = 128;
const BETWEEN_PARDONS: u32 = 3000;

#[derive(Default)]
pub(super) struct Account {
    aim: f64,
    balance: f64,
    calm: u32,
    next_pardon: u32,
}

impl Account {
    /// Books one frame, which cost that share of a frame's time. `timing` it took a further share.
    pub fn book(&mut self, cost: f64, timing: f64, budget: Budget, on_a_beat: bool) {
        let most = if on_a_beat { AIM_ON_A_BEAT } else { 0.5 };
        let timing = (timing - SLIGHT_TIMING).clamp(0.0, budget.share() * MOST_FOR_TIMING);
        let share = (budget.share() * (1.0 - RESERVE) - timing).clamp(LEAST_AIM, most);
        self.aim = share / (1.0 - share);
        let size = self.size();
        // A debt is kept whole while the loop is on a beat for a moment.
        let deepest = -Self::size_for(budget.share()) - MOST_EXCESS;
        self.balance = (self.balance + self.aim - cost).clamp(deepest, size);
        self.calm = if cost > self.aim {
            0
        } else {
            self.calm.saturating_add(1)
        };
        self.next_pardon = self.next_pardon.saturating_sub(1);
        if self.calm >= CALM_FRAMES && self.next_pardon == 0 && self.balance < -size {
            self.write_off();
            self.next_pardon = BETWEEN_PARDONS;
        }
    }

    /// Starts afresh, with one frame saved.
    pub fn write_off(&mut self) {
        (self.balance, self.calm, self.next_pardon) = (1.0, 0, 0);
    }

    fn size(&self) -> f64 {
        Self::size_for(self.aim)
    }

    fn size_for(aim: f64) -> f64 {
        (1.0 + aim * SAVED_FRAMES).min(MOST_SAVED)
    }

    /// What the next frames may each cost.
    pub fn allowed(&self) -> f64 {
        self.aim * (1.0 + GAIN * self.balance / self.size()).max(0.0)
    }

    /// How much to widen every margin, because even allowing nothing has cost too much.
    pub fn widening(&self) -> f64 {
        let excess = (-self.balance - self.size()).clamp(0.0, MOST_EXCESS);
        WIDEST * (excess / MOST_EXCESS).powi(2)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cost_that_no_forecast_explains_is_still_held_to_the_budget() {
        let (mut account, mut total) = (Account::default(), 0.0);
        for _ in 0..3000 {
            let cost = (0.5 - account.widening() / WIDEST).max(0.0);
            account.book(cost, 0.0, Budget::default(), false);
            total += cost;
        }
        assert!((0.025..0.032).contains(&(total / 3000.0)), "{total}");
    }

    #[test]
    fn costly_timing_leaves_less_of_the_budget_for_sleeping() {
        let aim = |timing| {
            let mut account = Account::default();
            account.book(0.0, timing, Budget::default(), false);
            (account.aim * 1e4).round()
        };
        assert_eq!(
            [0.0, 0.001, 0.005, 0.1].map(aim),
            [285.0, 285.0, 254.0, 207.0]
        );
    }

    #[test]
    fn savings_are_capped_and_a_beat_allows_little() {
        let allowed = |on_a_beat| {
            let mut account = Account::default();
            (0..10_000).for_each(|_| account.book(0.0, 0.0, Budget::default(), on_a_beat));
            (account.allowed() * 1e3).round()
        };
        assert_eq!([false, true].map(allowed), [71.0, 8.0]);
    }
}
