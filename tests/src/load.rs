//! A game whose frames queue unless something paces them, on each behaviour of the emulated driver.

use std::time::{Duration, Instant};

use latency_rig::{Config, Display, Layer, Sleep};
use wgpu_core_shim::{Backend, LowLatency, Mode, Reason};

use crate::v30::{Gpu, Window, wgpu};

const CPU_TIME: Duration = Duration::from_millis(3);
/// Slow, like the GPU, so that the host's own delays are a small part of a frame.
const REFRESH_HZ: f64 = 30.0;
/// wgpu 30 makes a submit of its own for each present, and the modelled GPU times both.
const SUBMITS: u32 = 2;

/// What frames queue for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bottleneck {
    /// The display, under FIFO.
    Display,
    /// The GPU, under Immediate.
    Gpu,
}

impl Bottleneck {
    /// A machine with this bottleneck, whose driver's sleep does `sleep`.
    pub fn machine(self, sleep: Sleep) -> Config {
        let gpu_time = Duration::from_millis(match self {
            Self::Display => 12,
            Self::Gpu => 24,
        });
        Config {
            sleep,
            display: Display::fixed(REFRESH_HZ),
            modelled_gpu: Some(gpu_time / SUBMITS),
            ..Config::default()
        }
    }

    /// The window's present mode.
    pub fn present_mode(self) -> wgpu::PresentMode {
        match self {
            Self::Display => wgpu::PresentMode::Fifo,
            Self::Gpu => wgpu::PresentMode::Immediate,
        }
    }
}

/// How a game uses the library.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Integration {
    /// It calls `begin_frame`.
    Shim,
    /// It has only the patch, and runs with [`Self::variables`].
    Variables,
}

impl Integration {
    /// The variables that its process needs.
    pub fn variables(self) -> &'static [(&'static str, &'static str)] {
        match self {
            Self::Shim => &[],
            Self::Variables => &[("WGPU_LOW_LATENCY", "on")],
        }
    }
}

/// The game, with low latency on.
#[allow(missing_docs, reason = "the types say it")]
pub struct Game {
    pub window: Window,
    pub latency: LowLatency,
    integration: Integration,
}

/// What the layer's display saw of some frames.
#[derive(Clone, Copy, Debug)]
pub struct Figures {
    /// The median time from reading input to the flip.
    pub latency: Duration,
    /// Frames a second.
    pub rate: f64,
}

impl Game {
    /// Opens its window.
    pub fn open(bottleneck: Bottleneck, integration: Integration) -> Self {
        let gpu = Gpu::open();
        let latency = LowLatency::new(&gpu.queue);
        if integration == Integration::Shim {
            latency.set_mode(Mode::On);
        }
        Self {
            window: gpu.window(bottleneck.present_mode()),
            latency,
            integration,
        }
    }

    /// Runs a frame, and returns when it read its input.
    pub fn frame(&self) -> Instant {
        let frame = (self.integration == Integration::Shim).then(|| self.latency.begin_frame());
        let input = Instant::now();
        std::thread::sleep(CPU_TIME);
        let _render = frame.map(|frame| frame.begin_render());
        self.window.draw();
        input
    }

    /// Runs up to `frames` frames, and stops as soon as Reflex no longer paces. Returns why.
    pub fn leaves_reflex_within(&self, frames: usize) -> Option<Reason> {
        (0..frames).find_map(|_| {
            self.frame();
            let status = self.latency.status();
            assert_eq!(
                status.backend == Some(Backend::Nvidia),
                status.reason.is_none()
            );
            status.reason
        })
    }

    /// Runs that many frames, and returns when each read its input and when it flipped.
    fn watch(&self, frames: usize) -> (Vec<Instant>, Vec<Instant>) {
        // More than can be queued, so that the measured ones have flipped.
        const AFTERWARDS: usize = 5;
        let inputs = Vec::from_iter((0..frames + AFTERWARDS).map(|_| self.frame()));
        let flips = Layer::get().take_flips().into_iter();
        let flips = flips
            .filter(|flip| flip.presented.instant() > inputs[0])
            .take(frames);
        let shown = Vec::from_iter(flips.map(|flip| flip.shown().expect("it flips").instant()));
        (inputs, shown)
    }

    /// The median number of earlier frames that have yet to flip when one reads its input.
    pub fn frames_in_flight(&self, frames: usize) -> usize {
        let (inputs, shown) = self.watch(frames);
        let waiting = |frame| {
            shown[..frame]
                .iter()
                .filter(|&&at| at > inputs[frame])
                .count()
        };
        let mut counts = Vec::from_iter((0..frames).map(waiting));
        counts.sort();
        counts[frames / 2]
    }

    /// Runs that many frames, and measures them.
    pub fn measure(&self, frames: usize) -> Figures {
        let (inputs, shown) = self.watch(frames);
        let mut latencies = Vec::from_iter(shown.iter().zip(inputs).map(|(&at, input)| at - input));
        latencies.sort();
        Figures {
            latency: latencies[frames / 2],
            rate: (frames - 1) as f64 / (shown[frames - 1] - shown[0]).as_secs_f64(),
        }
    }
}
