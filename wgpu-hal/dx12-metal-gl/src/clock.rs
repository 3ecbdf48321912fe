//! The GPU clock: a fence behind each timed submit.
//!
//! Each submit in flight has a fence to itself, because wgpu 29 needs exclusive access to signal a
//! fence, and another thread may be waiting for the submit before.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::{Mutex, RwLock, RwLockWriteGuard};
use wgpu_hal_pacing::graphics::{Finish, GpuClock};
use wgpu_hal_pacing::{Reason, Serial};

use crate::fence::{Buffers, Fence, Fences};

/// Bounds the fences of a stuck GPU. Submits beyond it are timed by a neighbour's fence.
const MOST_IN_FLIGHT: usize = 1024;
/// How long closing waits for the last fence. wgpu has by then waited for the work before it.
const LAST_WAIT: Duration = Duration::from_secs(1);

pub(crate) struct FenceClock {
    /// `None` once closed. Whoever uses a fence holds this for reading.
    fences: RwLock<Option<Fences>>,
    /// Never held during a call to the driver.
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    in_flight: VecDeque<(Serial, Arc<dyn Fence>)>,
    /// These have been reached. A thread may still be returning from its wait on one.
    spare: Vec<Arc<dyn Fence>>,
    finished: Serial,
    failure: Option<Reason>,
}

impl State {
    fn take_spare(&mut self) -> Option<Arc<dyn Fence>> {
        let unused = (self.spare.iter_mut()).position(|fence| Arc::get_mut(fence).is_some());
        unused.map(|place| self.spare.swap_remove(place))
    }

    fn finish(&mut self, serial: Serial) {
        self.finished = self.finished.max(serial);
        let count = (self.in_flight).partition_point(|(own, _)| *own <= serial);
        (self.spare).extend(self.in_flight.drain(..count).map(|(_, fence)| fence));
    }
}

impl FenceClock {
    pub fn new(fences: Fences) -> Self {
        Self {
            fences: RwLock::new(Some(fences)),
            state: Mutex::default(),
        }
    }

    /// Times the submit that has just been made. Nothing else may use the queue meanwhile. After a
    /// failure every wait fails.
    pub fn mark(&self, serial: Serial, buffers: Buffers<'_, '_>) {
        let fences = self.fences.read();
        let mut state = self.state.lock();
        let has_room = state.failure.is_none() && state.in_flight.len() < MOST_IN_FLIGHT;
        let Some(create) = fences.as_ref().filter(|_| has_room) else {
            return;
        };
        let spare = state.take_spare();
        drop(state);
        let fence = spare.map_or_else(|| create().map(Arc::from), Ok);
        let signalled = fence.and_then(|mut fence| {
            let unshared = Arc::get_mut(&mut fence).expect("it is new or was unused");
            unshared.signal(serial, buffers).map(|()| fence)
        });
        let mut state = self.state.lock();
        match signalled {
            Ok(fence) => state.in_flight.push_back((serial, fence)),
            Err(reason) => state.failure = Some(reason),
        }
    }

    /// Waits for the calls in progress, and destroys the fences. Later calls touch none.
    pub fn close(&self) {
        self.fences.write().take();
        let state = std::mem::take(&mut *self.state.lock());
        if let Some((_, last)) = state.in_flight.back() {
            // If this fails the device is lost or stuck, and the fences must go all the same.
            let _ = last.wait(LAST_WAIT);
            last.leave();
        }
    }
}

impl GpuClock for FenceClock {
    fn start(&self) -> Result<(), Reason> {
        Ok(())
    }

    fn has_timestamps(&self) -> bool {
        false
    }

    fn wait(&self, submit: Serial, timeout: Duration) -> Result<Option<Finish>, Reason> {
        let fences = self.fences.read();
        fences.as_ref().ok_or(Reason::DeviceGone)?;
        let state = self.state.lock();
        if let Some(reason) = state.failure {
            return Err(reason);
        }
        let mut in_flight = state.in_flight.iter();
        let nearest = (in_flight.find(|(own, _)| *own >= submit)).or(state.in_flight.back());
        let Some((serial, fence)) = nearest.filter(|_| submit > state.finished).cloned() else {
            return Ok(Some(Finish::Seen));
        };
        drop(state);
        let reached = fence.wait(timeout)?;
        if reached {
            self.state.lock().finish(serial);
        }
        Ok(reached.then_some(Finish::Seen))
    }

    fn leave(&self) {
        // A submit may have the only fence in hand, so wait until it is through.
        let _open = RwLockWriteGuard::downgrade(self.fences.write());
        let state = self.state.lock();
        let in_flight = state.in_flight.iter().map(|(_, fence)| fence);
        let any = in_flight.chain(&state.spare).next().cloned();
        drop(state);
        any.inspect(|fence| fence.leave());
    }
}

#[cfg(test)]
pub(crate) mod tests;
