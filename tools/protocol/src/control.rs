//! The way into a loaded layer, and what it reports.

use std::ffi::c_void;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{Config, Fault, Handle, PresentId, Quirks, Timestamp};

/// The layer's name in its manifest.
pub const LAYER_NAME: &str = "VK_LAYER_WGPU_latency_test";
/// The variable that holds the first [`Config`], as JSON.
pub const CONFIG_VARIABLE: &str = "LATENCY_LAYER_CONFIG";
/// The variable that names a folder in which each process writes its records to `PID.jsonl`.
pub const LOG_VARIABLE: &str = "LATENCY_LAYER_LOG_DIR";
/// Set when the validation layer above does not know that `vkLatencySleepNV` signals a semaphore.
/// The layer then sends that signal through the whole chain, as the application would.
pub const ANNOUNCE_SIGNALS_VARIABLE: &str = "LATENCY_LAYER_ANNOUNCE_SIGNALS";
/// What the layer prints on standard error when it loses a device.
pub const LOSS_NOTICE: &str = "test layer: a device is now lost";
/// Set in the id of a window that does not exist. X11 never uses the top three bits of an id.
pub const VIRTUAL_WINDOW_BIT: u32 = 1 << 31;
/// The exported [`Control`] function.
pub const CONTROL_SYMBOL: &str = "latency_layer_control";

/// Receives the JSON reply to a request. The bytes last only for the call.
pub type Reply = unsafe extern "C" fn(context: *mut c_void, json: *const u8, length: usize);
/// Carries out one JSON [`Request`], and calls `reply` before it returns.
pub type Control =
    unsafe extern "C" fn(json: *const u8, length: usize, reply: Reply, context: *mut c_void);

/// A command or a question for the layer.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Request {
    /// Replies with the [`Config`].
    Config,
    /// Replaces the settings.
    SetConfig(Config),
    /// Replaces the quirks.
    SetQuirks(Quirks),
    /// Sets how long the modelled GPU takes for each later submit.
    SetGpuTime(Duration),
    /// Adds a fault.
    Inject(Fault),
    /// Removes all faults.
    ClearFaults,
    /// Loses every device that exists.
    LoseDevices,
    /// Replies with the events so far.
    Events,
    /// Replies with the events so far, and forgets them.
    TakeEvents,
    /// Replies with the violations so far.
    Violations,
    /// Replies with the violations so far, and forgets them.
    TakeViolations,
    /// Replies with the [`Flip`]s so far, and forgets them.
    TakeFlips,
    /// Replies with the [`Counts`].
    Counts,
    /// Replies with the [`Totals`].
    Totals,
}

/// The application's live objects. The layer's own are left out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[allow(missing_docs, reason = "each field counts what it names")]
pub struct Counts {
    pub instances: i64,
    pub devices: i64,
    pub surfaces: i64,
    pub swapchains: i64,
    pub semaphores: i64,
    pub fences: i64,
}

/// What has happened since the layer was loaded.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Totals {
    /// Instances created.
    pub instances: u64,
    /// Those of them that had the Khronos validation layer above this one.
    pub validated_instances: u64,
    /// Times that a fault hit a call.
    pub fault_hits: u64,
}

/// What became of one present.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Flip {
    /// Its swapchain.
    pub swapchain: Handle,
    /// Its id, if it had one.
    pub present_id: Option<PresentId>,
    /// When the application presented.
    pub presented: Timestamp,
    /// When the GPU had finished the frame; never before `presented`.
    pub gpu_done: Timestamp,
    /// Whether it was shown.
    pub outcome: Outcome,
}

/// How a present ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Outcome {
    /// It reached the screen at this time.
    Shown(Timestamp),
    /// Mailbox replaced it with a later one.
    Replaced,
    /// It failed, or its swapchain was destroyed first.
    Discarded,
}

impl Flip {
    /// When it reached the screen, if it did.
    pub fn shown(&self) -> Option<Timestamp> {
        match self.outcome {
            Outcome::Shown(time) => Some(time),
            Outcome::Replaced | Outcome::Discarded => None,
        }
    }
}
