//! The functions of present wait and present timing.

use std::ffi::CStr;

use ash::vk;
use wgpu_hal_pacing::Reason;

use super::loader::Loader;
use super::newer;
use super::support::{Adapter, time_domains};

/// Present ids and present wait come in two versions, which do not mix. A present may carry only one
/// kind of id, each wait knows only its own kind, and present timing knows only the second.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum IdVersion {
    First,
    /// Only for swapchains that were made with its flag.
    Second,
}

/// Present wait, in the versions that a device has.
#[derive(Clone, Copy, Default)]
pub(crate) struct WaitFunctions {
    pub first: Option<vk::PFN_vkWaitForPresentKHR>,
    pub second: Option<newer::WaitForPresent2>,
}

/// Present timing on one device.
#[derive(Clone)]
pub(crate) struct TimingFunctions {
    pub device: vk::Device,
    pub set_queue_size: newer::SetQueueSize,
    pub properties: newer::GetProperties<newer::TimingProperties>,
    pub domains: newer::GetProperties<newer::TimeDomains>,
    pub past: newer::GetPastTimings,
    pub read_clock: vk::PFN_vkGetCalibratedTimestampsKHR,
    /// The time domains that `read_clock` may be asked for.
    pub readable: Vec<vk::TimeDomainKHR>,
}

impl TimingFunctions {
    /// # Safety
    /// The loader's device must be a live one of `adapter`, made with the extensions in `enabled`.
    pub(super) unsafe fn load(
        adapter: &Adapter<'_>,
        loader: &Loader<'_>,
        enabled: &[&CStr],
    ) -> Result<Self, Reason> {
        // SAFETY: the handles are alive, and each name is paired with its own function's type.
        unsafe {
            Ok(Self {
                device: loader.device,
                set_queue_size: loader.get(c"vkSetSwapchainPresentTimingQueueSizeEXT")?,
                properties: loader.get(c"vkGetSwapchainTimingPropertiesEXT")?,
                domains: loader.get(c"vkGetSwapchainTimeDomainPropertiesEXT")?,
                past: loader.get(c"vkGetPastPresentationTimingEXT")?,
                read_clock: loader.get(c"vkGetCalibratedTimestampsKHR")?,
                readable: time_domains(adapter, enabled),
            })
        }
    }
}
