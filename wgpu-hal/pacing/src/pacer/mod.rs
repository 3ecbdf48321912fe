//! The software pacer: events in, a time to wake out. It has no clock, thread or I/O, so the
//! simulator runs the very code that a game does.

mod account;
mod audit;
mod cadence;
mod calls;
mod cycles;
mod display;
mod forecast;
mod frame;
mod gpu;
mod habit;
mod in_flight;
mod intervals;
mod latch;
mod law;
mod limiter;
mod margins;
mod needs;
mod request;
mod stages;
mod unpaced;
mod watchdog;

use std::collections::VecDeque;

pub(crate) use display::Output;
pub use frame::Stage;
pub use request::LONGEST_SLEEP;
pub(crate) use request::{Answer, Request, Sleeper};

use crate::budget::Budget;
use crate::graphics::Finish;
use crate::ids::{FrameId, Serial};
use crate::report::FrameReport;
use crate::status::Reason;
use crate::time::{Span, Time};
use crate::timing::FrameTiming;
use audit::Audit;
use calls::CLEARLY_LONGER;
use display::Display;
use frame::{Call, Flip, Frame, LONGEST_BUSY_CALL, Plan, Release};
use in_flight::InFlight;
use limiter::Limiter;
use margins::Margins;
use stages::{Stages, Took};
use unpaced::Outlet;
use watchdog::Watchdog;

/// Below the longest, a sleep may last a few frames, and always long enough to sit out a spike.
const FRAMES_OF_PATIENCE: f64 = 4.0;
const LEAST_PATIENCE: Span = Span::millis(60);
/// An acquire or present that never took less than this has always waited.
const MOST_DRIVER_WORK: Span = Span::millis(3);
/// With no window, a loop is taken to keep as many frames in flight as wgpu's default swapchain.
const NO_WINDOW: Output = Output {
    fifo: false,
    timed: false,
    images: 3,
};

/// Follows every frame from its wake to its flip, and says when the next should start.
pub(crate) struct Pacer {
    in_flight: InFlight,
    stages: Stages,
    /// The newest frame that `stages` has seen, and what those that are still in flight took.
    learnt: FrameId,
    took: VecDeque<(FrameId, Took)>,
    output: Output,
    /// The quickest acquire and present so far, which is the driver's own work in each.
    driver_work: [Span; 2],
    display: Display,
    margins: Margins,
    limiter: Limiter,
    watchdog: Watchdog,
    audit: Audit,
    /// As they were for the latest frame.
    sleeper: Sleeper,
    interval: Span,
}

impl Pacer {
    pub fn new() -> Self {
        let in_flight = InFlight::new();
        Self {
            took: VecDeque::with_capacity(in_flight.frames.capacity()),
            in_flight,
            stages: Stages::default(),
            learnt: FrameId::NONE,
            output: NO_WINDOW,
            driver_work: [MOST_DRIVER_WORK; 2],
            display: Display::default(),
            margins: Margins::new(),
            limiter: Limiter::new(),
            watchdog: Watchdog::default(),
            audit: Audit::default(),
            sleeper: Sleeper::Nobody,
            interval: Span::ZERO,
        }
    }

    /// The application asks for a frame.
    pub fn request(&mut self, now: Time) {
        if let Some(frame) = self.in_flight.frames.back_mut() {
            frame.next_called.get_or_insert(now);
        }
    }

