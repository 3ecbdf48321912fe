//! Thin wrappers over Vulkan, and the choice of extensions.

mod chain;
mod error;
mod functions;
mod loader;
pub(crate) mod newer;
mod nvidia;
mod present;
mod quirks;
mod setup;
mod support;
mod timelines;
mod timestamps;

pub(crate) use chain::{Chain, Splice};
pub(crate) use error::failed;
pub(crate) use functions::Functions;
pub(crate) use nvidia::Nvidia;
pub(crate) use present::{IdVersion, TimingFunctions, WaitFunctions};
pub use setup::{create_device, create_instance};
pub use support::Adapter;
pub(crate) use timelines::Timelines;
pub(crate) use timestamps::{Counter, StampPairs, Ticks, Timestamps};
