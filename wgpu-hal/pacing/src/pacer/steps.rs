//! The steps that a game animates by. Its time is the clock and a small offset.
//!
//! A guess at how long after the last a frame will be shown moves the offset, but only while such
//! guesses have lately been better than the clock. Nothing is ever paid back.

use super::stats::Mean;
use crate::time::{Span, Time};

/// The game's time is never behind the clock, nor further ahead than this.
const MOST_AHEAD: Span = Span::millis(50);
/// No step is shorter.
const SHORTEST: Span = Span::micros(1);
/// A guess that is this near to the clock does no harm, and keeps the steps equal.
const HARMLESS: Span = Span::micros(8);
/// A guess's distance from the clock counts as at least this share of the clock's error. One that
/// takes little of that error away is not worth its risk.
const WORTHWHILE: f64 = 0.66;

/// Guesses at the time from the frame before to this one on screen.
#[derive(Clone, Copy)]
pub(super) struct Guesses {
    /// The loop's usual interval, and the forecast for this frame.
    pub times: [Span; 2],
    /// Whether the display or the limit sets the pace, which makes the first very likely.
    pub is_held: bool,
}

impl Guesses {
    /// A guess is used once, over so many frames, this share of its distance from the clock has been
    /// towards the truth. Chance does not get there.
    fn proof(self) -> (u32, f64) {
        if self.is_held { (8, 0.3) } else { (64, 0.7) }
    }
}

/// A frame's step, and what it would have been by the clock and by each guess.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Step {
    pub time: Span,
    by_clock: Span,
    by_guess: [Span; 2],
}

/// How far a game's time is ahead of the clock.
#[derive(Clone, Copy, Default)]
struct Offset(Span);

impl Offset {
    /// The step that is nearest to `guess` and keeps the offset in its bounds.
    fn step(&mut self, clock: Span, guess: Span) -> Span {
        let nearest = guess.clamp(clock - self.0, clock - self.0 + MOST_AHEAD);
        let step = nearest.max(SHORTEST);
        self.0 += step - clock;
        step
    }
}

/// The game's time after a frame, and for each guess that of a game that always takes it.
#[derive(Clone, Copy, Default)]
struct Clocks {
    stepped: Option<Time>,
    game: Offset,
    by_guess: [Offset; 2],
}

/// How a guess has lately done against the clock, by each of two accounts of the flips.
#[derive(Clone, Copy, Default)]
struct Score {
    better_by: [Mean<256>; 2],
    /// How far it has been from the clock, and the clock from the truth.
    distance: Mean<256>,
    clocks_error: Mean<256>,
}

impl Score {
    fn better_by(&self) -> Span {
        self.better_by[0].get().min(self.better_by[1].get())
    }

    fn is_proven(&self, (frames, share): (u32, f64)) -> bool {
        let needed = (self.clocks_error.get() * WORTHWHILE).max(self.distance.get()) * share;
        self.distance.count() >= frames && self.better_by() + HARMLESS >= needed
    }
}

#[derive(Default)]
pub(super) struct Steps {
    clocks: Clocks,
    before: Clocks,
    scores: [Score; 2],
}

impl Steps {
    /// The step of a frame that begins `now`. With no guesses it is the clock's, and the very first
    /// is `first`.
    pub fn next(&mut self, now: Time, guesses: Option<Guesses>, first: Span) -> Step {
        self.before = self.clocks;
        let by_clock = (self.clocks.stepped.replace(now)).map_or(first, |last| now - last);
        let best = guesses.and_then(|guesses| self.best(guesses));
        let times = guesses.map_or([by_clock; 2], |guesses| guesses.times);
        Step {
            time: self.clocks.game.step(by_clock, best.unwrap_or(by_clock)),
            by_clock,
            by_guess: [0, 1].map(|n| self.clocks.by_guess[n].step(by_clock, times[n])),
        }
    }

    fn best(&self, guesses: Guesses) -> Option<Span> {
        let proven = (0..2).filter(|&n| self.scores[n].is_proven(guesses.proof()));
        // The usual interval is the steadier, so it wins a tie.
        let merit = |&n: &usize| self.scores[n].better_by() - HARMLESS * n as f64;
        proven.max_by_key(merit).map(|n| guesses.times[n])
    }

    /// Takes back the last step, which is to be worked out anew.
    pub fn take_back(&mut self) {
        self.clocks = self.before;
    }

    /// A frame with that step was shown so long after the one before: as the pacer worked out, and
    /// as the driver timed it. Either can be wrong.
    pub fn learn(&mut self, step: Step, shown: [Span; 2]) {
        let errors = shown.map(|shown| (step.by_clock - shown).abs());
        for (score, guess) in self.scores.iter_mut().zip(step.by_guess) {
            for (account, better_by) in score.better_by.iter_mut().enumerate() {
                better_by.add(errors[account] - (guess - shown[account]).abs());
            }
            score.clocks_error.add(errors[0].min(errors[1]));
            score.distance.add((guess - step.by_clock).abs());
        }
    }

    /// The loop's pace has changed, so the guesses must prove themselves again.
    pub fn forget_scores(&mut self) {
        self.scores = Default::default();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The last steps, in milliseconds, of frames that start `apart` and are shown `shown` apart, if
    /// both guesses are 10 ms.
    fn steps(apart: &[i64], shown: impl Fn(i64) -> i64, last: usize) -> Vec<i64> {
        let (mut steps, mut now) = (Steps::default(), Time::START);
        let (times, is_held) = ([Span::millis(10); 2], true);
        let all = apart.iter().map(|&apart| {
            now = now + Span::millis(apart);
            let step = steps.next(now, Some(Guesses { times, is_held }), times[0]);
            steps.learn(step, [Span::millis(shown(apart)); 2]);
            (step.time / Span::millis(1)).round() as i64
        });
        Vec::from_iter(all).split_off(apart.len() - last)
    }

    fn uneven(then: &[i64]) -> Vec<i64> {
        [&[8, 12].repeat(20), then].concat()
    }

    #[test]
    fn a_guess_is_taken_only_while_it_beats_the_clock() {
        assert_eq!(steps(&uneven(&[]), |_| 10, 4), [10; 4]);
        assert_eq!(steps(&uneven(&[]), |apart| apart, 4), [8, 12, 8, 12]);
    }

    #[test]
    fn a_pause_is_one_long_step_and_nothing_is_paid_back() {
        let shown = |apart| if apart > 100 { apart } else { 10 };
        let steps = steps(&uneven(&[2000, 8, 12, 8]), shown, 4);
        assert_eq!(steps, [2000, 10, 10, 10]);
    }

    #[test]
    fn a_guess_that_is_too_long_takes_the_game_50_ms_ahead_and_no_further() {
        let ahead = steps(&uneven(&[1; 100]), |_| 10, 100).iter().sum::<i64>() - 100;
        assert_eq!(ahead, 50);
    }
}