    /// When a frame should start. Ask again after every event and when that time comes, and call
    /// [`Self::begin`] once the answer is no longer in the future.
    pub fn answer(&self, request: Request, now: Time) -> Answer {
        let Request {
            called, interval, ..
        } = request;
        let paces = request.sleeper == Sleeper::Pacer;
        let stands_back = self.watchdog.is_resting() || self.display.wants_a_full_queue();
        let is_wanted = request.sleeper != Sleeper::Nobody && !stands_back;
        let law = (is_wanted && self.stages.submits > 0)
            .then(|| law::just_in_time(&self.in_flight, &self.stages, self.display.grid(), now));
        let for_flip = law.and_then(|law| law.for_flip).map(|time| {
            let floor = self.stages.uncut_floor(self.newest().next());
            let margin = self.margins.for_flip(floor, self.display.is_limited);
            time - margin - self.display.early * f64::from(paces)
        });
        // A margin below zero would hold back the early frames that test the display.
        let is_testing = for_flip.is_some() && self.display.early > Span::ZERO;
        let paced = match law {
            Some(law) => (self.margins.queues)
                .map(|margin| if is_testing { margin.or_zero() } else { margin })
                .map(|margin| law.idle.min(law.for_queues - margin))
                .max(for_flip)
                .unwrap_or(Time::LONG_AGO),
            // Nothing is known yet. One frame on the GPU and one behind it keep any loop at full rate.
            None if is_wanted && self.frames_on_the_gpu() > 1 => now + LONGEST_SLEEP,
            None => Time::LONG_AGO,
        };
        let aimed = for_flip.filter(|_| paces && self.display.is_limited);
        let limit =
            self.limiter.wake_time(called, interval, aimed) + interval * request.ahead as f64;
        let limit = limit.min(match request.first_ahead {
            0 => called + interval.max(LONGEST_SLEEP),
            ahead => called + interval * (ahead + 1) as f64 + LONGEST_SLEEP,
        });
        // A frame that would only queue has nothing to gain from catching up with the limit.
        let catches_up = aimed.is_none() && interval > Span::ZERO;
        let paced = law.filter(|_| catches_up).map_or(paced, |law| {
            paced.max(law.for_queues.min(limit + self.limiter.catching_up()))
        });
        let bounded = paced.min(called + self.patience());
        Answer {
            wake: if paces { limit.max(bounded) } else { limit },
            overdue: paces && bounded > limit && law.is_some_and(|law| law.overdue),
            limit,
            paced,
            just_in_time: law.map(|law| law.for_queues),
            aimed: aimed.is_some(),
        }
    }

    fn frames_on_the_gpu(&self) -> usize {
        let frames = self.in_flight.frames.iter();
        frames.filter(|frame| frame.pending > 0).count()
    }

    fn patience(&self) -> Span {
        let beat = self.display.grid().map_or(Span::ZERO, |grid| grid.beat);
        let frame = self.stages.floor(self.newest()) + beat;
        (frame * FRAMES_OF_PATIENCE).clamp(LEAST_PATIENCE, LONGEST_SLEEP)
    }

    /// The frame starts. Its thread has slept for the `alarm`, if it has one.
    pub fn begin(
        &mut self,
        request: Request,
        answer: Answer,
        alarm: Option<Time>,
        now: Time,
    ) -> FrameId {
        if std::mem::replace(&mut self.interval, request.interval) != request.interval {
            self.display_changed();
        }
        if std::mem::replace(&mut self.sleeper, request.sleeper) != request.sleeper {
            self.margins.interrupt();
        }
        let floor = self.stages.uncut_floor(self.newest().next());
        let for_flip =
            alarm.is_some() && self.display.grid().is_some() && self.display.early == Span::ZERO;
        let unpaced = answer.limit.max(request.called);
        let overslept = alarm.map(|alarm| (now - alarm).or_zero());
        overslept.inspect(|&late| self.in_flight.gpu.overslept(late));
        let paced = match request.sleeper {
            Sleeper::Nobody => false,
            Sleeper::Pacer => {
                self.watchdog.woke(answer.paced > now);
                (self.display).test(self.output, self.margins.for_cadence(), self.interval);
                alarm.is_some_and(|alarm| alarm > unpaced || answer.aimed)
            }
            Sleeper::Driver => {
                let longer = answer
                    .just_in_time
                    .map_or(Span::ZERO, |_| answer.paced - now);
                self.audit.woke(longer, floor, self.knows_display());
                true
            }
        };
        let plan = Plan {
            paced: (now - unpaced).or_zero() * f64::from(paced),
            overslept: overslept.filter(|_| paced).unwrap_or_default(),
            aimed: answer.aimed,
            for_flip,
            just_in_time: answer.just_in_time,
            floor,
            interval: request.interval,
        };
        self.limiter.woke(request.called, now, &plan);
        if request.sleeper == Sleeper::Driver {
            self.limiter.do_not_catch_up();
        }
        if self.display.cadence.is_on_demand() {
            self.limiter.keep_this_schedule();
        }
        self.in_flight.begin(request.called, now, plan)
    }

    /// The application has only waited for input since it got `frame`.
    pub fn resume(&mut self, frame: FrameId, now: Time) {
        if self.in_flight.resume(frame, now) && self.in_flight.get(frame).is_some_and(|f| f.idled) {
            self.limiter.resumed(now);
        }
    }

