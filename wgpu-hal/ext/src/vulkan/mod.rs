//! Thin wrappers over Vulkan, free of policy.

mod chain;
mod functions;
mod nvidia;
mod setup;

pub(crate) use chain::{Chain, Splice};
pub(crate) use functions::Functions;
pub(crate) use nvidia::{Nvidia, SleepMode};
pub use setup::{Adapter, DeviceFeatures, request_instance_extensions};
