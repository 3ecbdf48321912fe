//! The hooks of a surface: swapchain creation, and its low-latency present modes.

use std::ffi::c_void;

use ash::prelude::VkResult;
use ash::vk;
use wgpu_hal_pacing::PresentMode;
use wgpu_hal_pacing::SurfaceId;

use super::device::DeviceHooks;
use crate::sync::Mutex;
use crate::vulkan::{Chain, Splice};

/// What is known of a swapchain that has just been made.
pub struct NewSwapchain {
    /// Null if it is no Vulkan swapchain.
    pub(crate) raw: vk::SwapchainKHR,
    pub(crate) surface: SurfaceId,
    pub(crate) mode: PresentMode,
    /// Whether it takes part in Reflex.
    pub(crate) opted_in: bool,
    /// Whether the driver would make it only without the opt-in.
    pub(crate) refused: bool,
}

impl NewSwapchain {
    /// One that presents through another API, such as DXGI.
    pub fn foreign(mode: PresentMode) -> Self {
        Self {
            raw: vk::SwapchainKHR::null(),
            surface: SurfaceId::fresh(),
            mode,
            opted_in: false,
            refused: false,
        }
    }
}

/// The fork's part of hal's native surface.
pub struct SurfaceHooks {
    id: SurfaceId,
    instance: vk::Instance,
    raw: vk::SurfaceKHR,
    create_chain: Mutex<Chain>,
}

impl SurfaceHooks {
    /// # Safety
    /// `raw` must be a surface of `instance`, alive whenever a method is called.
    pub unsafe fn new(instance: vk::Instance, raw: vk::SurfaceKHR) -> Self {
        Self {
            id: SurfaceId::fresh(),
            instance,
            raw,
            create_chain: Mutex::default(),
        }
    }

    /// This window's name.
    pub fn id(&self) -> SurfaceId {
        self.id
    }

    /// Has the next swapchain creation carry `chain`. Null cancels.
    ///
    /// # Safety
    /// It must be a valid chain for `VkSwapchainCreateInfoKHR`, alive and untouched until it is
    /// used or replaced.
    pub unsafe fn set_create_chain(&self, chain: *mut c_void) {
        *self.create_chain.lock() = Chain::new(chain);
    }

    /// Calls `create` with `info`, the staged chain and the opt-in to Reflex. If that fails, it
    /// calls it again without the opt-in.
    ///
    /// # Safety
    /// `info`'s chain must be valid and writable, and `create` must make a swapchain of `device`.
    pub unsafe fn create_swapchain(
        &self,
        device: &DeviceHooks,
        mut info: vk::SwapchainCreateInfoKHR<'_>,
        mut create: impl FnMut(&vk::SwapchainCreateInfoKHR<'_>) -> VkResult<vk::SwapchainKHR>,
    ) -> VkResult<(vk::SwapchainKHR, NewSwapchain)> {
        let mut staged = self.create_chain.lock();
        // SAFETY: the caller vouches for hal's chain, and the stager for theirs.
        let (chain, their_choice) = unsafe {
            let chain = Splice::new(Chain::new(info.p_next), std::mem::take(&mut staged));
            let theirs = chain.whole().find::<vk::SwapchainLatencyCreateInfoNV<'_>>();
            (
                chain,
                theirs.map(|info| info.read().latency_mode_enable != 0),
            )
        };
        info.p_next = chain.whole().as_ptr();
        let has_reflex = device.functions.nvidia.is_ok();
        let mut opt_in = vk::SwapchainLatencyCreateInfoNV::default().latency_mode_enable(true);
        let adds = has_reflex && their_choice.is_none();
        let result = create(&match adds {
            true => info.push_next(&mut opt_in),
            false => info,
        });
        let gone = [
            vk::Result::ERROR_DEVICE_LOST,
            vk::Result::ERROR_SURFACE_LOST_KHR,
        ];
        let refused = adds && result.is_err_and(|error| !gone.contains(&error));
        let raw = device.notice(match refused {
            // The failed call has retired the old swapchain, and a retired one must not be named.
            true => create(&info.old_swapchain(vk::SwapchainKHR::null())),
            false => result,
        })?;
        let swapchain = NewSwapchain {
            raw,
            surface: self.id,
            mode: match info.present_mode {
                vk::PresentModeKHR::FIFO => PresentMode::Fifo,
                vk::PresentModeKHR::FIFO_RELAXED => PresentMode::FifoRelaxed,
                vk::PresentModeKHR::IMMEDIATE => PresentMode::Immediate,
                _ => PresentMode::Mailbox,
            },
            opted_in: has_reflex && their_choice.unwrap_or(true) && !refused,
            refused,
        };
        Ok((raw, swapchain))
    }

    /// The present modes that NVIDIA's driver has optimised for low latency on this surface.
    pub fn optimized_present_modes(&self, device: &DeviceHooks) -> Vec<vk::PresentModeKHR> {
        let queries = device.surface_queries.as_ref();
        let Some((surface, capabilities2)) = queries.filter(|_| device.instance == self.instance)
        else {
            return Vec::new();
        };
        let adapter = device.physical_device;
        // SAFETY: our owners keep both handles alive, they are of one instance, and every device
        // has a family 0.
        if unsafe { surface.get_physical_device_surface_support(adapter, 0, self.raw) } != Ok(true)
        {
            return Vec::new();
        }
        let query = |modes: &mut [vk::PresentModeKHR]| {
            let mut latency = vk::LatencySurfaceCapabilitiesNV::default();
            if !modes.is_empty() {
                latency = latency.present_modes(modes);
            }
            let info = vk::PhysicalDeviceSurfaceInfo2KHR::default().surface(self.raw);
            let mut all = vk::SurfaceCapabilities2KHR::default().push_next(&mut latency);
            // SAFETY: the adapter supports the surface, and the array is as long as its count.
            let result = unsafe {
                capabilities2.get_physical_device_surface_capabilities2(adapter, &info, &mut all)
            };
            result.map_or(0, |()| latency.present_mode_count as usize)
        };
        let mut modes = vec![vk::PresentModeKHR::FIFO; query(&mut [])];
        let written = query(&mut modes);
        modes.truncate(written);
        modes
    }
}
