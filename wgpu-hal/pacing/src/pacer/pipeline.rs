//! How a frame passes through the main thread, the render thread and the GPU.
//!
//! ```text
//!            wake        start                free
//! main        |simulation|
//! renderer               |------ render ------|
//! GPU                    |- lead -|---------- gpu ----------|
//!                               ready                     drawn
//! ```
//!
//! Each stage waits for the frame before to leave it. In a game with one thread, that thread is
//! both `main` and `renderer`.

use crate::time::{Span, Time};

/// A stage holds the loop back once it is this many times as slow as the display and the limit.
pub(super) const CLEARLY_SLOWER: f64 = 1.005;

/// How long a frame's stages take when nothing makes them wait.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Stages {
    pub simulation: Span,
    /// Until the thread that renders can turn to the next frame.
    pub render: Span,
    /// How much longer the driver keeps that thread waiting.
    pub blocked: Span,
    /// From the start of rendering until the GPU can work through the frame without a gap.
    pub lead: Span,
    /// From then until it is drawn. That includes what others do on the GPU meanwhile.
    pub gpu: Span,
    /// With two swapchain images, the acquire waits for the frame before to be drawn and shown.
    /// The work that follows it then cannot overlap that frame's, and this much of `lead` is such.
    pub serial: Span,
    /// Whether the next frame can be simulated while this one is rendered.
    pub pipelined: bool,
}

impl Stages {
    /// From waking to the end of the GPU's work.
    pub fn floor(&self) -> Span {
        self.simulation + self.lead + self.gpu
    }

    /// The main thread's time.
    pub fn main(&self) -> Span {
        match self.pipelined {
            true => self.simulation,
            false => self.simulation + self.render,
        }
    }

    /// The time of the slowest stage that has a queue in front of it. A render thread that is
    /// blocked for longer than the GPU works is waiting for the display.
    pub fn queued(&self) -> Span {
        let gpu = self.gpu + self.serial;
        match self.pipelined {
            true => gpu.max(self.render + self.blocked.min(self.gpu)),
            false => gpu,
        }
    }

    /// The same frame with a driver that never blocks.
    pub fn unblocked(self) -> Self {
        let blocked = Span::ZERO;
        Self { blocked, ..self }
    }

    /// The shortest interval at which such frames could follow each other.
    pub fn busiest(&self) -> Span {
        self.main().max(self.unblocked().queued())
    }
}

/// When each stage is free for the next frame.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Pipeline {
    pub main: Time,
    pub renderer: Time,
    pub gpu: Time,
}

impl Pipeline {
    /// Passes a frame that starts at `wake`, or as soon after as the main thread is free.
    pub fn pass(self, wake: Time, frame: &Stages) -> Self {
        let wake = wake.max(self.main);
        let start = (wake + frame.simulation).max(self.renderer);
        Self {
            main: wake + frame.main(),
            renderer: start + frame.render + frame.blocked,
            gpu: (start + frame.lead).max(self.gpu + frame.serial) + frame.gpu,
        }
    }

    /// The latest start from which a frame is drawn as soon as from any earlier one.
    pub fn just_in_time(self, frame: &Stages) -> Time {
        let for_gpu = self.gpu + frame.serial - frame.lead;
        match frame.pipelined {
            true => for_gpu.max(self.renderer) - frame.simulation,
            false => for_gpu - frame.simulation,
        }
    }
}
