//! Signals the semaphores of `vkLatencySleepNV` when they are due.

use std::sync::Arc;
use std::thread::JoinHandle;

use ash::vk;
use latency_test_protocol::Timestamp;
use parking_lot::{Condvar, Mutex};

use crate::base::{announce, clock};
use crate::device::semaphore::raise;

pub struct Alarm {
    pub due: Timestamp,
    pub swapchain: vk::SwapchainKHR,
    pub semaphore: vk::Semaphore,
    pub value: u64,
}

impl Alarm {
    /// # Safety
    /// The semaphore is a live timeline of `device`.
    unsafe fn ring(&self, device: &ash::Device) {
        // SAFETY: the caller's promise, and `raise` passes only a valid signal.
        unsafe {
            raise(device, self.semaphore, self.value, |info| {
                announce::signal(device, info)
            })
        };
    }
}

#[derive(Default)]
struct State {
    /// Soonest first.
    alarms: Vec<Alarm>,
    thread: Option<JoinHandle<()>>,
    stopped: bool,
}

/// A device's pending signals. Its thread starts with the first sleep, even one that is already due,
/// so that the soak's count of threads does not depend on timing.
#[derive(Default)]
pub struct Sleeper {
    state: Mutex<State>,
    changed: Condvar,
}

impl Sleeper {
    /// # Safety
    /// The alarm's semaphore is a timeline of `device`, and is cancelled before it is destroyed.
    pub unsafe fn set(self: &Arc<Self>, device: &ash::Device, alarm: Alarm) {
        let mut state = self.state.lock();
        state.thread.get_or_insert_with(|| {
            let (sleeper, device) = (self.clone(), device.clone());
            clock::spawn("layer-sleep", move || sleeper.run(&device))
        });
        if alarm.due <= Timestamp::now() {
            drop(state);
            // SAFETY: the caller's promise.
            return unsafe { alarm.ring(device) };
        }
        state.alarms.push(alarm);
        state.alarms.sort_by_key(|alarm| alarm.due);
        self.changed.notify_one();
    }

    fn run(&self, device: &ash::Device) {
        let mut state = self.state.lock();
        while !state.stopped {
            match state.alarms.first().map(|alarm| alarm.due) {
                Some(due) if due <= Timestamp::now() => {
                    let alarm = state.alarms.remove(0);
                    // SAFETY: destroying the semaphore first cancels its alarms, under this lock.
                    unsafe { alarm.ring(device) };
                }
                Some(due) => clock::wait_towards(&self.changed, &mut state, due),
                None => self.changed.wait(&mut state),
            }
        }
    }

    /// Drops the matching alarms, and tells whether there were any.
    pub fn cancel(&self, matches: impl Fn(&Alarm) -> bool) -> bool {
        self.state
            .lock()
            .alarms
            .extract_if(.., |alarm| matches(alarm))
            .count()
            > 0
    }

    pub fn stop(&self) {
        let thread = {
            let mut state = self.state.lock();
            state.stopped = true;
            state.thread.take()
        };
        self.changed.notify_one();
        if let Some(thread) = thread {
            thread.join().expect("the sleeper does not panic");
        }
    }
}
