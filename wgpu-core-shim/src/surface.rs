//! The hooks on `wgpu::Surface`.

use std::ffi::c_void;

use wgpu_hal_vulkan::ash::vk;

use crate::queue::{HookError, QueueExt};
use crate::sealed::{HookedSurface, Key};

/// Vulkan interop on `wgpu::Surface`.
///
/// ```no_run
/// # use wgpu30 as wgpu;
/// use wgpu_core_shim::SurfaceExt;
///
/// # fn choose(surface: wgpu::Surface, queue: wgpu::Queue) -> wgpu::PresentMode {
/// let best = surface.optimized_present_modes(&queue);
/// best.first().copied().unwrap_or(wgpu::PresentMode::Fifo)
/// # }
/// ```
pub trait SurfaceExt: HookedSurface {
    /// `wgpu::PresentMode`.
    type PresentMode;

    #[doc(hidden)]
    fn present_mode(raw: vk::PresentModeKHR) -> Option<Self::PresentMode>;

    /// The present modes that NVIDIA's driver has optimised for low latency on this surface, with
    /// `queue`'s device. Others work too. Empty on other drivers.
    fn optimized_present_modes(&self, queue: &impl QueueExt) -> Vec<Self::PresentMode> {
        let modes = self.with_hooks(Key, |surface| {
            queue.with_hooks(Key, |device| surface.optimized_present_modes(device))
        });
        let modes = modes.flatten().unwrap_or_default();
        modes.into_iter().filter_map(Self::present_mode).collect()
    }

    /// Has the next present carry `chain` on its `VkPresentInfoKHR`. A later call replaces it. Null
    /// or `configure` cancels it. The chain is never written to, so it can be used again.
    ///
    /// Once a chain has held a present id, the fork adds no more of its own on that device. To use
    /// yours, start with a swapchain's first present. Once one has asked for present timing, the fork
    /// asks no more on that swapchain, and leaves the answers to you.
    ///
    /// It fails on a surface that is not configured.
    ///
    /// # Safety
    ///
    /// `chain` must be null or a valid chain for `VkPresentInfoKHR`. Keep it alive and untouched
    /// until it is used, replaced or cancelled.
    unsafe fn set_next_present_chain(&self, chain: *mut c_void) -> Result<(), HookError> {
        // SAFETY: passed on to the caller.
        match unsafe { self.stage_present_chain(Key, chain) } {
            None => Err(HookError::NotVulkan),
            Some(false) if !chain.is_null() => Err(HookError::NoSwapchain),
            Some(_) => Ok(()),
        }
    }

    /// Has the next `configure` carry `chain` on its `VkSwapchainCreateInfoKHR`. A later call
    /// replaces it, and null cancels it. The chain is never written to, so it can be used again.
    ///
    /// # Safety
    ///
    /// `chain` must be null or a valid chain for `VkSwapchainCreateInfoKHR`. Keep it alive and
    /// untouched until it is used or replaced. A `configure` that wgpu rejects does not use it.
    unsafe fn set_next_swapchain_create_chain(&self, chain: *mut c_void) -> Result<(), HookError> {
        // SAFETY: passed on to the caller.
        let staged = self.with_hooks(Key, |hooks| unsafe { hooks.set_create_chain(chain) });
        staged.ok_or(HookError::NotVulkan)
    }
}
