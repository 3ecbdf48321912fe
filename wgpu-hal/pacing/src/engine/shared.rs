//! The machine behind its lock, and the threads that wait on it.

use std::sync::Arc;

use crate::csv_log::CsvLog;
use crate::machine::Machine;
use crate::platform::Platform;
use crate::reason::Reason;
use crate::time::Time;

pub(super) struct Shared<P: Platform> {
    machine: P::Mutex<Machine>,
    log: P::Mutex<Option<Arc<CsvLog>>>,
    /// Wake the sleeping frames, the GPU observer and the flip observer.
    pub changed: P::Condvar,
    pub submitted: P::Condvar,
    pub presented: P::Condvar,
}

impl<P: Platform> Shared<P> {
    pub fn new(machine: Machine) -> Self {
        Self {
            machine: P::mutex(machine),
            log: P::mutex(None),
            changed: P::Condvar::default(),
            submitted: P::Condvar::default(),
            presented: P::Condvar::default(),
        }
    }

    /// For questions. Events go through [`Self::update`], or are followed by [`Self::settle`].
    pub fn lock(&self) -> P::Guard<'_, Machine> {
        P::lock(&self.machine)
    }

    /// Tells the machine of an event that happens now.
    pub fn update<R>(&self, event: impl FnOnce(&mut Machine, Time) -> R) -> R {
        let mut machine = self.lock();
        let now = P::now();
        let result = event(&mut machine, now);
        self.settle(machine);
        result
    }

    /// Does what the machine asks for after an event.
    pub fn settle(&self, mut machine: P::Guard<'_, Machine>) {
        while let Some(report) = machine.take_report() {
            if let Some(log) = &*P::lock(&self.log) {
                log.push(report);
            }
        }
        let wake = machine.should_wake_sleepers();
        drop(machine);
        if wake {
            P::notify(&self.changed);
        }
    }

    /// Blocks on `condvar` until `next` has work. `None` once the machine has stood down.
    pub fn wait_for_work<W>(
        &self,
        condvar: &P::Condvar,
        next: impl Fn(&mut Machine, Time) -> Option<W>,
    ) -> Option<W> {
        let mut machine = self.lock();
        while !machine.is_inert() {
            match next(&mut machine, P::now()) {
                Some(work) => return Some(work),
                None => machine = P::wait(condvar, machine),
            }
        }
        None
    }

    /// Becomes inert for good: sleepers return, and the observers end.
    pub fn stand_down(&self, reason: Reason) {
        self.update(|machine, _| machine.stand_down(reason));
        P::notify(&self.submitted);
        P::notify(&self.presented);
    }

    /// Returns the log that was there. Dropping that waits for the disk.
    pub fn replace_log(&self, log: Option<Arc<CsvLog>>) -> Option<Arc<CsvLog>> {
        std::mem::replace(&mut *P::lock(&self.log), log)
    }
}
