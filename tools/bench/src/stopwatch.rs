//! The benchmark's own GPU timestamps. They owe nothing to the pacer's.

use std::time::Instant;

use anyhow::{Context, Result};
use wgpu_core_shim::ash::{self, vk};
use wgpu_core_shim::{QueueExt, SubmitExtras};

const TIMEOUT_NS: u64 = 10_000_000_000;

/// A timeline semaphore that counts finished frames.
pub struct Stopwatch<'a> {
    queue: &'a wgpu::Queue,
    device: ash::Device,
    semaphore: vk::Semaphore,
}

impl<'a> Stopwatch<'a> {
    pub fn new(queue: &'a wgpu::Queue) -> Result<Self> {
        let device = queue.raw_device().context("the benchmark needs Vulkan")?;
        let mut kind =
            vk::SemaphoreTypeCreateInfo::default().semaphore_type(vk::SemaphoreType::TIMELINE);
        let info = vk::SemaphoreCreateInfo::default().push_next(&mut kind);
        // SAFETY: `queue` keeps the device alive, and `Gpu::open` has checked for timelines.
        let semaphore = unsafe { device.create_semaphore(&info, None) }?;
        Ok(Self {
            queue,
            device,
            semaphore,
        })
    }

    /// Submits the last of `frame`'s work.
    ///
    /// # Safety
    /// Each call's `frame` must be higher than the one before.
    pub unsafe fn submit(&self, frame: usize, commands: wgpu::CommandBuffer) {
        let extras = SubmitExtras::new().signal(self.semaphore, Some(frame as u64 + 1));
        // SAFETY: the values rise, and `drop` waits for the queue before it destroys the semaphore.
        unsafe { self.queue.submit_with([commands], &extras) };
    }

    /// Waits until the GPU has finished `frame`.
    pub fn wait(&self, frame: usize) -> Result<Instant> {
        let (semaphores, values) = ([self.semaphore], [frame as u64 + 1]);
        let info = vk::SemaphoreWaitInfo::default()
            .semaphores(&semaphores)
            .values(&values);
        // SAFETY: the device and the semaphore are alive.
        unsafe { self.device.wait_semaphores(&info, TIMEOUT_NS) }
            .with_context(|| format!("the GPU did not finish frame {frame}"))?;
        Ok(Instant::now())
    }

    /// Runs `submit`, which must submit frames `0..count`, and returns when each of them finished.
    pub fn time<R>(
        &self,
        count: usize,
        submit: impl FnOnce() -> Result<R>,
    ) -> Result<(R, Vec<Instant>)> {
        std::thread::scope(|scope| {
            let watcher = scope.spawn(|| {
                (0..count)
                    .map(|frame| self.wait(frame))
                    .collect::<Result<_>>()
            });
            Ok((submit()?, watcher.join().expect("waiting does not panic")?))
        })
    }
}

impl Drop for Stopwatch<'_> {
    fn drop(&mut self) {
        if self.queue.wait_for_idle().is_ok() {
            // SAFETY: the queue is idle, so nothing uses the semaphore.
            unsafe { self.device.destroy_semaphore(self.semaphore, None) };
        }
    }
}
