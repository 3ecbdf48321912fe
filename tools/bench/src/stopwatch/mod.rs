//! The benchmark's own record of when the GPU finished each frame. It owes nothing to the pacer's.

mod callbacks;
mod semaphore;

use std::time::{Duration, Instant};

use anyhow::Result;

use crate::Gpu;
use callbacks::Callbacks;
use semaphore::Semaphore;

/// The longest wait for one frame.
const TIMEOUT: Duration = Duration::from_secs(10);

pub enum Stopwatch<'a> {
    Semaphore(Box<Semaphore<'a>>),
    Callbacks(Callbacks<'a>),
}

impl<'a> Stopwatch<'a> {
    pub fn new(gpu: &'a Gpu) -> Result<Self> {
        Ok(match Semaphore::new(gpu)? {
            Some(semaphore) => Self::Semaphore(Box::new(semaphore)),
            None => Self::Callbacks(Callbacks::new(gpu)),
        })
    }

    /// Submits the last of the next frame's work. Frames count from zero.
    pub fn submit(&self, commands: wgpu::CommandBuffer) {
        match self {
            Self::Semaphore(semaphore) => semaphore.submit(commands),
            Self::Callbacks(callbacks) => callbacks.submit(commands),
        }
    }

    /// Waits until the GPU has finished `frame`. Call it only inside [`Self::time`].
    pub fn wait(&self, frame: usize) -> Result<()> {
        match self {
            Self::Semaphore(semaphore) => semaphore.wait(frame).map(drop),
            Self::Callbacks(callbacks) => callbacks.wait(frame),
        }
    }

    /// Runs `submit`, which must submit `count` frames, and returns when each of them finished.
    pub fn time<R>(
        &self,
        count: usize,
        submit: impl FnOnce() -> Result<R>,
    ) -> Result<(R, Vec<Instant>)> {
        let watch = |frame| match self {
            Self::Semaphore(semaphore) => semaphore.wait(frame),
            Self::Callbacks(callbacks) => callbacks.watch(frame),
        };
        std::thread::scope(|scope| {
            let watcher = scope.spawn(|| (0..count).map(watch).collect::<Result<_>>());
            Ok((submit()?, watcher.join().expect("waiting does not panic")?))
        })
    }
}
