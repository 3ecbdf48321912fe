//! The device functions that pacing needs.

use std::ffi::CStr;

use ash::khr;
use wgpu_hal_pacing::Reason;

use super::loader::Loader;
use super::nvidia::Nvidia;
use super::present::{TimingFunctions, WaitFunctions};
use super::setup::granted;
use super::support::{Adapter, Support};
use super::timelines::Timelines;
use super::timestamps::Timestamps;

/// What a device can do for us, or why not.
pub(crate) struct Functions {
    pub timelines: Result<Timelines, Reason>,
    pub timestamps: Option<Timestamps>,
    pub nvidia: Result<Nvidia, Reason>,
    pub present_ids: bool,
    pub present_ids_2: bool,
    pub wait_for_present: WaitFunctions,
    pub present_timing: Option<TimingFunctions>,
}

impl Functions {
    /// Nothing, for that reason.
    pub fn none(reason: Reason) -> Self {
        Self {
            timelines: Err(reason),
            timestamps: None,
            nvidia: Err(reason),
            present_ids: false,
            present_ids_2: false,
            wait_for_present: WaitFunctions::default(),
            present_timing: None,
        }
    }

    /// # Safety
    /// `device` must be a live device of `adapter`, made with the extensions in `enabled` and with
    /// their features, and with a queue of `family`.
    pub unsafe fn load(
        adapter: &Adapter<'_>,
        device: &ash::Device,
        enabled: &[&CStr],
        family: u32,
    ) -> Self {
        if !adapter.timeline_semaphores {
            return Self::none(Reason::NoTimelineSemaphores);
        }
        // SAFETY: passed on to the caller.
        let offered = || unsafe { Support::query(adapter) }.without_newer();
        let support = granted(device.handle()).unwrap_or_else(offered);
        let loader = Loader {
            instance: adapter.instance,
            device: device.handle(),
        };
        let present_ids = support.present_id && enabled.contains(&khr::present_id::NAME);
        let present_wait = support.present_wait && enabled.contains(&khr::present_wait::NAME);
        let wait_name = match enabled.contains(&khr::timeline_semaphore::NAME) {
            true => c"vkWaitSemaphoresKHR",
            false => c"vkWaitSemaphores",
        };
        // SAFETY: the device is alive, and each name is paired with its own function's type.
        unsafe {
            Self {
                timelines: (loader.get(wait_name)).map(|wait| Timelines::new(device, wait)),
                timestamps: Timestamps::load(adapter, device, enabled, family),
                nvidia: support.reflex.and_then(|revision| match revision {
                    _ if !enabled.contains(&ash::nv::low_latency2::NAME) => {
                        Err(Reason::NoExtension)
                    }
                    _ if !present_ids => Err(Reason::NoPresentId),
                    _ => Nvidia::load(&loader, revision),
                }),
                present_ids,
                present_ids_2: support.present_id_2,
                wait_for_present: WaitFunctions {
                    first: (present_ids && present_wait)
                        .then(|| loader.get(c"vkWaitForPresentKHR").ok())
                        .flatten(),
                    second: (support.present_wait_2)
                        .then(|| loader.get(c"vkWaitForPresent2KHR").ok())
                        .flatten(),
                },
                present_timing: (support.present_timing)
                    .then(|| TimingFunctions::load(adapter, &loader, enabled).ok())
                    .flatten(),
            }
        }
    }
}
