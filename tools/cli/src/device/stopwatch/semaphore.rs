//! The stopwatch on Vulkan: a timeline semaphore that counts finished frames.

use std::sync::{Mutex, PoisonError};
use std::time::Instant;

use anyhow::{Context, Result};
use wgpu_core_shim::ash::{self, vk};
use wgpu_core_shim::{QueueExt, Reason, SubmitExtras};

use super::TIMEOUT;
use crate::device::Gpu;

pub struct Semaphore<'a> {
    queue: &'a wgpu::Queue,
    device: ash::Device,
    raw: vk::Semaphore,
    submitted: Mutex<u64>,
}

impl<'a> Semaphore<'a> {
    /// `None` where there are no timeline semaphores.
    pub fn new(gpu: &'a Gpu) -> Result<Option<Self>> {
        let can = gpu.latency.capabilities();
        let has_timelines =
            can.software_pacer.is_ok() && can.reflex != Err(Reason::NoTimelineSemaphores);
        let Some(device) = gpu.queue.raw_device().filter(|_| has_timelines) else {
            return Ok(None);
        };
        let mut kind =
            vk::SemaphoreTypeCreateInfo::default().semaphore_type(vk::SemaphoreType::TIMELINE);
        let info = vk::SemaphoreCreateInfo::default().push_next(&mut kind);
        // SAFETY: the queue keeps the device alive, and that has timeline semaphores.
        let raw = unsafe { device.create_semaphore(&info, None) }?;
        Ok(Some(Self {
            queue: &gpu.queue,
            device,
            raw,
            submitted: Mutex::new(0),
        }))
    }

    pub fn submit(&self, commands: wgpu::CommandBuffer) {
        let mut submitted = (self.submitted.lock()).unwrap_or_else(PoisonError::into_inner);
        *submitted += 1;
        let extras = SubmitExtras::new().signal(self.raw, Some(*submitted));
        // SAFETY: the lock keeps the values rising, and `drop` waits for the queue before it
        // destroys the semaphore.
        unsafe { self.queue.submit_with([commands], &extras) };
    }

    /// Waits until the GPU has finished `frame`, and returns the time.
    pub fn wait(&self, frame: usize) -> Result<Instant> {
        let (semaphores, values) = ([self.raw], [frame as u64 + 1]);
        let info = vk::SemaphoreWaitInfo::default()
            .semaphores(&semaphores)
            .values(&values);
        // SAFETY: the device and the semaphore are alive.
        unsafe { (self.device).wait_semaphores(&info, TIMEOUT.as_nanos() as u64) }
            .with_context(|| format!("the GPU did not finish frame {frame}"))?;
        Ok(Instant::now())
    }
}

impl Drop for Semaphore<'_> {
    fn drop(&mut self) {
        if self.queue.wait_for_idle().is_ok() {
            // SAFETY: the queue is idle, so nothing uses the semaphore.
            unsafe { self.device.destroy_semaphore(self.raw, None) };
        }
    }
}
