//! Thin wrappers over Vulkan, free of policy.

mod chain;
mod error;
mod functions;
mod loader;
mod nvidia;
mod setup;
mod timelines;
mod timestamps;

pub(crate) use chain::{Chain, Splice};
pub(crate) use error::failed;
pub(crate) use functions::Functions;
pub(crate) use nvidia::Nvidia;
pub use setup::{Adapter, DeviceFeatures, request_instance_extensions};
pub(crate) use timelines::Timelines;
pub(crate) use timestamps::{Counter, StampPairs, Ticks, Timestamps};
