//! Starting on first use, standing down after a fault, and shutting down with the device.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::Engine;
use crate::Reason;
use crate::csv_log::CsvLog;
use crate::sync::{JoinHandle, spawn};

impl Engine {
    /// Makes our semaphores and starts the observers, unless that has been tried before.
    pub(super) fn start(self: &Arc<Self>) {
        if self.is_active() {
            return;
        }
        let mut threads = self.threads.lock();
        if threads.is_some() || self.state.lock().inert.is_some() {
            return;
        }
        let started = self.try_start(threads.insert(Vec::new()));
        if let Err(reason) = started {
            // Still under the lock, or another thread's frame would go on without the semaphores.
            self.stand_down(reason);
            drop(threads);
            log::warn!("low latency cannot start: {reason}");
        }
    }

    fn try_start(self: &Arc<Self>, threads: &mut Vec<JoinHandle>) -> Result<(), Reason> {
        let timelines = self.functions.timelines?;
        let created = self.device.enter(|device| {
            // SAFETY: the gate keeps the device alive.
            let create = || unsafe { timelines.create(device) };
            let semaphore = create()?;
            self.state.lock().gpu_semaphore = semaphore;
            if self.functions.nvidia.is_ok() {
                let semaphore = create()?;
                self.state.lock().sleep_semaphore = semaphore;
            }
            Ok(())
        });
        created.unwrap_or(Err(Reason::DeviceGone))?;

        let mut observe = |name, body: fn(&Self)| {
            let engine = Arc::clone(self);
            threads.push(spawn(name, move || body(&engine)).ok_or(Reason::NoThread)?);
            Ok(())
        };
        observe("wgpu-ll-gpu", Self::observe_gpu)?;
        if self.functions.wait_for_present.is_some() {
            observe("wgpu-ll-flip", Self::observe_flips)?;
        }
        let log = self.env.log.as_deref().and_then(CsvLog::open);
        let mut state = self.state.lock();
        (state.log, state.in_use) = (log, true);
        self.active.store(state.inert.is_none(), Ordering::Release);
        Ok(())
    }

    /// Becomes inert for good: sleepers return, and the observers end.
    pub(super) fn stand_down(&self, reason: Reason) {
        self.update(|state, _| {
            state.inert.get_or_insert(reason);
        });
        self.submitted.notify();
        self.presented.notify();
    }

    /// # Safety
    /// The queue must be idle, and every swapchain retired.
    pub(crate) unsafe fn shut_down(&self) {
        self.stand_down(Reason::DeviceGone);
        let device = self.device.close();
        let threads = self.threads.lock().replace(Vec::new());
        for thread in threads.into_iter().flatten() {
            // An observer that panicked has said so, and the device must go either way.
            let _ = thread.join();
        }
        let mut state = self.state.lock();
        let semaphores = [state.gpu_semaphore, state.sleep_semaphore];
        let log = state.log.take();
        drop(state);
        drop(log);
        if let (Some(device), Ok(timelines)) = (device, self.functions.timelines) {
            // SAFETY: the device lives until we return. Its queue is idle, the driver's sleep went
            // with the swapchains, and our own waits are shut out by the gate.
            semaphores
                .into_iter()
                .for_each(|s| unsafe { timelines.destroy(device, s) });
        }
    }
}
