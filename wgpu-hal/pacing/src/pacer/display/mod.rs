//! Follows the display, and starts frames evenly, each one lead before its flip.
//!
//! ```text
//! flips    |               |               |               |
//! frames      [cpu][gpu]      [cpu][-gpu-]    [cpu][gpu]
//!             |<-- lead -->|  |<-- lead -->|  |<-- lead -->|
//! ```

mod flips;
mod lead;

use super::frame::{Call, Frame};
use super::pipeline::Stages;
use super::stats::Window;
use crate::budget::Budget;
use crate::ids::FrameId;
use crate::refresh::{Refresh, RefreshSource};
use crate::time::{Span, Time};
pub(super) use flips::Schedule;
use flips::{ENOUGH, Flip, Flips};
use lead::{Deadline, Need};

/// Two periods within this share of each other are the same display's, as 59.94 and 60 Hz are.
const SAME_RATE: f64 = 0.003;
/// Starts move by at most this much a frame, since an animation error of 1 ms can be seen.
const SLEW: Span = Span::micros(900);
/// A guessed period is tested after so many frames, and then less often, but at least this often.
const FIRST_TEST: f64 = 96.0;
const LONGEST_UNTESTED: Span = Span::millis(9000);
/// After so many false alarms, flip times are no longer used and the period is measured less often.
const FALSE_ALARMS: u32 = 3;
/// With no flip times the deadline cannot be measured, so it is taken to be this share of a refresh,
/// and so much more each time that frames have missed it.
const BLIND_DEADLINE: f64 = 0.125;
const BLIND_STEP: f64 = 0.5;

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

#[derive(Clone, Copy, Debug)]
pub(super) struct Lock {
    schedule: Schedule,
    /// Whether flips are timed. Otherwise they show only in calls that wait for an image.
    timed: bool,
    /// When the period was last confirmed, and for how long that holds.
    confirmed: Time,
    holds: Span,
    /// The lead that frames had with the swapchain full.
    full: Span,
    /// The lead from which they wait for an image.
    blocks: Span,
    /// The call in which they do.
    call: Option<Call>,
    /// Whether a frame has been too long for its flip since then.
    overran: bool,
    /// Whether the last test with no flip times found that frames had missed flips.
    missed: bool,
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
    /// The latest frames, as their flips are to be told apart by blocked calls.
    shown: Window<Flip, 8>,
    need: Need,
    deadline: Deadline,
    /// The planned start of the newest frame.
    pub last_start: Option<Time>,
}

fn agree(a: Span, b: Span, share: f64) -> bool {
    (a - b).abs() <= b * share
}

/// What is known.
impl Display {
    /// The refresh period, and who says so.
    pub fn refresh(&self) -> Option<Refresh> {
        match (self.told, self.measured) {
            (Some(told), Some(measured)) if told.source == RefreshSource::Application => {
                Some(if agree(told.period, measured.period, SAME_RATE) {
                    told
                } else {
                    measured
                })
            }
            (told, measured) => told.or(measured),
        }
    }

    /// The interval below which the display would hold back a loop that now takes `interval`.
    pub fn holds_at(&self, interval: Span) -> Span {
        let known = self
            .refresh()
            .filter(|_| self.output.fifo)
            .or(self.measured);
        match (self.phase, known) {
            (Phase::Locked(lock), _) => lock.schedule.period,
            (_, Some(refresh)) if interval > refresh.period * 0.9 => refresh.period,
            _ => Span::ZERO,
        }
    }

