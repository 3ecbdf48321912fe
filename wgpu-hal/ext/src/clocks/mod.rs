//! Vulkan's GPU clock, display clock and driver's pacer.

mod handles;
mod present_wait;
mod reflex;
mod semaphore;
mod timeline;

pub(crate) use handles::Handles;
pub(crate) use present_wait::PresentWait;
pub(crate) use reflex::Reflex;
pub(crate) use timeline::Timeline;
