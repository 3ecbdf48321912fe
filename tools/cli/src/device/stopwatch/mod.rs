//! The benchmark's own record of when the GPU finished each frame. It owes nothing to the pacer's.

mod callbacks;
mod semaphore;
mod stamps;

use std::time::Instant;

use anyhow::Result;

use crate::device::wait::Timeline;
use callbacks::Callbacks;
use semaphore::Semaphore;
use stamps::Stamps;

pub struct Stopwatch<'a> {
    frames: usize,
    clock: Clock<'a>,
}

enum Clock<'a> {
    Semaphore(Box<Semaphore<'a>>),
    Callbacks(Callbacks<'a>),
    Stamps(Stamps<'a>),
}

impl<'a> Stopwatch<'a> {
    /// For one run of so many frames.
    pub fn new(device: &'a wgpu::Device, queue: &'a wgpu::Queue, frames: usize) -> Result<Self> {
        let clock = if Timeline::is_offered(queue) {
            Clock::Semaphore(Box::new(Semaphore::new(queue)?))
        } else if device.adapter_info().backend == wgpu::Backend::Gl {
            Clock::Stamps(Stamps::new(device, queue, frames)?)
        } else {
            Clock::Callbacks(Callbacks::new(device, queue))
        };
        Ok(Self { frames, clock })
    }

    /// Submits the last of the next frame's work. Frames count from zero.
    pub fn submit(&self, commands: wgpu::CommandBuffer) {
        match &self.clock {
            Clock::Semaphore(semaphore) => semaphore.submit(commands),
            Clock::Callbacks(callbacks) => callbacks.submit(commands),
            Clock::Stamps(stamps) => drop(stamps.submit(Some(commands))),
        }
    }

    /// Waits until the GPU has finished `frame`. Call it only inside [`Self::time`].
    pub fn wait(&self, frame: usize) -> Result<()> {
        match &self.clock {
            Clock::Semaphore(semaphore) => semaphore.wait(frame).map(drop),
            Clock::Callbacks(callbacks) => callbacks.wait(frame),
            Clock::Stamps(stamps) => stamps.wait(frame),
        }
    }

    /// Runs `submit`, which must submit every frame, and returns when each of them finished.
    pub fn time<R>(&self, submit: impl FnOnce() -> Result<R>) -> Result<(R, Vec<Instant>)> {
        match &self.clock {
            Clock::Semaphore(semaphore) => self.watch(submit, |frame| semaphore.wait(frame)),
            Clock::Callbacks(callbacks) => self.watch(submit, |frame| callbacks.watch(frame)),
            Clock::Stamps(stamps) => stamps.time(submit),
        }
    }

    /// Runs `submit` beside a thread that waits for each frame in turn.
    fn watch<R>(
        &self,
        submit: impl FnOnce() -> Result<R>,
        wait: impl Fn(usize) -> Result<Instant> + Send,
    ) -> Result<(R, Vec<Instant>)> {
        std::thread::scope(|scope| {
            let watcher = scope.spawn(|| (0..self.frames).map(wait).collect::<Result<_>>());
            Ok((submit()?, watcher.join().expect("waiting does not panic")?))
        })
    }
}
