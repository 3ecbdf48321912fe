//! What a simulated game runs on, and beside.

use std::ops::Range;
use std::time::Duration;

use crate::load::ms;

/// The computer, its driver and its display.
#[derive(Clone, Debug)]
pub struct Host {
    /// Seeds the late wake-ups, the observers' noise and the glitches.
    pub seed: u64,
    /// From a submit to the idle GPU starting on it.
    pub submit_delay: Duration,
    /// From this frame on, it is this instead.
    pub submit_delay_change: Option<(usize, Duration)>,
    /// The mean time from an event to a thread that it wakes. It varies by a quarter either way.
    pub observer_delay: Duration,
    /// Whether the GPU stamps its work. Otherwise only a waiting thread times it.
    pub timestamps: bool,
    /// Wake-ups that a busy CPU delays further, on any thread.
    pub late: LateWakeUps,
    /// Where the driver makes the game wait.
    pub blocking: Blocking,
    /// When in a frame the game acquires its image.
    pub acquires: Acquires,
    /// How long the driver works in each present, beside any wait.
    pub present_takes: Duration,
    /// Each present takes up to this much longer, at random.
    pub present_varies: Duration,
    /// The same for each acquire.
    pub acquire_varies: Duration,
    /// How long the engine goes on with a frame after its present, on the thread that renders.
    pub clean_up: Duration,
    /// How long a main thread is kept after the render thread has taken its frame, as in Bevy.
    pub extraction: Duration,
    /// Swapchain images. The game also allows this many frames on the GPU.
    pub images: usize,
    /// How long before a flip the compositor stops taking frames for it.
    pub latch: Duration,
    /// From this frame on, the display has this refresh rate.
    pub display_change: Option<(usize, f64)>,
    /// From this frame on, the user sets this frame limit.
    pub limit_change: Option<(usize, Option<Duration>)>,
    /// Before this frame, the window is resized, which makes a new swapchain.
    pub resize: Option<usize>,
    /// Another program's use of the GPU.
    pub other_work: Option<OtherWork>,
    /// Another window of the same device.
    pub second_window: Option<SecondWindow>,
    /// Each frame's GPU work first waits for the next frame to start, as on a semaphore.
    pub gpu_waits_for_next_frame: bool,
    /// Timestamps that go wrong.
    pub glitches: Glitches,
}

impl Default for Host {
    fn default() -> Self {
        Self {
            seed: 0,
            submit_delay: ms(0.04),
            submit_delay_change: None,
            observer_delay: ms(0.12),
            timestamps: true,
            late: LateWakeUps::default(),
            blocking: Blocking::Acquire,
            acquires: Acquires::BeforeRendering,
            present_takes: Duration::ZERO,
            present_varies: Duration::ZERO,
            acquire_varies: Duration::ZERO,
            clean_up: Duration::ZERO,
            extraction: Duration::ZERO,
            images: 3,
            latch: Duration::ZERO,
            display_change: None,
            limit_change: None,
            resize: None,
            other_work: None,
            second_window: None,
            gpu_waits_for_next_frame: false,
            glitches: Glitches::default(),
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
        (self.acquire_varies).mul_f64(self.luck(frame, u8::MAX - 1).fork().f64())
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
