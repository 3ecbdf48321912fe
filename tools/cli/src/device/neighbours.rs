//! What shares the GPU with the frame loop, or holds its submits up.

use std::sync::mpsc::Receiver;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use latency_sim::{OtherWork, Screen, Worker};
use wgpu_core_shim::QueueExt;
use wgpu_core_shim::ash::vk;

use crate::device::busy_cores::Running;
use crate::device::wait::Timeline;
use crate::device::{Gpu, Output};

/// A thread of the game with GPU work of its own.
pub fn work_while(gpu: &Gpu, worker: Worker, running: &Running) -> Result<()> {
    while running.goes_on() {
        gpu.finish(worker.gpu)?;
        std::thread::sleep(worker.rests);
    }
    Ok(())
}

/// A second device, which the driver schedules as it would another process's.
pub struct OtherProgram(Gpu, OtherWork);

impl OtherProgram {
    pub fn open(work: OtherWork) -> Result<Self> {
        let gpu = Gpu::open(None, &Output::AsTheLoadSays, Screen::Offscreen)?;
        Ok(Self(gpu, work))
    }

    pub fn work_while(&self, running: &Running) -> Result<()> {
        while running.goes_on() {
            let next = Instant::now() + self.1.every;
            self.0.finish(self.1.takes)?;
            std::thread::sleep(next.saturating_duration_since(Instant::now()));
        }
        Ok(())
    }
}

/// Stands in for a video decoder: it signals a semaphore that each submit waits for.
pub struct Decoder<'a> {
    decoded: Timeline<'a>,
    takes: Duration,
}

impl<'a> Decoder<'a> {
    pub fn new(gpu: &'a Gpu, takes: Duration) -> Result<Self> {
        let decoded = Timeline::new(&gpu.queue).context("a decoder cannot run")?;
        Ok(Self { decoded, takes })
    }

    /// Has the next submit wait for the picture of that number. They count from 1.
    pub fn hold_next_submit(&self, picture: u64) -> Result<()> {
        let stage = vk::PipelineStageFlags::ALL_COMMANDS;
        // SAFETY: `decode` signals each picture, and the semaphore outlives the queue's work.
        unsafe { (self.decoded.queue).add_wait_semaphore(self.decoded.raw, Some(picture), stage) }?;
        Ok(())
    }

    /// Decodes one picture from each of the `starts` on.
    pub fn decode(&self, starts: Receiver<Instant>) -> Result<()> {
        for (picture, start) in (1..).zip(starts) {
            std::thread::sleep((start + self.takes).saturating_duration_since(Instant::now()));
            let info = vk::SemaphoreSignalInfo::default().semaphore(self.decoded.raw);
            // SAFETY: the semaphore is alive, and its values rise.
            unsafe { self.decoded.device.signal_semaphore(&info.value(picture)) }?;
        }
        Ok(())
    }
}
