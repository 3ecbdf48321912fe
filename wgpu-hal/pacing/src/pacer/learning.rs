//! Hands each finished frame to the parts that learn from it, and says what they have found.

use super::Pacer;
use super::frame::{Call, Flip, Frame, LONGEST_CALL, Stage};
use super::guard::Seen;
use super::pipeline::CLEARLY_SLOWER;
use super::plan::Sleeper;
use super::work::MOSTLY_BUSY;
use crate::activity::{Activity, Harm, NoGain};
use crate::graphics::Finish;
use crate::ids::{FrameId, Serial};
use crate::reason::Reason;
use crate::refresh::RefreshSource;
use crate::report::{Bottleneck, FrameReport};
use crate::time::{Span, Time};

/// The driver's sleep may spend so many frames beyond the budget.
const MOST_DEBT: f64 = 4.0;

impl Pacer {
    /// Moves a frame on to `stage` and returns where it was, unless it had already come that far.
    pub fn advance(&mut self, id: FrameId, stage: Stage, now: Time) -> Option<Stage> {
        let before = self.in_flight.advance(id, stage, now)?;
        // A simulation that outlasts the limit may have been a wait for input that nobody told of.
        let (expected, limit) = (self.work.expected(id), self.request.limit);
        let has_simulated = before == Stage::Simulating && stage < Stage::Ended;
        let is_limited = !expected.pipelined && !self.display.keeps(limit);
        let frame = self
            .in_flight
            .get(id)
            .filter(|_| has_simulated && is_limited);
        if frame.is_some_and(|frame| now - frame.wake - frame.blocked > limit) {
            self.limiter.resumed(now - expected.simulation);
        }
        self.learn_work();
        Some(before)
    }

    /// The GPU has finished every submit up to `serial`.
    pub fn finished(&mut self, serial: Serial, finish: Finish, now: Time) {
        self.in_flight.finished(serial, finish, now);
        self.learn_work();
    }

    /// Learns from each frame that the GPU has finished.
    fn learn_work(&mut self) {
        while let Some(frame) = self.in_flight.next_to_learn() {
            let images = self.display.output.images.max(2);
            let took = self.work.learn(&frame, images);
            if let Some(frame) = self.in_flight.get(frame.id) {
                frame.is_learnt = took.is_some();
            }
            let request = frame.plan.request;
            let Some(took) = took.filter(|_| request.sleeper != Sleeper::Nobody) else {
                continue;
            };
            let (usual, allowed) = (self.work.usual(), self.allowed(request.limit));
            let slowest = usual.main().max(usual.queued());
            let gap = match allowed * CLEARLY_SLOWER > slowest {
                true => took.interval - allowed,
                false => took.gap,
            };
            let queue = slowest.max(allowed) * f64::from(images) - usual.main().min(usual.queued());
            // A loop that waits for an image would be no further on if it had never slept.
            let most_ahead = match frame
                .release()
                .filter(|_| frame.blocked_for_images > LONGEST_CALL)
            {
                Some((Call::Acquire, _)) => Span::ZERO,
                Some((Call::Present, _)) => frame.slept,
                None => queue - took.slack,
            };
            let cost = (self.ledger).book(frame.slept, gap, most_ahead, took.interval, self.budget);
            if let Some((in_time, margin)) =
                frame.plan.queue.filter(|_| self.has_queue(request.limit))
            {
                // A frame that could not start so early had less.
                let start = match request.sleeper {
                    Sleeper::Driver => frame.wake,
                    _ => frame.plan.wake,
                };
                let margin = margin.min(in_time - start);
                self.ledger.learn(margin, &took, cost, self.budget);
            }
        }
    }

    /// The report of the oldest frame that is through. Drain these after every event.
    pub fn take_report(&mut self, created: Time) -> Option<FrameReport> {
        let mut frame = self.in_flight.retire()?;
        let previous = self.display.last_flip();
        let is_shown = frame.is_learnt && frame.present.is_some();
        if is_shown {
            let busiest = self.work.usual().busiest();
            self.display.learn(&frame, busiest, self.budget);
        }
        if !self.display.trusts_flips() {
            frame.flip = Flip::Unknown;
        }
        let timed = frame.since(&self.retired, Frame::flipped);
        let has_period = is_shown && self.display.period().is_some();
        let worked_out = has_period.then(|| self.display.last_flip() - previous);
        let drawn = frame.since(&self.retired, Frame::drawn);
        if let Some(drawn) = drawn {
            let on_grid = timed.filter(|_| self.display.fixed_period().is_some());
            let shown = on_grid.or(worked_out).unwrap_or(drawn);
            self.steps
                .learn(frame.step, [shown, timed.unwrap_or(shown)]);
        }
        let sleeper = frame.plan.request.sleeper;
        if frame.is_learnt && sleeper != Sleeper::Nobody {
            let seen = self.seen(&frame, timed, worked_out.or(drawn).unwrap_or_default());
            self.guard.learn(&seen, self.budget);
        }
        if frame.is_learnt && sleeper == Sleeper::Driver {
            self.judge_driver(&frame);
        }
        let mut report = frame.report(&self.retired, self.display.fixed_period(), created);
        report.bottleneck = frame.is_learnt.then(|| self.bottleneck(&frame));
        self.retired = frame;
        Some(report)
    }

