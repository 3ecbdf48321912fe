//! The software pacer: events in, a time to wake out. It has no clock, thread or I/O, so the
//! simulator runs the very code that a game does.
//!
//! A frame wakes at the latest of three times: the frame limit's ([`limiter`]), the one that is just
//! in time for the GPU less a margin ([`pipeline`], [`budget`]), and one lead before its flip
//! ([`display`]). Where the facts are unclear, it sleeps less.

mod budget;
mod cycles;
mod display;
mod forecast;
mod frame;
mod gpu;
mod in_flight;
mod limiter;
mod pipeline;
mod referee;
mod request;
mod stats;
mod steps;
mod work;

pub(crate) use display::Output;
pub use frame::Stage;
pub use request::{LONGEST_SLEEP, Plan};
pub(crate) use request::{Request, Sleeper};

use crate::budget::Budget;
use crate::graphics::Finish;
use crate::ids::{FrameId, Serial};
use crate::refresh::Refresh;
use crate::report::{Bottleneck, FrameReport};
use crate::status::Reason;
use crate::time::{Span, Time};
use crate::timing::FrameTiming;
use budget::Ledger;
use display::{Display, Phase};
use frame::{Call, Flip, Frame, LONGEST_CALL, SHORTEST_WAIT};
pub(crate) use in_flight::InFlight;
use limiter::Limiter;
use referee::Referee;
use steps::Steps;
use work::{CallWork, MOSTLY_BUSY, Work};

/// A stage holds the loop back once it is this many times as slow as the display and the limit.
const CLEARLY_SLOWER: f64 = 1.02;
/// No swapchain queues more frames than this, and no thread of ours wakes later than this.
const DEEPEST_QUEUE: usize = 8;
const LATEST_NEWS: Span = Span::millis(30);

/// Follows every frame from its wake to its flip, and says when the next should start.
pub(crate) struct Pacer {
    pub in_flight: InFlight,
    calls: CallWork,
    work: Work,
    ledger: Ledger,
    display: Display,
    limiter: Limiter,
    referee: Referee,
    steps: Steps,
    /// The newest frame's request, and the last frame that is through.
    request: Request,
    retired: Frame,
    budget: Budget,
}

/// When frames start.
impl Pacer {
    pub fn new(budget: Budget) -> Self {
        Self {
            in_flight: InFlight::new(),
            calls: CallWork::default(),
            work: Work::default(),
            ledger: Ledger::new(),
            display: Display::default(),
            limiter: Limiter::new(),
            referee: Referee::default(),
            steps: Steps::default(),
            request: Request::default(),
            retired: Frame::default(),
            budget,
        }
    }

    /// When a frame should start. Ask again after every event and when that time comes, and call
    /// [`Self::begin`] once the answer is no longer in the future.
    pub fn plan(&self, request: Request) -> Plan {
        let Request { called, limit, .. } = request;
        let frame = self.in_flight.newest.next();
        let due = self.limiter.due(limit) + limit * request.ahead as f64;
        let longest = match request.first_ahead {
            0 => limit.max(LONGEST_SLEEP),
            ahead => limit * (ahead + 1) as f64 + LONGEST_SLEEP,
        };
        let unpaced = due.clamp(called, called + longest);
        let mut plan = Plan {
            wake: unpaced,
            request,
            unpaced,
            ..Plan::default()
        };
        if request.sleeper == Sleeper::Nobody {
            return plan;
        }
        plan.in_trial = self.is_on_trial();
        plan.aim = self.display.aim(frame, unpaced, limit);
        if self.has_queue(limit) && !plan.in_trial {
            let next = self.work.expected(frame);
            let ahead = self.work.ahead(&self.in_flight, |_, _| {});
            let margin = self.ledger.margin(&next) - self.work.doubt(frame);
            plan.queue = Some((ahead.just_in_time(&next), margin));
        }
        if request.sleeper == Sleeper::Pacer {
            let for_queue = plan.queue.map(|(time, margin)| time - margin);
            let paced = match self.is_running_away(called) {
                true => Some(called + LONGEST_SLEEP),
                false => for_queue.max(plan.aim.map(|aim| aim.start)),
            };
            plan.wake = unpaced.max(paced.unwrap_or(called).min(called + LONGEST_SLEEP));
        }
        plan
    }

