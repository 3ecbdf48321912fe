//! The stopwatch on DX12 and Metal: wgpu's own callback after each frame, and a thread that polls.

use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use anyhow::{Result, ensure};

use crate::device::wait::{TIMEOUT, wait_for_submit};

pub struct Callbacks<'a> {
    device: &'a wgpu::Device,
    queue: &'a wgpu::Queue,
    shared: Arc<Shared>,
}

#[derive(Default)]
struct Shared {
    frames: Mutex<Frames>,
    changed: Condvar,
}

#[derive(Default)]
struct Frames {
    submitted: Vec<wgpu::SubmissionIndex>,
    finished: Vec<Instant>,
}

impl Shared {
    fn lock(&self) -> MutexGuard<'_, Frames> {
        self.frames.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn change(&self, change: impl FnOnce(&mut Frames)) {
        change(&mut self.lock());
        self.changed.notify_all();
    }

    /// Waits until `list` has an entry for `frame`.
    fn wait<T: Clone>(&self, frame: usize, list: fn(&Frames) -> &[T]) -> Result<T> {
        let is_missing = |frames: &mut Frames| list(frames).len() <= frame;
        let (frames, wait) = (self.changed)
            .wait_timeout_while(self.lock(), TIMEOUT, is_missing)
            .unwrap_or_else(PoisonError::into_inner);
        ensure!(!wait.timed_out(), "the GPU did not finish frame {frame}");
        Ok(list(&frames)[frame].clone())
    }
}

impl<'a> Callbacks<'a> {
    pub fn new(device: &'a wgpu::Device, queue: &'a wgpu::Queue) -> Self {
        let shared = Arc::default();
        Self {
            device,
            queue,
            shared,
        }
    }

    pub fn submit(&self, commands: wgpu::CommandBuffer) {
        let index = self.queue.submit([commands]);
        let shared = Arc::clone(&self.shared);
        self.queue.on_submitted_work_done(move || {
            shared.change(|frames| frames.finished.push(Instant::now()));
        });
        self.shared.change(|frames| frames.submitted.push(index));
    }

    pub fn wait(&self, frame: usize) -> Result<()> {
        self.finished(frame).map(drop)
    }

    fn finished(&self, frame: usize) -> Result<Instant> {
        self.shared.wait(frame, |frames| &frames.finished)
    }

    /// Polls the device until `frame` is finished, and returns when that was first seen.
    pub fn watch(&self, frame: usize) -> Result<Instant> {
        let index = self.shared.wait(frame, |frames| &frames.submitted)?;
        wait_for_submit(self.device, index)?;
        self.finished(frame)
    }
}
