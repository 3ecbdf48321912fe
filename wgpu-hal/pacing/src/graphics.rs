//! What a graphics API supplies: a GPU clock, and perhaps a display clock and a driver's pacer.
//!
//! Every method is safe at any time, also once its swapchain or device is gone, and returns within
//! its time-out. None is called under the state lock.

use std::time::Duration;

use crate::ids::{FrameId, PresentId, Serial, SwapchainId};
use crate::reason::Reason;
use crate::report::FrameReport;
use crate::time::Time;

/// How a submit was found to have ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Finish {
    /// It has ended by now.
    Seen,
    /// The GPU stamped it. Both times are on the platform's clock.
    Stamped {
        /// When the GPU began on it. That may be before a wait for a semaphore ended.
        start: Time,
        /// When its work was done.
        end: Time,
    },
}

/// Answers when a submit ended.
pub trait GpuClock: Send + Sync {
    /// Prepares for the first timed submit.
    fn start(&self) -> Result<(), Reason>;

    /// Whether it can answer with [`Finish::Stamped`].
    fn has_timestamps(&self) -> bool;

    /// How the submit ended, if it did within `timeout`.
    ///
    /// One thread waits for each submit in turn.
    fn wait(&self, submit: Serial, timeout: Duration) -> Result<Option<Finish>, Reason>;

    /// The thread that waits calls this before it ends.
    fn leave(&self) {}
}

/// Answers when a present was shown.
pub trait DisplayClock: Send + Sync {
    /// Whether the present reached the screen within `timeout`. After an error it never will.
    fn wait(
        &self,
        swapchain: SwapchainId,
        present: PresentId,
        timeout: Duration,
    ) -> Result<bool, Reason>;
}

/// A pacer in the driver, such as NVIDIA Reflex. Calls for a swapchain that is gone do nothing.
pub trait DriverPacer: Send + Sync {
    /// The revision of its interface.
    fn revision(&self) -> u32;

    /// Prepares for the first sleep.
    fn start(&self) -> Result<(), Reason>;

    /// Sets a swapchain's mode.
    fn set_mode(&self, swapchain: SwapchainId, mode: SleepMode) -> Result<(), Reason>;

    /// Asks to be woken when the next frame should start, and says whether the driver was asked.
    fn sleep(&self, swapchain: SwapchainId, sleep: SleepId) -> Result<bool, Reason>;

    /// Whether that sleep ended within `timeout`.
    fn wait(&self, sleep: SleepId, timeout: Duration) -> Result<bool, Reason>;

    /// Tells the driver how far a frame has come.
    fn mark(&self, swapchain: SwapchainId, frame: FrameId, markers: &[Marker]);

    /// The driver's own reports, oldest first.
    fn reports(&self, swapchain: SwapchainId) -> Vec<FrameReport>;
}

/// A sleep's place in its device's order, from 1.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct SleepId(pub u64);

/// What a driver's pacer is asked to do. The default is nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct SleepMode {
    /// Keep frames out of queues.
    pub low_latency: bool,
    /// Keep the GPU's clocks up.
    pub boost: bool,
    /// The shortest interval between frames. Zero for no limit.
    pub interval: Duration,
}

/// A point on a frame's way.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "these are the drivers' own names")]
pub enum Marker {
    SimulationStart,
    InputSample,
    TriggerFlash,
    SimulationEnd,
    RenderSubmitStart,
    RenderSubmitEnd,
    PresentStart,
    PresentEnd,
    OutOfBandRenderSubmitStart,
    OutOfBandRenderSubmitEnd,
    OutOfBandPresentStart,
    OutOfBandPresentEnd,
}
