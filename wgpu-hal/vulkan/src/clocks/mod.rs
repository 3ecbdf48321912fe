//! Vulkan's GPU clock, display clock and driver's pacer.

mod calibration;
mod handles;
mod present_timing;
mod present_wait;
mod reflex;
mod semaphore;
mod stamps;
mod swapchain_time;
mod timeline;

pub(crate) use handles::Handles;
pub(crate) use present_timing::{News, PresentTiming};
pub(crate) use present_wait::PresentWait;
pub(crate) use reflex::Reflex;
pub(crate) use timeline::Timeline;
