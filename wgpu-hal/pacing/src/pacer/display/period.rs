//! Which refresh period is believed: the one that was told, until frames show another.

use super::beat::Beat;
use crate::pacer::stats::Mean;
use crate::refresh::{Refresh, RefreshSource};
use crate::time::{Span, Time};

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
/// Flips that are so many refreshes apart give a better period than one beat does.
const LONG_BASELINE: f64 = 48.0;
/// Two flips are on different grids if they are this share of a refresh off each other's.
const OFF_GRID: f64 = 0.4;
/// A loop that gains more refreshes than any queue holds is not held to this period.
const DEEPEST_QUEUE: f64 = 8.0;

fn is_rounded(refresh: &Refresh) -> bool {
    (refresh.hertz() - refresh.hertz().round()).abs() < 1e-3
}

#[derive(Default)]
pub(super) struct Period {
    pub told: Option<Refresh>,
    /// The period that the swapchain keeps to, and the same before a long baseline refined it.
    pub believed: Option<Refresh>,
    rough: Span,
    /// The flip from which that baseline runs.
    anchor: Option<Time>,
    /// For how much longer frames have kept to a slower beat than they have not.
    slower_for: Span,
    /// How far the loop has run ahead of a display with that period.
    gained: Span,
    /// The loop's interval, and the shortest that it has been.
    interval: Mean<RATE_FRAMES>,
    shortest: Option<Span>,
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
            rough: believed.map_or(Span::ZERO, |refresh| refresh.period),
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

    /// A frame started so long after the one before.
    pub fn started(&mut self, interval: Span) {
        self.slower_for = (self.slower_for - interval).or_zero();
        self.interval.add(interval);
        if self.interval.count() == RATE_FRAMES {
            let mean = self.interval.get();
            self.shortest = Some(self.shortest.unwrap_or(mean).min(mean));
        }
        let Some(period) = self.get() else { return };
        self.gained = (self.gained + period - interval).or_zero();
        if self.gained > period * DEEPEST_QUEUE {
            self.believe(None);
        }
    }

    /// Unpaced frames were drawn to this beat. It is too rough to do more than raise a hint in whole
    /// hertz, which may be slow and would then skip refreshes unseen.
    pub fn correct_rounding(&mut self, mut beat: Beat) {
        if let Some(told) = self
            .told
            .filter(|told| is_rounded(told) && self.is_near(told.period))
        {
            beat.period = beat.period.min(told.period);
            self.measured(beat, RefreshSource::BlockedCalls);
            self.believed
                .iter_mut()
                .for_each(|it| it.period = it.period.min(told.period));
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
            let longest = self.get().or(monitors).or(loops);
            let is_slower = longest.is_some_and(|longest| beat.period > longest);
            self.slower_for += beat.period * 2.0;
            if is_slower && self.slower_for < LONGEST_THROTTLE {
                return false;
            }
            self.believe(Some(refresh));
        }
        self.rough = beat.period;
        // One beat does not overrule a period that is within its own error.
        let known = (self.get()).filter(|&known| (known - beat.period).abs() < beat.error * 0.25);
        let period = self.over_baseline(beat).or(known).unwrap_or(beat.period);
        self.believed = Some(Refresh { period, source });
        true
    }

    /// Paced frames have flipped to this beat. On a variable display it is only our own, so it may
    /// not take the period far.
    pub fn refine(&mut self, beat: Beat) {
        let period = self.over_baseline(beat);
        let period = period.filter(|period| period.is_near(self.rough, SAME_RATE));
        if let Some((believed, period)) = self.believed.as_mut().zip(period) {
            believed.period = period;
        }
    }

    /// The period from the anchor to this beat, if they are on one grid.
    fn over_baseline(&mut self, beat: Beat) -> Option<Span> {
        let period = self.get()?;
        self.gained = Span::ZERO;
        let baseline = beat.flip - *self.anchor.get_or_insert(beat.flip);
        let refreshes = (baseline / period).round();
        if (baseline - period * refreshes).abs() > period * OFF_GRID {
            self.anchor = Some(beat.flip);
            return None;
        }
        (refreshes >= LONG_BASELINE).then(|| (baseline - beat.error) * (1.0 / refreshes))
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

    /// So many frames keep to a beat of `micros`, from the time `from` on.
    fn held(period: &mut Period, micros: i64, from: f64, frames: u32) -> Option<Span> {
        let interval = Span::micros(micros);
        for frame in 0..frames {
            period.started(interval);
            let (flip, error) = (at(from) + interval * f64::from(frame), Span::ZERO);
            period.measured(
                Beat {
                    period: interval,
                    flip,
                    error,
                },
                RefreshSource::Flips,
            );
        }
        period.get()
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
        assert_eq!(held(&mut told(10), 5000, 0.0, 1), Some(Span::millis(5)));
        assert_eq!(
            held(&mut told(10), 20_000, 0.0, 990),
            Some(Span::millis(10))
        );
        assert_eq!(
            held(&mut told(10), 20_000, 0.0, 1010),
            Some(Span::millis(20))
        );
    }

    #[test]
    fn a_long_baseline_corrects_a_beat() {
        let mut period = told(10);
        held(&mut period, 9990, 0.0, 1);
        assert_eq!(held(&mut period, 10_020, 2000.0, 1), Some(Span::millis(10)));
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
        assert_eq!(period.get(), Some(Span::micros(10_020)));
    }

    #[test]
    fn a_loop_that_outruns_the_period_refutes_it() {
        let mut period = told(10);
        (0..41).for_each(|_| period.started(Span::millis(8)));
        assert_eq!(period.get(), None);
    }
}