    /// Whether frames pile up on the GPU faster than anything is learnt of them, as they can with no
    /// swapchain. The next one then waits for news.
    fn is_running_away(&self, now: Time) -> bool {
        let (frames, since) = self.in_flight.backlog();
        match self.work.has_learnt() {
            true => frames > DEEPEST_QUEUE && since.is_some_and(|since| now - since > LATEST_NEWS),
            false => frames > 2,
        }
    }

    /// The shortest interval that the display and the limit allow.
    fn allowed(&self, limit: Span) -> Span {
        limit.max(self.display.holds_at(self.work.interval.get()))
    }

    /// Whether the GPU or the render thread holds the loop back, so that frames queue for it.
    fn has_queue(&self, limit: Span) -> bool {
        let usual = self.work.usual();
        let unpaced = self.work.interval.get() - self.ledger.cost_per_frame();
        let waits_for_display = self.display.output.fifo
            && usual.gpu < usual.render
            && self.work.for_display.get() > unpaced * (CLEARLY_SLOWER - 1.0);
        usual.queued() > usual.main() * 0.9
            && !waits_for_display
            // If each stage's own work fits in that time, a call that blocks may wait for a flip.
            && usual.unblocked().queued() > self.allowed(limit) * CLEARLY_SLOWER
            && usual.queued() > unpaced * MOSTLY_BUSY
    }

    /// Whether the next frame should start with no pacing, ours or the driver's.
    pub fn is_on_trial(&self) -> bool {
        (self.ledger.is_on_trial() && self.has_queue(self.request.limit))
            || self.referee.is_showing_display()
    }

    /// Whether the display keeps frames within the limit by itself.
    pub fn display_keeps(&self, limit: Span) -> bool {
        let period = self.display.holds_at(self.work.interval.get());
        limit > Span::ZERO && display::is_at_least(period, limit)
    }

    /// The frame starts. Its thread has slept for the `alarm`, if it has one.
    pub fn begin(&mut self, plan: Plan, alarm: Option<Time>, now: Time) -> FrameId {
        let Request { sleeper, limit, .. } = plan.request;
        if std::mem::replace(&mut self.request, plan.request).sleeper != sleeper {
            self.ledger.write_off();
        }
        let overslept = alarm.map_or(Span::ZERO, |alarm| (now - alarm).or_zero());
        let slept = match sleeper {
            Sleeper::Driver if !plan.in_trial => now - overslept - plan.unpaced,
            Sleeper::Pacer if alarm > Some(plan.unpaced) => now - plan.unpaced,
            _ => Span::ZERO,
        };
        // Our own sleep takes the place of a wait in a queue, which would not have held up the
        // limit either. Under a display that is no faster, catching up only refills the swapchain.
        let catch_up = match self.display_keeps(limit) {
            true => limit * f64::from(self.display.output.images + 1),
            false if sleeper == Sleeper::Driver => Span::ZERO,
            false => (slept - overslept).clamp(Span::ZERO, limit),
        };
        self.limiter.woke(now, limit, catch_up);
        self.display.last_start = plan.aim.map(|aim| aim.start);
        let id = (self.in_flight).begin(plan, slept.or_zero(), overslept, now);
        self.time(id);
        id
    }

    /// The application has only waited for input since it got `frame`.
    pub fn resume(&mut self, id: FrameId, now: Time) {
        let Some(frame) = self.in_flight.resume(id, now) else {
            return;
        };
        self.limiter.resumed(now);
        self.steps.take_back(frame.step);
        self.time(id);
    }

