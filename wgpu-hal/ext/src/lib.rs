//! Everything the `wgpu-hal` fork adds. It knows Vulkan and nothing of wgpu.
//!
//! This crate is the private ground between the fork and `wgpu-core-shim`, and changes freely.
//! Applications use the shim, which re-exports the types that are meant for them.

mod csv_log;
mod engine;
mod env;
mod hooks;
#[cfg(test)]
mod model_check;
pub mod pacer;
mod report;
mod settings;
mod status;
mod sync;
mod vulkan;

pub use ash;
pub use engine::Engine;
pub use hooks::{
    Acquiring, DeviceHooks, NewSwapchain, Presenting, SubmitExtras, SurfaceHooks, SurfaceId,
    SwapchainHooks,
};
pub use report::{FrameId, FrameReport, Summary};
pub use settings::{Backend, Mode, OutOfBand, Settings};
pub use status::{Reason, Status};
pub use vulkan::{Adapter, DeviceFeatures, request_instance_extensions};
