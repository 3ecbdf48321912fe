//! A game, a GPU and the test layer's driver and display round the real state machine, on a simulated
//! clock.

use std::collections::VecDeque;
use std::time::Duration;

use latency_test_protocol::model::{Pacing, Queued, Scanout, Work};
use latency_test_protocol::{Handle, PresentMode, Refresh, Sleep, SleepMode, Timestamp};
use wgpu_hal_pacing::graphics::Finish;
use wgpu_hal_pacing::{
    self as pacing, Caller, Capabilities, FrameId, Machine, PresentId, Reason, Serial, Settings,
    Stage, SurfaceId, Swapchain, SwapchainId, Time, Wake,
};

const IMAGES: u32 = 3;
const THREAD: Caller = Caller(0);
/// Each frame's work differs from the usual by up to this share.
const JITTER: f64 = 0.03;

/// A game on a machine.
#[derive(Clone, Copy, Debug)]
pub struct SetUp {
    pub sleep: Sleep,
    /// The refresh period, under FIFO. `None` is Immediate.
    pub vsync: Option<Duration>,
    pub cpu: Duration,
    pub gpu: Duration,
    /// Present wait returns up to this long after a flip. It must be under a refresh.
    pub flips_seen_late: Duration,
    /// Whether the game has only the patch, so that the fork runs its frames.
    pub variables_only: bool,
}

/// Means over some frames.
#[derive(Clone, Copy, Debug)]
pub struct Figures {
    /// From reading input to the flip.
    pub latency: Duration,
    pub interval: Duration,
}

pub struct World {
    pub machine: Machine,
    set_up: SetUp,
    now: Timestamp,
    random: fastrand::Rng,
    swapchain: SwapchainId,
    driver: Pacing,
    mode: SleepMode,
    scanout: Scanout,
    /// Unfinished submits, with their starts and ends.
    gpu: VecDeque<(Serial, Timestamp, Timestamp)>,
    inputs: Vec<Timestamp>,
    flips: Vec<Timestamp>,
    /// When present wait returns for each flip.
    sightings: Vec<Timestamp>,
}

fn time(at: Timestamp) -> Time {
    Time::START + Duration::from_nanos(at.0).into()
}

fn timestamp(at: Time) -> Timestamp {
    Timestamp(0) + (at - Time::START).duration().unwrap()
}

impl World {
    pub fn new(set_up: SetUp, settings: Settings) -> Self {
        let mut offered = Capabilities::none(Reason::NoExtension);
        (offered.reflex, offered.software_pacer) = (Ok(3), Ok(()));
        (offered.flip_timing, offered.gpu_timestamps) = (true, true);
        let mut machine = Machine::new(offered, settings, set_up.variables_only, Time::START);
        let (ours, theirs) = match set_up.vsync {
            Some(_) => (pacing::PresentMode::Fifo, PresentMode::FIFO),
            None => (pacing::PresentMode::Immediate, PresentMode::IMMEDIATE),
        };
        let swapchain = SwapchainId::fresh();
        machine.add_swapchain(Swapchain {
            id: swapchain,
            surface: SurfaceId::fresh(),
            mode: ours,
            opted_in: true,
            refused: false,
            images: IMAGES,
            clock: pacing::FlipClock::PresentWait,
        });
        let refresh = Refresh::Fixed(set_up.vsync.unwrap_or_default());
        let scanout = Scanout::new(Handle(1), theirs, refresh, IMAGES);
        Self {
            machine,
            set_up,
            now: Timestamp(0),
            random: fastrand::Rng::with_seed(1),
            swapchain,
            driver: Pacing::new(set_up.sleep, theirs, scanout.vblanks()),
            mode: SleepMode::default(),
            scanout,
            gpu: VecDeque::new(),
            inputs: Vec::new(),
            flips: Vec::new(),
            sightings: Vec::new(),
        }
    }