    /// Works out when the newest frame will be shown, and its step.
    fn time(&mut self, id: FrameId) {
        let refreshes = self.display.refreshes();
        let last = &self.retired;
        let mut shown = [last.flipped().unwrap_or(last.shown); 2];
        if refreshes.is_none() {
            shown[1] = self.display.shows(None, last.id, last.gpu.end, shown[0]);
        }
        self.work.ahead(&self.in_flight, |frame, drawn| {
            shown = [
                shown[1],
                self.display.shows(refreshes, frame.id, drawn, shown[1]),
            ];
        });
        let (period, limit) = (
            refreshes.map(|schedule| schedule.period),
            self.request.limit,
        );
        let (usual, is_known) = (self.work.interval.get(), self.work.has_learnt());
        let known = self.display.refresh().map(|refresh| refresh.period);
        // Under vsync, flips that are neither timed nor foreseen need not follow the GPU's ends.
        // A limit's even starts are then the better guess.
        let is_blind = self.display.output.fifo && period.is_none() && last.flipped().is_none();
        let by_clock = is_blind && usual < limit * CLEARLY_SLOWER;
        let Some(frame) = self.in_flight.get(id) else {
            return;
        };
        let first = Some(limit).filter(|&limit| limit > Span::ZERO).or(known);
        let round = |time: Span| period.map_or(time, |p| p * (time / p).round().max(1.0));
        frame.guesses = match frame.interval {
            Some(interval) if is_known && !by_clock => {
                [shown[1] - shown[0], interval, usual].map(round)
            }
            Some(interval) => [interval; 3],
            None => [first.unwrap_or(FrameTiming::FIRST_DELTA.into()); 3],
        };
        frame.shown = shown[1].max(frame.wake);
        frame.step = self.steps.next(frame.shown, frame.guesses, period);
    }
}

/// What happens to them.
impl Pacer {
    /// Moves a frame on to `stage` and returns where it was, unless it had already come that far.
    pub fn advance(&mut self, id: FrameId, stage: Stage, now: Time) -> Option<Stage> {
        let before = self.in_flight.advance(id, stage, now)?;
        // A simulation that outlasts the limit may have been a wait for input that nobody told of.
        let (expected, limit) = (self.work.expected(id), self.request.limit);
        let in_line = before == Stage::Simulating && stage < Stage::Ended && !expected.pipelined;
        let in_line = in_line && !self.display_keeps(limit);
        let frame = self.in_flight.get(id).filter(|_| in_line);
        if frame.is_some_and(|frame| now - frame.wake - frame.blocked > limit) {
            self.limiter.resumed(now - expected.simulation);
        }
        self.learn();
        Some(before)
    }

    /// The GPU has finished every submit up to `serial`.
    pub fn finished(&mut self, serial: Serial, finish: Finish, now: Time) {
        self.in_flight.finished(serial, finish, now);
        self.learn();
    }

    /// Acquiring the pacing window's image lasted from `start` to `end`.
    pub fn acquired(&mut self, start: Time, end: Time) {
        self.window_call(self.in_flight.owner(), Call::Acquire, start, end);
    }

    /// Presenting a frame to the pacing window lasted from `start` to `end`.
    pub fn presented(&mut self, id: FrameId, output: Output, timed: bool, start: Time, end: Time) {
        self.display.output = output;
        if let Some(frame) = self.in_flight.get(id) {
            (frame.present, frame.last_call) = (Some((start, end)), Some(end));
            if timed {
                frame.flip = Flip::Awaited;
            }
        }
        self.window_call(Some(id), Call::Present, start, end);
    }

    fn window_call(&mut self, id: Option<FrameId>, call: Call, start: Time, end: Time) {
        if let Some(frame) = id.and_then(|id| self.in_flight.get(id)) {
            // A frame that sleeps for the limit, or with no vsync, has no full swapchain before it.
            let is_queueless = frame.slept == Span::ZERO || !self.display.output.fifo;
            let was_free = match self.display.frees_image(frame.id, call) {
                Some(free) => start > free,
                None => frame.sleep > SHORTEST_WAIT && is_queueless,
            };
            let waited = self.calls.waiting(call, end - start, was_free);
            frame.acquire_called = frame
                .acquire_called
                .or((call == Call::Acquire).then_some(start));
            frame.waited_for_image(call, waited, end);
        }
    }

    /// The flips still awaited will not be reported.
    pub fn flips_lost(&mut self) {
        self.in_flight.flipped(self.in_flight.newest, None);
    }

    /// The pacing window has a new swapchain, or is another window.
    pub fn window_changed(&mut self) {
        self.flips_lost();
        self.display.forget();
        self.display.output = Output::default();
    }

    /// The driver or the application says what the monitor's refresh period is.
    pub fn tell_refresh(&mut self, refresh: Option<Refresh>) {
        self.display.tell(refresh);
    }

    pub fn set_budget(&mut self, budget: Budget) {
        self.budget = budget;
    }

    /// Gives the driver's pacer a new chance.
    pub fn judge_afresh(&mut self) {
        self.referee = Referee::default();
    }
}

