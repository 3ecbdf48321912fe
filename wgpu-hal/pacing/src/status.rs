//! What is running, and why.

use std::fmt;
use std::time::Duration;

use crate::activity::Activity;
use crate::capabilities::FlipClock;
use crate::reason::Reason;
use crate::settings::{Backend, Mode};

/// Which back end runs, or why none does. It prints as one line for a log or a settings screen.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Status {
    /// The back end that paces the next frame. `None` where none can. A frame limit still holds
    /// then, unless the device is gone or low latency is disabled.
    pub backend: Option<Backend>,
    /// Why that is not NVIDIA Reflex, or why there is none.
    pub reason: Option<Reason>,
    /// What the pacer is doing now.
    pub activity: Activity,
    /// The mode that was asked for.
    pub mode: Mode,
    /// The frame limit that was asked for.
    pub frame_limit: Option<Duration>,
    /// How many frames a back end has paced. A mode that is on does nothing while this stays zero.
    pub frames: u64,
    /// How long those frames have slept in all.
    pub slept: Duration,
    /// What times the pacing window's flips. `None` unless there is such a window, with vsync.
    pub display_clock: Option<FlipClock>,
}

impl Status {
    fn is_over(&self) -> bool {
        matches!(self.reason, Some(Reason::DeviceGone))
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.backend {
            Some(backend) => write!(f, "low latency {}: {backend}", self.mode)?,
            None if self.frames > 0 && !self.is_over() => {
                write!(f, "frame limit and timings only")?
            }
            None => write!(f, "low latency is inert")?,
        }
        if let Some(reason) = self.reason {
            write!(f, " ({reason})")?;
        }
        if self.backend.is_none() && (self.frames == 0 || self.is_over()) {
            return Ok(());
        }
        if self.activity != Activity::Off {
            write!(f, ", {}", self.activity)?;
        }
        if let Some(limit) = self.frame_limit {
            write!(f, ", limited to {:.1} fps", 1.0 / limit.as_secs_f64())?;
        }
        if let Some(clock) = self.display_clock {
            write!(f, "; display clock: {clock}")?;
        }
        match self.frames {
            0 => write!(f, "; no frame has slept yet"),
            frames => {
                let mean = self.slept.as_secs_f64() * 1e3 / frames as f64;
                write!(f, "; slept {mean:.2} ms a frame up to frame {frames}")
            }
        }
    }
}
