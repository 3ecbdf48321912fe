//! The modelled threads that tell the pacer about the GPU and the display.

use std::collections::VecDeque;
use std::time::Duration;

use wgpu_hal_ext::FrameId;
use wgpu_hal_ext::pacer::{Look, Pacer, Rules, Seen, Serial, Span, Time};

use crate::machine::on_clock;
use crate::{Machine, ms};

/// What the GPU observer did in a run.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Effort {
    /// The time that it spent polling.
    pub polling: Duration,
    /// How often it slept without looking.
    pub naps: usize,
    /// How many submits it saw finish as they did.
    pub prompt: usize,
}

#[derive(Clone, Copy)]
pub(crate) enum News {
    Finished(Serial),
    Flipped(FrameId),
}

#[derive(Clone, Copy)]
struct Report {
    /// From when a poll would show it, and when it would wake a blocked observer.
    visible: Duration,
    wakes: Duration,
    error: Span,
    news: News,
}

/// The GPU observer's step in progress.
#[derive(Clone, Copy)]
struct Step {
    look: Look,
    start: Duration,
    end: Duration,
}

pub(crate) struct Observers {
    machine: Machine,
    rng: fastrand::Rng,
    /// What they have yet to report, each in order.
    finishes: VecDeque<Report>,
    flips: VecDeque<Report>,
    step: Option<Step>,
    pub effort: Effort,
}

impl Observers {
    pub fn new(machine: &Machine) -> Self {
        Self {
            machine: machine.clone(),
            rng: fastrand::Rng::with_seed(machine.seed),
            finishes: VecDeque::new(),
            flips: VecDeque::new(),
            step: None,
            effort: Effort::default(),
        }
    }

    /// Something will happen to `frame` at `at`.
    pub fn expect(&mut self, frame: usize, at: Duration, news: News) {
        let glitches = &self.machine.glitches;
        let mut glitch = |chance: f64| {
            let hit = glitches.during.contains(&frame) && self.rng.f64() < chance;
            hit.then(|| ms(self.rng.f64().powi(3) * 100.0))
        };
        let visible = at + glitch(glitches.late).unwrap_or_default();
        let error = Span::ZERO - glitch(glitches.backward).unwrap_or_default().into();
        if glitch(glitches.missing).is_some() {
            return;
        }
        let wakes = visible + (self.machine.observer_delay).mul_f64(0.75 + self.rng.f64() / 2.0);
        let queue = match news {
            News::Finished(_) => &mut self.finishes,
            News::Flipped(_) => &mut self.flips,
        };
        queue.push_back(Report {
            visible,
            wakes,
            error,
            news,
        });
    }

    /// When and how `step` will see the next finish, if it does.
    fn sighting(&self, step: Step) -> Option<(Duration, Seen)> {
        let report = self.finishes.front().filter(|r| r.visible <= step.end)?;
        match step.look {
            Look::Nap(_) => None,
            _ if report.visible <= step.start => Some((step.start, Seen::Late)),
            Look::Wait(_) => Some((report.wakes.min(step.end), Seen::Late)),
            Look::Poll(_) => Some((report.visible, Seen::Promptly)),
        }
    }

    fn end_of(&self, step: Step) -> Duration {
        self.sighting(step).map_or(step.end, |sighting| sighting.0)
    }

    /// When `report` next has something to do.
    pub fn next_step(&self) -> Option<Duration> {
        let step = self.step.map(|step| self.end_of(step));
        let flip = self.flips.front().map(|report| report.wakes);
        step.into_iter().chain(flip).min()
    }

    pub fn report(&mut self, pacer: &mut Pacer, rules: Rules, now: Duration) {
        loop {
            if let Some(step) = self.step {
                if self.end_of(step) > now {
                    break;
                }
                self.conclude(step, pacer, now);
            }
            self.step = (!self.finishes.is_empty()).then(|| self.begin(pacer, rules, now));
            if self.step.is_none() {
                break;
            }
        }
        while let Some(report) = self.flips.pop_front_if(|report| report.wakes <= now) {
            report.deliver(pacer, Seen::Late, now);
        }
    }

    fn begin(&mut self, pacer: &Pacer, rules: Rules, start: Duration) -> Step {
        let look = pacer.look(rules, on_clock(start));
        let timer = start + self.machine.timer_delay.mul_f64(0.5 + self.rng.f64());
        let end = match look {
            Look::Wait(slice) => timer + slice.timeout(),
            Look::Nap(span) => timer + span.duration().expect("a nap has a length"),
            Look::Poll(until) => (until - Time::START).duration().unwrap_or_default(),
        };
        assert!(end > start, "{look:?} gets the observer nowhere");
        Step { look, start, end }
    }

    fn conclude(&mut self, step: Step, pacer: &mut Pacer, now: Duration) {
        match step.look {
            Look::Wait(_) => {}
            Look::Nap(_) => self.effort.naps += 1,
            Look::Poll(_) => self.effort.polling += now - step.start,
        }
        match self.sighting(step) {
            Some((_, seen)) => {
                self.effort.prompt += usize::from(seen == Seen::Promptly);
                let report = self.finishes.pop_front().expect("it was sighted");
                report.deliver(pacer, seen, now);
            }
            None => pacer.saw_nothing(step.look, (now - step.start).into()),
        }
    }
}

impl Report {
    fn deliver(self, pacer: &mut Pacer, seen: Seen, now: Duration) {
        let stamp = on_clock(now) + self.error;
        match self.news {
            News::Finished(serial) => pacer.finished(serial, seen, stamp),
            News::Flipped(frame) => pacer.flipped(frame, stamp),
        }
    }
}
