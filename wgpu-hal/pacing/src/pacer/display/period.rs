//! Which refresh period is believed: the one that was told, until frames show another.

use super::beat::Beat;
use super::estimate::Estimate;
use crate::pacer::frame::DEEPEST_QUEUE;
use crate::pacer::stats::Mean;
use crate::refresh::{Refresh, RefreshSource};
use crate::time::Span;

/// Two periods within this share of each other are one monitor's, as after rounding to whole hertz.
pub(super) const SAME_MONITOR: f64 = 0.02;
/// Two within this share are one rate, as 59.94 and 60 Hz are.
pub(super) const SAME_RATE: f64 = 0.003;
/// A longer period may be a throttled window's, and paced frames would not see that end. So it is
/// believed only once it has lasted this long.
const LONGEST_THROTTLE: Span = Span::millis(20_000);
/// A loop's rate is taken over so many frames. Filling its queues may speed it up by this factor.
const RATE_FRAMES: u32 = 32;
const FILLING: f64 = 1.15;
/// A rate that the application tells is right to this share, unless it is another monitor's, or in whole hertz.
const EXACT: f64 = 1e-4;
/// That one may have been rounded down, so a count of refreshes must confirm it before frames have
/// kept to it for this long without such a pause.
const LONGEST_TRUST: Span = Span::millis(10_000);
const PAUSE: Span = Span::millis(250);
/// A new count of refreshes keeps frames unpaced until it would hold for this time, but only so long.
const BETWEEN_LOOKS: Span = Span::millis(30_000);
const LONGEST_LOOK: Span = Span::millis(3000);

fn is_rounded(refresh: Refresh) -> bool {
    let is_whole = (refresh.hertz() - refresh.hertz().round()).abs() < 1e-3;
    refresh.source == RefreshSource::Application && is_whole
}

fn is_exact(refresh: Refresh) -> bool {
    refresh.source == RefreshSource::Application && !is_rounded(refresh)
}

/// What is known of a period that was told, or was seen only once.
fn first_estimate(refresh: Refresh) -> Estimate {
    let period = refresh.period;
    match () {
        () if is_rounded(refresh) => Estimate::new(period, period * (0.5 / refresh.hertz())),
        () if is_exact(refresh) => Estimate::new(period, period * SAME_MONITOR),
        () => Estimate::at_least(period, SAME_RATE),
    }
}

#[derive(Default)]
pub(super) struct Period {
    pub told: Option<Refresh>,
    /// The period that frames keep to, and how well that is known.
    believed: Option<Refresh>,
    estimate: Estimate,
    /// For how much longer frames have kept to a slower beat than they have not.
    slower_for: Span,
    /// How far the loop has run ahead of a display with that period.
    gained: Span,
    /// The loop's interval, and the shortest that it has been.
    interval: Mean<RATE_FRAMES>,
    shortest: Option<Span>,
    /// For how long frames have come without a pause, and how much longer they should stay unpaced.
    unbroken: Span,
    look: Span,
}

impl Period {
    pub fn get(&self) -> Option<Span> {
        self.believed.map(|refresh| refresh.period)
    }

    /// Starts afresh from this one.
    pub fn believe(&mut self, believed: Option<Refresh>) {
        *self = Self {
            told: self.told,
            believed,
            estimate: believed.map(first_estimate).unwrap_or_default(),
            ..Self::default()
        };
    }

    /// The driver or the application says what the monitor's period is. It holds only under `fifo`.
    pub fn tell(&mut self, told: Option<Refresh>, fifo: bool) {
        let is_news = std::mem::replace(&mut self.told, told) != told;
        if is_news && fifo && told.is_some_and(|told| !self.is_near(told.period)) {
            self.believe(told);
        }
    }

    /// Whether a period is the believed one's monitor's.
    pub fn is_near(&self, period: Span) -> bool {
        self.get()
            .is_some_and(|ours| period.is_near(ours, SAME_MONITOR))
    }

    /// Whether a loop whose `busiest` stage misses refreshes would keep to that slower beat by itself.
    pub fn explains(&self, beat: Beat, busiest: Span) -> bool {
        self.get().is_some_and(|period| {
            let refreshes = (beat.period / period).round().max(2.0);
            self.is_near(beat.period * (1.0 / refreshes)) && busiest > period * (refreshes - 1.0)
        })
    }

