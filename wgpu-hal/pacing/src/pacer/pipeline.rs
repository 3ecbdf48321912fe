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
    pub in_turn: Span,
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
        let gpu = self.gpu + self.in_turn;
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
            gpu: (start + frame.lead).max(self.gpu + frame.in_turn) + frame.gpu,
        }
    }

    /// The latest start from which a frame is drawn as soon as from any earlier one.
    pub fn just_in_time(self, frame: &Stages) -> Time {
        let for_gpu = self.gpu + frame.in_turn - frame.lead;
        match frame.pipelined {
            true => for_gpu.max(self.renderer) - frame.simulation,
            false => for_gpu - frame.simulation,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::time::at;

    /// 2 ms of simulation and 3 of rendering, whose first submit after 1 ms begins 10 on the GPU.
    fn stages(pipelined: bool) -> Stages {
        Stages {
            simulation: Span::millis(2),
            render: Span::millis(3),
            lead: Span::millis(1),
            gpu: Span::millis(10),
            pipelined,
            ..Stages::default()
        }
    }

    #[test]
    fn a_frame_that_starts_just_in_time_is_drawn_as_soon_as_an_earlier_one() {
        let frame = stages(false);
        let first = Pipeline::default().pass(at(0.0), &frame);
        assert_eq!(first.just_in_time(&frame), at(10.0));
        let drawn = [0.0, 10.0, 11.0].map(|wake| first.pass(at(wake), &frame).gpu);
        assert_eq!(drawn, [23.0, 23.0, 24.0].map(at));
    }

    #[test]
    fn a_slow_render_thread_sets_that_time_instead_of_the_gpu() {
        let render = Span::millis(20);
        let frame = Stages {
            render,
            ..stages(true)
        };
        let first = Pipeline::default().pass(at(0.0), &frame);
        assert_eq!(first.just_in_time(&frame), at(20.0));
        assert_eq!([frame.main(), frame.queued()], [Span::millis(2), render]);
    }

    #[test]
    fn work_that_must_wait_its_turn_adds_to_the_gpus() {
        let frame = Stages {
            in_turn: Span::millis(1),
            ..stages(false)
        };
        assert_eq!(frame.busiest(), Span::millis(11));
    }
}
