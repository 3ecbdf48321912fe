//! What a device can do.

use std::fmt;

use crate::reason::Reason;

/// What tells when a frame reaches the screen, from the best to the last resort.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum FlipClock {
    /// `VK_EXT_present_timing`: the driver tells the refresh period and each flip's true time.
    PresentTiming,
    /// Present wait: a thread waits for each flip, and sees it a little late.
    PresentWait,
    /// No flip is timed. A full swapchain blocks acquire or present, which shows the refresh period.
    BlockedCalls,
}

impl fmt::Display for FlipClock {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::PresentTiming => "present timing",
            Self::PresentWait => "present wait",
            Self::BlockedCalls => "blocked calls",
        })
    }
}

/// What a device offers, whatever the settings are. It is known before the first frame, so a
/// settings menu can tell whether to offer Reflex and Boost.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Capabilities {
    /// The revision of `VK_NV_low_latency2`, or why NVIDIA Reflex and Boost cannot run.
    pub reflex: Result<u32, Reason>,
    /// Whether the software pacer can run, or why not.
    pub software_pacer: Result<(), Reason>,
    /// Whether the time at which a frame reaches the screen can be measured.
    pub flip_timing: bool,
    /// How that is done: for the pacing window or, until there is one, at best on this device.
    pub display_clock: FlipClock,
    /// Whether the GPU stamps the start and end of its work. Otherwise a waiting thread times it.
    pub gpu_timestamps: bool,
}

impl Capabilities {
    /// Those of a device that has nothing, for `reason`.
    #[doc(hidden)]
    pub fn none(reason: Reason) -> Self {
        Self {
            reflex: Err(reason),
            software_pacer: Err(reason),
            flip_timing: false,
            display_clock: FlipClock::BlockedCalls,
            gpu_timestamps: false,
        }
    }
}

impl fmt::Display for Capabilities {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.reflex {
            Ok(revision) => write!(f, "NVIDIA Reflex: revision {revision}")?,
            Err(reason) => write!(f, "NVIDIA Reflex: no ({reason})")?,
        }
        match self.software_pacer {
            Ok(()) => write!(f, "; software pacer: yes")?,
            Err(reason) => write!(f, "; software pacer: no ({reason})")?,
        }
        let [flips, stamps] =
            [self.flip_timing, self.gpu_timestamps].map(|has| if has { "yes" } else { "no" });
        write!(f, "; flip timing: {flips}; GPU timestamps: {stamps}")?;
        write!(f, "; display clock: {}", self.display_clock)
    }
}