    /// A hint that looks exact, unless the display has shown itself faster. It may be a little slower at no cost.
    fn exact_hint(&self) -> Option<Refresh> {
        self.told.filter(|told| {
            is_exact(*told) && self.is_near(told.period) && told.period < self.estimate.longest()
        })
    }

    /// By what share flips may come later than a count of the believed period says.
    pub fn drift(&self) -> f64 {
        (self.exact_hint()).map_or(self.estimate.drift(), |_| EXACT * 2.0)
    }

    /// Whether frames should wait for the display, so that its refreshes can be counted.
    pub fn is_looking(&self) -> bool {
        let is_unconfirmed = self.believed.is_some_and(is_rounded) && !self.estimate.is_counted();
        self.look > Span::ZERO || (is_unconfirmed && self.unbroken > LONGEST_TRUST)
    }

    /// A frame started so long after the one before.
    pub fn started(&mut self, interval: Span) {
        self.slower_for = (self.slower_for - interval).or_zero();
        self.interval.add(interval);
        if self.interval.count() == RATE_FRAMES {
            let mean = self.interval.get();
            self.shortest = Some(self.shortest.unwrap_or(mean).min(mean));
        }
        let Some(period) = self.get() else { return };
        self.look = (self.look - interval).or_zero();
        self.unbroken = match interval < PAUSE {
            true => self.unbroken + interval,
            false => Span::ZERO,
        };
        self.gained = (self.gained + period - interval).or_zero();
        // A loop that gains more refreshes than any queue holds is not held to this period.
        if self.gained > period * DEEPEST_QUEUE as f64 {
            self.believe(None);
        }
    }

    /// The display alone has held the frames to this beat. Says whether it is believed.
    pub fn measured(&mut self, beat: Beat, source: RefreshSource) -> bool {
        let Some(refresh) = Refresh::new(beat.period, source) else {
            return false;
        };
        if !self.is_near(beat.period) {
            let monitors = self.told.map(|told| told.period * (1.0 + SAME_MONITOR));
            let loops = self.shortest.map(|interval| interval * FILLING);
            let longest = self.get().max(monitors).or(loops);
            let is_slower = longest.is_some_and(|longest| beat.period > longest);
            self.slower_for += beat.period * 2.0;
            if is_slower && self.slower_for < LONGEST_THROTTLE {
                return false;
            }
            self.believe(Some(refresh));
        }
        let seen = Estimate::of(beat);
        // Where neither disproves the other, the faster is the safer.
        let fits = self.estimate.refine(beat);
        let is_faster = !fits && seen.shortest() < self.estimate.shortest();
        if !self.estimate.allows(seen) || (is_faster && self.exact_hint().is_none()) {
            self.estimate = seen;
        }
        let is_new_count = !fits || !self.estimate.is_counted();
        if self.estimate.can_count(BETWEEN_LOOKS) {
            self.look = Span::ZERO;
        } else if is_new_count && source == RefreshSource::BlockedCalls && self.look == Span::ZERO {
            self.look = LONGEST_LOOK;
        }
        self.settle(source);
        true
    }

    /// Frames have kept to this beat. It may be only their own, so it never disproves a faster one.
    pub fn refine(&mut self, beat: Beat) {
        let seen = Estimate::of(beat);
        if !self.estimate.refine(beat) && seen.longest() < self.estimate.shortest() {
            self.estimate = seen;
        }
        if let Some(believed) = self.believed {
            self.settle(believed.source);
        }
    }

    /// Keeps to the estimate, which is by that `source`, or to a hint that it allows.
    fn settle(&mut self, source: RefreshSource) {
        let measured = self.get().map(|before| self.estimate.safe(before));
        let measured = measured.map(|period| Refresh { period, source });
        (self.believed, self.gained) = (self.exact_hint().or(measured), Span::ZERO);
    }

