//! What a simulated game runs on, and beside.

use std::ops::Range;
use std::time::Duration;

use latency_test_protocol::Sleep;
use wgpu_hal_pacing::PresentMode;

use crate::load::ms;
use crate::sabotage::Sabotage;

/// The computer, its driver and its display.
#[derive(Clone, Debug)]
pub struct Host {
    /// Seeds the late wake-ups, the observers' noise and the glitches.
    pub seed: u64,
    /// From a submit to the idle GPU starting on it.
    pub submit_delay: Duration,
    /// From this frame on, it is this instead.
    pub submit_delay_change: Option<(usize, Duration)>,
    /// The GPU takes up to this long to turn to each submit, at random.
    pub switch_varies: Duration,
    /// The mean time from an event to a thread that it wakes. It varies by a quarter either way.
    pub observer_delay: Duration,
    /// Whether the GPU stamps its work. Otherwise only a waiting thread times it.
    pub timestamps: bool,
    /// Wake-ups that a busy CPU delays further, on any thread.
    pub late: LateWakeUps,
    /// Whether a timer is late by an eighth of its wait, as on macOS.
    pub timer_slack: bool,
    /// What the driver's own pacer does, if it has one.
    pub reflex: Option<Sleep>,
    /// Whether the game has its submits tagged for that pacer.
    pub tags_submits: bool,
    /// Whether the game begins no frames, so that the fork sleeps in its presents.
    pub automatic: bool,
    /// Where the driver makes the game wait.
    pub blocking: Blocking,
    /// Whether a game with one thread waits for the compositor before each frame, outside our calls.
    pub frame_callback: Option<FrameCallback>,
    /// When in a frame the game acquires its image.
    pub acquires: Acquires,
    /// How long the driver works in each present, beside any wait.
    pub present_takes: Duration,
    /// Each present takes up to this much longer, at random.
    pub present_varies: Duration,
    /// How long it works in each acquire.
    pub acquire_takes: Duration,
    /// Each acquire takes up to this much longer, at random.
    pub acquire_varies: Duration,
    /// How long the engine goes on with a frame after its present, on the thread that renders.
    pub clean_up: Duration,
    /// How long a main thread is kept after the render thread has taken its frame, as in Bevy.
    pub extraction: Duration,
    /// Swapchain images. The game also allows this many frames on the GPU.
    pub images: usize,
    /// How many the driver reports, if that is not the truth.
    pub images_told: Option<usize>,
    /// The present mode on a display. The swapchain blocks as under FIFO, whatever it is.
    pub present_mode: PresentMode,
    /// The swapchain takes this many frames in each of the monitor's refreshes. The load's screen
    /// has the rate at which it takes them.
    pub frames_per_refresh: u32,
    /// How flips are timed, on a screen where they are.
    pub flip_times: FlipTimes,
    /// The refresh rate that the game tells.
    pub hint: Hint,
    /// The compositor's time on the GPU after each frame.
    pub compositor: Duration,
    /// How long before a flip the compositor stops taking frames for it.
    pub latch: Duration,
    /// Changes of the refresh rate, in order.
    pub display_changes: Vec<DisplayChange>,
    /// From this frame on, the user sets this frame limit.
    pub limit_change: Option<(usize, Option<Duration>)>,
    /// Before this frame, the window is resized, which makes a new swapchain.
    pub resize: Option<usize>,
    /// Another program's use of the GPU.
    pub other_work: Option<OtherWork>,
    /// Another window of the same device.
    pub second_window: Option<SecondWindow>,
    /// A thread of the game with GPU work of its own.
    pub worker: Option<Worker>,
    /// Each frame's GPU work first waits for the next frame to start, as on a semaphore.
    pub gpu_waits_for_next_frame: bool,
    /// Timestamps that go wrong.
    pub glitches: Glitches,
    /// A wrong law that the software pacer follows.
    pub sabotage: Option<Sabotage>,
}

impl Default for Host {
    fn default() -> Self {
        Self {
            seed: 0,
            submit_delay: ms(0.04),
            submit_delay_change: None,
            switch_varies: Duration::ZERO,
            observer_delay: ms(0.12),
            timestamps: true,
            late: LateWakeUps::default(),
            timer_slack: false,
            reflex: None,
            tags_submits: false,
            automatic: false,
            blocking: Blocking::Acquire,
            frame_callback: None,
            acquires: Acquires::BeforeRendering,
            present_takes: Duration::ZERO,
            present_varies: Duration::ZERO,
            acquire_takes: Duration::ZERO,
            acquire_varies: Duration::ZERO,
            clean_up: Duration::ZERO,
            extraction: Duration::ZERO,
            images: 3,
            images_told: None,
            present_mode: PresentMode::Fifo,
            frames_per_refresh: 1,
            flip_times: FlipTimes::PresentWait,
            hint: Hint::None,
            compositor: Duration::ZERO,
            latch: Duration::ZERO,
            display_changes: Vec::new(),
            limit_change: None,
            resize: None,
            other_work: None,
            second_window: None,
            worker: None,
            gpu_waits_for_next_frame: false,
            glitches: Glitches::default(),
            sabotage: None,
        }
    }
}

