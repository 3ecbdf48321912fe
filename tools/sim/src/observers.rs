//! The modelled threads that wait on the GPU clock and on the display clock.

use std::collections::VecDeque;
use std::ops::Range;
use std::time::Duration;

use wgpu_hal_pacing::{Awaited, Look, Machine, Seen, Serial, Slice, Span, Time};

use crate::host::Host;
use crate::load::ms;

pub(crate) fn on_clock(time: Duration) -> Time {
    Time::START + time.into()
}

pub(crate) fn off_clock(time: Time) -> Duration {
    (time - Time::START).duration().unwrap_or_default()
}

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

/// A submit's end or a flip.
#[derive(Clone, Copy)]
struct News {
    /// The submit's serial, or the present's id.
    number: u64,
    /// From when a poll would show it, and when it would wake a blocked observer.
    visible: Duration,
    wakes: Duration,
    error: Span,
}

/// A wait in progress.
#[derive(Clone, Copy)]
struct Wait<T> {
    on: T,
    start: Duration,
    timeout: Duration,
}

pub(crate) struct Observers<'a> {
    host: &'a Host,
    rng: fastrand::Rng,
    /// What they have yet to see, each in order.
    ends: VecDeque<News>,
    flips: VecDeque<News>,
    gpu: Option<Wait<(Serial, Look)>>,
    display: Option<Wait<Awaited>>,
    pub effort: Effort,
}

impl<'a> Observers<'a> {
    pub fn new(host: &'a Host) -> Self {
        Self {
            host,
            rng: fastrand::Rng::with_seed(host.seed),
            ends: VecDeque::new(),
            flips: VecDeque::new(),
            gpu: None,
            display: None,
            effort: Effort::default(),
        }
    }

    pub fn expect_end(&mut self, frame: usize, serial: Serial, ran: Range<Duration>) {
        let news = self.news(frame, serial.0, ran.end, 254);
        self.ends.extend(news);
    }

    pub fn expect_flip(&mut self, frame: usize, at: Duration) {
        let news = self.news(frame, frame as u64 + 1, at, 255);
        self.flips.extend(news);
    }

    fn news(&mut self, frame: usize, number: u64, at: Duration, place: u8) -> Option<News> {
        let glitches = &self.host.glitches;
        let mut glitch = |chance: f64| {
            let hit = glitches.during.contains(&frame) && self.rng.f64() < chance;
            hit.then(|| ms(self.rng.f64().powi(3) * 100.0))
        };
        let visible = at + glitch(glitches.late).unwrap_or_default();
        let error = Span::ZERO - glitch(glitches.backward).unwrap_or_default().into();
        if glitch(glitches.missing).is_some() {
            return None;
        }
        let usual = (self.host.observer_delay).mul_f64(0.75 + self.rng.f64() / 2.0);
        Some(News {
            number,
            visible,
            wakes: visible + usual + self.host.lateness(number as usize, place),
            error,
        })
    }

    fn gpu_outcome(&self, wait: Wait<(Serial, Look)>) -> (Duration, Option<(News, Seen)>) {
        let news = self.ends.iter().find(|news| news.number >= wait.on.0.0);
        let Some(&news) = news.filter(|news| news.visible <= wait.timeout) else {
            return (wait.timeout, None);
        };
        match wait.on.1 {
            Look::Nap(_) => (wait.timeout, None),
            _ if news.visible <= wait.start => (wait.start, Some((news, Seen::Late))),
            Look::Wait(_) => (news.wakes.min(wait.timeout), Some((news, Seen::Late))),
            Look::Poll(_) => (news.visible, Some((news, Seen::Promptly))),
        }
    }

    fn flip_outcome(&self, wait: Wait<Awaited>) -> (Duration, Option<News>) {
        match self.flips.iter().find(|news| news.number >= wait.on.id.0) {
            Some(&news) if news.visible <= wait.start => (wait.start, Some(news)),
            Some(&news) if news.visible <= wait.timeout => (news.wakes, Some(news)),
            _ => (wait.timeout, None),
        }
    }

    /// When `step` next has something to do.
    pub fn next_step(&self) -> Option<Duration> {
        let gpu = self.gpu.map(|wait| self.gpu_outcome(wait).0);
        let display = self.display.map(|wait| self.flip_outcome(wait).0);
        gpu.into_iter().chain(display).min()
    }

    pub fn step(&mut self, machine: &mut Machine, now: Duration) {
        loop {
            if let Some(wait) = self.gpu {
                let (end, outcome) = self.gpu_outcome(wait);
                if end > now {
                    break;
                }
                let (serial, look) = wait.on;
                match look {
                    Look::Wait(_) => {}
                    Look::Nap(_) => self.effort.naps += 1,
                    Look::Poll(_) => self.effort.polling += now - wait.start,
                }
                match outcome {
                    Some((news, seen)) => {
                        self.effort.prompt += usize::from(seen == Seen::Promptly);
                        machine.finished(serial, seen, on_clock(now) + news.error);
                        self.ends.retain(|news| news.number > serial.0);
                    }
                    None => machine.saw_nothing(look, (now - wait.start).into()),
                }
            }
            self.gpu = machine.next_submit(on_clock(now)).map(|on| {
                let timer = now + self.host.timer_delay.mul_f64(0.5 + self.rng.f64());
                let timeout = match on.1 {
                    Look::Wait(slice) => timer + slice.timeout(),
                    Look::Nap(span) => timer + span.duration().expect("a nap has a length"),
                    Look::Poll(until) => off_clock(until),
                };
                let start = now;
                Wait { on, start, timeout }
            });
            if self.gpu.is_none() {
                break;
            }
        }
        loop {
            if let Some(wait) = self.display {
                let (end, news) = self.flip_outcome(wait);
                if end > now {
                    break;
                }
                let stamp = on_clock(now) + news.map_or(Span::ZERO, |news| news.error);
                machine.flip_wait_ended(wait.on, Ok(news.is_some()), stamp);
            }
            self.display = machine.await_flip(on_clock(now)).map(|on| Wait {
                on,
                start: now,
                timeout: now + Slice::millis(4).timeout(),
            });
            let Some(wait) = self.display else { break };
            while (self.flips.pop_front_if(|news| news.number < wait.on.id.0)).is_some() {}
        }
    }
}
