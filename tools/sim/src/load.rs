//! What a frame loop does, frame by frame.

use std::time::Duration;

use wgpu_hal_pacing::Budget;

/// That many milliseconds.
pub fn ms(count: f64) -> Duration {
    Duration::from_secs_f64(count / 1e3)
}

/// One frame's work.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Work {
    /// How long the program first waits for input, as an editor does.
    pub idle: Duration,
    /// CPU time before rendering.
    pub simulation: Duration,
    /// CPU time spent rendering.
    pub render: Duration,
    /// GPU time.
    pub gpu: Duration,
    /// Rendering and GPU time are cut into this many equal parts, with a submit after each. A
    /// frame with none draws nothing, as in a hidden window.
    pub submits: u32,
}

impl Work {
    /// Milliseconds of each kind, in one submit.
    pub fn new(simulation: f64, render: f64, gpu: f64) -> Self {
        Self {
            idle: Duration::ZERO,
            simulation: ms(simulation),
            render: ms(render),
            gpu: ms(gpu),
            submits: 1,
        }
    }

    /// The same, with half of `cpu` simulating and half rendering.
    pub fn plain(cpu: f64, gpu: f64) -> Self {
        Self::new(cpu / 2.0, cpu / 2.0, gpu)
    }

    /// A frame that only simulates, for so many milliseconds.
    pub fn undrawn(simulation: f64) -> Self {
        Self {
            submits: 0,
            ..Self::new(simulation, 0.0, 0.0)
        }
    }

    /// Whether it draws anything.
    pub fn draws(&self) -> bool {
        self.submits > 0
    }

    /// Its latency with no waiting anywhere.
    pub fn floor(&self) -> Duration {
        let overlapped = self.render.min(self.gpu) / self.submits.max(1);
        self.simulation + self.render.max(self.gpu) + overlapped
    }
}

/// How a frame gets from its simulation to its rendering.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HandOver {
    /// One thread does both.
    None,
    /// The main thread marks the end of the simulation, then waits for the render thread.
    Marked,
    /// It waits without saying so.
    Unmarked,
    /// It puts the frame in a queue of one, and goes on.
    Queued,
}

/// Where frames go.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Screen {
    /// Nowhere.
    Offscreen,
    /// To a FIFO swapchain with a fixed refresh rate.
    Fixed {
        /// Refreshes a second.
        hz: f64,
        /// Whether flips can be seen.
        present_wait: bool,
    },
    /// To a FIFO swapchain that refreshes on demand.
    Variable {
        /// The most refreshes a second.
        hz: f64,
        /// Whether flips can be seen.
        present_wait: bool,
    },
}

impl Screen {
    /// A fixed refresh rate, with present wait.
    pub fn fixed(hz: f64) -> Self {
        let present_wait = true;
        Self::Fixed { hz, present_wait }
    }

    /// A variable one, with present wait.
    pub fn variable(hz: f64) -> Self {
        let present_wait = true;
        Self::Variable { hz, present_wait }
    }

    /// Whether its flips can be timed.
    pub fn has_present_wait(self) -> bool {
        match self {
            Self::Offscreen => true,
            Self::Fixed { present_wait, .. } | Self::Variable { present_wait, .. } => present_wait,
        }
    }

    /// The same kind of display at another refresh rate.
    pub fn at(self, hz: f64) -> Self {
        match self {
            Self::Offscreen => self,
            Self::Fixed { present_wait, .. } => Self::Fixed { hz, present_wait },
            Self::Variable { present_wait, .. } => Self::Variable { hz, present_wait },
        }
    }

    /// The shortest time between flips.
    pub fn period(self) -> Option<Duration> {
        match self {
            Self::Offscreen => None,
            Self::Fixed { hz, .. } | Self::Variable { hz, .. } => Some(ms(1e3 / hz)),
        }
    }
}

/// A frame loop.
#[derive(Clone, Debug)]
pub struct Load {
    /// Each frame's work.
    pub frames: Vec<Work>,
    /// Whether it has a render thread, and how frames get there.
    pub hand_over: HandOver,
    /// Where its frames go.
    pub screen: Screen,
    /// The frame limit that its user sets.
    pub limit: Option<Duration>,
    /// The budget that its user sets.
    pub budget: Budget,
}

impl Load {
    /// `count` offscreen frames on one thread.
    pub fn new(count: usize, work: impl FnMut(usize) -> Work) -> Self {
        Self {
            frames: (0..count).map(work).collect(),
            hand_over: HandOver::None,
            screen: Screen::Offscreen,
            limit: None,
            budget: Budget::default(),
        }
    }

    /// With a render thread.
    pub fn pipelined(self, hand_over: HandOver) -> Self {
        Self { hand_over, ..self }
    }

    /// On a display.
    pub fn on(self, screen: Screen) -> Self {
        Self { screen, ..self }
    }

    /// With a frame limit.
    pub fn limited(self, fps: f64) -> Self {
        let limit = Some(ms(1e3 / fps));
        Self { limit, ..self }
    }

    /// With another budget than the default.
    pub fn with_budget(self, budget: Budget) -> Self {
        Self { budget, ..self }
    }

    /// In bursts of so many frames, with `idle` before each.
    pub fn in_bursts(mut self, frames: usize, idle: Duration) -> Self {
        for work in self.frames.iter_mut().step_by(frames) {
            work.idle = idle;
        }
        self
    }

    /// With each frame's CPU and GPU time off by up to `share`, uniformly and independently.
    pub fn jittered(mut self, share: f64, seed: u64) -> Self {
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut factor = || 1.0 + share * (rng.f64() * 2.0 - 1.0);
        for work in &mut self.frames {
            let (cpu, gpu) = (factor(), factor());
            work.simulation = work.simulation.mul_f64(cpu);
            work.render = work.render.mul_f64(cpu);
            work.gpu = work.gpu.mul_f64(gpu);
        }
        self
    }
}
