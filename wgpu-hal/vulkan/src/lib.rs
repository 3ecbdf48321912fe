//! The Vulkan side of the `wgpu-hal` fork: the queue hooks, and Vulkan's implementation of what
//! [`pacing`] asks of a graphics API. It knows nothing of wgpu.
//!
//! This crate is the private ground between the fork and `wgpu-core-shim`, and changes freely.
//! Applications use the shim, which re-exports the types that are meant for them.

mod clocks;
mod driver;
mod hooks;
#[cfg(test)]
mod model_check;
#[cfg_attr(test, path = "model_check/sync.rs")]
mod sync;

pub use ash;
pub use driver::{Adapter, create_device, create_instance};
pub use hooks::{
    Acquiring, DeviceHooks, NewSwapchain, Presenting, SubmitExtras, SurfaceHooks, SwapchainHooks,
};
pub use sync::Engine;
pub use wgpu_hal_pacing as pacing;
