//! The stopwatch on Vulkan: a timeline semaphore that counts finished frames.

use std::sync::{Mutex, PoisonError};
use std::time::Instant;

use anyhow::{Context, Result};
use wgpu_core_shim::{QueueExt, SubmitExtras};

use crate::device::wait::Timeline;

pub struct Semaphore<'a> {
    finished: Timeline<'a>,
    submitted: Mutex<u64>,
}

impl<'a> Semaphore<'a> {
    pub fn new(queue: &'a wgpu::Queue) -> Result<Self> {
        Ok(Self {
            finished: Timeline::new(queue)?,
            submitted: Mutex::new(0),
        })
    }

    pub fn submit(&self, commands: wgpu::CommandBuffer) {
        let mut submitted = (self.submitted.lock()).unwrap_or_else(PoisonError::into_inner);
        *submitted += 1;
        let extras = SubmitExtras::new().signal(self.finished.raw, Some(*submitted));
        // SAFETY: the lock keeps the values rising, and the semaphore outlives the queue's work.
        unsafe { self.finished.queue.submit_with([commands], &extras) };
    }

    /// Waits until the GPU has finished `frame`, and returns the time.
    pub fn wait(&self, frame: usize) -> Result<Instant> {
        (self.finished.wait(frame as u64 + 1))
            .with_context(|| format!("the GPU did not finish frame {frame}"))?;
        Ok(Instant::now())
    }
}