    /// Moves the clock to the next event, or to `limit` if that is sooner.
    fn step(&mut self, limit: Timestamp) {
        let events = [
            self.gpu.front().map(|work| work.2),
            self.scanout.next_flip(),
            self.sightings.last().copied().filter(|&at| at > self.now),
        ];
        self.now = self
            .now
            .max(events.into_iter().flatten().fold(limit, Timestamp::min));
        let now = time(self.now);
        if let Some((serial, start, end)) = self.gpu.pop_front_if(|work| work.2 <= self.now) {
            let (start, end) = (time(start), time(end));
            self.machine
                .finished(serial, Finish::Stamped { start, end }, now);
            self.scanout.gpu_done(self.now);
            self.driver.drawn(self.now);
        }
        (self.scanout).advance(self.now, |flip| self.flips.extend(flip.shown()));
        for &flip in &self.flips[self.sightings.len()..] {
            let late = self.set_up.flips_seen_late.mul_f64(self.random.f64());
            self.sightings.push(flip + late);
        }
        if let Some(present) = self.machine.await_flip(now) {
            let seen = self.sightings.get(present.id.0 as usize - 1);
            let seen = seen.is_some_and(|&at| at <= self.now);
            self.machine.flip_wait_ended(present, Ok(seen), now);
        }
        while self.machine.take_report().is_some() {}
    }

    fn wait_until(&mut self, end: Timestamp) {
        while self.now < end {
            self.step(end);
        }
    }

    fn vary(&mut self, usual: Duration) -> Duration {
        usual.mul_f64(1.0 + JITTER * (2.0 * self.random.f64() - 1.0))
    }

    fn sleep(&mut self) -> FrameId {
        let ticket = self.machine.request(THREAD, time(self.now));
        while let Some((_, mode)) = self.machine.next_mode_change() {
            (self.mode.low_latency, self.mode.minimum_interval) = (mode.low_latency, mode.interval);
        }
        if self.machine.next_driver_sleep().is_some() {
            let due = self.driver.sleep(self.mode, self.now);
            let deadline = timestamp(self.machine.driver_deadline(ticket));
            self.wait_until(due.min(deadline));
            self.machine.driver_slept(ticket, due <= self.now).unwrap();
        }
        loop {
            match self.machine.wake(ticket, time(self.now)) {
                Wake::Now(frame, _) => return frame,
                Wake::At(alarm) => self.step(timestamp(alarm)),
                Wake::Check(_) => {}
            }
        }
    }

    pub fn frame(&mut self) {
        let frame = self.sleep();
        if self.set_up.variables_only {
            self.machine.swap_automatic_frame(Some(frame));
        }
        self.inputs.push(self.now);
        let cpu = self.vary(self.set_up.cpu);
        self.wait_until(self.now + cpu / 2);
        if !self.set_up.variables_only {
            self.machine
                .advance(frame, Stage::Rendering, THREAD, time(self.now));
        }
        let asked = time(self.now);
        let image = loop {
            match self.scanout.acquire() {
                Some(image) => break image,
                None => self.step(Timestamp::NEVER),
            }
        };
        self.machine
            .acquired(self.swapchain, THREAD, asked, time(self.now));
        self.wait_until(self.now + cpu / 2);
        self.submit_and_present(image);
        self.machine
            .advance(frame, Stage::Ended, THREAD, time(self.now));
    }

    fn submit_and_present(&mut self, image: u32) {
        let now = time(self.now);
        let submit = self.machine.plan_submit(None, THREAD, now);
        self.machine.submitted(&submit, now);
        let start = self.gpu.back().map_or(self.now, |work| work.2);
        let end = start + self.vary(self.set_up.gpu);
        self.gpu.push_back((submit.serial, start, end));

        let work = Work {
            submitted: self.now,
            tagged: submit.tag.is_some_and(|tag| tag != 0),
        };
        self.driver.presented(Some(work), self.now);
        let id = self.inputs.len() as u64;
        self.scanout.present(Queued {
            image: Some(image),
            id: Some(latency_test_protocol::PresentId(id)),
            presented: self.now,
            failed: false,
        });
        let present = self.machine.plan_present(self.swapchain, THREAD, now);
        self.machine.presented(&present, Some(PresentId(id)), now);
    }

    /// Runs that many frames, and measures those that flip meanwhile.
    pub fn measure(&mut self, frames: usize) -> Figures {
        let first = self.flips.len();
        (0..frames).for_each(|_| self.frame());
        let flips = &self.flips[first..];
        let latencies = flips.iter().zip(&self.inputs[first..]);
        let total: Duration = latencies.map(|(&flip, &input)| flip - input).sum();
        Figures {
            latency: total / flips.len() as u32,
            interval: (flips[flips.len() - 1] - flips[0]) / (flips.len() as u32 - 1),
        }
    }
}
