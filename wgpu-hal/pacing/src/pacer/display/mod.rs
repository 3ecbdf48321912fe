//! Follows the display, and starts frames evenly, each one lead before its flip.
//!
//! ```text
//! flips    |               |               |               |
//! frames      [cpu][gpu]      [cpu][-gpu-]    [cpu][gpu]
//!             |<-- lead -->|  |<-- lead -->|  |<-- lead -->|
//! ```

mod flips;
mod lead;
mod learn;
mod lock;

use super::frame::Call;
use super::stats::Window;
use crate::ids::FrameId;
use crate::refresh::{Refresh, RefreshSource};
use crate::time::{Span, Time};
pub(super) use flips::Schedule;
use flips::{Flip, Flips};
use lead::{Deadline, Need};
use lock::Lock;

/// Two periods within this share of each other are the same display's, as 59.94 and 60 Hz are.
const SAME_RATE: f64 = 0.003;
/// A period under this share of another is clearly shorter.
const FASTER: f64 = 0.9;

/// What the pacing window's swapchain is like.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Output {
    pub fifo: bool,
    pub images: u32,
}

/// With no window, a loop is taken to keep as many frames in flight as wgpu's default swapchain.
impl Default for Output {
    fn default() -> Self {
        let (fifo, images) = (false, 3);
        Self { fifo, images }
    }
}

impl Output {
    /// A call waits for the flip of the frame that is so many before its own.
    fn frames_ahead(self, call: Call) -> usize {
        self.images.max(2) as usize - 1 - usize::from(call == Call::Present)
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) enum Phase {
    /// The display does not hold the loop back, or has not yet shown its period.
    #[default]
    Measuring,
    /// Each refresh shows a frame.
    Locked(Lock),
    /// The frame limit is two to four refreshes.
    Divided(Schedule),
}

/// A frame's place on the display.
#[derive(Clone, Copy, Debug)]
pub(super) struct Aim {
    pub start: Time,
    pub flip: Time,
    /// The start that would give it the shortest safe lead.
    pub ideal: Time,
    /// Whether it starts early to test the period.
    pub testing: bool,
}

#[derive(Default)]
pub(super) struct Display {
    pub output: Output,
    /// What the driver or the application says of the monitor.
    told: Option<Refresh>,
    /// The period last measured, and the shortest that this swapchain has shown.
    measured: Option<Refresh>,
    shortest: Option<Span>,
    pub phase: Phase,
    /// When that period was last doubted, and how often it then turned out to be right.
    doubted: Option<Time>,
    false_alarms: u32,
    timed: Flips,
    from_calls: Flips,
    /// The latest frames, whose flips blocked calls may yet show.
    presented: Window<Flip, 8>,
    need: Need,
    deadline: Deadline,
    /// The planned start of the newest frame.
    pub last_start: Option<Time>,
}

fn agree(a: Span, b: Span, share: f64) -> bool {
    (a - b).abs() <= b * share
}

/// Whether a refresh is as long as the frame limit's interval, as far as clocks can tell.
pub(super) fn is_at_least(period: Span, limit: Span) -> bool {
    period >= limit * 0.9999
}

impl Display {
    /// The refresh period, and who says so. The application is believed until frames disagree.
    pub fn refresh(&self) -> Option<Refresh> {
        let is_believed = |told: &Refresh| {
            let agrees = |measured: Refresh| agree(told.period, measured.period, SAME_RATE);
            told.source == RefreshSource::Driver || self.measured.is_none_or(agrees)
        };
        self.told.filter(is_believed).or(self.measured)
    }

    /// The interval below which the display would hold back a loop that now takes `interval`.
    pub fn holds_at(&self, interval: Span) -> Span {
        let known = self.refresh().filter(|_| self.output.fifo);
        match (self.phase, known.or(self.measured)) {
            (Phase::Locked(lock), _) => lock.schedule.period,
            (_, Some(refresh)) if interval > refresh.period * FASTER => refresh.period,
            _ => Span::ZERO,
        }
    }

    /// When the image should be free that such a call of `frame` waits for.
    pub fn frees_image(&self, frame: FrameId, call: Call) -> Option<Time> {
        let Phase::Locked(Lock {
            schedule,
            call: waits_in,
            ..
        }) = self.phase
        else {
            return None;
        };
        if waits_in.is_some_and(|waits_in| waits_in != call) {
            return Some(Time::LONG_AGO);
        }
        Some(schedule.flip_of(frame) - schedule.period * self.output.frames_ahead(call) as f64)
    }

    /// Whether present wait returns at other times than the flips.
    pub fn distrusts_flips(&self) -> bool {
        (self.measured).is_some_and(|refresh| refresh.source == RefreshSource::BlockedCalls)
    }

    /// The refreshes of a display whose rate is fixed.
    pub fn refreshes(&self) -> Option<Schedule> {
        let last = self.timed.seen.back();
        match self.phase {
            Phase::Locked(lock @ Lock { schedule, .. }) => {
                // A flip that is late by exactly a refresh was missed, and not just seen late.
                let missed = last.filter(|last| {
                    let late = last.seen - schedule.flip_of(last.frame);
                    lock.is_timed() && agree(late, schedule.period, 0.015)
                });
                Some(schedule.through(missed.into_iter()))
            }
            Phase::Divided(schedule) => Some(schedule),
            Phase::Measuring => {
                let period = self.refresh()?.period;
                Some(Schedule::new(period, last?)).filter(|_| self.timed.fall_on(period))
            }
        }
    }

    /// When a frame that is `drawn` then will be shown, if the one before it is at `previous`.
    pub fn shows(
        &self,
        refreshes: Option<Schedule>,
        frame: FrameId,
        drawn: Time,
        previous: Time,
    ) -> Time {
        match (refreshes, self.phase) {
            (None, _) => drawn + self.deadline.at_most(),
            (Some(schedule), Phase::Locked(_)) => {
                schedule.flip_of(frame).max(schedule.refresh_from(drawn))
            }
            (Some(schedule), _) => {
                let ready = drawn + self.deadline.get().min(self.deadline.at_most());
                schedule.refresh_from(ready.max(previous + schedule.period * 0.5))
            }
        }
    }

    fn lead(&self) -> Span {
        self.need.time + self.deadline.get()
    }

    /// The place of `frame`, which cannot start before `earliest`.
    pub fn aim(&self, frame: FrameId, earliest: Time, limit: Span) -> Option<Aim> {
        match self.phase {
            Phase::Measuring => None,
            Phase::Divided(schedule) => {
                // Frames that are not aimed wait half a refresh on average.
                let reserve = self.need.time - self.need.usual.get();
                let is_a_gain = reserve > Span::ZERO && reserve < schedule.period * 0.45;
                let flip = schedule.refresh_from(earliest + self.lead());
                let (start, ideal, testing) = (flip - self.lead(), flip - self.lead(), false);
                is_a_gain.then_some(Aim {
                    start,
                    flip,
                    ideal,
                    testing,
                })
            }
            Phase::Locked(lock) if !is_at_least(lock.schedule.period, limit) => None,
            Phase::Locked(lock) => {
                // A swapchain that has been faster may be so again. With a fast refresh to spare,
                // the first early flip shows that. Blocked calls would not.
                let fastest = self.told.map(|told| told.period).or(self.shortest);
                let spare = match fastest.filter(|&period| period < lock.schedule.period * FASTER) {
                    Some(period) if lock.is_timed() => period,
                    Some(_) if self.told.is_some() => return None,
                    _ => Span::ZERO,
                };
                Some(lock.aim(frame, self.lead() + spare, earliest, self.last_start))
            }
        }
    }
}