    /// All that the guard is told. Its estimates only make probes gentle, or the guard stricter.
    fn seen(&self, frame: &Frame, shown: Option<Span>, shown_at_least: Span) -> Seen {
        let limit = frame.plan.request.limit;
        let told = |source| {
            Some(
                self.display
                    .told()
                    .filter(|told| told.source == source)?
                    .period,
            )
        };
        let may_hold = self.keeps_up(limit) || self.display.period().is_none();
        Seen {
            interval: frame.wake - self.retired.wake,
            shown,
            shown_at_least,
            slept: frame.slept,
            overslept: frame.overslept,
            busy: frame.busy(),
            shortest: limit.max(told(RefreshSource::Driver).unwrap_or_default()),
            hint: told(RefreshSource::Application),
            period: self.display.period(),
            depth: self.display.depth(),
            has_display: self.display.is_there(),
            on_display: self.display.is_there() && may_hold && !self.has_queue(limit),
            waits_unseen: self.display.period().is_none() && self.work.waits_for_refreshes(),
            has_waited_for_refresh: self.work.has_waited_for_a_refresh(),
            by_driver: frame.plan.request.sleeper == Sleeper::Driver,
        }
    }

    fn judge_driver(&mut self, frame: &Frame) {
        // A sleep for a display that has not been measured looks like a cost. The guard will tell.
        if self.display.is_there() && self.display.period().is_none() {
            self.ledger.write_off();
        }
        let harm = match self.guard.harm() {
            Some(Harm::Hitches) => Some(Reason::Uneven),
            None if self.ledger.debt() <= MOST_DEBT => None,
            _ => Some(Reason::OverBudget),
        };
        let limit = frame.plan.request.limit;
        let period = self
            .display
            .period()
            .filter(|&period| period >= limit && self.keeps_up(limit));
        let aimed = self
            .display
            .fixed_period()
            .filter(|_| frame.plan.aim.is_some());
        let interval = aimed.unwrap_or(self.work.interval.get());
        self.referee.judge(frame, interval, period, harm);
    }

    fn bottleneck(&self, frame: &Frame) -> Bottleneck {
        let (usual, limit) = (self.work.usual(), frame.plan.request.limit);
        let (busiest, allowed) = (usual.busiest(), self.allowed(limit));
        let waited = frame.blocked_for_images / self.work.interval.get();
        match () {
            () if allowed > busiest && allowed == limit => Bottleneck::Limit,
            () if allowed > busiest => Bottleneck::Display,
            () if usual.gpu == busiest && self.has_queue(limit) => Bottleneck::Gpu,
            () if waited > 1.0 - MOSTLY_BUSY => Bottleneck::Display,
            () => Bottleneck::Cpu,
        }
    }

    /// What it is doing, if the mode is on.
    pub fn activity(&self) -> Activity {
        let limit = self.request.limit;
        let waits_for_display = self.bottleneck(&self.retired) == Bottleneck::Display;
        let why = match self.guard.harm() {
            Some(harm) => return Activity::Paused(harm),
            None if self.guard.is_probing() || !self.work.has_learnt() => {
                return Activity::Measuring;
            }
            None if self.request.sleeper == Sleeper::Driver => return Activity::PacingByDriver,
            None if self.has_queue(limit) && self.might_keep_up() => NoGain::NeedsTheQueue,
            None if self.has_queue(limit) => return Activity::PacingToGpu,
            None if self.keeps_up(limit) && limit > Span::ZERO && !self.display.keeps(limit) => {
                NoGain::Limited
            }
            None if self.keeps_up(limit) && self.display.is_looking() => {
                return Activity::Measuring;
            }
            None if self.keeps_up(limit) && !self.display.needs_whole_queue() => {
                return Activity::PacingToDisplay;
            }
            None if waits_for_display && self.display.period().is_none() => {
                return Activity::Measuring;
            }
            None if waits_for_display || self.keeps_up(limit) => NoGain::NeedsTheQueue,
            None => NoGain::CpuBound,
        };
        Activity::NothingToGain(why)
    }

    /// The share of the frame rate that sleeping has lately cost.
    pub fn cost(&self) -> Option<f64> {
        let cost = self.ledger.cost().max(self.guard.cost());
        (self.request.sleeper != Sleeper::Nobody).then_some(cost)
    }
}
