//! A buffer goes from wgpu to plain Vulkan code and back, ordered by one timeline semaphore. wgpu
//! fills its first half, Vulkan mirrors that into the second half, and wgpu reads the result.

use std::sync::mpsc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use wgpu::BufferUsages;
use wgpu::hal::api::Vulkan;
use wgpu_core_shim::ash::{self, vk};
use wgpu_core_shim::{QueueExt, SubmitExtras};

const HALF: u64 = 8;
/// The semaphore's value once wgpu has written the buffer.
const FILLED: u64 = 1;
/// Its value once the Vulkan code has.
const MIRRORED: u64 = 2;

fn main() -> Result<()> {
    let instance = wgpu::Instance::new(wgpu::InstanceDescriptor {
        backends: wgpu::Backends::VULKAN,
        ..wgpu::InstanceDescriptor::new_without_display_handle()
    });
    let adapter = pollster::block_on(instance.request_adapter(&Default::default()))?;
    let (device, queue) = pollster::block_on(adapter.request_device(&Default::default()))?;
    let buffer = |usage| {
        device.create_buffer(&wgpu::BufferDescriptor {
            label: None,
            size: 2 * HALF,
            usage,
            mapped_at_creation: false,
        })
    };
    let shared = buffer(BufferUsages::COPY_SRC | BufferUsages::COPY_DST);
    let readback = buffer(BufferUsages::MAP_READ | BufferUsages::COPY_DST);
    let vulkan = VulkanSide::new(&device, &queue)?;

    // All of it, since wgpu would zero whatever it has not seen written before it reads that.
    queue.write_buffer(&shared, 0, b"timeline........");
    let extras = SubmitExtras::new().signal(vulkan.timeline, Some(FILLED));
    // SAFETY: the semaphore is this device's, is at zero, and is destroyed only on an idle queue.
    let filled = unsafe { queue.submit_with([], &extras) };
    ensure!(filled.consumed, "nothing will signal the semaphore");

    // SAFETY: the buffer is this device's and outlives `vulkan`, the submit above signals `FILLED`,
    // and the one below waits for `MIRRORED`.
    unsafe { vulkan.mirror(&shared) }?;

    let mut encoder = device.create_command_encoder(&Default::default());
    encoder.copy_buffer_to_buffer(&shared, 0, &readback, 0, None);
    let stage = vk::PipelineStageFlags::TRANSFER;
    let extras = SubmitExtras::new().wait(vulkan.timeline, Some(MIRRORED), stage);
    // SAFETY: as for the first submit, and the signal has been submitted.
    unsafe { queue.submit_with([encoder.finish()], &extras) };

    let result = read(&device, &readback)?;
    println!("{result}");
    ensure!(result == "timelineenilemit", "the buffer came back wrong");
    Ok(())
}

fn read(device: &wgpu::Device, buffer: &wgpu::Buffer) -> Result<String> {
    let (mapped, outcome) = mpsc::channel();
    buffer.map_async(wgpu::MapMode::Read, .., move |result| {
        mapped.send(result).ok();
    });
    device.poll(wgpu::PollType::Wait {
        submission_index: None,
        timeout: Some(Duration::from_secs(30)),
    })?;
    outcome.try_recv()??;
    Ok(String::from_utf8_lossy(&buffer.get_mapped_range(..)?).into_owned())
}

/// The plain Vulkan code's objects, on wgpu's device. The queue keeps that alive.
struct VulkanSide<'a> {
    queue: &'a wgpu::Queue,
    device: ash::Device,
    timeline: vk::Semaphore,
    pool: vk::CommandPool,
}

impl<'a> VulkanSide<'a> {
    fn new(device: &wgpu::Device, queue: &'a wgpu::Queue) -> Result<Self> {
        // SAFETY: the device is only read.
        let hal = unsafe { device.as_hal::<Vulkan>() }.context("not a Vulkan device")?;
        let mut this = Self {
            queue,
            device: queue.raw_device().context("not a Vulkan queue")?,
            timeline: vk::Semaphore::null(),
            pool: vk::CommandPool::null(),
        };
        let mut kind =
            vk::SemaphoreTypeCreateInfo::default().semaphore_type(vk::SemaphoreType::TIMELINE);
        let semaphore = vk::SemaphoreCreateInfo::default().push_next(&mut kind);
        let pool =
            vk::CommandPoolCreateInfo::default().queue_family_index(hal.queue_family_index());
        // SAFETY: the device is alive, and wgpu enables timeline semaphores wherever they work.
        unsafe {
            this.timeline = this.device.create_semaphore(&semaphore, None)?;
            this.pool = this.device.create_command_pool(&pool, None)?;
        }
        Ok(this)
    }

    /// Copies the first half into the second, back to front, between `FILLED` and `MIRRORED`.
    ///
    /// # Safety
    /// `buffer` must be this device's, outlive `self`, and have no other use between those values.
    unsafe fn mirror(&self, buffer: &wgpu::Buffer) -> Result<()> {
        let regions = Vec::from_iter((0..HALF).map(|byte| vk::BufferCopy {
            src_offset: byte,
            dst_offset: 2 * HALF - 1 - byte,
            size: 1,
        }));
        let one = vk::CommandBufferAllocateInfo::default()
            .command_pool(self.pool)
            .command_buffer_count(1);
        // SAFETY: the buffer is not destroyed here, and the regions are inside it and disjoint.
        let commands = unsafe {
            let buffer = buffer.as_hal::<Vulkan>().context("not a Vulkan buffer")?;
            let raw = buffer.raw_handle();
            let commands = self.device.allocate_command_buffers(&one)?;
            (self.device).begin_command_buffer(commands[0], &Default::default())?;
            self.device.cmd_copy_buffer(commands[0], raw, raw, &regions);
            self.device.end_command_buffer(commands[0])?;
            commands
        };

        let timeline = [self.timeline];
        let mut values = vk::TimelineSemaphoreSubmitInfo::default()
            .wait_semaphore_values(&[FILLED])
            .signal_semaphore_values(&[MIRRORED]);
        let submit = vk::SubmitInfo::default()
            .wait_semaphores(&timeline)
            .wait_dst_stage_mask(&[vk::PipelineStageFlags::TRANSFER])
            .command_buffers(&commands)
            .signal_semaphores(&timeline)
            .push_next(&mut values);
        // SAFETY: the closure holds the queue's lock, and calls only Vulkan.
        let submitted = unsafe {
            (self.queue)
                .with_raw_queue(|raw| self.device.queue_submit(raw, &[submit], vk::Fence::null()))
        };
        Ok(submitted??)
    }
}

impl Drop for VulkanSide<'_> {
    fn drop(&mut self) {
        if self.queue.wait_for_idle().is_ok() {
            // SAFETY: nothing uses them on an idle queue, and a null handle may be destroyed.
            unsafe {
                self.device.destroy_command_pool(self.pool, None);
                self.device.destroy_semaphore(self.timeline, None);
            }
        }
    }
}