/// What is learnt from them.
impl Pacer {
    /// Learns from each frame that the GPU has finished.
    fn learn(&mut self) {
        while let Some(frame) = self.in_flight.next_to_learn() {
            let took = self.work.learn(&frame, self.display.output.images);
            let (usual, limit) = (self.work.usual(), frame.plan.request.limit);
            let (allowed, has_queue) = (self.allowed(limit), self.has_queue(limit));
            let is_paced = frame.plan.request.sleeper != Sleeper::Nobody;
            if let Some(frame) = self.in_flight.get(frame.id) {
                frame.stages = took.map(|took| took.stages);
            }
            let Some(took) = took.filter(|_| is_paced) else {
                continue;
            };
            let slowest = usual.main().max(usual.queued());
            let gap = match allowed * CLEARLY_SLOWER > slowest {
                true => took.interval - allowed,
                false => took.gap,
            };
            // A loop that waits for an image would be no further on if it had never slept.
            let waited = frame
                .release()
                .filter(|_| frame.blocked_for_images > LONGEST_CALL);
            let room = match waited {
                Some((Call::Acquire, _)) => Span::ZERO,
                Some((Call::Present, _)) => frame.slept,
                None => {
                    let images = f64::from(self.display.output.images.max(2));
                    slowest.max(allowed) * images - usual.main().min(usual.queued()) - took.slack
                }
            };
            let cost = (self.ledger).book(&frame, gap, room, took.interval, self.budget);
            if has_queue {
                self.ledger.learn(&frame, &took, cost, &usual, self.budget);
            }
        }
    }

    /// The report of the oldest frame that is through. Drain these after every event.
    pub fn take_report(&mut self, created: Time) -> Option<FrameReport> {
        let mut frame = self.in_flight.retire()?;
        let (usual, request) = (self.work.usual(), frame.plan.request);
        match frame.stages.filter(|_| frame.present.is_some()) {
            Some(stages) => self.display.learn(
                &frame,
                &stages,
                [self.work.interval.get(), usual.busiest()],
                self.budget,
            ),
            None => self.display.unlock(),
        }
        let (interval, allowed) = (self.work.interval.get(), self.allowed(request.limit));
        let locked = match self.display.phase {
            Phase::Locked(_) => Some(allowed),
            _ => None,
        };
        if request.sleeper == Sleeper::Driver && frame.stages.is_some() {
            let interval = match self.display.phase {
                Phase::Divided(schedule) => schedule.period * 0.5,
                _ => interval,
            };
            let may_hold = frame.present.is_some() && locked.is_none();
            let is_held = allowed > usual.busiest()
                && self.display.holds_at(self.work.interval.get()) >= allowed;
            let period = Some(allowed).filter(|_| is_held);
            (self.referee).judge(
                &frame,
                interval,
                period,
                may_hold,
                &mut self.ledger,
                self.budget,
            );
        }
        if self.display.distrusts_flips() {
            frame.flip = Flip::Unknown;
        }
        let period = self.display.refreshes().map(|schedule| schedule.period);
        let delivered = |frame: &Frame| match (frame.flipped(), self.display.phase) {
            (None, Phase::Locked(_)) => Some(frame.shown),
            (flip, _) => flip.or(frame.drawn()),
        };
        if let Some((before, now)) = delivered(&self.retired).zip(delivered(&frame)) {
            self.steps.learn(frame.guesses, now - before);
        }
        let mut report = frame.report(&self.retired, period, created);
        report.bottleneck = frame.stages.map(|_| match usual.busiest() {
            busiest if allowed > busiest && allowed == request.limit => Bottleneck::Limit,
            busiest if allowed > busiest => Bottleneck::Display,
            _ if usual.gpu == usual.busiest() && self.has_queue(request.limit) => Bottleneck::Gpu,
            _ if frame.blocked_for_images > interval * (1.0 - MOSTLY_BUSY) => Bottleneck::Display,
            _ => Bottleneck::Cpu,
        });
        self.retired = frame;
        Some(report)
    }

    /// The share of the frame rate that sleeping has lately cost.
    pub fn cost(&self) -> Option<f64> {
        (self.request.sleeper != Sleeper::Nobody).then(|| self.ledger.cost())
    }

    /// The display's refresh period, if that is known.
    pub fn refresh(&self) -> Option<Refresh> {
        self.display.refresh()
    }

    /// Why our own pacing should take over from the driver's.
    pub fn verdict(&self) -> Option<Reason> {
        self.referee.verdict
    }
}