    /// The latest frame to have begun.
    pub fn newest(&self) -> FrameId {
        self.in_flight.newest
    }

    /// The frame that a submit or present made now belongs to.
    pub fn owner(&self) -> Option<FrameId> {
        self.in_flight.owner()
    }

    /// How far a frame has come.
    pub fn stage(&self, frame: FrameId) -> Stage {
        (self.in_flight.frames.iter().find(|f| f.id == frame)).map_or(Stage::Ended, |f| f.stage)
    }

    /// Whether the GPU has work of this frame left.
    pub fn is_drawing(&mut self, frame: FrameId) -> bool {
        self.in_flight.get(frame).is_some_and(|f| f.pending > 0)
    }

    /// Moves a frame on to `stage` and returns where it was, unless it had already come that far.
    pub fn advance(&mut self, id: FrameId, stage: Stage, now: Time) -> Option<Stage> {
        let before = self.in_flight.advance(id, stage, now)?;
        // A simulation that outlasts the limit may have been a wait for input that nobody told of.
        let in_line =
            before == Stage::Simulating && stage < Stage::Ended && !self.stages.is_pipelined();
        let simulation = self.stages.simulation(id);
        let frame = self.in_flight.get(id).filter(|_| in_line);
        if frame.is_some_and(|frame| now - frame.wake - frame.blocked > self.interval) {
            self.limiter.resumed(now - simulation);
        }
        self.learn();
        Some(before)
    }

    /// A submit of `frame` was in the driver from `start` to `end`.
    pub fn submitted(&mut self, frame: Option<FrameId>, serial: Serial, start: Time, end: Time) {
        self.in_flight.submitted(frame, serial, start, end);
    }

    /// The same with no clock to time it.
    pub fn submitted_untimed(&mut self, frame: Option<FrameId>, start: Time, end: Time) {
        self.in_flight.called(frame, start, end);
    }

    /// The submit that the GPU will finish next.
    pub fn oldest_pending(&self) -> Option<Serial> {
        self.in_flight.oldest_pending()
    }

    /// The GPU has finished every submit up to `serial`.
    pub fn finished(&mut self, serial: Serial, finish: Finish, now: Time) {
        self.in_flight.finished(serial, finish, now);
        self.learn();
    }

    /// A call for a window other than the pacing one lasted from `start` to `end`.
    pub fn waited(&mut self, start: Time, end: Time) {
        self.in_flight.blocked(self.owner(), start, end);
    }

    /// Acquiring the pacing window's image lasted from `start` to `end`.
    pub fn acquired(&mut self, start: Time, end: Time) {
        self.window_call(self.owner(), start, end, Call::Acquire);
    }

    /// Presenting `frame` to the pacing window lasted from `start` to `end`.
    pub fn presented(&mut self, id: FrameId, output: Output, start: Time, end: Time) {
        if std::mem::replace(&mut self.output, output) != output {
            self.flips_lost();
        }
        if let Some(frame) = self.in_flight.get(id) {
            (frame.present, frame.last_call) = (Some((start, end)), Some(end));
            if output.timed {
                frame.flip = Flip::Awaited;
            }
        }
        self.window_call(Some(id), start, end, Call::Present);
    }

    fn window_call(&mut self, id: Option<FrameId>, start: Time, at: Time, call: Call) {
        let quickest = &mut self.driver_work[call as usize];
        *quickest = (*quickest).min(at - start);
        let work = *quickest;
        let blocked = self.in_flight.blocked(id, start, at) > work * CLEARLY_LONGER;
        let Some(frame) = id.and_then(|id| self.in_flight.get(id)) else {
            return;
        };
        match call {
            Call::Acquire => (frame.acquire_called, frame.acquire) = (Some(start), at - start),
            Call::Present => frame.present_work = (work - LONGEST_BUSY_CALL).or_zero(),
        }
        if blocked {
            frame.releases[call as usize].get_or_insert(Release { at, call, work });
        }
    }

    /// A frame has reached the screen. Earlier ones that were still awaited went unseen.
    pub fn flipped(&mut self, id: FrameId, at: Option<Time>) {
        self.in_flight.flipped(id, at);
    }