    /// When the image should be free that such a call of `frame` waits for.
    pub fn frees_image(&self, frame: FrameId, call: Call) -> Option<Time> {
        let Phase::Locked(lock @ Lock { schedule, .. }) = self.phase else {
            return None;
        };
        if lock.call.is_some_and(|blocking| blocking != call) {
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
        match self.phase {
            Phase::Locked(Lock {
                schedule, timed, ..
            }) => {
                // A flip that is late by exactly a refresh was missed, and not just seen late.
                let missed = self.timed.seen.back().filter(|last| {
                    let late = last.seen - schedule.flip_of(last.frame);
                    timed && (late - schedule.period).abs() < schedule.tolerance() * 0.125
                });
                Some(schedule.through(missed.into_iter()))
            }
            Phase::Divided(schedule) => Some(schedule),
            Phase::Measuring => {
                let (period, last) = (self.refresh()?.period, self.timed.seen.back()?);
                self.timed.fall_on(period).then_some(Schedule {
                    period,
                    frame: last.frame,
                    flip: last.seen,
                })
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
        let Some(schedule) = refreshes else {
            return drawn + self.deadline.at_most();
        };
        match self.phase {
            Phase::Locked(_) => schedule.flip_of(frame).max(schedule.refresh_from(drawn)),
            _ => {
                let ready = drawn + self.deadline.get().min(self.deadline.at_most());
                schedule.refresh_from(ready.max(previous + schedule.period * 0.5))
            }
        }
    }
}

/// When frames start.
impl Display {
    /// The place of `frame`, which cannot start before `earliest`.
    pub fn aim(&self, frame: FrameId, earliest: Time, limit: Span) -> Option<Aim> {
        let lead = self.need.time + self.deadline.get();
        match self.phase {
            Phase::Measuring => None,
            Phase::Divided(schedule) => {
                // Frames that are not aimed wait half a refresh on average.
                let is_a_gain = self.need.time - self.need.usual.get() < schedule.period * 0.45;
                let flip = schedule.refresh_from(earliest + lead);
                let (start, ideal, testing) = (flip - lead, flip - lead, false);
                is_a_gain.then_some(Aim {
                    start,
                    flip,
                    ideal,
                    testing,
                })
            }
            Phase::Locked(lock) if !is_at_least(lock.schedule.period, limit) => None,
            Phase::Locked(lock) => {
                let (period, flip) = (lock.schedule.period, lock.schedule.flip_of(frame));
                // A swapchain that has been faster may be so again. With a fast refresh to spare,
                // the first early flip shows that. Blocked calls would not.
                let lead = match self.faster_than(period) {
                    Some(faster) if lock.timed => lead + faster,
                    Some(_) if self.told.is_some() => return None,
                    _ => lead,
                };
                let slew = SLEW.min(period * 0.125);
                let for_test = self.test_lead(&lock, lead).map_or(Span::ZERO, |test| {
                    let left = (lock.confirmed + lock.holds - earliest).or_zero();
                    test - slew * (left / period)
                });
                let wanted = flip - lead.max(for_test);
                let even = self.last_start.map_or(earliest, |last| last + period);
                Some(Aim {
                    start: wanted
                        .clamp(even - slew, even + slew)
                        .max(wanted.min(earliest)),
                    flip,
                    ideal: flip - lead,
                    testing: for_test > lead,
                })
            }
        }
    }

    fn faster_than(&self, period: Span) -> Option<Span> {
        let known = self.told.map(|told| told.period).or(self.shortest);
        known.filter(|&known| known < period * 0.95)
    }

    /// The lead with which a faster display would show itself. Only the driver is simply believed.
    fn test_lead(&self, lock: &Lock, lead: Span) -> Option<Span> {
        let period = lock.schedule.period;
        match self.told {
            _ if !lock.timed => Some(lock.blocks + SLEW * ENOUGH as f64),
            Some(told) if told.source == RefreshSource::Driver && told.period == period => None,
            _ => Some(lead + period * 0.5 + SLEW * 1.5),
        }
    }
}

/// Whether a refresh is as long as the frame limit's interval, as far as clocks can tell.
pub(super) fn is_at_least(period: Span, limit: Span) -> bool {
    period >= limit * 0.9999
}

/// What frames show.
impl Display {
    pub fn tell(&mut self, told: Option<Refresh>) {
        let period = |refresh: Option<Refresh>| refresh.map(|refresh| refresh.period);
        if let (Some(old), Some(new)) = (period(self.told), period(told)) {
            if !agree(old, new, SAME_RATE) {
                self.forget();
            }
        }
        self.told = told;
    }

    /// The swapchain, or its monitor, is another.
    pub fn forget(&mut self) {
        self.unlock();
        (self.measured, self.shortest) = (None, None);
        (self.doubted, self.false_alarms) = (None, 0);
        self.deadline.reset(Span::ZERO);
    }

    pub fn unlock(&mut self) {
        self.phase = Phase::Measuring;
        self.timed.clear();
        self.from_calls.clear();
    }

    /// Learns from a frame that has been presented, in a loop whose frames are `usual`.
    pub fn learn(
        &mut self,
        frame: &Frame,
        stages: &Stages,
        usual: &Stages,
        interval: Span,
        budget: Budget,
    ) {
        let (ready, limit) = (frame.ready(), frame.plan.request.limit);
        let flip = Flip {
            frame: frame.id,
            seen: ready,
            ready,
            aimed: frame.plan.request.sleeper == super::Sleeper::Pacer
                && frame.plan.aim.is_some()
                && frame.slept > Span::ZERO,
        };
        self.shown.push(flip);
        if let Some(seen) = frame.flipped() {
            self.timed.push(Flip { seen, ..flip });
            self.deadline.shown((seen - ready).or_zero(), seen);
        }
        let released = frame.release().and_then(|(call, seen)| {
            let back = self.output.frames_ahead(call);
            Some(Flip {
                seen,
                ..*self.shown.iter().rev().nth(back)?
            })
        });
        match released {
            Some(flip) => self.from_calls.push(flip),
            None => self.from_calls.clear(),
        }
        if let Some(period) = self.refreshes().map(|schedule| schedule.period) {
            let covers = match self.phase {
                Phase::Locked(lock) => lock.full,
                _ => period * f64::from(self.output.images),
            };
            (self.need).learn(frame, stages, ready, period.max(limit), covers, budget);
        }
        match self.phase {
            Phase::Locked(lock) => self.follow(lock, frame, usual),
            Phase::Divided(schedule) => self.follow_divided(schedule, frame),
            Phase::Measuring => {
                // A loop that runs faster shows that the period is out of date.
                self.measured.take_if(|known| interval < known.period * 0.9);
                self.measure_divided(limit);
            }
        }
        if frame.id.get().is_multiple_of(ENOUGH as u64) {
            self.measure(frame, usual);
        }
    }

    fn measure(&mut self, frame: &Frame, usual: &Stages) {
        let is_slower = |schedule: &Schedule| schedule.period > usual.busiest() * 1.01;
        // Each false alarm is a jerk. Flips that keep causing them are not this window's.
        let rest = LONGEST_UNTESTED * f64::from(self.false_alarms.saturating_sub(FALSE_ALARMS));
        if self.doubted.is_some_and(|at| frame.wake < at + rest) {
            return;
        }
        let by_flips = self.timed.schedule().filter(is_slower);
        let by_flips = by_flips.filter(|_| self.false_alarms < FALSE_ALARMS);
        let by_calls = || self.from_calls.schedule().filter(is_slower);
        let source = match by_flips {
            Some(_) => RefreshSource::Flips,
            None => RefreshSource::BlockedCalls,
        };
        let Some(mut schedule) = by_flips.or_else(by_calls) else {
            return;
        };
        let Some(mut refresh) = Refresh::new(schedule.period, source) else {
            return;
        };
        let timed = by_flips.is_some();
        let is_same = |known: Span| agree(known, schedule.period, 0.02);
        match self.phase {
            Phase::Locked(lock) if is_same(lock.schedule.period) && lock.timed >= timed => return,
            Phase::Divided(_) => return,
            _ => {}
        }
        let known = self.measured.filter(|known| is_same(known.period));
        let is_no_faster = self
            .measured
            .is_some_and(|old| refresh.period > old.period * 0.9);
        self.false_alarms += u32::from(self.doubted.take().is_some() && is_no_faster);
        if known.is_none_or(|known| known.source != source) {
            self.need.forget();
            self.deadline
                .reset(schedule.period * if timed { 0.0 } else { BLIND_DEADLINE });
        }
        if let Some(told) = self
            .told
            .filter(|told| agree(told.period, refresh.period, SAME_RATE))
        {
            (schedule.period, refresh.period) = (told.period, told.period);
        }
        self.measured = Some(refresh);
        self.shortest = Some(
            self.shortest
                .map_or(refresh.period, |p| p.min(refresh.period)),
        );
        let full = schedule.flip_of(frame.id) - frame.wake;
        self.phase = Phase::Locked(Lock {
            schedule,
            timed,
            confirmed: frame.wake,
            holds: LONGEST_UNTESTED.min(schedule.period * (FIRST_TEST + 2.0 * (full / SLEW))),
            full: full.max(schedule.period * f64::from(self.output.images)),
            blocks: full - frame.blocked_for_images.min(schedule.period),
            call: frame.release().map(|(call, _)| call),
            overran: false,
            missed: false,
        });
    }

    fn follow(&mut self, mut lock: Lock, frame: &Frame, usual: &Stages) {
        let (old, now) = (lock.schedule, frame.wake);
        let period = old.period;
        let flips = if lock.timed {
            &self.timed
        } else {
            &self.from_calls
        };
        let is_fresh = !lock.timed || frame.flipped().is_some();
        let mut is_wrong = false;
        lock.overran |= frame.ready() + self.deadline.get() > old.flip_of(frame.id);
        if let Some(newest) = flips.newest().filter(|_| is_fresh) {
            lock.schedule = old.through(newest.clone());
            let moved = lock.schedule.flip - old.flip_of(lock.schedule.frame);
            let unseen = lock.schedule.frame.get().saturating_sub(old.frame.get());
            let first = newest.clone().next().filter(|flip| flip.aimed);
            if !lock.timed && unseen > 2 * ENOUGH as u64 {
                // Calls block again. The time since they last did gives a better period, and shows
                // whether frames have missed flips that they should have been in time for.
                let missed = (moved / period).round();
                lock.schedule.period += (moved - period * missed) * (1.0 / unseen as f64);
                let again = std::mem::replace(&mut lock.missed, missed > 0.0);
                if lock.missed && (again || !lock.overran) {
                    self.deadline.known += period * BLIND_STEP;
                }
                if moved.abs() > period * BLIND_DEADLINE {
                    lock.holds = (lock.holds * 0.125).max(period * FIRST_TEST);
                }
                is_wrong |= missed < 0.0;
            } else if let Some(first) =
                first.filter(|_| moved > (old.tolerance() * 0.25).min(SLEW * 0.4))
            {
                (self.deadline).missed(old.flip_of(first.frame) - first.ready, period, now);
            } else {
                is_wrong |= moved < Span::ZERO - old.tolerance();
            }
            let lead = self.need.time + self.deadline.get();
            let has_held = frame.plan.aim.is_none_or(|aim| {
                let test = self.test_lead(&lock, lead);
                !lock.timed
                    || test.is_none_or(|test| old.flip_of(frame.id) - aim.start > test - SLEW)
            });
            if has_held {
                if now - lock.confirmed > lock.holds * 0.5 {
                    lock.holds = (lock.holds * 3.0).min(LONGEST_UNTESTED);
                }
                (lock.confirmed, lock.overran) = (now, false);
            }
        }
        let is_overdue = now > lock.confirmed + lock.holds + period * (2 * ENOUGH) as f64;
        self.phase = Phase::Locked(lock);
        if is_wrong || (is_overdue && frame.plan.request.sleeper == super::Sleeper::Pacer) {
            self.doubted = Some(now);
            self.unlock();
        } else if usual.busiest() > period * 1.05 {
            self.unlock();
        } else if !lock.timed && agree(usual.busiest(), period, SAME_RATE) {
            // The calls wait for the GPU, and its pace was taken for the display's.
            self.measured = None;
            self.unlock();
        }
    }

    fn measure_divided(&mut self, limit: Span) {
        let told = self
            .told
            .filter(|told| told.source == RefreshSource::Driver);
        let told = told.map(|told| told.period);
        let period = told.or_else(|| self.timed.slip(limit));
        let period = period.filter(|&period| self.timed.are_divided(period, limit));
        let refresh = period.and_then(|period| Refresh::new(period, RefreshSource::Flips));
        if let Some((refresh, last)) = refresh.zip(self.timed.seen.back()) {
            if told.is_none() {
                self.deadline.reset(self.deadline.at_most());
            }
            self.measured = Some(refresh);
            self.phase = Phase::Divided(Schedule {
                period: refresh.period,
                frame: last.frame,
                flip: last.seen,
            });
        }
    }

    fn follow_divided(&mut self, mut schedule: Schedule, frame: &Frame) {
        let period = schedule.period;
        let seen = frame
            .flipped()
            .filter(|_| self.timed.are_divided(period, frame.plan.request.limit));
        let (Some(seen), Some(newest)) = (seen, self.timed.newest()) else {
            return self.phase = Phase::Measuring;
        };
        let error = |seen: Time| seen - schedule.refresh_from(seen - period * 0.875);
        let moved = newest
            .map(|flip| error(flip.seen))
            .min()
            .unwrap_or_default();
        let flip = seen - error(seen);
        if let Some(aim) = frame
            .plan
            .aim
            .filter(|_| error(seen) < schedule.tolerance() * 0.5)
        {
            if flip > aim.flip + period * 0.5 && aim.flip - frame.ready() < self.deadline.at_most()
            {
                (self.deadline).missed(aim.flip - frame.ready(), period, frame.wake);
            }
            self.deadline.known = self.deadline.known.min(self.deadline.at_most());
        }
        (schedule.frame, schedule.flip) = (frame.id, flip + moved);
        self.phase = Phase::Divided(schedule);
    }
}
