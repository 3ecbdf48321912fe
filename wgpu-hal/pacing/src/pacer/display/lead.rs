//! How long frames need from their start until they are ready: a level, and a reserve for surprises.
//!
//! ```text
//!            |        surprise  |
//! need  _/\__|\_/\__/\_/\__/\_/\|\_/\_    the level is the longest of the last stretches
//!        <--- level --->
//!        <------------ reserve ------->    the reserve is the third largest surprise of a minute
//! ```

use crate::budget::Budget;
use crate::pacer::stats::Window;
use crate::time::{Span, Time};

/// The least reserve covers a flip that was seen a little late.
pub(super) const SPARE: Span = Span::micros(500);
/// To a player, late frames within this time are one hitch. Needs are kept for each such stretch.
const STRETCH: Span = Span::millis(250);
/// The level looks back over so many of them, and the reserve over a minute. Idle time is left out.
const LEVEL_STRETCHES: usize = 7;
const RESERVE_STRETCHES: usize = 240;
/// Each so many percent of budget let a surprise a minute through, up to so many.
const PERCENT_FOR_A_HITCH: f64 = 1.5;
const MOST_HITCHES: f64 = 2.0;
/// So many more get through for each hitch that no lead covers.
const ADDED_HITCHES: f64 = 0.25;
/// At the default budget, a surprise that takes only this share of the swapchain more is covered too.
const CHEAP: f64 = 0.04;
/// The next may be larger than any so far: by this share, but by no more than this of the swapchain.
const HEADROOM: f64 = 0.25;
const MOST_HEADROOM: f64 = 0.03;
/// Those shares grow as the budget shrinks, by a factor between these.
const LEAST_CAUTION: f64 = 0.8;
const MOST_CAUTION: f64 = 4.0;
/// A cautious budget cannot pay for the first surprises, so it always keeps this share of the swapchain.
const CAUTIOUS_RESERVE: f64 = 0.25;

/// What a frame needed. One that may have waited for the display unseen gives only a range.
#[derive(Clone, Copy, Debug)]
pub(super) struct Need {
    pub at_least: Span,
    pub at_most: Span,
}

/// What the swapchain and the display make of a long frame.
#[derive(Clone, Copy)]
pub(super) struct Cover {
    /// The longest need that a full swapchain covers.
    pub longest: Span,
    /// A frame that is this late is no hitch. Over this much more, it becomes sure to be one.
    pub harmless: Span,
    pub doubtful: Span,
}

impl Cover {
    /// The chance that a frame which is so `late` is a hitch.
    fn chance(&self, late: Span) -> f64 {
        ((late - self.harmless) / self.doubtful.max(Span::micros(1))).clamp(0.0, 1.0)
    }
}

#[derive(Clone, Copy, Default)]
struct Stretch {
    longest: Span,
    level_before: Span,
    reserve_before: Span,
    /// Whether it had a need that a full swapchain would have missed too.
    had_hitch: bool,
}

impl Stretch {
    fn surprise(&self) -> Span {
        (self.longest - self.level_before).or_zero()
    }
}

#[derive(Default)]
pub(super) struct Lead {
    pub level: Span,
    pub reserve: Span,
    stretches: Window<Stretch, RESERVE_STRETCHES>,
    stretch_ends: Time,
    /// The frames that a hitch holds up say nothing until then.
    hitch_ends: Time,
}

impl Lead {
    /// Learns from a frame that began `now`.
    pub fn learn(&mut self, need: Need, cover: Cover, now: Time, budget: Budget) {
        // Until there is a level, nothing is a surprise.
        let is_warm = self.stretches.len() > LEVEL_STRETCHES;
        let level_before = if is_warm { self.level } else { cover.longest };
        // An upper bound only keeps the level from falling, and only where being late does harm.
        let need = match cover.harmless > Span::ZERO {
            true => need.at_least,
            false => level_before.min(need.at_most).max(need.at_least),
        };
        let is_hitch = need > cover.longest;
        if is_hitch {
            self.hitch_ends = now + need + STRETCH;
        } else if now < self.hitch_ends {
            return;
        }
        if now >= self.stretch_ends {
            self.stretch_ends = now + STRETCH;
            let level_before = match is_warm {
                true => self.longest(LEVEL_STRETCHES - 1),
                false => level_before,
            };
            self.stretches.push(Stretch {
                level_before,
                reserve_before: self.reserve.max(SPARE),
                ..Stretch::default()
            });
        }
        match self.stretches.newest() {
            Some(stretch) if is_hitch => stretch.had_hitch = true,
            Some(stretch) if need > stretch.longest => stretch.longest = need,
            _ => return,
        }
        // If every need has lately been too long to cover, none has shown that a short lead would do.
        let level = Some(self.longest(LEVEL_STRETCHES)).filter(|&level| level > Span::ZERO);
        self.level = level.unwrap_or(cover.longest);
        self.reserve = self.search_reserve(cover, budget);
    }

