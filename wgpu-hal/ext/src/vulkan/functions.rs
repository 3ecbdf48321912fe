//! The device functions that pacing needs. They are loaded here rather than through ash, whose
//! stand-in for a missing function panics.

use std::ffi::CStr;
use std::time::Duration;

use ash::{khr, vk};

use super::Nvidia;
use super::setup::{Adapter, Support};
use crate::Reason;

/// What a device can do for us, or why not.
pub(crate) struct Functions {
    pub timelines: Result<Timelines, Reason>,
    pub nvidia: Result<Nvidia, Reason>,
    pub present_ids: bool,
    pub wait_for_present: Option<vk::PFN_vkWaitForPresentKHR>,
}

impl Functions {
    /// Nothing, for that reason.
    pub fn none(reason: Reason) -> Self {
        Self {
            timelines: Err(reason),
            nvidia: Err(reason),
            present_ids: false,
            wait_for_present: None,
        }
    }

    /// # Safety
    /// `device` must be a live device of `adapter`, made with the extensions in `enabled` and with
    /// their features.
    pub unsafe fn load(adapter: &Adapter<'_>, device: &ash::Device, enabled: &[&CStr]) -> Self {
        if !adapter.timeline_semaphores {
            return Self::none(Reason::NoTimelineSemaphores);
        }
        // SAFETY: passed on to the caller.
        let support = unsafe { Support::query(adapter) };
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
                timelines: loader.get(wait_name).map(|wait| Timelines {
                    create: device.fp_v1_0().create_semaphore,
                    destroy: device.fp_v1_0().destroy_semaphore,
                    wait,
                }),
                nvidia: match support.low_latency_revision {
                    0 => Err(Reason::NoExtension),
                    1 => Err(Reason::OldExtension),
                    _ if !support.present_id => Err(Reason::NoPresentId),
                    _ if !enabled.contains(&ash::nv::low_latency2::NAME) => {
                        Err(Reason::NoExtension)
                    }
                    _ if !present_ids => Err(Reason::NoPresentId),
                    _ => Nvidia::load(&loader),
                },
                present_ids,
                wait_for_present: (present_ids && present_wait)
                    .then(|| loader.get(c"vkWaitForPresentKHR").ok())
                    .flatten(),
            }
        }
    }
}

pub(super) struct Loader<'a> {
    instance: &'a ash::Instance,
    pub device: vk::Device,
}

impl Loader<'_> {
    /// # Safety
    /// The device must be alive, and `F` the function pointer type of `name`.
    pub unsafe fn get<F>(&self, name: &'static CStr) -> Result<F, Reason> {
        // SAFETY: the device is alive, and `name` ends in a nul.
        let address = unsafe {
            self.instance
                .get_device_proc_addr(self.device, name.as_ptr())
        };
        let address = address.ok_or(Reason::MissingFunction(name.to_str().unwrap_or_default()))?;
        // SAFETY: the caller names the function's real type.
        Ok(unsafe { std::mem::transmute_copy(&address) })
    }
}

/// [Timeline semaphores](https://docs.vulkan.org/refpages/latest/refpages/source/VK_KHR_timeline_semaphore.html).
#[derive(Clone, Copy)]
pub(crate) struct Timelines {
    create: vk::PFN_vkCreateSemaphore,
    destroy: vk::PFN_vkDestroySemaphore,
    wait: vk::PFN_vkWaitSemaphores,
}

impl Timelines {
    /// # Safety
    /// `device` must be the one that these functions came from, and alive.
    pub unsafe fn create(&self, device: vk::Device) -> Result<vk::Semaphore, Reason> {
        let mut kind =
            vk::SemaphoreTypeCreateInfo::default().semaphore_type(vk::SemaphoreType::TIMELINE);
        let info = vk::SemaphoreCreateInfo::default().push_next(&mut kind);
        let mut semaphore = vk::Semaphore::null();
        // SAFETY: the device is alive, and the pointers are to locals.
        match unsafe { (self.create)(device, &info, std::ptr::null(), &mut semaphore) } {
            vk::Result::SUCCESS => Ok(semaphore),
            error => Err(Reason::failed("vkCreateSemaphore", error)),
        }
    }

    /// # Safety
    /// As for [`Self::create`], and nothing may use `semaphore` any more. It may be null.
    pub unsafe fn destroy(&self, device: vk::Device, semaphore: vk::Semaphore) {
        if semaphore != vk::Semaphore::null() {
            // SAFETY: passed on to the caller.
            unsafe { (self.destroy)(device, semaphore, std::ptr::null()) };
        }
    }

    /// Whether `semaphore` reached `value` in time.
    ///
    /// # Safety
    /// As for [`Self::create`], and `semaphore` must be a live timeline semaphore of `device`.
    pub unsafe fn wait(
        &self,
        device: vk::Device,
        (semaphore, value): (vk::Semaphore, u64),
        timeout: Duration,
    ) -> Result<bool, Reason> {
        let (semaphores, values) = ([semaphore], [value]);
        let info = vk::SemaphoreWaitInfo::default()
            .semaphores(&semaphores)
            .values(&values);
        // SAFETY: the handles are alive, and the pointers are to locals.
        match unsafe { (self.wait)(device, &info, timeout.as_nanos() as u64) } {
            vk::Result::SUCCESS => Ok(true),
            vk::Result::TIMEOUT => Ok(false),
            error => Err(Reason::failed("vkWaitSemaphores", error)),
        }
    }
}
