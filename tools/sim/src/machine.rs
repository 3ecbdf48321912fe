//! A modelled GPU and display.

use std::ops::Range;
use std::time::Duration;

use wgpu_hal_ext::FrameId;
use wgpu_hal_ext::pacer::{Serial, Time};

use crate::observers::{News, Observers};
use crate::{Screen, ms};

/// What the simulated application runs on.
#[derive(Clone, Debug)]
pub struct Machine {
    /// Seeds the observers' noise and the glitches.
    pub seed: u64,
    /// From a submit to the idle GPU starting on it.
    pub submit_delay: Duration,
    /// From this frame on, it is this instead.
    pub submit_delay_change: Option<(usize, Duration)>,
    /// The mean time from an event to the observer that it wakes. It varies by a quarter either way.
    pub observer_delay: Duration,
    /// The mean time by which an observer's timer is late. It varies by half either way.
    pub timer_delay: Duration,
    /// Swapchain images.
    pub images: usize,
    /// How long before a flip the compositor stops taking frames for it.
    pub latch: Duration,
    /// From this frame on, the display has this refresh rate.
    pub display_change: Option<(usize, f64)>,
    /// Each frame's GPU work first waits for the next frame to start, as on a semaphore.
    pub gpu_waits_for_next_frame: bool,
    /// Timestamps that go wrong.
    pub glitches: Glitches,
}

impl Default for Machine {
    fn default() -> Self {
        Self {
            seed: 0,
            submit_delay: ms(0.04),
            submit_delay_change: None,
            observer_delay: ms(0.12),
            timer_delay: ms(0.12),
            images: 3,
            latch: Duration::ZERO,
            display_change: None,
            gpu_waits_for_next_frame: false,
            glitches: Glitches::default(),
        }
    }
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

pub(crate) fn on_clock(time: Duration) -> Time {
    Time::START + time.into()
}

pub(crate) struct Hardware {
    machine: Machine,
    screen: Screen,
    gpu_free: Duration,
    pub flips: Vec<Duration>,
    pub observers: Observers,
}

impl Hardware {
    pub fn new(machine: &Machine, screen: Screen) -> Self {
        Self {
            machine: machine.clone(),
            screen,
            gpu_free: Duration::ZERO,
            flips: Vec::new(),
            observers: Observers::new(machine),
        }
    }

    /// Queues GPU work, and returns when it ends.
    pub fn draw(
        &mut self,
        frame: usize,
        serial: Serial,
        now: Duration,
        work: Duration,
    ) -> Duration {
        let delay = match self.machine.submit_delay_change {
            Some((from, delay)) if frame >= from => delay,
            _ => self.machine.submit_delay,
        };
        self.gpu_free = self.gpu_free.max(now + delay) + work;
        self.observers
            .expect(frame, self.gpu_free, News::Finished(serial));
        self.gpu_free
    }

    /// When the swapchain has an image for the next frame: when the one before it in line flips.
    pub fn image_free(&self) -> Duration {
        let releaser = (self.flips.len() + 1).checked_sub(self.machine.images);
        releaser.map_or(Duration::ZERO, |frame| self.flips[frame])
    }

    /// Queues the frame just drawn for display.
    pub fn present(&mut self, id: FrameId, watched: bool) {
        let frame = self.flips.len();
        let period = match self.machine.display_change {
            Some((from, hz)) if frame >= from => ms(1e3 / hz),
            _ => self.screen.period().unwrap_or_default(),
        };
        let previous = self.flips.last().copied().unwrap_or_default();
        let ready = self.gpu_free + self.machine.latch;
        let flip = match self.screen {
            Screen::Fixed { .. } => {
                let refreshes = ready
                    .saturating_sub(previous)
                    .div_duration_f64(period)
                    .ceil();
                previous + period * (refreshes as u32).max(1)
            }
            _ => ready.max(previous + period),
        };
        self.flips.push(flip);
        if watched {
            self.observers.expect(frame, flip, News::Flipped(id));
        }
    }
}
