//! A device's queues, and the rule that one thread uses a queue at a time.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};

use ash::vk;
use ash::vk::Handle as _;
use latency_test_protocol::Function;
use parking_lot::Mutex;

use crate::base::chain::code;
use crate::base::journal::violation;
use crate::base::loader::Key;

/// A queue as the application sees it.
pub struct Queue {
    pub handle: vk::Queue,
    /// The driver's queue, which the layer's threads and an emulated second queue also use.
    pub driver: Arc<Mutex<vk::Queue>>,
    users: AtomicU32,
    pub highest_tag: AtomicU64,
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

    pub fn wait_for_driver(&self, device: &ash::Device) -> vk::Result {
        // SAFETY: the queue is the device's, and its lock is held.
        code(unsafe { device.queue_wait_idle(*self.driver.lock()) })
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
    pub fn fetch(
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