    /// A frame's step and its expected display time.
    pub fn timing(&self, id: FrameId) -> Option<FrameTiming> {
        let frame = self.in_flight.frames.iter().find(|f| f.id == id)?;
        let delta = frame.interval.and_then(Span::duration);
        Some(FrameTiming {
            delta: delta
                .filter(|d| !d.is_zero())
                .unwrap_or(FrameTiming::FIRST_DELTA),
            display_time: frame.wake + frame.plan.floor,
        })
    }

    /// The game animates that frame by its step.
    pub fn steps_by_delta(&mut self, id: FrameId) {
        let delta = self.timing(id).map(|timing| timing.delta);
        if let Some(frame) = self.in_flight.get(id) {
            frame.delta = delta;
        }
    }

    /// The flips still awaited will not be reported.
    pub fn flips_lost(&mut self) {
        self.in_flight.flipped(self.newest(), None);
        self.display_changed();
    }

    /// The pacing window has a new swapchain, or is another window.
    pub fn window_changed(&mut self) {
        self.flips_lost();
        self.output = NO_WINDOW;
    }

    fn display_changed(&mut self) {
        self.display = Display::default();
        self.margins.interrupt();
        self.margins.write_off();
    }

    fn knows_display(&self) -> bool {
        !self.output.fifo || self.display.grid().is_some()
    }

    /// The share of the frame rate that sleeping has lately cost.
    pub fn cost(&self) -> Option<f64> {
        (self.sleeper != Sleeper::Nobody).then_some(self.margins.cost)
    }

    /// Why our own pacing should take over from the driver's.
    pub fn verdict(&self) -> Option<Reason> {
        self.audit.verdict
    }

    /// Whether the next frame should start without waiting for the driver's sleep.
    pub fn is_trying_without_driver(&self) -> bool {
        self.audit.is_trying()
    }

    /// Gives the driver's pacer a new chance.
    pub fn judge_afresh(&mut self) {
        self.audit = Audit::default();
    }

    /// The report of the oldest frame that is through. Drain these after every event.
    pub fn take_report(&mut self, created: Time, budget: Budget) -> Option<FrameReport> {
        let frame = self.in_flight.retire()?;
        match self.took.front().filter(|took| took.0 == frame.id) {
            Some(&(_, took)) => {
                self.took.pop_front();
                self.delivered(&frame, took, budget);
            }
            None => {
                self.margins.interrupt();
                self.audit.drew_nothing();
            }
        }
        Some(frame.report(created))
    }

    fn learn(&mut self) {
        for frame in self.in_flight.frames.iter().take_while(|f| f.is_over()) {
            if frame.id > self.learnt {
                self.learnt = frame.id;
                self.watchdog.gpu_took(frame.gpu.busy, frame.plan.paced);
                let has_one_image = self.output.fifo && self.output.images <= 2;
                let took = self.stages.learn(frame, has_one_image);
                self.took.extend(took.map(|took| (frame.id, took)));
            }
        }
    }

    fn delivered(&mut self, frame: &Frame, took: Took, budget: Budget) {
        let beat = |display: &Display| display.grid().map(|grid| grid.beat);
        let (known, believed) = (beat(&self.display).is_some(), self.display.believed);
        let (drawn, margin) = (frame.gpu.end, self.margins.for_cadence());
        let delivered = match self.output.fifo && frame.present.is_some() {
            true => (self.display).observe(frame, drawn + frame.present_lag(), self.output, margin),
            false => drawn,
        };
        let outlet = Outlet {
            images: self.output.images.max(2) as usize,
            beat: beat(&self.display),
        };
        let is_new = !intervals::agree(self.display.believed, believed) && !self.display.is_limited;
        if is_new {
            // The waits for this display have looked like a cost.
            self.margins.write_off();
        }
        if known && outlet.beat.is_none() {
            // That would refill the queue which the sleeps for this display have emptied.
            self.limiter.do_not_catch_up();
        }
        let has_changed = is_new || outlet.beat.is_some() != known;
        if has_changed || self.display.is_on_trial() || (known && frame.present.is_none()) {
            self.margins.interrupt();
        }
        if self.sleeper != Sleeper::Nobody {
            let cost = self.margins.learn(frame, took, outlet, delivered, budget);
            if self.sleeper == Sleeper::Driver {
                (self.audit).shown(frame.gpu.end, frame.flipped(), outlet.beat);
                self.audit.book(cost, budget, self.knows_display());
                self.margins.write_off();
            }
        }
    }
}
