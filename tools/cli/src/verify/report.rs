//! The verdict, and its wording.

use std::fmt;
use std::process::ExitStatus;

use latency_rig::{FrameId, Marker, Violation};

/// How many different broken rules a report spells out.
const VIOLATIONS_SHOWN: usize = 10;

/// A kind of mistake. Its `Display` says what is wrong and what to do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "`Display` describes each")]
pub enum Mistake {
    NoVulkan,
    NotUsed,
    NoMarkers,
    NoSleep,
    ExtraSleep,
    MisplacedSleep,
    SleepNotAwaited,
    MissingMarker(Marker),
    RepeatedMarker(Marker),
    MarkerOutOfOrder { marker: Marker, after: Marker },
    FirstIdNotOne,
    IdGap,
    IdBackwards,
    UnmarkedPresent,
    NoPresentId,
    PresentIdNotIncreasing,
    NoOptIn,
    ModeNeverOn,
    ModeLost,
}

impl fmt::Display for Mistake {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::NoVulkan => "The program created no Vulkan device.",
            Self::NotUsed => "Reflex was never used: there was no sleep and no marker.",
            Self::NoMarkers => "No marker was ever sent.",
            Self::NoSleep => "A frame started with no sleep. Sleep once before each frame, while the mode is on or has a minimum interval.",
            Self::ExtraSleep => "A frame slept more than once. Sleep once a frame, however many windows there are.",
            Self::MisplacedSleep => "A sleep came in the middle of a frame. It belongs just before SIMULATION_START.",
            Self::SleepNotAwaited => "A frame started without waiting for its sleep's semaphore, so it did not sleep.",
            Self::MissingMarker(marker) => return write!(f, "A frame has no {marker:?} marker."),
            Self::RepeatedMarker(marker) => return write!(f, "A frame has {marker:?} twice. Give each frame a new id, and mark one window only."),
            Self::MarkerOutOfOrder { marker, after } => return write!(f, "Markers are out of order: {marker:?} came after {after:?}."),
            Self::FirstIdNotOne => "Frame ids do not start at 1.",
            Self::IdGap => "Frame ids have a gap.",
            Self::IdBackwards => "A frame started with a lower id than the one before it.",
            Self::UnmarkedPresent => "The pacing window presented outside PRESENT_START and PRESENT_END.",
            Self::NoPresentId => "A frame was presented with no present id.",
            Self::PresentIdNotIncreasing => "A swapchain's present ids do not increase.",
            Self::NoOptIn => "A pacing swapchain did not opt in with VkSwapchainLatencyCreateInfoNV.",
            Self::ModeNeverOn => "Low-latency mode was never turned on.",
            Self::ModeLost => "The mode was lost on a resize. Set it again on each new swapchain.",
        })
    }
}

/// A mistake, and how often it was made.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Finding {
    /// What was wrong.
    pub mistake: Mistake,
    /// How many times.
    pub count: usize,
    /// The frame in which it first happened, where that can be told.
    pub first_frame: Option<FrameId>,
}

/// What a log shows. Its `Display` is the text for the user, and ends in `PASS` or `FAIL`.
#[derive(Clone, Debug, Default)]
pub struct Report {
    /// Frames that had a marker.
    pub frames: usize,
    /// Calls of `vkLatencySleepNV`.
    pub sleeps: usize,
    /// Presents, on any window.
    pub presents: usize,
    /// Swapchains created.
    pub swapchains: usize,
    /// The mistakes.
    pub findings: Vec<Finding>,
    /// The Vulkan rules that the layer saw broken.
    pub violations: Vec<Violation>,
    /// How the program ended, if it failed.
    pub failed_exit: Option<ExitStatus>,
}

impl Report {
    /// Whether the integration is right.
    pub fn passed(&self) -> bool {
        self.findings.is_empty() && self.violations.is_empty() && self.failed_exit.is_none()
    }

    /// Whether this mistake was made.
    pub fn has(&self, mistake: Mistake) -> bool {
        self.findings
            .iter()
            .any(|finding| finding.mistake == mistake)
    }

    pub(super) fn note(&mut self, mistake: Mistake, frame: Option<FrameId>) {
        match self
            .findings
            .iter_mut()
            .find(|finding| finding.mistake == mistake)
        {
            Some(finding) => finding.count += 1,
            None => self.findings.push(Finding {
                mistake,
                count: 1,
                first_frame: frame,
            }),
        }
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            frames,
            sleeps,
            presents,
            swapchains,
            ..
        } = self;
        writeln!(
            f,
            "Frames: {frames}. Sleeps: {sleeps}. Presents: {presents}. Swapchains: {swapchains}."
        )?;
        for &Finding {
            mistake,
            count,
            first_frame,
        } in &self.findings
        {
            match (count, first_frame) {
                (1, None) => writeln!(f, "- {mistake}"),
                (1, Some(FrameId(frame))) => writeln!(f, "- {mistake} (once, in frame {frame})"),
                (_, None) => writeln!(f, "- {mistake} ({count} times)"),
                (_, Some(FrameId(frame))) => {
                    writeln!(f, "- {mistake} ({count} times, first in frame {frame})")
                }
            }?;
        }
        let mut left: Vec<_> = self
            .violations
            .iter()
            .map(|violation| &violation.message)
            .collect();
        for _ in 0..VIOLATIONS_SHOWN {
            let Some(&message) = left.first() else { break };
            match left.extract_if(.., |other| *other == message).count() {
                1 => writeln!(f, "- {message}"),
                count => writeln!(f, "- {message} ({count} times)"),
            }?;
        }
        if !left.is_empty() {
            writeln!(f, "- Rules were broken {} more times.", left.len())?;
        }
        if let Some(status) = self.failed_exit {
            writeln!(f, "- The program ended with {status}.")?;
        }
        f.write_str(if self.passed() { "PASS" } else { "FAIL" })
    }
}