impl Host {
    /// Runs that are compared get the same luck.
    fn luck(&self, frame: usize, place: u8) -> fastrand::Rng {
        fastrand::Rng::with_seed(self.seed << 32 ^ (frame as u64) << 8 ^ u64::from(place))
    }

    /// How long the driver works in a frame's present.
    pub(crate) fn present_work(&self, frame: usize) -> Duration {
        let share = self.luck(frame, u8::MAX).fork().f64();
        self.present_takes + self.present_varies.mul_f64(share)
    }

    /// How long it works in a frame's acquire.
    pub(crate) fn acquire_work(&self, frame: usize) -> Duration {
        let share = self.luck(frame, u8::MAX - 1).fork().f64();
        self.acquire_takes + self.acquire_varies.mul_f64(share)
    }

    /// How long the GPU takes to turn to a frame's submits.
    pub(crate) fn switch(&self, frame: usize) -> Duration {
        (self.switch_varies).mul_f64(self.luck(frame, u8::MAX - 2).fork().f64())
    }

    /// How late a frame's wake-up at `place` is.
    pub(crate) fn lateness(&self, frame: usize, place: u8) -> Duration {
        if self.late.share == 0.0 {
            return Duration::ZERO;
        }
        let mut rng = self.luck(frame, place);
        let Range { start, end } = self.late.by;
        match rng.fork().f64() < self.late.share {
            true => start + (end - start).mul_f64(rng.f64()),
            false => Duration::ZERO,
        }
    }
}

/// What a driver says of flips.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FlipTimes {
    /// Present wait returns at the flip.
    PresentWait,
    /// Each present fetches the true times of earlier flips, and the refresh period.
    PresentTiming,
    /// Present wait returns when the GPU has drawn the frame.
    AtGpuEnd,
    /// It returns at the next refresh of another monitor, which has this rate.
    OtherMonitor(f64),
}

/// What a game says of its monitor.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Hint {
    /// Nothing.
    None,
    /// Its rate, also after a change. A variable-refresh monitor tells its highest.
    Right,
    /// The same, rounded to whole hertz.
    Rounded,
    /// This rate, always.
    Wrong(f64),
}

/// The swapchain begins to take frames at another rate.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct DisplayChange {
    /// The first frame at that rate.
    pub frame: usize,
    /// The rate.
    pub hz: f64,
    /// Whether the window is only throttled. The monitor's rate, which is what is told, then stays.
    pub throttled: bool,
}

impl DisplayChange {
    /// The monitor switches to `hz` at `frame`.
    pub fn switch(frame: usize, hz: f64) -> Self {
        let throttled = false;
        Self {
            frame,
            hz,
            throttled,
        }
    }

    /// The window is throttled to `hz` from `frame` on.
    pub fn throttle(frame: usize, hz: f64) -> Self {
        Self {
            throttled: true,
            ..Self::switch(frame, hz)
        }
    }
}

/// A thread that submits, waits for that work, and rests.
#[derive(Clone, Copy, Debug)]
pub struct Worker {
    /// The GPU time of each submit.
    pub gpu: Duration,
    /// The rest.
    pub rests: Duration,
}

/// Wake-ups that wait for a core.
#[derive(Clone, Debug, Default)]
pub struct LateWakeUps {
    /// The share of all wake-ups.
    pub share: f64,
    /// How late those are, evenly spread.
    pub by: Range<Duration>,
}

/// When in a frame a game acquires its image.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Acquires {
    /// Before it simulates or, if it has a render thread, before that renders.
    First,
    /// As it begins to render.
    BeforeRendering,
    /// Just before its last submit.
    Last,
}

/// Which calls block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Blocking {
    /// Acquire, until an image is free.
    Acquire,
    /// Present, until an image is free for the next frame.
    Present,
    /// Acquire, and each submit until the GPU has finished the one before.
    Submit,
    /// As `Submit`, and present until its frame is drawn, like lavapipe.
    Everything,
    /// The first submit after the acquire, until an image is free.
    SubmitForImage,
    /// None waits for an image. The GPU does, as with NVIDIA's driver on Linux.
    Gpu,
}

/// A wait until the compositor has taken the frame before, as with winit's `pre_present_notify`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FrameCallback {
    /// The game calls `Frame::resume` afterwards.
    Told,
    /// It says nothing, so the wait looks like simulation.
    Untold,
}

/// Another program takes the GPU at regular times.
#[derive(Clone, Copy, Debug)]
pub struct OtherWork {
    /// For this long.
    pub takes: Duration,
    /// This often.
    pub every: Duration,
}

/// A FIFO window that a thread of its own draws, without beginning frames.
#[derive(Clone, Copy, Debug)]
pub struct SecondWindow {
    /// Its display's refresh rate.
    pub hz: f64,
    /// The CPU time of each of its frames.
    pub cpu: Duration,
    /// Their GPU time.
    pub gpu: Duration,
}

/// The chance of each fault, for each timestamp of the frames in `during`.
#[derive(Clone, Debug, Default)]
pub struct Glitches {
    /// The frames affected.
    pub during: Range<usize>,
    /// It is taken up to 100 ms late.
    pub late: f64,
    /// It never comes.
    pub missing: f64,
    /// It is up to 100 ms in the past.
    pub backward: f64,
}
