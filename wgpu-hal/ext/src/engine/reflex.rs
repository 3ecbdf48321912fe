//! The NVIDIA back end: when to call the driver, and what to do when it fails.

use std::sync::Arc;

use ash::vk;

use super::state::State;
use super::{Engine, Swapchain};
use crate::pacer::{LONGEST_SLEEP, Slice, Time};
use crate::vulkan::{Nvidia, SleepMode};
use crate::{FrameId, FrameReport, Reason};

/// The sleep's wait is cut into slices, because nothing promises its signal once the swapchain is
/// gone, and because the device must be able to go.
const SLICE: Slice = Slice::LONGEST;
/// Sleeps in a row that may time out before the software pacer takes over. One may be a hitch.
const TIMEOUTS: u32 = 3;

/// Markers that were decided under the state lock, to be sent outside it.
#[must_use]
pub(super) struct Markers {
    swapchain: Option<Arc<Swapchain>>,
    frame: FrameId,
    list: &'static [vk::LatencyMarkerNV],
}

impl State {
    pub(super) fn markers(&self, frame: FrameId, list: &'static [vk::LatencyMarkerNV]) -> Markers {
        Markers {
            swapchain: self.reflex().ok().filter(|_| !list.is_empty()).cloned(),
            frame,
            list,
        }
    }

    fn next_mode_change(&mut self) -> Option<(Arc<Swapchain>, SleepMode)> {
        let paced = self.reflex().ok().filter(|_| self.in_use).cloned();
        let mode = self.settings.into();
        self.windows
            .next_mode_change(paced.map(|swapchain| (swapchain, mode)))
    }
}

impl Engine {
    /// Runs `call` while `swapchain` is alive, if it takes part in Reflex and is not retired.
    fn on_swapchain<R>(
        &self,
        swapchain: &Swapchain,
        call: impl FnOnce(&Nvidia, vk::SwapchainKHR) -> R,
    ) -> Option<R> {
        let nvidia = self
            .functions
            .nvidia
            .as_ref()
            .ok()
            .filter(|_| swapchain.opted_in)?;
        swapchain.gate.enter(|raw| call(nvidia, raw))
    }

    pub(super) fn send(&self, markers: Markers) {
        let Some(swapchain) = &markers.swapchain else {
            return;
        };
        self.on_swapchain(swapchain, |nvidia, raw| {
            for &marker in markers.list {
                // SAFETY: `on_swapchain` vouches for the swapchain.
                unsafe { nvidia.mark(raw, markers.frame, marker) };
            }
        });
    }

    /// Gives the pacing swapchain the user's mode, and turns it off on any other that had one.
    pub(super) fn apply_modes(&self) {
        if self.functions.nvidia.is_err() {
            return;
        }
        loop {
            let order = self.driver_order.lock();
            let Some((swapchain, mode)) = self.state.lock().next_mode_change() else {
                return;
            };
            // SAFETY: `on_swapchain` vouches for the swapchain.
            let set = |nvidia: &Nvidia, raw| unsafe { nvidia.set_mode(raw, mode) };
            let result = self.on_swapchain(&swapchain, set);
            drop(order);
            if let Some(Err(reason)) = result {
                self.give_up_reflex(reason);
            }
        }
    }

    /// Lets the driver pace this frame, and says whether it did.
    pub(super) fn sleep_in_driver(&self, called: Time) -> bool {
        self.try_sleep(called).unwrap_or_else(|reason| {
            self.give_up_reflex(reason);
            self.apply_modes();
            false
        })
    }

    fn try_sleep(&self, called: Time) -> Result<bool, Reason> {
        let state = self.state.lock();
        let (Ok(swapchain), semaphore) = (state.reflex().cloned(), state.sleep_semaphore) else {
            return Ok(false);
        };
        drop(state);

        let mut sleeps = self.driver_order.lock();
        *sleeps += 1;
        let signal = (semaphore, *sleeps);
        // SAFETY: `on_swapchain` vouches for the swapchain, and the semaphore goes with the device.
        let asked = self.on_swapchain(&swapchain, |nvidia, raw| unsafe {
            nvidia.sleep(raw, signal)
        });
        drop(sleeps);
        if asked.transpose()?.is_none() {
            return Ok(false);
        }

        let mut slice = SLICE.timeout();
        loop {
            let signalled = self.wait_for(signal, slice)?;
            let mut state = self.state.lock();
            if signalled {
                state.sleep_timeouts = 0;
                return Ok(true);
            }
            if !state
                .reflex()
                .is_ok_and(|pacing| Arc::ptr_eq(pacing, &swapchain))
            {
                return Ok(false);
            }
            let left = called + state.rules().interval + LONGEST_SLEEP - self.clock.now();
            slice = left.duration().unwrap_or_default().min(SLICE.timeout());
            if slice.is_zero() {
                state.sleep_timeouts += 1;
                return match state.sleep_timeouts < TIMEOUTS {
                    true => Ok(true),
                    false => Err(Reason::SleepTimedOut),
                };
            }
        }
    }

    fn give_up_reflex(&self, reason: Reason) {
        if reason == Reason::DeviceGone {
            return self.stand_down(reason);
        }
        let earlier = self.update(|state, _| {
            let earlier = state.reflex_trouble;
            state.reflex_trouble = earlier.or(Some(reason));
            earlier
        });
        if earlier.is_none() {
            log::warn!("the software pacer takes over from NVIDIA Reflex: {reason}");
        }
    }

    /// The reports that NVIDIA's driver keeps, oldest first. None while Reflex is not running.
    pub fn driver_reports(&self) -> Vec<FrameReport> {
        let swapchain = self.state.lock().reflex().ok().cloned();
        // SAFETY: `on_swapchain` vouches for the swapchain.
        let read = |nvidia: &Nvidia, raw| unsafe { nvidia.reports(raw) };
        (swapchain.and_then(|swapchain| self.on_swapchain(&swapchain, read))).unwrap_or_default()
    }
}
