//! The GPU observer, which timestamps the end of each submit.

use std::time::Duration;

use ash::vk;

use super::Engine;
use crate::pacer::{Look, Rules, Seen};
use crate::{Reason, sync};

impl Engine {
    /// Whether one of our semaphores reached its value in time.
    pub(super) fn wait_for(
        &self,
        value: (vk::Semaphore, u64),
        slice: Duration,
    ) -> Result<bool, Reason> {
        let timelines = self.functions.timelines?;
        // SAFETY: the gate keeps the device alive, and our semaphores with it.
        let result = (self.device).enter(|device| unsafe { timelines.wait(device, value, slice) });
        result.unwrap_or(Err(Reason::DeviceGone))
    }

    /// The body of the GPU observer's thread.
    pub(super) fn observe_gpu(&self) {
        let mut state = self.state.lock();
        while state.inert.is_none() {
            let Some(serial) = state.pacer.oldest_pending() else {
                state = self.submitted.wait(state);
                continue;
            };
            // While Reflex paces, the timestamps only go into reports.
            let rules = state.reflex().map_or(state.rules(), |_| Rules::default());
            let (semaphore, start) = (state.gpu_semaphore, self.clock.now());
            let look = state.pacer.look(rules, start);
            drop(state);
            match self.look_for((semaphore, serial.0), look) {
                Ok(Some(seen)) => self.update(|state, now| state.pacer.finished(serial, seen, now)),
                Ok(None) => {
                    let took = self.clock.now() - start;
                    state = self.state.lock();
                    state.pacer.saw_nothing(look, took);
                    continue;
                }
                Err(reason) => {
                    self.stand_down(reason);
                    self.apply_modes();
                }
            }
            state = self.state.lock();
        }
    }

    /// Takes one step of waiting for a semaphore's value, and says how it was seen, if it was.
    pub(crate) fn look_for(
        &self,
        value: (vk::Semaphore, u64),
        look: Look,
    ) -> Result<Option<Seen>, Reason> {
        match look {
            Look::Wait(slice) => Ok(self.wait_for(value, slice.timeout())?.then_some(Seen::Late)),
            Look::Nap(span) => {
                sync::nap(span);
                Ok(None)
            }
            Look::Poll(until) => {
                let mut seen = Seen::Late;
                while !self.wait_for(value, Duration::ZERO)? {
                    if self.clock.now() >= until {
                        return Ok(None);
                    }
                    seen = Seen::Promptly;
                    // The next frame's submit is due about now, and may need this core.
                    sync::give_way();
                }
                Ok(Some(seen))
            }
        }
    }
}
