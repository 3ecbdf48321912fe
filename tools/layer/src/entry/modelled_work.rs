//! How the modelled GPU runs a submit, and which command buffers it holds back.

use std::sync::Arc;
use std::time::Duration;

use ash::vk;
use latency_test_protocol::Timestamp;

use crate::base::batch::Batch;
use crate::base::chain::code;
use crate::base::clock;
use crate::base::settings::SETTINGS;
use crate::device::Device;
use crate::device::gpu::ModelledGpu;
use crate::device::queue::Queue;

/// # Safety
/// The batch's objects and `fence` are fit to submit, and stay so until it completes.
pub unsafe fn submit(
    gpu: &ModelledGpu,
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
    gpu.enqueue(Box::new(move |free_at| {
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

/// Runs a batch's commands, sends its signals once `duration` is over, and returns when that was.
///
/// # Safety
/// As for [`submit`].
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
        device.wait_in_slices(u64::MAX, wait).result()?;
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
    unsafe { device.forward(queue, &batch, vk::Fence::null()) }.result()?;
    queue.wait_for_driver(&device.below).result()?;
    let end = (start + duration).max(Timestamp::now());
    clock::sleep_until(end, || device.is_lost());
    // SAFETY: the caller's promise.
    unsafe { device.forward(queue, &signals, fence) }.result()?;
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
