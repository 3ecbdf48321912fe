//! Ways to keep a frame loop from running ahead.

use std::fmt;

use wgpu_core_shim::{Backend, Mode};

/// One way to keep a frame loop from running ahead.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, clap::ValueEnum)]
pub enum Strategy {
    /// Three frames in flight, as with wgpu's default swapchain
    Three,
    /// Two in flight, as with `desired_maximum_frame_latency = 1`
    Two,
    /// Wait for idle after each frame
    Idle,
    /// A frame limit 2% under the rate with three in flight
    Limiter,
    /// This project's software pacer
    Pacer,
    /// NVIDIA Reflex; needs --window
    Nvidia,
    /// Three in flight, with the library timing the frames
    #[value(skip)]
    Off,
    /// Whichever pacer the library chooses
    #[value(skip)]
    Automatic,
}

impl Strategy {
    /// Whether the budget matters to it.
    pub(crate) fn has_budget(self) -> bool {
        self == Self::Pacer
    }

    /// The library's settings. No back end means the automatic choice.
    pub(crate) fn pacing(self) -> (Mode, Option<Backend>) {
        match self {
            Self::Pacer => (Mode::On, Some(Backend::Software)),
            Self::Nvidia => (Mode::On, Some(Backend::Nvidia)),
            Self::Automatic => (Mode::On, None),
            _ => (Mode::Off, Some(Backend::Software)),
        }
    }

    pub(crate) fn frames_in_flight(self) -> usize {
        if self == Self::Two { 2 } else { 3 }
    }
}

impl fmt::Display for Strategy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Three => "3 in flight",
            Self::Two => "2 in flight",
            Self::Idle => "wait for idle",
            Self::Limiter => "frame limiter",
            Self::Pacer => "software pacer",
            Self::Nvidia => "NVIDIA Reflex",
            Self::Off => "off",
            Self::Automatic => "automatic",
        })
    }
}
