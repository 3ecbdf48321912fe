//! The modelled threads that wait on the GPU clock and on the display clock.

use std::collections::VecDeque;
use std::ops::Range;
use std::time::Duration;

use wgpu_hal_pacing::graphics::Finish;
use wgpu_hal_pacing::{Awaited, Machine, PresentId, Serial, Slice, Span, SwapchainId, Time};

use crate::host::{FlipTimes, Host};
use crate::load::ms;

pub(crate) fn on_clock(time: Duration) -> Time {
    Time::START + time.into()
}

pub(crate) fn off_clock(time: Time) -> Duration {
    (time - Time::START).duration().unwrap_or_default()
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
    /// How a GPU clock tells of it.
    finish: Finish,
}

/// A wait in progress.
#[derive(Clone, Copy)]
struct Wait<T> {
    on: T,
    start: Duration,
    timeout: Duration,
}

impl<T> Wait<T> {
    fn new(on: T, start: Duration, slice: Slice) -> Self {
        let timeout = start + slice.timeout();
        Self { on, start, timeout }
    }

    /// When it ends, and with what, if it is for `number` or later in `coming`.
    fn outcome(&self, coming: &VecDeque<News>, number: u64) -> (Duration, Option<News>) {
        match coming.iter().find(|news| news.number >= number) {
            Some(&news) if news.visible <= self.start => (self.start, Some(news)),
            Some(&news) if news.visible <= self.timeout => (news.wakes, Some(news)),
            _ => (self.timeout, None),
        }
    }
}

pub(crate) struct Observers<'a> {
    host: &'a Host,
    rng: fastrand::Rng,
    /// What they have yet to see, each in order.
    ends: VecDeque<News>,
    flips: VecDeque<News>,
    gpu: Option<Wait<Serial>>,
    display: Option<Wait<Awaited>>,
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
        }
    }

    pub fn expect_end(&mut self, frame: usize, serial: Serial, ran: Range<Duration>) {
        let mut news = self.news(frame, serial.0, ran.end, 254);
        if let Some(news) = news.as_mut().filter(|_| self.host.timestamps) {
            let [start, end] = [ran.start, ran.end].map(|time| on_clock(time) + news.error);
            news.finish = Finish::Stamped { start, end };
        }
        self.ends.extend(news);
    }

    pub fn expect_flip(&mut self, frame: usize, drawn: Duration, flip: Duration) {
        let at = match self.host.flip_times {
            FlipTimes::PresentWait | FlipTimes::PresentTiming => flip,
            FlipTimes::AtGpuEnd => drawn,
            FlipTimes::OtherMonitor(hz) => {
                Duration::from_secs_f64((flip.as_secs_f64() * hz).ceil() / hz)
            }
        };
        let news = self.news(frame, frame as u64 + 1, at, 255);
        self.flips.extend(news);
    }

    /// What present timing has to tell by `now`.
    pub fn fetch_flips(&mut self, machine: &mut Machine, swapchain: SwapchainId, now: Duration) {
        while let Some(news) = self.flips.pop_front_if(|news| news.visible <= now) {
            let at = on_clock(news.visible) + news.error;
            machine.flip_timed(swapchain, PresentId(news.number), Some(at));
        }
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
            finish: Finish::Seen,
        })
    }

    /// When `step` next has something to do.
    pub fn next_step(&self) -> Option<Duration> {
        let gpu = self.gpu.map(|wait| wait.outcome(&self.ends, wait.on.0).0);
        let display = self
            .display
            .map(|wait| wait.outcome(&self.flips, wait.on.id.0).0);
        gpu.into_iter().chain(display).min()
    }

    pub fn step(&mut self, machine: &mut Machine, now: Duration) {
        loop {
            if let Some(wait) = self.gpu {
                let (end, news) = wait.outcome(&self.ends, wait.on.0);
                if end > now {
                    break;
                }
                if let Some(news) = news {
                    machine.finished(wait.on, news.finish, on_clock(now) + news.error);
                }
            }
            self.gpu = (machine.next_submit()).map(|on| Wait::new(on, now, Slice::LONGEST));
            let Some(wait) = self.gpu else { break };
            while (self.ends.pop_front_if(|news| news.number < wait.on.0)).is_some() {}
        }
        loop {
            if let Some(wait) = self.display {
                let (end, news) = wait.outcome(&self.flips, wait.on.id.0);
                if end > now {
                    break;
                }
                let stamp = on_clock(now) + news.map_or(Span::ZERO, |news| news.error);
                machine.flip_wait_ended(wait.on, Ok(news.is_some()), stamp);
            }
            self.display =
                (machine.await_flip(on_clock(now))).map(|on| Wait::new(on, now, Slice::FLIP));
            let Some(wait) = self.display else { break };
            while (self.flips.pop_front_if(|news| news.number < wait.on.id.0)).is_some() {}
        }
    }
}
