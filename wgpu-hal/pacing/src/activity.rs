//! What the pacer is doing now.

use std::fmt;

/// What the pacer is doing now. It prints as a few words for a log or a HUD.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Activity {
    /// The mode is off, or no back end can run.
    #[default]
    Off,
    /// It is learning the load or the display, or checking what its sleep costs.
    Measuring,
    /// Frames start just in time for their flips.
    PacingToDisplay,
    /// Frames start just in time for the GPU, or for the render thread.
    PacingToGpu,
    /// NVIDIA's driver decides when frames start.
    PacingByDriver,
    /// It does not sleep, because that would not lower the latency.
    NothingToGain(NoGain),
    /// The guard has found that sleeping does harm. It tries again later.
    Paused(Harm),
}

/// Why sleeping would not lower the latency.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum NoGain {
    /// The thread that reads input sets the frame rate, so no frame waits in a queue.
    CpuBound,
    /// The frame limit already keeps frames out of queues.
    Limited,
    /// Frames are so long or so uneven that they need the whole swapchain to make their flips.
    NeedsTheQueue,
}

/// What sleeping did, measured against frames that did not sleep.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Harm {
    /// It cost clearly more of the frame rate than the budget. `Summary::cost` has the figure.
    FrameRate,
    /// Hitches came every few seconds.
    Hitches,
}

impl fmt::Display for Activity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Off => "not pacing",
            Self::Measuring => "measuring",
            Self::PacingToDisplay => "pacing to the display",
            Self::PacingToGpu => "pacing to the GPU",
            Self::PacingByDriver => "pacing through the driver",
            Self::NothingToGain(NoGain::CpuBound) => "nothing to gain: the CPU sets the rate",
            Self::NothingToGain(NoGain::Limited) => "nothing to gain: the limit sets the rate",
            Self::NothingToGain(NoGain::NeedsTheQueue) => "nothing to gain: frames need the queue",
            Self::Paused(Harm::FrameRate) => "paused by the guard: sleeping cost frame rate",
            Self::Paused(Harm::Hitches) => "paused by the guard: hitches came too often",
        })
    }
}
