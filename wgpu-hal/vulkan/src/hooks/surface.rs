//! The hooks of a surface: swapchain creation, and its low-latency present modes.

use std::ffi::c_void;

use ash::prelude::VkResult;
use ash::vk;
use wgpu_hal_pacing::{PresentMode, SurfaceId};

use super::device::DeviceHooks;
use crate::driver::{Chain, Splice, newer};
use crate::sync::Mutex;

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
    /// The flags that we added, and the moment in a present that its surface can time.
    pub(crate) flags: vk::SwapchainCreateFlagsKHR,
    pub(crate) timed_stage: u32,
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
            flags: vk::SwapchainCreateFlagsKHR::empty(),
            timed_stage: 0,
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

    /// Calls `create` with `info`, the staged chain, and the opt-ins to Reflex and to the display
    /// clocks. If that fails, it calls it again without the opt-ins.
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
        let mode = match info.present_mode {
            vk::PresentModeKHR::FIFO => PresentMode::Fifo,
            vk::PresentModeKHR::FIFO_RELAXED => PresentMode::FifoRelaxed,
            vk::PresentModeKHR::IMMEDIATE => PresentMode::Immediate,
            _ => PresentMode::Mailbox,
        };
        // SAFETY: `create` makes a swapchain of the device for this surface.
        let (mut flags, timed_stage) =
            unsafe { self.clock_flags(device, mode) }.unwrap_or_default();
        let flagged = info.flags(info.flags | flags);
        let result = create(&match adds {
            true => flagged.push_next(&mut opt_in),
            false => flagged,
        });
        let gone = [
            vk::Result::ERROR_DEVICE_LOST,
            vk::Result::ERROR_SURFACE_LOST_KHR,
        ];
        let is_ours = adds || !flags.is_empty();
        let tries_again = is_ours && result.is_err_and(|error| !gone.contains(&error));
        let refused = adds && tries_again;
        if tries_again {
            flags = vk::SwapchainCreateFlagsKHR::empty();
        }
        let raw = device.notice(match tries_again {
            // The failed call has retired the old swapchain, and a retired one must not be named.
            true => create(&info.old_swapchain(vk::SwapchainKHR::null())),
            false => result,
        })?;
        let swapchain = NewSwapchain {
            raw,
            surface: self.id,
            mode,
            opted_in: has_reflex && their_choice.unwrap_or(true) && !refused,
            refused,
            flags,
            timed_stage,
        };
        Ok((raw, swapchain))
    }

    /// The flags for the display clocks that need the second version of present ids, and the stage of
    /// a present to time. `None` where the first version does as well, or no flip is timed in `mode`.
    ///
    /// # Safety
    /// The device must be able to present to this surface.
    unsafe fn clock_flags(
        &self,
        device: &DeviceHooks,
        mode: PresentMode,
    ) -> Option<(vk::SwapchainCreateFlagsKHR, u32)> {
        let (functions, queries) = (&device.functions, device.surface_queries.as_ref());
        let (_, queries) = queries.filter(|_| functions.present_ids_2 && mode.queues())?;
        let (mut id, mut wait) = <(newer::Id2Capabilities, newer::Wait2Capabilities)>::default();
        let mut timing = newer::TimingCapabilities::default();
        let mut all = vk::SurfaceCapabilities2KHR::default().push_next(&mut id);
        if functions.wait_for_present.second.is_some() {
            all = all.push_next(&mut wait);
        }
        if functions.present_timing.is_some() {
            all = all.push_next(&mut timing);
        }
        let info = vk::PhysicalDeviceSurfaceInfo2KHR::default().surface(self.raw);
        // SAFETY: the caller vouches for the surface, and the device knows each struct.
        let result = unsafe {
            queries.get_physical_device_surface_capabilities2(
                device.physical_device,
                &info,
                &mut all,
            )
        };
        let stages = [
            newer::STAGE_FIRST_PIXEL_OUT,
            newer::STAGE_FIRST_PIXEL_VISIBLE,
        ];
        let stage = stages
            .into_iter()
            .find(|stage| timing.supported == vk::TRUE && timing.stages & stage != 0);
        let mut flags = newer::CREATE_PRESENT_ID_2;
        if stage.is_some() {
            flags |= newer::CREATE_PRESENT_TIMING;
        }
        let can_wait = wait.supported == vk::TRUE;
        if can_wait {
            flags |= newer::CREATE_PRESENT_WAIT_2;
        }
        let is_better = stage.is_some() || (can_wait && functions.wait_for_present.first.is_none());
        let is_supported = result.is_ok() && id.supported == vk::TRUE;
        (is_supported && is_better).then_some((flags, stage.unwrap_or(0)))
    }

    /// The present modes that NVIDIA's driver has optimised for low latency on this surface.
    pub fn optimized_present_modes(&self, device: &DeviceHooks) -> Vec<vk::PresentModeKHR> {
        let queries = device.surface_queries.as_ref();
        let is_asked = device.instance == self.instance && device.functions.nvidia.is_ok();
        let Some((surface, capabilities2)) = queries.filter(|_| is_asked) else {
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
