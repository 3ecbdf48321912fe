//! What the user chooses.

pub(crate) mod saved;
#[cfg(feature = "serde")]
pub(crate) mod serialized;
pub(crate) mod words;

use std::fmt;
use std::time::Duration;

use crate::budget::Budget;

/// How hard to work for low latency. A frame limit and the timing reports work in every mode.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Mode {
    /// Frames queue as they do in stock wgpu.
    #[default]
    Off,
    /// Each frame starts late enough not to wait in a queue.
    On,
    /// As [`Self::On`], and NVIDIA's driver keeps the GPU's clocks up. The software pacer has no
    /// say over clocks, so there it is the same as `On`.
    Boost,
}

/// What decides how long each frame sleeps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Backend {
    /// NVIDIA Reflex, through `VK_NV_low_latency2`.
    Nvidia,
    /// This project's pacer, for any GPU.
    Software,
}

/// The kind of work that an application does on a second queue, outside its frames.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum OutOfBand {
    /// Submits, such as streaming or background compute.
    Render,
    /// Presents, such as those of generated frames.
    Present,
}

/// One device's settings. They outlive its swapchains.
///
/// They print as, and are read from, text such as
/// `mode=on, fps=141, budget=3%, backend=auto, tags=off`. With the feature `serde` they are a map
/// with the same keys. A missing key keeps its default, and an unknown one is skipped.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Settings {
    /// How hard to work for low latency.
    pub mode: Mode,
    /// The shortest interval between frames.
    pub frame_limit: Option<Duration>,
    /// The share of the frame rate that pacing may cost.
    pub budget: Budget,
    /// The back end to prefer.
    pub backend: Option<Backend>,
    /// Whether every submit is tagged with its frame.
    pub explicit_attribution: bool,
}

impl fmt::Display for Mode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Off => "off",
            Self::On => "on",
            Self::Boost => "boost",
        })
    }
}

impl fmt::Display for Backend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Nvidia => "NVIDIA Reflex",
            Self::Software => "software pacer",
        })
    }
}
