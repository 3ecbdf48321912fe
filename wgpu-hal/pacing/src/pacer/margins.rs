//! The feedback loop: how much earlier than just in time frames wake, so that pacing stays within
//! its budget.

use super::account::Account;
use super::frame::{Frame, LONGEST_BUSY_CALL};
use super::needs::Needs;
use super::request::LONGEST_SLEEP;
use super::stages::Took;
use super::unpaced::{Outlet, Unpaced};
use crate::budget::Budget;
use crate::time::{Span, Time};

/// A load whose needs vary by less than about this much, and this share of its latency, is steady.
/// Covering it costs so little latency that none of the budget is spent on it.
const STEADY: Span = Span::micros(50);
const STEADY_SHARE: f64 = 0.035;
const LEAST_MARGIN: Span = Span::micros(20);
/// Covers the time that it takes to see a flip, which makes the display's clock look late.
const FLIP_SLACK: Span = Span::micros(500);
/// An error in this share of frames is more than the two or three that follow a step in the load.
const COMMON: f64 = 0.02;
/// An acquire that takes a larger share of a beat was waiting for a flip that went unseen.
const MOST_ACQUIRE_WORK: f64 = 0.25;
/// What one submit's timestamps cost the GPU, as measured on an NVIDIA H200.
const STAMPING: Span = Span::micros(10);
/// A loop this close to its display's rate or its limit counts as keeping up with it.
const ON_A_BEAT: f64 = 1.025;
/// Queues that hold up under this share of frames empty by themselves.
const SELDOM_FULL: f64 = 0.3;
/// Fewer frames say too little of the longest.
const FEWEST_FOR_CADENCE: usize = 64;
/// Frames that the summary's cost and that judgement remember.
const MEMORY: f64 = 120.0;

pub(super) struct Margins {
    unpaced: Unpaced,
    account: Account,
    queue_needs: Needs,
    flip_needs: Needs,
    /// The same with each frame's forecast added: how long before its flip it had to wake.
    flip_times: Needs,
    last_flip: Option<Time>,
    /// How far the CPU and the GPU have fallen behind the display's beat.
    backlog: [Span; 2],
    /// The unpaced loop's interval, over a longer time.
    usual_interval: Span,
    /// How far the unpaced loop has lately filled its queues: the share of frames that they held up.
    full: f64,
    /// For the render thread and the GPU. `None` where a frame limit keeps their queues short, since
    /// time that is slept away there is never made up.
    pub queues: Option<Span>,
    /// What is added to every margin because of a debt.
    widening: Span,
    /// The mean share of the frame rate that sleeping has cost.
    pub cost: f64,
}

impl Margins {
    pub fn new() -> Self {
        Self {
            unpaced: Unpaced::default(),
            account: Account::default(),
            queue_needs: Needs::new(),
            flip_needs: Needs::new(),
            flip_times: Needs::new(),
            last_flip: None,
            backlog: [Span::ZERO; 2],
            usual_interval: Span::ZERO,
            full: 0.0,
            queues: None,
            widening: Span::ZERO,
            cost: 0.0,
        }
    }

    /// The next frame is not to be compared with the one before.
    pub fn interrupt(&mut self) {
        self.unpaced.interrupt();
    }

    /// Forgets what has been spent, because it was not our own sleep that spent it.
    pub fn write_off(&mut self) {
        self.account.write_off();
    }

