//! Devices: their creation, their loss and their end.

pub mod gpu;
pub mod queue;
pub mod semaphore;
pub mod sleeper;
pub mod witness;

use std::collections::HashSet;
use std::ffi::CStr;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Once};

use ash::{khr, vk};
use latency_test_protocol::model::Work;
use latency_test_protocol::{Config, Features, LOSS_NOTICE, Timestamp};
use parking_lot::Mutex;

use crate::base::batch::Batch;
use crate::base::chain::lists;
use crate::base::clock::{SLICE, deadline};
use crate::base::loader::{Key, Registry};
use crate::device::gpu::ModelledGpu;
use crate::device::queue::{Queue, Queues};
use crate::device::semaphore::Semaphores;
use crate::device::sleeper::Sleeper;

pub static DEVICES: Registry<Key, Device> = Registry::new();

/// A device, and the functions of whatever is below the layer.
pub struct Device {
    pub lookup: vk::PFN_vkGetDeviceProcAddr,
    pub below: ash::Device,
    pub swapchain: khr::swapchain::DeviceFn,
    pub config: Config,
    pub features: Features,
    pub memory: vk::PhysicalDeviceMemoryProperties,
    /// Whether a submit that waits on a binary semaphore blocks its caller, as lavapipe's does.
    pub submits_block: bool,
    pub queues: Queues,
    pub semaphores: Mutex<Semaphores>,
    /// The fences that a virtual acquire has signalled.
    pub acquire_fences: Mutex<HashSet<vk::Fence>>,
    pub gpu: Option<ModelledGpu>,
    pub sleeper: Arc<Sleeper>,
    /// What has been submitted since the last present.
    pub work: Mutex<Option<Work>>,
    pub extensions: Vec<String>,
    pub lost: AtomicBool,
    pub settled: Once,
}

impl Device {
    /// # Safety
    /// `object` is a live device or queue.
    pub unsafe fn of(object: impl vk::Handle) -> Arc<Self> {
        // SAFETY: the caller's promise.
        DEVICES
            .get(unsafe { Key::of(object) })
            .expect("the device was made through the layer")
    }

    pub fn has(&self, extension: &CStr) -> bool {
        lists(&self.extensions, extension)
    }

    /// Hands a batch to the driver.
    ///
    /// # Safety
    /// The batch's objects and `fence` are fit to submit.
    pub unsafe fn forward(&self, queue: &Queue, batch: &Batch, fence: vk::Fence) -> vk::Result {
        let driver = queue.driver.lock();
        if self.is_lost() {
            return vk::Result::ERROR_DEVICE_LOST;
        }
        // SAFETY: the caller's promise, and the lock is held.
        unsafe { batch.submit(&self.below, *driver, fence) }
    }

    /// Repeats a driver's wait in short slices, so that losing the device ends it.
    pub fn wait_in_slices(&self, timeout: u64, wait: impl Fn(u64) -> vk::Result) -> vk::Result {
        let deadline = deadline(timeout);
        loop {
            let result = wait((deadline - Timestamp::now()).min(SLICE).as_nanos() as u64);
            if self.is_lost() {
                return vk::Result::ERROR_DEVICE_LOST;
            }
            if result != vk::Result::TIMEOUT || Timestamp::now() >= deadline {
                return result;
            }
        }
    }

    pub fn is_lost(&self) -> bool {
        self.lost.load(Ordering::SeqCst)
    }

    /// Marks the device lost, and returns once the driver has stopped using its objects.
    pub fn lose(&self) {
        if !self.is_lost() {
            eprintln!("{LOSS_NOTICE}");
        }
        self.lost.store(true, Ordering::SeqCst);
        self.settled.call_once(|| {
            self.semaphores.lock().release_waits(&self.below);
            self.finish_work();
        });
    }

    pub fn lose_all() {
        DEVICES.all().iter().for_each(|device| device.lose());
    }

    pub fn finish_work(&self) {
        if let Some(gpu) = &self.gpu {
            gpu.drain();
        }
        for queue in self.queues.all() {
            let _ = queue.wait_for_driver(&self.below);
        }
    }
}
