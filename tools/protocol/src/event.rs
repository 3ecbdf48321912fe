//! The layer's log.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{
    FrameId, Handle, Marker, OutOfBandType, PresentId, PresentMode, StructureType, Timestamp,
    VkResult,
};

/// One line of a log file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Record {
    /// A call.
    Event(Event),
    /// A broken rule.
    Violation(Violation),
}

/// A broken rule, in plain words.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Violation {
    /// Who broke it.
    pub thread: Thread,
    /// What was wrong.
    pub message: String,
}

impl std::fmt::Display for Violation {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} (on thread {})", self.message, self.thread.name)
    }
}

/// A thread as the kernel knows it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Thread {
    /// Its id.
    pub id: i32,
    /// The first 15 bytes of its name.
    pub name: String,
}

/// A finished call. The log is in order of return.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Event {
    /// The caller.
    pub thread: Thread,
    /// When it entered the layer.
    pub began: Timestamp,
    /// When it left.
    pub ended: Timestamp,
    /// What it returned; success for a function that returns nothing.
    pub result: VkResult,
    /// The function and its arguments.
    pub call: Call,
}

/// A function and its arguments. Each `chain` lists the `pNext` structures in order.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs, reason = "variants and fields are named after Vulkan's")]
pub enum Call {
    CreateInstance {
        extensions: Vec<String>,
        chain: Vec<StructureType>,
    },
    DestroyInstance,
    EnumerateDeviceExtensions,
    GetFeatures {
        chain: Vec<StructureType>,
    },
    GetProperties {
        chain: Vec<StructureType>,
    },
    GetSurfaceCapabilities {
        surface: Handle,
    },
    GetSurfaceCapabilities2 {
        surface: Handle,
        chain: Vec<StructureType>,
    },
    CreateDevice {
        device: Handle,
        extensions: Vec<String>,
        chain: Vec<StructureType>,
        features: Features,
    },
    DestroyDevice {
        device: Handle,
    },
    DeviceWaitIdle {
        device: Handle,
    },
    CreateSemaphore {
        semaphore: Handle,
        timeline: bool,
    },
    DestroySemaphore {
        semaphore: Handle,
    },
    WaitSemaphores {
        semaphores: Vec<SemaphoreUse>,
        timeout: Duration,
    },
    SignalSemaphore {
        semaphore: Handle,
        value: u64,
    },
    GetSemaphoreCounterValue {
        semaphore: Handle,
    },
    CreateFence {
        fence: Handle,
    },
    WaitForFences {
        fences: Vec<Handle>,
        timeout: Duration,
    },
    GetFenceStatus {
        fence: Handle,
    },
    /// One event for each `VkSubmitInfo`.
    Submit(Submit),
    QueueWaitIdle {
        queue: Handle,
    },
    CreateSwapchain(SwapchainCreation),
    DestroySwapchain {
        swapchain: Handle,
    },
    Acquire {
        swapchain: Handle,
        image: Option<u32>,
    },
    /// One event for each swapchain of a `VkPresentInfoKHR`.
    Present(Present),
    WaitForPresent {
        swapchain: Handle,
        present_id: PresentId,
        timeout: Duration,
    },
    /// `mode` is `None` for a null pointer.
    SetSleepMode {
        swapchain: Handle,
        mode: Option<SleepMode>,
    },
    Sleep {
        swapchain: Handle,
        semaphore: Handle,
        value: u64,
    },
    Marker {
        swapchain: Handle,
        frame: FrameId,
        marker: Marker,
    },
    /// `written` is `None` when only the count was asked for.
    GetTimings {
        swapchain: Handle,
        written: Option<u32>,
    },
    OutOfBand {
        queue: Handle,
        kind: OutOfBandType,
    },
}

/// The device features that latency work depends on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Features {
    /// `timelineSemaphore`.
    pub timeline_semaphore: bool,
    /// `presentId`.
    pub present_id: bool,
    /// `presentWait`.
    pub present_wait: bool,
}

/// A wait on a semaphore, or a signal of one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SemaphoreUse {
    /// The semaphore.
    pub semaphore: Handle,
    /// The timeline value; `None` for a binary semaphore.
    pub value: Option<u64>,
}

/// One batch of a `vkQueueSubmit`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Submit {
    /// Its queue.
    pub queue: Handle,
    /// Its `pNext` structures.
    pub chain: Vec<StructureType>,
    /// The id in `VkLatencySubmissionPresentIdNV`.
    pub tag: Option<FrameId>,
    /// How many command buffers it has.
    pub command_buffers: usize,
    /// What it waits for.
    pub waits: Vec<SemaphoreUse>,
    /// The stage mask of each wait.
    pub wait_stages: Vec<u32>,
    /// What it signals.
    pub signals: Vec<SemaphoreUse>,
}

/// A `vkCreateSwapchainKHR`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SwapchainCreation {
    /// The new swapchain; null if the call failed.
    pub swapchain: Handle,
    /// Its device.
    pub device: Handle,
    /// Its surface.
    pub surface: Handle,
    /// The swapchain that it retires.
    pub old: Option<Handle>,
    /// Width and height.
    pub extent: (u32, u32),
    /// The least number of images asked for.
    pub min_images: u32,
    /// Its present mode.
    pub present_mode: PresentMode,
    /// Whether `VkSwapchainLatencyCreateInfoNV` turned latency mode on.
    pub opted_in: bool,
    /// Its `pNext` structures.
    pub chain: Vec<StructureType>,
}

/// A `vkQueuePresentKHR`, for one swapchain.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Present {
    /// Its queue.
    pub queue: Handle,
    /// Its swapchain.
    pub swapchain: Handle,
    /// The id in `VkPresentIdKHR`, unless that is absent or zero.
    pub present_id: Option<PresentId>,
    /// Its `pNext` structures.
    pub chain: Vec<StructureType>,
}

/// A `VkLatencySleepModeInfoNV`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct SleepMode {
    /// `lowLatencyMode`.
    pub low_latency: bool,
    /// `lowLatencyBoost`.
    pub boost: bool,
    /// `minimumIntervalUs`.
    pub minimum_interval: Duration,
}