    /// The longest need of so many of the latest stretches.
    fn longest(&self, stretches: usize) -> Span {
        let recent = self.stretches.iter().rev().take(stretches);
        recent.map(|it| it.longest).max().unwrap_or_default()
    }

    /// The last minute's hitches that a full swapchain would have missed too.
    pub fn uncovered(&self) -> usize {
        self.stretches.iter().filter(|s| s.had_hitch).count()
    }

    /// How many surprises a minute may get through. Fewer may once too many have.
    fn allowed_hitches(&self, cover: Cover, budget: Budget) -> f64 {
        let added = self.uncovered() as f64 * ADDED_HITCHES;
        let by_budget = (budget.percent() / PERCENT_FOR_A_HITCH).floor();
        let chance = |s: &Stretch| cover.chance(s.surprise() - s.reserve_before);
        let got_through: f64 = self.stretches.iter().map(chance).sum();
        let too_many = (got_through - MOST_HITCHES - added).max(0.0);
        (by_budget.min(MOST_HITCHES) - too_many).max(0.0) + added
    }

    fn search_reserve(&self, cover: Cover, budget: Budget) -> Span {
        let surprises = || self.stretches.iter().map(Stretch::surprise);
        let allowed = self.allowed_hitches(cover, budget);
        let least = Span::least(surprises().max().unwrap_or_default(), |reserve| {
            let chances = surprises().map(|surprise| cover.chance(surprise - reserve));
            chances.sum::<f64>() <= allowed
        });
        let caution =
            (Budget::default().share() / budget.share()).clamp(LEAST_CAUTION, MOST_CAUTION);
        let cheap = surprises().filter(|&s| s <= least + cover.longest * (CHEAP * caution));
        let kept = cover.longest * (CAUTIOUS_RESERVE * f64::from(budget.is_cautious()));
        let reserve = cheap.fold(least.max(kept), Span::max);
        reserve + (reserve * HEADROOM).min(cover.longest * MOST_HEADROOM) * caution
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::time::at;

    /// The level and the reserve, in whole milliseconds, after a minute of 100 frames a second that
    /// need 4 ms, but for those that `long` gives a range.
    fn after(budget: &str, long: impl Fn(u32) -> Option<[i64; 2]>) -> [i64; 2] {
        let (longest, harmless, doubtful) = (Span::millis(30), Span::ZERO, Span::ZERO);
        let mut lead = Lead::default();
        for frame in 0..6000 {
            let [at_least, at_most] = long(frame).unwrap_or([4; 2]).map(Span::millis);
            let (need, cover) = (
                Need { at_least, at_most },
                Cover {
                    longest,
                    harmless,
                    doubtful,
                },
            );
            lead.learn(
                need,
                cover,
                at(f64::from(frame) * 10.0),
                budget.parse().unwrap(),
            );
        }
        [lead.level, lead.reserve].map(|time| (time / Span::millis(1)).round() as i64)
    }

    fn times_a_minute(count: u32, need: i64) -> impl Fn(u32) -> Option<[i64; 2]> {
        move |frame| (frame % (6000 / count) == 500).then_some([need; 2])
    }

    #[test]
    fn the_level_jumps_up_and_is_back_in_two_seconds() {
        assert_eq!(
            after("3", |frame| (frame == 5900).then_some([14; 2])),
            [14, 0]
        );
        assert_eq!(
            after("3", |frame| (frame == 5800).then_some([14; 2])),
            [4, 0]
        );
    }

    #[test]
    fn two_surprises_a_minute_get_through_and_a_third_is_covered() {
        assert_eq!(after("3", times_a_minute(2, 14)), [4, 0]);
        assert_eq!(after("3", times_a_minute(3, 14)), [4, 11]);
    }

    #[test]
    fn a_small_budget_lets_none_through() {
        assert_eq!(after("0.5", times_a_minute(1, 14)), [4, 14]);
    }

    #[test]
    fn a_need_that_no_lead_covers_is_no_surprise_however_often_it_comes() {
        assert_eq!(after("3", times_a_minute(10, 120)), [4, 0]);
    }

    #[test]
    fn while_all_needs_are_such_the_level_is_the_whole_swapchain() {
        assert_eq!(
            after("3", |frame| (frame > 5000).then_some([40; 2])),
            [30, 0]
        );
    }

    #[test]
    fn a_need_that_may_have_been_waiting_never_raises_the_lead() {
        assert_eq!(after("3", |frame| (frame > 500).then_some([1, 25])), [4, 0]);
    }
}
