//! The modelled GPU: a thread that forwards a device's submits, and holds back their completion.

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::mpsc::{Sender, channel};
use std::thread::JoinHandle;
use std::time::Duration;

use ash::vk;
use latency_test_protocol::Timestamp;
use parking_lot::Mutex;

use crate::base::batch::Batch;
use crate::base::chain::code;
use crate::base::clock;
use crate::base::settings::SETTINGS;
use crate::device::Device;
use crate::device::queue::Queue;
use crate::device::semaphore::wait_in_slices;

/// Work for the thread. It is given the time at which the GPU finished all earlier work.
type Job = Box<dyn FnOnce(&mut Timestamp) + Send>;

/// One engine for all the queues of a device. It runs submits in the order they were made.
pub struct ModelledGpu {
    running: Mutex<Option<(Sender<Job>, JoinHandle<()>)>>,
    /// The command buffers that write a timestamp.
    stamping: Mutex<HashSet<vk::CommandBuffer>>,
}

impl ModelledGpu {
    pub fn start() -> Self {
        let (sender, jobs) = channel::<Job>();
        let thread = clock::spawn("layer-gpu", move || {
            let mut free_at = Timestamp::default();
            jobs.into_iter().for_each(|job| job(&mut free_at));
        });
        Self {
            running: Mutex::new(Some((sender, thread))),
            stamping: Mutex::default(),
        }
    }

    fn enqueue(&self, job: Job) {
        if let Some((sender, _)) = &*self.running.lock() {
            sender.send(job).expect("the modelled GPU is running");
        }
    }

    /// Calls `then` once everything submitted so far is complete.
    pub fn afterwards(&self, then: impl FnOnce() + Send + 'static) {
        self.enqueue(Box::new(|_| then()));
    }

    /// Returns once everything submitted so far has gone to the driver.
    pub fn drain(&self) {
        let (alive, ended) = channel::<()>();
        self.afterwards(|| drop(alive));
        let _ = ended.recv();
    }

    pub fn stop(&self) {
        let running = self.running.lock().take();
        if let Some((sender, thread)) = running {
            drop(sender);
            thread.join().expect("the modelled GPU does not panic");
        }
    }

    /// # Safety
    /// The batch's objects and `fence` are fit to submit, and stay so until it completes.
    pub unsafe fn submit(
        &self,
        device: &Arc<Device>,
        queue: &Arc<Queue>,
        batch: Batch,
        fence: vk::Fence,
    ) -> vk::Result {
        let duration = if batch.commands.is_empty() {
            Duration::ZERO
        } else {
            SETTINGS.read().gpu_time
        };
        let (device, queue, submitted) = (device.clone(), queue.clone(), Timestamp::now());
        self.enqueue(Box::new(move |free_at| {
            let start = submitted.max(*free_at);
            // SAFETY: the caller's promise.
            match unsafe { execute(&device, &queue, batch, fence, start, duration) } {
                Ok(end) => *free_at = end,
                Err(_) if device.is_lost() => {}
                Err(error) => panic!("the driver failed a submit of the modelled GPU: {error}"),
            }
        }));
        vk::Result::SUCCESS
    }
}

/// Runs a batch's commands, sends its signals once `duration` is over, and returns when that was.
///
/// # Safety
/// As for [`ModelledGpu::submit`].
unsafe fn execute(
    device: &Device,
    queue: &Queue,
    mut batch: Batch,
    fence: vk::Fence,
    mut start: Timestamp,
    duration: Duration,
) -> ash::prelude::VkResult<Timestamp> {
    if device.is_lost() {
        return Err(vk::Result::ERROR_DEVICE_LOST);
    }
    let timelines = batch
        .waits
        .iter()
        .filter(|wait| device.semaphores.lock().is_timeline(wait.semaphore));
    let (semaphores, values): (Vec<_>, Vec<_>) =
        timelines.map(|wait| (wait.semaphore, wait.value)).unzip();
    let info = vk::SemaphoreWaitInfo::default()
        .semaphores(&semaphores)
        .values(&values);
    // SAFETY: the semaphores are alive, by the caller's promise.
    let wait = |timeout| code(unsafe { device.below.wait_semaphores(&info, timeout) });
    if !semaphores.is_empty() && wait(0) == vk::Result::TIMEOUT {
        wait_in_slices(device, u64::MAX, wait).result()?;
        start = Timestamp::now();
    }

    // A timestamp that closes the batch is held back too, so that it agrees with the model.
    let closes = |last: &mut _| {
        device
            .gpu
            .as_ref()
            .is_some_and(|gpu| gpu.stamping.lock().contains(last))
    };
    let closing = (batch.commands.len() > 1).then(|| batch.commands.pop_if(closes));
    let signals = Batch {
        commands: Vec::from_iter(closing.flatten()),
        signals: std::mem::take(&mut batch.signals),
        chain: batch.chain.clone(),
        ..Batch::default()
    };
    // SAFETY: the caller's promise.
    unsafe { queue.forward(device, &batch, vk::Fence::null()) }.result()?;
    queue.wait_for_driver(device).result()?;
    let end = (start + duration).max(Timestamp::now());
    clock::sleep_until(end, || device.is_lost());
    // SAFETY: the caller's promise.
    unsafe { queue.forward(device, &signals, fence) }.result()?;
    Ok(end)
}

pub unsafe extern "system" fn begin_commands(
    commands: vk::CommandBuffer,
    info: *const vk::CommandBufferBeginInfo<'_>,
) -> vk::Result {
    // SAFETY: Vulkan's contract.
    let device = unsafe { Device::of(commands) };
    if let Some(gpu) = &device.gpu {
        gpu.stamping.lock().remove(&commands);
    }
    // SAFETY: the caller's arguments, unchanged.
    unsafe { (device.below.fp_v1_0().begin_command_buffer)(commands, info) }
}

pub unsafe extern "system" fn write_timestamp(
    commands: vk::CommandBuffer,
    stage: vk::PipelineStageFlags,
    pool: vk::QueryPool,
    query: u32,
) {
    // SAFETY: Vulkan's contract.
    let device = unsafe { Device::of(commands) };
    if let Some(gpu) = &device.gpu {
        gpu.stamping.lock().insert(commands);
    }
    // SAFETY: the caller's arguments, unchanged.
    unsafe {
        device
            .below
            .cmd_write_timestamp(commands, stage, pool, query)
    };
}
