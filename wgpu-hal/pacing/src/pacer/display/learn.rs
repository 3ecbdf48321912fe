//! Moves the display from phase to phase, as frames and their flips come in.

use super::flips::{ENOUGH, Flip, Schedule};
use super::lock::{BLIND_DEADLINE, LONGEST_UNTESTED, Lock};
use super::{Display, FASTER, Phase, SAME_RATE, agree};
use crate::budget::Budget;
use crate::pacer::Sleeper;
use crate::pacer::frame::Frame;
use crate::pacer::pipeline::Stages;
use crate::refresh::{Refresh, RefreshSource};
use crate::time::{Span, Time};

/// Each false alarm is a jerk. After so many, flip times are taken to be another window's, and the
/// period is measured less and less often.
const FALSE_ALARMS: u32 = 3;
/// Two measurements of one period differ by less than this share.
const MEASURED_WITHIN: f64 = 0.02;

impl Display {
    /// The driver or the application says what the monitor's period is.
    pub fn tell(&mut self, told: Option<Refresh>) {
        let before = std::mem::replace(&mut self.told, told);
        if before
            .zip(told)
            .is_some_and(|(old, new)| !agree(old.period, new.period, SAME_RATE))
        {
            self.forget();
        }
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

    /// Learns from a presented frame. The loop's frames come at `interval`, and could at `busiest`.
    pub fn learn(
        &mut self,
        frame: &Frame,
        stages: &Stages,
        [interval, busiest]: [Span; 2],
        budget: Budget,
    ) {
        let limit = frame.plan.request.limit;
        self.note_flips(frame);
        if let Some(Schedule { period, .. }) = self.refreshes() {
            let covers = match self.phase {
                Phase::Locked(lock) => lock.full,
                _ => period * f64::from(self.output.images),
            };
            (self.need).learn(frame, stages, period.max(limit), covers, budget);
        }
        match self.phase {
            Phase::Locked(lock) => self.follow(lock, frame, busiest),
            Phase::Divided(schedule) => return self.follow_divided(schedule, frame),
            Phase::Measuring => {
                (self.measured).take_if(|known| interval < known.period * FASTER);
                self.measure_divided(limit);
            }
        }
        let rest = LONGEST_UNTESTED * f64::from(self.false_alarms.saturating_sub(FALSE_ALARMS));
        let rests = self.doubted.is_some_and(|at| frame.wake < at + rest);
        if frame.id.get().is_multiple_of(ENOUGH as u64) && !rests {
            self.measure(frame, busiest);
        }
    }

    fn note_flips(&mut self, frame: &Frame) {
        let (ready, plan) = (frame.ready(), frame.plan);
        // A frame that was too late to sleep has no full swapchain before it either.
        let is_queueless = frame.slept > Span::ZERO || frame.release().is_none();
        let is_ours = plan.request.sleeper == Sleeper::Pacer && is_queueless;
        let flip = Flip {
            frame: frame.id,
            seen: ready,
            ready,
            aimed: is_ours && plan.aim.is_some(),
        };
        self.presented.push(flip);
        if let Some(seen) = frame.flipped() {
            self.timed.push(Flip { seen, ..flip });
            self.deadline.shown((seen - ready).or_zero(), seen);
        }
        let released = frame.release().and_then(|(call, seen)| {
            let flipped = self
                .presented
                .iter()
                .rev()
                .nth(self.output.frames_ahead(call))?;
            Some(Flip { seen, ..*flipped })
        });
        match released {
            Some(flip) => self.from_calls.push(flip),
            None => self.from_calls.clear(),
        }
    }

    /// Locks on to a period that the flips show, unless that is the one in use.
    fn measure(&mut self, frame: &Frame, busiest: Span) {
        // A loop that is only as slow as its own work, or a little slower than the monitor, keeps
        // a pace of its own.
        let is_displays = |&Schedule { period, .. }: &Schedule| {
            let near = period * FASTER..period * (1.0 - SAME_RATE);
            period > busiest * 1.01 && self.told.is_none_or(|told| !near.contains(&told.period))
        };
        // What was told counts only where every frame has waited for an image.
        let shortest =
            (self.told.map(|told| told.period)).filter(|_| self.from_calls.seen.is_full());
        let by_flips = (self.timed.schedule(shortest).filter(is_displays))
            .filter(|_| self.false_alarms < FALSE_ALARMS);
        let Some(mut schedule) =
            by_flips.or_else(|| self.from_calls.schedule(shortest).filter(is_displays))
        else {
            return;
        };
        let told = (self.told).filter(|told| agree(told.period, schedule.period, SAME_RATE));
        schedule.period = told.map_or(schedule.period, |told| told.period);
        let (period, is_timed) = (schedule.period, by_flips.is_some());
        let is_same = |known: Span| agree(known, period, MEASURED_WITHIN);
        let is_news = match self.phase {
            Phase::Measuring => true,
            Phase::Locked(lock) => !is_same(lock.schedule.period) || (is_timed && !lock.is_timed()),
            Phase::Divided(_) => false,
        };
        let (source, deadline) = match is_timed {
            true => (RefreshSource::Flips, Span::ZERO),
            false => (RefreshSource::BlockedCalls, period * BLIND_DEADLINE),
        };
        let Some(refresh) = Refresh::new(period, source).filter(|_| is_news) else {
            return;
        };
        let before = self.measured.replace(refresh);
        if self.doubted.take().is_some() && before.is_some_and(|old| period > old.period * FASTER) {
            self.false_alarms += 1;
        }
        if !before.is_some_and(|old| is_same(old.period) && old.source == source) {
            self.need.forget();
            self.deadline.reset(deadline);
        }
        self.shortest = Some(self.shortest.unwrap_or(period).min(period));
        let told = told.map(|told| told.source);
        self.phase = Phase::Locked(Lock::new(schedule, is_timed, told, frame, self.output));
    }

    fn follow(&mut self, mut lock: Lock, frame: &Frame, busiest: Span) {
        let flips = if lock.is_timed() {
            &self.timed
        } else {
            &self.from_calls
        };
        let fits = lock.follow(flips, frame, self.lead(), &mut self.deadline);
        let is_ours = frame.plan.request.sleeper == Sleeper::Pacer;
        if !fits || (is_ours && lock.is_overdue(frame.wake)) {
            self.doubted = Some(frame.wake);
        } else if !lock.is_timed() && agree(busiest, lock.schedule.period, SAME_RATE) {
            // The calls wait for the GPU, and its pace was taken for the display's.
            self.measured = None;
        } else if busiest < lock.schedule.period * 1.05 {
            return self.phase = Phase::Locked(lock);
        }
        self.unlock();
    }

    fn measure_divided(&mut self, limit: Span) {
        let told = (self.told).filter(|told| told.source == RefreshSource::Driver);
        let period = told
            .map(|told| told.period)
            .or_else(|| self.timed.slip(limit));
        let period = period.filter(|&period| self.timed.are_divided(period, limit));
        let refresh = period.and_then(|period| Refresh::new(period, RefreshSource::Flips));
        if let Some((refresh, last)) = refresh.zip(self.timed.seen.back()) {
            // A frame has slipped, so the one before it was only just in time.
            if told.is_none() {
                self.deadline.reset(self.deadline.at_most());
            }
            self.measured = Some(refresh);
            self.phase = Phase::Divided(Schedule::new(refresh.period, last));
        }
    }

    fn follow_divided(&mut self, mut schedule: Schedule, frame: &Frame) {
        let period = schedule.period;
        let seen =
            (frame.flipped()).filter(|_| self.timed.are_divided(period, frame.plan.request.limit));
        let (Some(seen), Some(newest)) = (seen, self.timed.newest()) else {
            return self.phase = Phase::Measuring;
        };
        let error = |seen: Time| seen - schedule.refresh_from(seen - period + schedule.tolerance());
        let moved = newest
            .map(|flip| error(flip.seen))
            .min()
            .unwrap_or_default();
        let flip = seen - error(seen);
        if let Some(aim) = (frame.plan.aim).filter(|_| error(seen) < schedule.tolerance() * 0.5) {
            let early = aim.flip - frame.ready();
            if flip > aim.flip + period * 0.5 && early < self.deadline.at_most() {
                self.deadline.missed(early, period, frame.wake);
            }
            self.deadline.known = self.deadline.known.min(self.deadline.at_most());
        }
        (schedule.frame, schedule.flip) = (frame.id, flip + moved);
        self.phase = Phase::Divided(schedule);
    }
}
