//! For engines that drive Vulkan themselves: tags each frame's submit with the frame's id through
//! `as_hal`, and sends a semaphore round trip the same way. It needs no window, and runs
//! unchanged on wgpu 29, 30 and 31.

use anyhow::{Context, Result, ensure};
use wgpu::hal::api::Vulkan;
use wgpu_core_shim::ash::{nv, vk};

fn main() -> Result<()> {
    let instance = wgpu::Instance::default();
    let adapter = pollster::block_on(instance.request_adapter(&Default::default()))?;
    let (device, queue) = pollster::block_on(adapter.request_device(&Default::default()))?;
    // SAFETY: neither object is destroyed through hal.
    let hal = unsafe { device.as_hal::<Vulkan>().zip(queue.as_hal::<Vulkan>()) };
    let (hal_device, hal_queue) = hal.context("this needs wgpu's Vulkan back end")?;
    // The fork enables the extension wherever the driver has it.
    let takes_tags = (hal_device.enabled_device_extensions()).contains(&nv::low_latency2::NAME);

    let raw = hal_device.raw_device();
    let mut kind =
        vk::SemaphoreTypeCreateInfo::default().semaphore_type(vk::SemaphoreType::TIMELINE);
    let info = vk::SemaphoreCreateInfo::default().push_next(&mut kind);
    // SAFETY: wgpu enables timeline semaphores wherever the driver has them.
    let done = unsafe { raw.create_semaphore(&info, None) }?;

    for frame in 1..=10 {
        let commands = device.create_command_encoder(&Default::default()).finish();
        let mut tag = vk::LatencySubmissionPresentIdNV::default().present_id(frame);
        hal_queue.add_wait_semaphore(done, Some(frame - 1), vk::PipelineStageFlags::ALL_COMMANDS);
        hal_queue.add_signal_semaphore(done, Some(frame));
        // SAFETY: the tag extends `VkSubmitInfo`, and is cancelled before it goes out of scope.
        unsafe {
            if takes_tags {
                hal_queue.set_next_submit_chain((&raw mut tag).cast());
            }
            queue.submit([commands]);
            hal_queue.set_next_submit_chain(std::ptr::null_mut());
        }
    }
    device.poll(wgpu::PollType::wait_indefinitely())?;
    // SAFETY: the semaphore is this device's, and every submit that uses it has finished.
    let reached = unsafe {
        let reached = raw.get_semaphore_counter_value(done);
        raw.destroy_semaphore(done, None);
        reached?
    };
    ensure!(reached == 10, "the semaphore is at {reached}");
    println!(
        "10 frames signalled, {}",
        if takes_tags {
            "with tags"
        } else {
            "on a driver that takes no tags"
        }
    );
    Ok(())
}
