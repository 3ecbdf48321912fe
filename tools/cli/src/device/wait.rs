//! Waits for the GPU that cannot hang: through wgpu, and on a timeline semaphore of our own.

use std::time::Duration;

use anyhow::{Context, Result};
use wgpu_core_shim::QueueExt;
use wgpu_core_shim::ash::{self, vk};

/// The longest wait.
pub const TIMEOUT: Duration = Duration::from_secs(10);

pub fn wait_for_submit(device: &wgpu::Device, submit: wgpu::SubmissionIndex) -> Result<()> {
    device.poll(wgpu::PollType::Wait {
        submission_index: Some(submit),
        timeout: Some(TIMEOUT),
    })?;
    Ok(())
}

/// A timeline semaphore. It is destroyed only once its queue is idle.
pub struct Timeline<'a> {
    pub queue: &'a wgpu::Queue,
    pub device: ash::Device,
    pub raw: vk::Semaphore,
}

impl<'a> Timeline<'a> {
    /// Fails unless the queue is Vulkan's, and has timeline semaphores.
    pub fn new(queue: &'a wgpu::Queue) -> Result<Self> {
        let device = queue.raw_device().filter(|_| Self::is_offered(queue));
        let device = device.context("this needs Vulkan's timeline semaphores")?;
        let mut kind =
            vk::SemaphoreTypeCreateInfo::default().semaphore_type(vk::SemaphoreType::TIMELINE);
        let info = vk::SemaphoreCreateInfo::default().push_next(&mut kind);
        // SAFETY: the queue keeps the device alive, and that has timeline semaphores.
        let raw = unsafe { device.create_semaphore(&info, None) }?;
        Ok(Self { queue, device, raw })
    }

    pub fn is_offered(queue: &wgpu::Queue) -> bool {
        let offered = wgpu_core_shim::LowLatency::new(queue).capabilities();
        queue.raw_device().is_some()
            && offered.software_pacer.is_ok()
            && offered.reflex != Err(wgpu_core_shim::Reason::NoTimelineSemaphores)
    }

    pub fn wait(&self, value: u64) -> Result<(), vk::Result> {
        let (semaphores, values) = ([self.raw], [value]);
        let info = vk::SemaphoreWaitInfo::default()
            .semaphores(&semaphores)
            .values(&values);
        // SAFETY: the device and the semaphore are alive.
        unsafe { (self.device).wait_semaphores(&info, TIMEOUT.as_nanos() as u64) }
    }
}

impl Drop for Timeline<'_> {
    fn drop(&mut self) {
        if self.queue.wait_for_idle().is_ok() {
            // SAFETY: the queue is idle, so nothing uses the semaphore.
            unsafe { self.device.destroy_semaphore(self.raw, None) };
        }
    }
}
