//! The way from wgpu's types to the fork's hooks, which only this crate can take.
//!
//! A bound such as `impl QueueExt` brings a supertrait's methods into scope even where the trait
//! cannot be named. So each method takes a [`Key`], which no other crate can make:
//!
//! ```compile_fail,E0061
//! fn reach(queue: &impl wgpu_core_shim::QueueExt) {
//!     queue.with_hooks(|_| ());
//! }
//! ```
//!
//! ```compile_fail,E0277
//! fn reach(surface: &impl wgpu_core_shim::SurfaceExt) {
//!     surface.with_hooks(Default::default(), |_| ());
//! }
//! ```

use std::ffi::c_void;
use std::sync::Arc;

use wgpu_hal_pacing::SurfaceId;
use wgpu_hal_vulkan::{DeviceHooks, Engine, SurfaceHooks};

/// Proof that the caller is this crate.
pub struct Key;

/// A device's graphics API. One surface can serve several, and has another name in each.
#[derive(Clone, Copy)]
pub enum Api {
    Vulkan,
    Dx12,
    Metal,
    Gl,
    /// Stock `wgpu-hal` is not asked.
    Unknown,
}

/// Says whether wgpu still holds a device to be valid. It does not keep the device alive.
pub type IsValid = Arc<dyn Fn() -> bool + Send + Sync>;

/// Public in a private module, so that only this crate can implement `QueueExt`.
pub trait HookedQueue {
    /// Runs `work` with the hooks, if this is a Vulkan queue.
    fn with_hooks<R>(&self, key: Key, work: impl FnOnce(&DeviceHooks) -> R) -> Option<R>;

    /// The device's latency state, where it has any.
    fn engine(&self, key: Key) -> Option<(Arc<Engine>, Api)>;

    /// Hal never hears of `Device::destroy`, and wgpu lets others ask only from 31 on.
    fn validity(&self, key: Key) -> Option<IsValid>;
}

/// As [`HookedQueue`], for `SurfaceExt`.
pub trait HookedSurface {
    /// Runs `work` with the hooks, if this is a Vulkan surface.
    fn with_hooks<R>(&self, key: Key, work: impl FnOnce(&SurfaceHooks) -> R) -> Option<R>;

    /// The window's name among the devices of `api`.
    fn window(&self, key: Key, api: Api) -> Option<SurfaceId>;

    /// Says whether there was a swapchain to take the chain, if this is a Vulkan surface.
    ///
    /// # Safety
    /// As for `SurfaceExt::set_next_present_chain`.
    unsafe fn stage_present_chain(&self, key: Key, chain: *mut c_void) -> Option<bool>;
}