    /// The period and who says so. What was told is named for as long as frames agree with it.
    pub fn refresh(&self) -> Option<Refresh> {
        let agrees = |told: &Refresh| {
            (self.get()).is_none_or(|period| period.is_near(told.period, SAME_RATE))
        };
        let told = self.told.filter(agrees);
        let period = self.get().or(told.map(|told| told.period))?;
        let source = told.or(self.believed)?.source;
        Some(Refresh { period, source })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::time::at;

    fn told(millis: i64) -> Period {
        let mut period = Period::default();
        period.tell(
            Refresh::new(Span::millis(millis), RefreshSource::Application),
            true,
        );
        period
    }

    /// So many frames keep to a beat of `micros`.
    fn held(period: &mut Period, micros: i64, frames: u32) -> Option<Span> {
        let interval = Span::micros(micros);
        for frame in 0..frames {
            period.started(interval);
            let (flip, error) = (at(0.0) + interval * f64::from(frame), Span::ZERO);
            period.measured(
                Beat {
                    period: interval,
                    flip,
                    error,
                },
                RefreshSource::Flips,
            );
        }
        period.get().map(to_micros)
    }

    fn to_micros(time: Span) -> Span {
        Span::micros((time / Span::micros(1)).round() as i64)
    }

    #[test]
    fn a_told_period_holds_from_the_first_frame_but_only_under_vsync() {
        assert_eq!(told(10).get(), Some(Span::millis(10)));
        let mut period = Period::default();
        period.tell(told(10).told, false);
        assert_eq!((period.get(), period.refresh()), (None, told(10).told));
    }

    #[test]
    fn a_faster_beat_is_believed_at_once_and_a_slower_one_after_20_seconds() {
        assert_eq!(held(&mut told(10), 5000, 100), Some(Span::millis(5)));
        assert_eq!(held(&mut told(10), 20_000, 990), Some(Span::millis(10)));
        assert_eq!(held(&mut told(10), 20_000, 1100), Some(Span::millis(20)));
    }

    #[test]
    fn a_beat_lengthens_a_hint_in_whole_hertz_and_only_shortens_an_exact_one() {
        let exact = Span::millis(7);
        assert_eq!(held(&mut told(10), 10_030, 100), Some(Span::micros(10_030)));
        assert_eq!(held(&mut told(7), 7030, 100), Some(exact));
        assert_eq!(held(&mut told(7), 6970, 100), Some(Span::micros(6970)));
    }

    #[test]
    fn flips_correct_a_period_that_the_driver_tells_slightly_off() {
        let mut period = Period::default();
        period.tell(Refresh::new(Span::millis(10), RefreshSource::Driver), true);
        for frame in 0..200 {
            let interval = Span::micros(10_020);
            period.refine(Beat {
                period: interval,
                flip: at(0.0) + interval * f64::from(frame),
                error: Span::ZERO,
            });
        }
        assert_eq!(period.get().map(to_micros), Some(Span::micros(10_020)));
    }

    #[test]
    fn a_hint_in_whole_hertz_that_nothing_confirms_is_kept_to_for_ten_seconds_or_in_bursts() {
        let is_looking = |hint, burst: u32| {
            let mut period = told(hint);
            for frame in 1..=1500 {
                period.started(Span::millis(if frame % burst == 0 { 700 } else { hint }));
            }
            period.is_looking()
        };
        assert!(is_looking(10, u32::MAX));
        assert!(!is_looking(10, 10) && !is_looking(7, u32::MAX));
    }

    #[test]
    fn frames_stay_unpaced_until_waits_can_count_the_refreshes_of_half_a_minute() {
        let frames_looked = |error| {
            let (mut period, interval) = (Period::default(), Span::millis(10));
            (0..).find(|&frame| {
                let beat = Beat {
                    period: interval,
                    flip: at(0.0) + interval * f64::from(frame),
                    error: Span::micros(error),
                };
                period.started(interval);
                period.measured(beat, RefreshSource::BlockedCalls);
                !period.is_looking()
            })
        };
        assert_eq!([50, 1000].map(frames_looked), [Some(90), Some(300)]);
    }

    #[test]
    fn a_loop_that_outruns_the_period_refutes_it() {
        let mut period = told(10);
        (0..41).for_each(|_| period.started(Span::millis(8)));
        assert_eq!(period.get(), None);
    }
}
