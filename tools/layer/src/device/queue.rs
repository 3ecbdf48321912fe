//! Queues: submits, waits for idle, and the rule that one thread uses a queue at a time.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};

use ash::vk::Handle as _;
use ash::{nv, vk};
use latency_test_protocol::model::Work;
use latency_test_protocol::{Call, FrameId, Function, Handle, Submit, Timestamp};
use parking_lot::Mutex;

use crate::base::batch::Batch;
use crate::base::chain::{array, code};
use crate::base::journal::violation;
use crate::base::loader::Key;
use crate::device::Device;
use crate::device::witness::Witness;

/// A queue as the application sees it.
pub struct Queue {
    pub handle: vk::Queue,
    /// The driver's queue, which the layer's threads and an emulated second queue also use.
    pub driver: Arc<Mutex<vk::Queue>>,
    users: AtomicU32,
    highest_tag: AtomicU64,
}

/// The application's use of a queue, for the length of one call.
pub struct QueueUse(pub Arc<Queue>);

impl Drop for QueueUse {
    fn drop(&mut self) {
        self.0.users.fetch_sub(1, Ordering::SeqCst);
    }
}

impl Queue {
    pub fn enter(self: Arc<Self>, function: Function) -> QueueUse {
        if self.users.fetch_add(1, Ordering::SeqCst) > 0 {
            violation(function, "another thread is using the same VkQueue");
        }
        QueueUse(self)
    }

    /// Hands a batch to the driver.
    ///
    /// # Safety
    /// The batch's objects and `fence` are fit to submit.
    pub unsafe fn forward(&self, device: &Device, batch: &Batch, fence: vk::Fence) -> vk::Result {
        let driver = self.driver.lock();
        if device.is_lost() {
            return vk::Result::ERROR_DEVICE_LOST;
        }
        // SAFETY: the caller's promise, and the lock is held.
        unsafe { batch.submit(&device.below, *driver, fence) }
    }

    pub fn wait_for_driver(&self, device: &Device) -> vk::Result {
        // SAFETY: the queue is the device's, and its lock is held.
        code(unsafe { device.below.queue_wait_idle(*self.driver.lock()) })
    }
}

/// The queues that the application has asked a device for.
pub struct Queues {
    known: Mutex<Vec<Arc<Queue>>>,
    /// The dispatchable object behind an emulated second queue. The loader writes to it.
    second: Option<Box<AtomicU64>>,
}

impl Queues {
    pub fn new(emulate_second: bool) -> Self {
        Self {
            known: Mutex::default(),
            second: emulate_second.then(Box::default),
        }
    }

    pub fn all(&self) -> Vec<Arc<Queue>> {
        self.known.lock().clone()
    }

    pub fn get(&self, handle: vk::Queue) -> Arc<Queue> {
        let found = self
            .known
            .lock()
            .iter()
            .find(|queue| queue.handle == handle)
            .cloned();
        found.expect("the queue came from vkGetDeviceQueue")
    }

    /// Registers the queue at an index, given a way to fetch the driver's.
    fn fetch(
        &self,
        key: Key,
        family: u32,
        index: u32,
        drivers: impl Fn(u32) -> vk::Queue,
    ) -> vk::Queue {
        match &self.second {
            Some(object) if (family, index) == (0, 1) => {
                let first = self.register(drivers(0), None);
                object.store(key.address(), Ordering::SeqCst);
                self.register(vk::Queue::from_raw(object.as_ptr() as u64), Some(&first))
                    .handle
            }
            _ => self.register(drivers(index), None).handle,
        }
    }

    fn register(&self, handle: vk::Queue, shares: Option<&Queue>) -> Arc<Queue> {
        let mut known = self.known.lock();
        known
            .iter()
            .find(|queue| queue.handle == handle)
            .cloned()
            .unwrap_or_else(|| {
                let driver = shares.map_or_else(
                    || Arc::new(Mutex::new(handle)),
                    |other| other.driver.clone(),
                );
                let queue = Arc::new(Queue {
                    handle,
                    driver,
                    users: 0.into(),
                    highest_tag: 0.into(),
                });
                known.push(queue.clone());
                queue
            })
    }
}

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
        device.require(&witness, nv::low_latency2::NAME);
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
                    Some(gpu) => gpu.submit(&device, queue, batch, fence),
                    None => queue.forward(&device, &batch, fence),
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
        .try_for_each(|queue| queue.0.wait_for_driver(device).result());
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
