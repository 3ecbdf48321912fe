//! [Timeline semaphores](https://docs.vulkan.org/refpages/latest/refpages/source/VK_KHR_timeline_semaphore.html).

use std::time::Duration;

use ash::vk;
use wgpu_hal_pacing::Reason;

use super::error::failed;

#[derive(Clone, Copy)]
pub(crate) struct Timelines {
    create: vk::PFN_vkCreateSemaphore,
    destroy: vk::PFN_vkDestroySemaphore,
    wait: vk::PFN_vkWaitSemaphores,
}

impl Timelines {
    pub(super) fn new(device: &ash::Device, wait: vk::PFN_vkWaitSemaphores) -> Self {
        Self {
            create: device.fp_v1_0().create_semaphore,
            destroy: device.fp_v1_0().destroy_semaphore,
            wait,
        }
    }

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
            error => Err(failed("vkCreateSemaphore", error)),
        }
    }

    /// # Safety
    /// As for [`Self::create`], and nothing may use `semaphore` any more.
    pub unsafe fn destroy(&self, device: vk::Device, semaphore: vk::Semaphore) {
        // SAFETY: passed on to the caller.
        unsafe { (self.destroy)(device, semaphore, std::ptr::null()) };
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
            error => Err(failed("vkWaitSemaphores", error)),
        }
    }
}