    /// Learns from a frame that was `delivered` then, and returns its cost in frames.
    pub fn learn(
        &mut self,
        frame: &Frame,
        took: Took,
        outlet: Outlet,
        delivered: Time,
        budget: Budget,
    ) -> f64 {
        let lost = self.unpaced.cost(frame, took, outlet, delivered);
        let interval = self.unpaced.mean_interval.max(Span::micros(1));
        let cost = lost / interval;
        self.cost += (lost / (self.unpaced.interval + lost).max(interval) - self.cost) / MEMORY;

        let (limit, beat) = (frame.plan.interval, outlet.beat.unwrap_or_default());
        self.usual_interval.approach(self.unpaced.interval, MEMORY);
        let usual = self.usual_interval.min(interval);
        let keeps_up = |pace: Span| usual < pace * ON_A_BEAT;
        // Frames that take turns start at a flip, so one that is late may lose a whole refresh.
        let on_a_beat = keeps_up(limit.max(beat)) || took.takes_turns;
        let timing = STAMPING * f64::from(frame.gpu.stamped) / interval;
        self.account.book(cost, timing, budget, on_a_beat);
        if let Some(planned) = frame.plan.just_in_time.filter(|_| !frame.idled) {
            let best = frame.wake + took.slack;
            self.queue_needs.push(planned - best + frame.plan.overslept);
            let need = self.flip_need(frame, took, outlet);
            self.flip_needs.push(need);
            self.flip_times.push(need + frame.plan.floor);
        }

        let (allowed, widening) = (self.account.allowed(), interval * self.account.widening());
        let affordable =
            (self.queue_needs).late_by(interval * allowed, interval * outlet.images as f64);
        self.full += (f64::from(self.unpaced.was_full) - self.full) / MEMORY;
        let at_limit = keeps_up(limit) && self.full < SELDOM_FULL;
        let worthwhile = self.worthwhile(frame.plan.floor);
        self.queues = (!at_limit).then(|| affordable.max(worthwhile) + widening);
        self.widening = widening;
        cost
    }

    /// The margin for the display, for a frame that is expected to take `floor`. It covers the rare
    /// errors only as far as frames have lately been long, so one rise in the load does not raise it.
    ///
    /// Under a limit a miss shows two frames for the wrong time, so none is allowed.
    pub fn for_flip(&self, floor: Span, is_limited: bool) -> Span {
        let allowed = self.account.allowed() * f64::from(!is_limited);
        let [rare, common] = [allowed, COMMON].map(|share| self.flip_needs.exceeded_by(share));
        let longest = self.flip_times.exceeded_by(0.0) - floor;
        longest.max(common).min(rare).or_zero() + FLIP_SLACK + self.widening
    }

    /// The most that this may be under a limit.
    pub fn for_cadence(&self) -> Span {
        let need = match self.flip_needs.len() {
            ..FEWEST_FOR_CADENCE => LONGEST_SLEEP,
            _ => self.flip_needs.exceeded_by(0.0),
        };
        need.or_zero() + FLIP_SLACK + self.widening
    }

    /// A frame misses its flip if it takes longer than forecast. Work that is longer than a beat
    /// also needs the frames before it to have been early.
    fn flip_need(&mut self, frame: &Frame, took: Took, outlet: Outlet) -> Span {
        let others = frame.gpu.longest_other;
        let acquire = self.acquire_work(frame, outlet);
        // Under a limit no miss is allowed, so an end that was seen late counts as late.
        let doubt = (frame.gpu.seen - frame.gpu.end) * f64::from(frame.plan.aimed);
        let mut need =
            took.floor() + others + acquire + doubt + frame.present_lag() - frame.plan.floor;
        let beat = outlet.beat.unwrap_or(took.cpu().max(took.gpu + others));
        for (backlog, work) in self.backlog.iter_mut().zip([took.cpu(), took.gpu + others]) {
            *backlog = (*backlog + work - beat)
                .or_zero()
                .min(beat * outlet.images as f64);
            need = if work > beat {
                need.max(*backlog)
            } else {
                need
            };
        }
        need + frame.plan.overslept
    }

    /// The driver's own work in a slow acquire, which no forecast includes. It shows in a frame that
    /// slept for its flip, because that can wait for nothing but the flip before.
    fn acquire_work(&mut self, frame: &Frame, outlet: Outlet) -> Span {
        let ahead = std::mem::replace(&mut self.last_flip, frame.flipped());
        let wait = (ahead.zip(frame.acquire_called)).map(|(flip, called)| flip - called);
        let work = frame.acquire - wait.unwrap_or_default().or_zero() - LONGEST_BUSY_CALL;
        let is_short = frame.acquire < outlet.beat.unwrap_or_default() * MOST_ACQUIRE_WORK;
        work.or_zero() * f64::from(frame.plan.aimed || (frame.plan.for_flip && is_short))
    }

    /// The margin below which lower latency is not worth its price, however large the budget.
    fn worthwhile(&self, floor: Span) -> Span {
        let [high, middle, low] =
            [0.25, 0.5, 0.75].map(|share| self.queue_needs.exceeded_by(share));
        let spread = (high - low) * 0.5;
        middle + (LEAST_MARGIN + spread * 1.5).min(STEADY + floor * STEADY_SHARE - spread)
    }
}
