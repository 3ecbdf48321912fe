//! The calls on queues: submits, and waits for idle.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use ash::{nv, vk};
use latency_test_protocol::model::Work;
use latency_test_protocol::{Call, FrameId, Function, Handle, Submit, Timestamp};

use crate::base::batch::Batch;
use crate::base::chain::{array, code};
use crate::base::loader::Key;
use crate::device::Device;
use crate::device::queue::{Queue, QueueUse};
use crate::device::witness::Witness;
use crate::entry::modelled_work;

pub unsafe extern "system" fn get(
    handle: vk::Device,
    family: u32,
    index: u32,
    out: *mut vk::Queue,
) {
    // SAFETY: Vulkan's contract.
    unsafe {
        let device = Device::of(handle);
        *out = device
            .queues
            .fetch(Key::of(handle), family, index, |index| {
                device.below.get_device_queue(family, index)
            });
    }
}

pub unsafe extern "system" fn get2(
    handle: vk::Device,
    info: *const vk::DeviceQueueInfo2<'_>,
    out: *mut vk::Queue,
) {
    // SAFETY: Vulkan's contract.
    unsafe {
        let (device, info) = (Device::of(handle), *info);
        *out = device.queues.fetch(
            Key::of(handle),
            info.queue_family_index,
            info.queue_index,
            |index| device.below.get_device_queue2(&info.queue_index(index)),
        );
    }
}

pub unsafe extern "system" fn submit(
    queue: vk::Queue,
    count: u32,
    infos: *const vk::SubmitInfo<'_>,
    fence: vk::Fence,
) -> vk::Result {
    // SAFETY: Vulkan's contract.
    unsafe {
        submit_batches(
            queue,
            array(infos, count)
                .iter()
                .map(|info| Batch::read(info))
                .collect(),
            fence,
        )
    }
}

pub unsafe extern "system" fn submit2(
    queue: vk::Queue,
    count: u32,
    infos: *const vk::SubmitInfo2<'_>,
    fence: vk::Fence,
) -> vk::Result {
    // SAFETY: Vulkan's contract.
    unsafe {
        submit_batches(
            queue,
            array(infos, count)
                .iter()
                .map(|info| Batch::read2(info))
                .collect(),
            fence,
        )
    }
}

/// # Safety
/// The arguments are those of a valid `vkQueueSubmit`.
unsafe fn submit_batches(
    handle: vk::Queue,
    mut batches: Vec<Batch>,
    fence: vk::Fence,
) -> vk::Result {
    // SAFETY: the caller's promise.
    let device = unsafe { Device::of(handle) };
    let QueueUse(queue) = &device.queues.get(handle).enter(Function::QueueSubmit);
    let witness = Witness::begin(Function::QueueSubmit, Some(&device));
    if batches.is_empty() {
        batches.push(Batch::default());
    }
    for FrameId(tag) in batches.iter().filter_map(|batch| batch.tag) {
        witness.require_extension(&device, nv::low_latency2::NAME);
        let highest = queue.highest_tag.fetch_max(tag, Ordering::SeqCst);
        witness.require(
            tag == 0 || tag >= highest,
            format_args!("the submit tag went down from {highest} to {tag}"),
        );
    }
    for batch in batches.iter().filter(|batch| !batch.commands.is_empty()) {
        let mut work = device.work.lock();
        let work = work.get_or_insert(Work {
            submitted: Timestamp::now(),
            tagged: false,
        });
        work.tagged |= batch.tag.is_some_and(|tag| tag != FrameId(0));
    }
    // Described first: once it has run, another thread may destroy its semaphores.
    let described: Vec<_> = match crate::base::journal::is_listening() {
        true => batches
            .iter()
            .map(|batch| describe(&device, handle, batch))
            .collect(),
        false => Vec::new(),
    };
    let result = witness.run(|| {
        let batches = device.semaphores.lock().rewrite(batches);
        let last = batches.len() - 1;
        for (index, batch) in batches.into_iter().enumerate() {
            let fence = if index == last {
                fence
            } else {
                vk::Fence::null()
            };
            // SAFETY: the caller keeps the batch's objects alive until it has run.
            let result = unsafe {
                match &device.gpu {
                    Some(gpu) => modelled_work::submit(gpu, &device, queue, batch, fence),
                    None => device.forward(queue, &batch, fence),
                }
            };
            if result != vk::Result::SUCCESS {
                return result;
            }
        }
        vk::Result::SUCCESS
    });
    for submit in described {
        let _ = witness.end(result, || Call::Submit(submit));
    }
    result
}

fn describe(device: &Device, queue: vk::Queue, batch: &Batch) -> Submit {
    let semaphores = device.semaphores.lock();
    Submit {
        queue: Handle::of(queue),
        chain: batch.chain.clone(),
        tag: batch.tag,
        command_buffers: batch.commands.len(),
        waits: batch
            .waits
            .iter()
            .map(|wait| semaphores.describe(wait.semaphore, wait.value))
            .collect(),
        wait_stages: batch
            .waits
            .iter()
            .map(|wait| wait.stages.as_raw())
            .collect(),
        signals: batch
            .signals
            .iter()
            .map(|signal| semaphores.describe(signal.semaphore, signal.value))
            .collect(),
    }
}

/// Waits even when a fault fails the call, since callers go on to destroy what was in use.
fn wait_for(
    function: Function,
    device: &Device,
    queues: Vec<Arc<Queue>>,
    call: Call,
) -> vk::Result {
    let uses: Vec<_> = queues
        .into_iter()
        .map(|queue| queue.enter(function))
        .collect();
    let witness = Witness::begin(function, Some(device));
    if let Some(gpu) = &device.gpu {
        gpu.drain();
    }
    let waited = uses
        .iter()
        .try_for_each(|queue| queue.0.wait_for_driver(&device.below).result());
    witness.end(witness.run(|| code(waited)), || call)
}

pub unsafe extern "system" fn wait_idle(handle: vk::Queue) -> vk::Result {
    // SAFETY: Vulkan's contract.
    let device = unsafe { Device::of(handle) };
    let call = Call::QueueWaitIdle {
        queue: Handle::of(handle),
    };
    wait_for(
        Function::QueueWaitIdle,
        &device,
        vec![device.queues.get(handle)],
        call,
    )
}

pub unsafe extern "system" fn device_wait_idle(handle: vk::Device) -> vk::Result {
    // SAFETY: Vulkan's contract.
    let device = unsafe { Device::of(handle) };
    let call = Call::DeviceWaitIdle {
        device: Handle::of(handle),
    };
    wait_for(Function::DeviceWaitIdle, &device, device.queues.all(), call)
}
