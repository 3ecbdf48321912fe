//! The machine that the layer pretends to be.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{Function, PresentMode};

/// What the layer offers. Devices and swapchains keep the settings they were created under.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// Whether VK_NV_low_latency2 is offered. The driver's own is never used.
    pub low_latency: LowLatency2,
    /// What its sleep does.
    pub sleep: Sleep,
    /// Whether VK_KHR_present_id is offered.
    pub present_id: bool,
    /// Whether VK_KHR_present_wait is offered. It also needs `present_id`.
    pub present_wait: bool,
    /// Whether VK_EXT_present_timing and VK_KHR_present_id2 are offered, for virtual windows. With
    /// `present_wait`, so is VK_KHR_present_wait2.
    pub present_timing: bool,
    /// Whether the driver's timeline semaphores are shown.
    pub timeline_semaphores: bool,
    /// Whether the driver's calibrated timestamps are shown.
    pub timestamps: bool,
    /// Where presents go.
    pub display: Display,
    /// What `VkLatencySurfaceCapabilitiesNV` lists.
    pub optimised_present_modes: Vec<PresentMode>,
    /// Makes submits return at once, and each that has command buffers take at least this long.
    /// A timestamp in a submit's last command buffer includes that delay.
    pub modelled_gpu: Option<Duration>,
    /// Gives queue family 0 a second queue if the driver has only one.
    pub second_queue: bool,
    /// The driver that the device claims to have, in place of its own.
    pub identity: Option<Identity>,
    /// Functions for which `vkGetDeviceProcAddr` returns null. Validation supplies its own, so it must be off.
    pub missing_functions: Vec<Function>,
    /// Whether events are kept in memory. This takes effect at once. Without them, memory is bounded.
    pub log: bool,
}

/// All but present timing offered, on a 60 Hz virtual display, with the log on.
impl Default for Config {
    fn default() -> Self {
        Self {
            low_latency: LowLatency2::Revision3,
            sleep: Sleep::Idle,
            present_id: true,
            present_wait: true,
            present_timing: false,
            timeline_semaphores: true,
            timestamps: true,
            display: Display::fixed(60.0),
            optimised_present_modes: vec![
                PresentMode::IMMEDIATE,
                PresentMode::MAILBOX,
                PresentMode::FIFO,
            ],
            modelled_gpu: None,
            second_queue: false,
            identity: None,
            missing_functions: Vec::new(),
            log: true,
        }
    }
}

/// Which VK_NV_low_latency2 a device has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum LowLatency2 {
    /// None.
    Hidden,
    /// The revision whose timings call has another signature.
    Revision1,
    /// The revision that accepts submit tags and ignores them.
    Revision2,
    /// The revision with explicit attribution.
    Revision3,
}

impl LowLatency2 {
    /// The extension's `specVersion`, if it is offered.
    pub fn revision(self) -> Option<u32> {
        match self {
            Self::Hidden => None,
            Self::Revision1 => Some(1),
            Self::Revision2 => Some(2),
            Self::Revision3 => Some(3),
        }
    }
}

/// What `vkLatencySleepNV` does. Each keeps the minimum interval, except where it says otherwise.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Sleep {
    /// With the mode on, it starts each frame just in time for the GPU and the display.
    Paces,
    /// It paces, except on swapchains in a FIFO mode.
    PacesWithoutFifo,
    /// It paces, but only while submits carry a frame's id.
    PacesTagged,
    /// It never paces.
    #[default]
    Idle,
    /// With the mode on, it sleeps a whole frame longer than it should.
    TooLong,
    /// It paces, and with the mode off it ignores the minimum interval.
    NoIntervalWhileOff,
    /// The extension is listed, and `vkCreateDevice` refuses it.
    Refused,
}

impl Sleep {
    /// Every behaviour.
    pub const ALL: [Self; 7] = [
        Self::Paces,
        Self::PacesWithoutFifo,
        Self::PacesTagged,
        Self::Idle,
        Self::TooLong,
        Self::NoIntervalWhileOff,
        Self::Refused,
    ];
}

/// A driver's name and version, as `vkGetPhysicalDeviceProperties2` gives them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Identity {
    /// Its `VkDriverId`.
    pub driver: i32,
    /// Its `driverVersion`.
    pub version: u32,
}

/// Where presents go.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Display {
    /// To the driver's swapchain. A virtual window has none, and gets a fixed 60 Hz.
    PassThrough,
    /// To plain images, flipped by the layer's clock.
    Virtual(Refresh),
}

impl Display {
    /// A virtual display that refreshes `hz` times a second.
    pub fn fixed(hz: f64) -> Self {
        Self::Virtual(Refresh::Fixed(Duration::from_secs_f64(1.0 / hz)))
    }

    /// A virtual display that refreshes on demand, up to `hz` times a second.
    pub fn variable(hz: f64) -> Self {
        Self::Virtual(Refresh::Variable(Duration::from_secs_f64(1.0 / hz)))
    }
}

/// When a virtual display can flip.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Refresh {
    /// At every [`Timestamp`](crate::Timestamp) that is a multiple of this period.
    Fixed(Duration),
    /// Whenever this long has passed since the last flip.
    Variable(Duration),
}

/// Misbehaviour of the window system or the driver. Changes take effect at once.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Quirks {
    /// Present wait sees no flip. Images still circulate.
    pub window_hidden: bool,
    /// Present wait learns of flips only once in each such period.
    pub slow_present_wait: Option<Duration>,
    /// A present wait that times out returns `VK_ERROR_DEVICE_LOST`, as Mesa's does on X11.
    pub timeout_says_lost: bool,
    /// `vkLatencySleepNV` succeeds and never signals.
    pub sleep_never_signals: bool,
    /// Spoils the timing report of every frame whose id is a multiple of four.
    pub odd_report: Option<OddReport>,
    /// Spoils the results of present timing.
    pub odd_timing: Option<OddTiming>,
}

/// What is wrong with present timing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum OddTiming {
    /// No result ever comes, so the queue fills up, as under sway.
    NoAnswers,
    /// Each time is zero.
    ZeroTimes,
    /// The first time domain in the list counts the GPU's ticks.
    TicksFirst,
    /// The result of each present whose id is a multiple of four never comes, and keeps its slot.
    LosesResults,
    /// Variable refresh is reported with an interval of zero, as Mesa does.
    NoInterval,
}

/// What is wrong with a timing report.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum OddReport {
    /// Its id and times are all zero.
    Zeroed,
    /// It is a copy of the report before it.
    Repeated,
    /// Its times run backwards.
    Backward,
    /// Its id is three too low.
    BackwardId,
}
