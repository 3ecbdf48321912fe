//! The modelled GPU: a thread that forwards a device's submits, and holds back their completion.

use std::collections::HashSet;
use std::sync::mpsc::{Sender, channel};
use std::thread::JoinHandle;

use ash::vk;
use latency_test_protocol::Timestamp;
use parking_lot::Mutex;

use crate::base::clock;

/// Work for the thread. It is given the time at which the GPU finished all earlier work.
type Job = Box<dyn FnOnce(&mut Timestamp) + Send>;

/// One engine for all the queues of a device. It runs submits in the order they were made.
pub struct ModelledGpu {
    running: Mutex<Option<(Sender<Job>, JoinHandle<()>)>>,
    /// The command buffers that write a timestamp.
    pub stamping: Mutex<HashSet<vk::CommandBuffer>>,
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

    pub fn enqueue(&self, job: Job) {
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
}
