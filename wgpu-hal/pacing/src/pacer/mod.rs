//! The software pacer: events in, a time to wake out. It has no clock, thread or I/O, so the
//! simulator runs the very code that a game does. `docs/pacer.md` describes all of it.
//!
//! Facts flow one way:
//!
//! ```text
//! frames       frame, in_flight, gpu                what happened to each frame
//! estimates    work, forecast, pipeline, display    how long stages take, and when flips come
//! the law      limiter, budget, display, steps      when a frame starts, and its step
//! the guard    guard, referee                       whether that does harm
//! ```

mod budget;
mod cycles;
mod display;
mod forecast;
mod frame;
mod gpu;
mod guard;
mod in_flight;
mod learning;
mod limiter;
mod pipeline;
mod plan;
mod referee;
mod stats;
mod steps;
mod work;

pub(crate) use display::Output;
pub use frame::Stage;
pub use plan::{LONGEST_SLEEP, Plan};
pub(crate) use plan::{Request, Sleeper};

use crate::budget::Budget;
use crate::ids::FrameId;
use crate::time::{Span, Time};
use crate::timing::FrameTiming;
use budget::Ledger;
use display::Display;
use frame::{DEEPEST_QUEUE, Frame};
use guard::Guard;
use in_flight::InFlight;
use limiter::Limiter;
use pipeline::{CLEARLY_SLOWER, Pipeline};
use referee::Referee;
use steps::{Guesses, Steps};
use work::{MOSTLY_BUSY, Work};

/// A stage has a queue before it unless the main thread is slower by more than this factor.
const NEARLY_AS_SLOW: f64 = 0.9;
/// With two images, frames take turns that end at a refresh, so the GPU is busy for only this share.
const TAKING_TURNS: f64 = 0.6;
/// Our sleep, or what a worker gains from it, can make a loop so many times as slow.
const BARELY_SLOWER: f64 = 1.03;
/// No thread of ours wakes later than this.
const LATEST_NEWS: Span = Span::millis(30);
/// No frame is forecast to be shown more usual intervals after the one before.
const LONGEST_FORECAST: f64 = 4.0;

/// Follows every frame from its wake to its flip, and says when the next should start.
#[derive(Default)]
pub(crate) struct Pacer {
    pub in_flight: InFlight,
    pub display: Display,
    pub referee: Referee,
    pub budget: Budget,
    work: Work,
    ledger: Ledger,
    limiter: Limiter,
    steps: Steps,
    guard: Guard,
    /// The newest frame's request, when it was to start, and when it is expected on screen.
    request: Request,
    last_start: Time,
    last_shown: Time,
    /// How much later than asked its thread woke.
    overslept: Span,
    /// The last frame that is through.
    retired: Frame,
}

impl Pacer {
    /// When a frame should start: at the latest of the limit's time, the GPU's and the display's, as
    /// far as the guard allows. `amend` may change the law's time.
    ///
    /// Ask again after every event and when that time comes, and call [`Self::begin`] once the answer
    /// is no longer in the future.
    pub fn plan(&self, request: Request, amend: impl FnOnce(Time) -> Time) -> Plan {
        let Request { called, limit, .. } = request;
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
        let next = self.work.expected(self.in_flight.newest.next());
        let (ahead, [_, previous]) = self.look_ahead();
        if self.has_queue(limit) && !self.might_keep_up() {
            plan.queue = Some((
                ahead.just_in_time(&next),
                self.ledger.margin(&next, self.budget),
            ));
        }
        if self.keeps_up(limit) {
            plan.aim = (self.display).aim(&plan, self.last_start, previous, next.floor());
        }
        plan.latest = self.latest_wake();
        if request.sleeper == Sleeper::Pacer {
            let for_queue = plan
                .queue
                .map(|(time, margin)| time - margin - self.guard.cut);
            let by_law = match self.is_running_away(called) {
                true => Some(called + LONGEST_SLEEP),
                false => for_queue.max(plan.aim.map(|aim| aim.start)),
            };
            let by_law = amend(by_law.unwrap_or(called)).min(called + LONGEST_SLEEP);
            plan.wake = unpaced.max(by_law.min(plan.latest.unwrap_or(by_law)));
        }
        plan
    }

    /// The latest that the guard lets the next frame wake, whoever sleeps.
    pub fn latest_wake(&self) -> Option<Time> {
        self.guard
            .latest_wake(self.in_flight.newest_wake? - self.overslept)
    }

    /// Where the frames in flight will leave the pipeline, and when the last two will be shown.
    fn look_ahead(&self) -> (Pipeline, [Time; 2]) {
        let mut shown = [self.display.last_flip(); 2];
        let ahead = self.work.ahead(&self.in_flight, |drawn| {
            shown = [shown[1], self.display.shows(shown[1], drawn)];
        });
        (ahead, shown)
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
        limit.max(self.display.period().unwrap_or_default())
    }

    /// Whether every stage keeps up with that.
    fn keeps_up(&self, limit: Span) -> bool {
        self.work.usual().busiest() <= self.allowed(limit) * CLEARLY_SLOWER
    }

    /// Whether the loop only barely misses the display's rate. What our sleep costs, or lets others on
    /// the GPU gain, would then be skipped refreshes.
    fn might_keep_up(&self) -> bool {
        (self.display.period())
            .is_some_and(|period| self.unpaced_interval() <= period * BARELY_SLOWER)
    }

