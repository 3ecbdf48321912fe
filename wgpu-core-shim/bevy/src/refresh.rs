//! The refresh rate that the monitor's frame limit follows.
//!
//! The rate that Bevy reports may be in whole hertz, and is not updated when the mode changes. A
//! measured one is better, but it is measured under our own limit, which it may merely repeat.

use wgpu_core_shim::{Bottleneck, RefreshSource, Summary};

/// The frames between two looks at the summary. It holds as many, so all ran under the same limit.
const SPELL: u32 = 120;
/// A smaller share of the rate is a measurement's noise. 59.94 and 60 Hz differ by twice this.
const NOISE: f64 = 0.0005;
/// A reported rate that is rounded is off by less than this.
const ROUNDING_HZ: f64 = 1.0;
/// A throttled window measures as a slow display, and a limit at that rate would hide the end of
/// the throttling. So after this long such a rate has to show itself again.
const SLOW_RATE_SECONDS: f64 = 10.0;

#[derive(Default)]
pub(crate) struct RefreshRate {
    reported: Option<f64>,
    followed: Option<f64>,
    /// The fastest that the monitor is known to be, unless Bevy and the driver both say nothing.
    fastest: Option<f64>,
    /// The frames since the last look.
    frames: u32,
    /// How long the followed rate has been well under the fastest.
    slow_seconds: f64,
}

impl RefreshRate {
    pub fn hertz(&self) -> Option<f64> {
        self.followed
    }

    /// Takes the rate that Bevy reports. Another than before means another monitor.
    pub fn report(&mut self, reported: Option<f64>) {
        if reported != self.reported {
            *self = Self {
                reported,
                followed: reported,
                fastest: reported,
                ..Self::default()
            };
        }
    }

    /// Counts a frame, and looks at the summary if that ends a spell.
    pub fn count_frame(&mut self, summary: impl FnOnce() -> Summary) {
        self.frames = (self.frames + 1) % SPELL;
        if self.frames == 0 {
            self.look_at(&summary());
            self.doubt_a_slow_rate();
        }
    }

    fn look_at(&mut self, summary: &Summary) {
        let Some((rate, source)) = summary.refresh_rate.zip(summary.refresh_source) else {
            return;
        };
        let is_faster = self.followed.is_some_and(|now| rate > now * (1.0 + NOISE));
        let is_slower = self.followed.is_none_or(|now| rate < now * (1.0 - NOISE));
        let is_news = match source {
            // That is the reported rate, which the plugin has passed on, unless flips have refined it.
            RefreshSource::Application => {
                let is_refined = (self.reported).is_some_and(|it| (rate / it - 1.0).abs() > NOISE);
                is_refined && (is_faster || is_slower)
            }
            RefreshSource::Driver => {
                self.fastest = Some(rate);
                is_faster || is_slower
            }
            _ => {
                self.fastest = self.fastest.map(|fastest| fastest.max(rate));
                // Under variable refresh, the limit or the game's work can set the flips' pace.
                is_faster || (is_slower && summary.bottleneck == Some(Bottleneck::Display))
            }
        };
        if is_news {
            self.followed = Some(rate);
        }
    }

    fn doubt_a_slow_rate(&mut self) {
        let is_slow = |rate: &f64| self.fastest.is_none_or(|it| *rate < it - ROUNDING_HZ);
        self.slow_seconds = match self.followed.filter(is_slow) {
            Some(rate) => self.slow_seconds + f64::from(SPELL) / rate,
            None => 0.0,
        };
        if self.slow_seconds > SLOW_RATE_SECONDS {
            (self.followed, self.slow_seconds) = (self.fastest, 0.0);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use Bottleneck::{Display, Gpu, Limit};
    use RefreshSource::{Application, BlockedCalls, Driver, Flips};

    fn reported(hertz: f64) -> RefreshRate {
        let mut rate = RefreshRate::default();
        rate.report(Some(hertz));
        rate
    }

    /// Runs a spell with such a summary, and returns the rate that the limit then follows.
    fn spell(rate: &mut RefreshRate, hertz: f64, source: RefreshSource, by: Bottleneck) -> f64 {
        let mut summary = Summary::default();
        summary.refresh_rate = Some(hertz);
        summary.refresh_source = Some(source);
        summary.bottleneck = Some(by);
        let before = rate.hertz();
        for _ in 0..SPELL {
            assert_eq!(rate.hertz(), before, "it changed within a spell");
            rate.count_frame(|| summary);
        }
        rate.hertz().unwrap()
    }

    #[test]
    fn a_rounded_or_stale_rate_gives_way_to_the_real_one() {
        for (told, real, source, bottleneck) in [
            (60.0, 59.94, Flips, Display),
            (60.0, 59.94, Application, Limit),
            (59.0, 59.94, Flips, Limit),
            (60.0, 144.0, Flips, Limit),
            (144.0, 60.0, BlockedCalls, Display),
            (144.0, 60.0, Driver, Gpu),
        ] {
            assert_eq!(spell(&mut reported(told), real, source, bottleneck), real);
        }
        let mut unknown = RefreshRate::default();
        assert_eq!(spell(&mut unknown, 75.0, Flips, Display), 75.0);
    }

    #[test]
    fn flips_at_the_pace_of_the_limit_or_of_the_game_do_not_lower_it() {
        let mut rate = reported(144.0);
        assert_eq!(spell(&mut rate, 144.0 / 1.02, Flips, Limit), 144.0);
        assert_eq!(spell(&mut rate, 90.0, Flips, Gpu), 144.0);
    }

    #[test]
    fn a_rate_once_found_outlasts_noise_and_our_own_hint_but_not_the_monitor() {
        let mut rate = reported(60.0);
        for _ in 0..20 {
            assert_eq!(spell(&mut rate, 59.94, Flips, Display), 59.94);
            assert_eq!(spell(&mut rate, 59.95, Flips, Display), 59.94);
            assert_eq!(spell(&mut rate, 60.0, Application, Limit), 59.94);
        }
        rate.report(Some(120.0));
        assert_eq!(rate.hertz(), Some(120.0));
    }

    #[test]
    fn a_throttled_spell_does_not_hold_the_limit_down_for_good() {
        for told in [60.0, 24.0] {
            let mut rate = reported(told);
            spell(&mut rate, 60.0, Flips, Limit);
            let rates = [Display, Limit, Limit, Limit].map(|by| spell(&mut rate, 30.0, Flips, by));
            assert_eq!(rates, [30.0, 30.0, 60.0, 60.0]);
        }
    }

    #[test]
    fn a_slow_rate_that_the_driver_tells_stays() {
        let mut rate = reported(60.0);
        for _ in 0..20 {
            assert_eq!(spell(&mut rate, 30.0, Driver, Limit), 30.0);
        }
    }
}
