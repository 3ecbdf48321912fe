//! Finds a refresh period in the times at which flips were seen.
//!
//! A flip can be seen late, but never early. So among several, the earliest tells the truth.

use crate::ids::FrameId;
use crate::pacer::stats::Window;
use crate::time::{Span, Time};

/// Flips from which a period is worked out.
const MEASURED: usize = 24;
/// Among so many flips, one was seen on time, even if a quarter of all wake-ups are late.
pub(super) const ENOUGH: usize = 8;

/// One frame's flip.
#[derive(Clone, Copy, Debug)]
pub(super) struct Flip {
    pub frame: FrameId,
    pub seen: Time,
    /// When the frame was ready to be shown.
    pub ready: Time,
    /// Whether our pacing had kept the swapchain before it empty.
    pub aimed: bool,
}

/// Flips that come one a frame, evenly.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Schedule {
    pub period: Span,
    pub frame: FrameId,
    pub flip: Time,
}

impl Schedule {
    pub(super) fn new(period: Span, through: &Flip) -> Self {
        let (frame, flip) = (through.frame, through.seen);
        Self {
            period,
            frame,
            flip,
        }
    }

    pub fn flip_of(&self, frame: FrameId) -> Time {
        self.flip + self.period * (frame.get() as f64 - self.frame.get() as f64)
    }

    /// The first refresh that is not before `time`.
    pub fn refresh_from(&self, time: Time) -> Time {
        self.flip + self.period * ((time - self.flip) / self.period).ceil()
    }

    /// How far a flip may be from its time, and still agree with it.
    pub fn tolerance(&self) -> Span {
        self.period * 0.125
    }

    /// The same period, through the earliest of `flips`.
    pub(super) fn through<'a>(self, flips: impl Iterator<Item = &'a Flip>) -> Self {
        let earliest = flips.min_by_key(|flip| flip.seen - self.flip_of(flip.frame));
        earliest.map_or(self, |flip| Self::new(self.period, flip))
    }
}

/// The flips of the latest frames, with none left out.
#[derive(Default)]
pub(super) struct Flips {
    pub seen: Window<Flip, MEASURED>,
    intervals: Window<Span, { MEASURED - 1 }>,
}

impl Flips {
    pub fn push(&mut self, flip: Flip) {
        match self.seen.back() {
            Some(last) if last.frame.next() == flip.frame => {
                self.intervals.push(flip.seen - last.seen);
            }
            _ => self.clear(),
        }
        self.seen.push(flip);
    }

    pub fn clear(&mut self) {
        self.seen.keep_newest(0);
        self.intervals.keep_newest(0);
    }

    /// The newest [`ENOUGH`], oldest first.
    pub fn newest(&self) -> Option<impl Iterator<Item = &Flip> + Clone> {
        Some(self.seen.range(self.seen.len().checked_sub(ENOUGH)?..))
    }

    /// Their schedule, if they came evenly and the frames had to wait for them. The display is known
    /// to be no faster than the `shortest` period.
    pub fn schedule(&self, shortest: Option<Span>) -> Option<Schedule> {
        let first = self.seen.front().filter(|_| self.seen.is_full())?;
        let mut schedule = Schedule::new(self.intervals.median(|&interval| interval), first);
        // With a wait of under half a period, the display may refresh twice as often.
        let waited = |flip: &&Flip| flip.seen - flip.ready > schedule.period * 0.5;
        let is_shortest = shortest.is_some_and(|it| super::agree(it, schedule.period, 0.02));
        if !is_shortest && self.seen.iter().filter(waited).count() < MEASURED - 2 {
            return None;
        }
        for _ in 0..2 {
            let early = schedule.through(self.seen.range(..ENOUGH));
            schedule = schedule.through(self.newest()?);
            let frames = schedule.frame.get() - early.frame.get();
            schedule.period = (schedule.flip - early.flip) * (1.0 / frames as f64);
        }
        let error = |flip: &Flip| flip.seen - schedule.flip_of(flip.frame);
        let agrees = self.seen.median(error) < schedule.tolerance()
            && self.seen.longest(MEASURED - 1, error) > schedule.tolerance() * -0.5;
        agrees.then_some(schedule)
    }

    /// Whether most of them came a whole number of such periods apart.
    pub fn fall_on(&self, period: Span) -> bool {
        let error = |&interval: &Span| (interval - period * (interval / period).round()).abs();
        self.intervals.len() >= ENOUGH
            && self.intervals.longest(self.intervals.len() / 3, error)
                < (period * 0.06).min(Span::micros(500))
    }

    /// Under a frame limit of two to four refreshes, a frame that slips by one shows the period.
    pub fn slip(&self, limit: Span) -> Option<Span> {
        let slip = (*self.intervals.back()? - limit).abs();
        let period = limit * (1.0 / (limit / slip).round().clamp(2.0, 4.0));
        ((slip - period).abs() < period * 0.03).then_some(period)
    }

    /// Whether they keep to that frame limit, on a display with that period.
    pub fn are_divided(&self, period: Span, limit: Span) -> bool {
        let refreshes = (limit / period).round();
        (2.0..=4.0).contains(&refreshes)
            && super::agree(period * refreshes, limit, super::SAME_RATE)
            && (self.intervals.median(|&interval| interval) - limit).abs() < period * 0.5
            && self.fall_on(period)
    }
}