    fn unpaced_interval(&self) -> Span {
        self.work.interval.get() - self.ledger.cost_per_frame()
    }

    /// Whether the GPU or the render thread holds the loop back, so that frames queue for it.
    fn has_queue(&self, limit: Span) -> bool {
        let usual = self.work.usual();
        let unpaced = self.unpaced_interval();
        let busy = if usual.in_turn > Span::ZERO {
            TAKING_TURNS
        } else {
            MOSTLY_BUSY
        };
        usual.queued() > usual.main() * NEARLY_AS_SLOW
            // If each stage's own work fits in that time, a call that blocks may wait for a flip.
            && usual.unblocked().queued() > self.allowed(limit) * CLEARLY_SLOWER
            && usual.queued() > unpaced * busy
            // A loop that keeps to the display's rate or the limit has no slower stage.
            && unpaced > self.allowed(limit) * CLEARLY_SLOWER
    }

    /// The frame starts. Its thread has slept for the `alarm`, if it has one.
    pub fn begin(&mut self, mut plan: Plan, alarm: Option<Time>, now: Time) -> FrameId {
        let Request { sleeper, limit, .. } = plan.request;
        let before = std::mem::replace(&mut self.request, plan.request);
        if before.sleeper != sleeper {
            self.ledger.write_off();
            // A driver that only skips a sleep has not handed over.
            if before.sleeper == Sleeper::Nobody || self.referee.verdict.is_some() {
                self.guard = Guard::default();
            }
        }
        if before.limit != limit {
            self.steps.forget_scores();
        }
        let overslept = alarm.map_or(Span::ZERO, |alarm| (now - alarm).or_zero());
        self.overslept = overslept;
        let slept = match sleeper {
            _ if plan.latest.is_some_and(|latest| latest <= plan.unpaced) => Span::ZERO,
            Sleeper::Driver => (now - overslept - plan.unpaced).or_zero(),
            Sleeper::Pacer if alarm > Some(plan.unpaced) => now - plan.unpaced,
            _ => Span::ZERO,
        };
        // Our own sleep takes the place of a wait in a queue, which would not have held up the
        // limit either. Under a display that is no faster, catching up only refills the swapchain.
        let catch_up = match self.display.keeps(limit) {
            true => limit * f64::from(self.display.output.images + 1),
            false if sleeper == Sleeper::Driver => Span::ZERO,
            false => (slept - overslept).clamp(Span::ZERO, limit),
        };
        self.limiter.woke(now, limit, catch_up);
        plan.aim = plan.aim.filter(|_| plan.latest.is_none());
        let aimed = plan.aim.filter(|_| sleeper == Sleeper::Pacer);
        self.last_start = aimed.map_or(now, |aim| aim.start);
        let id = self.in_flight.begin(plan, slept, now);
        if let Some(frame) = self.in_flight.get(id) {
            frame.overslept = overslept.min(slept);
        }
        self.step(now);
        id
    }

    /// The application has only waited for input since it got that frame.
    pub fn resume(&mut self, id: FrameId, now: Time) {
        let is_over = matches!(self.in_flight.stage(id), Stage::Simulated | Stage::Ended);
        if self.in_flight.resume(id, now) {
            self.limiter.resumed(now);
            self.last_start = now;
        }
        if id == self.in_flight.newest && !is_over {
            self.steps.take_back();
            self.step(now);
        }
    }

    /// Gives the newest frame its step, and the time at which it is expected on screen.
    fn step(&mut self, now: Time) {
        let (_, [previous, shown]) = self.look_ahead();
        let limit = self.request.limit;
        let known = self.display.refresh().map(|refresh| refresh.period);
        let first = Some(limit).filter(|&limit| limit > Span::ZERO).or(known);
        let first = first.unwrap_or(FrameTiming::FIRST_DELTA.into());
        let step = self.steps.next(now, self.guesses(shown - previous), first);
        self.last_shown = self.last_shown.max(shown).max(now);
        if let Some(frame) = self.in_flight.get(self.in_flight.newest) {
            (frame.shown, frame.step) = (self.last_shown, step);
        }
    }

    /// What may be better steps than the clock's, for a frame with that `forecast`.
    fn guesses(&self, forecast: Span) -> Option<Guesses> {
        let (interval, allowed) = (self.work.interval.get(), self.allowed(self.request.limit));
        let is_held = self.keeps_up(self.request.limit) && allowed > interval * NEARLY_AS_SLOW;
        let usual = if is_held { allowed } else { interval };
        // Without flip times, a display may hide what a forecast foresees, and a limit is best
        // followed by equal steps, which a fixed tick can keep to.
        let is_untimed = self.retired.flipped().is_none();
        let forecast = match is_held && is_untimed {
            true => usual,
            false => forecast.min(usual * LONGEST_FORECAST),
        };
        // Starts that wait for refreshes which we cannot see know more of them than any guess.
        let follows_flips = is_untimed && !is_held && self.work.waits_for_refreshes();
        let draws = self.work.has_learnt() && self.retired.last_call.is_some();
        let times = [usual, forecast];
        (draws && !follows_flips).then_some(Guesses { times, is_held })
    }
}
