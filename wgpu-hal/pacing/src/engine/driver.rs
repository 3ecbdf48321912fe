//! Carries out what the machine decides for the driver's pacer, and tells it how that went.

use std::sync::Arc;
use std::time::Duration;

use super::shared::Shared;
use crate::graphics::{DriverPacer, SleepId};
use crate::ids::SwapchainId;
use crate::machine::{Markers, Ticket};
use crate::platform::Platform;
use crate::reason::Reason;
use crate::report::FrameReport;
use crate::slice::Slice;

/// The sleep's wait is cut into slices, because nothing promises its end once the swapchain is
/// gone, and because the device must be able to go.
const SLICE: Slice = Slice::LONGEST;

/// A sleep that the driver has accepted.
#[derive(Clone, Copy)]
pub(super) struct DriverSleep {
    id: SleepId,
    swapchain: SwapchainId,
    ticket: Ticket,
}

/// With no pacer in the driver, every method does nothing.
pub(super) struct Driver<P: Platform> {
    pacer: Option<Arc<dyn DriverPacer>>,
    /// Keeps mode changes and sleeps in order on their way to the driver, and counts the sleeps.
    order: P::Mutex<SleepId>,
}

/// A request for a frame that has not begun yet.
#[derive(Clone, Copy)]
pub(super) struct Waiting {
    pub ticket: Ticket,
    pub driver: Option<DriverSleep>,
}

impl<P: Platform> Driver<P> {
    pub fn new(pacer: Option<Arc<dyn DriverPacer>>) -> Self {
        let order = P::mutex(SleepId::default());
        Self { pacer, order }
    }

    /// If that fails, the software pacer runs alone.
    pub fn start(&self, shared: &Shared<P>) {
        if let Some(Err(reason)) = self.pacer.as_ref().map(|pacer| pacer.start()) {
            give_up(shared, reason);
        }
    }

    pub fn send(&self, markers: Option<Markers>) {
        if let Some((pacer, markers)) = self.pacer.as_ref().zip(markers) {
            pacer.mark(markers.swapchain, markers.frame, markers.list);
        }
    }

    /// Gives the pacing swapchain the user's mode, and turns it off on any other that had one.
    pub fn apply_modes(&self, shared: &Shared<P>) {
        while let Some(pacer) = &self.pacer {
            let order = P::lock(&self.order);
            let Some((swapchain, mode)) = shared.lock().next_mode_change() else {
                return;
            };
            let result = pacer.set_mode(swapchain, mode);
            drop(order);
            if let Err(reason) = result {
                give_up(shared, reason);
            }
        }
    }

    /// Has the driver sleep for a frame, if it is the one that paces.
    pub fn begin_sleep(&self, shared: &Shared<P>, ticket: Ticket) -> Option<DriverSleep> {
        let pacer = self.pacer.as_ref()?;
        self.apply_modes(shared);
        let swapchain = shared.lock().next_driver_sleep()?;
        let mut order = P::lock(&self.order);
        order.0 += 1;
        let id = *order;
        let accepted = pacer.sleep(swapchain, id);
        drop(order);
        self.or_give_up(shared, accepted)?.then_some(DriverSleep {
            id,
            swapchain,
            ticket,
        })
    }

    /// Whether there is no more to wait for. If it `may_wait`, it first does so for one slice.
    pub fn is_over(&self, shared: &Shared<P>, sleep: DriverSleep, may_wait: bool) -> bool {
        let Some(pacer) = &self.pacer else {
            return true;
        };
        let deadline = shared.lock().driver_deadline(sleep.ticket);
        let left = || (deadline - P::now()).duration().unwrap_or_default();
        let timeout = match may_wait {
            true => left().min(SLICE.timeout()),
            false => Duration::ZERO,
        };
        let is_over = pacer.wait(sleep.id, timeout).and_then(|ended| {
            let mut machine = shared.lock();
            if !ended && machine.driver_swapchain() != Ok(sleep.swapchain) {
                Ok(true)
            } else if ended || left().is_zero() {
                machine.driver_slept(sleep.ticket, ended).map(|()| true)
            } else {
                Ok(false)
            }
        });
        self.or_give_up(shared, is_over).unwrap_or(true)
    }

    fn or_give_up<T>(&self, shared: &Shared<P>, result: Result<T, Reason>) -> Option<T> {
        if let Err(reason) = result {
            give_up(shared, reason);
            self.apply_modes(shared);
        }
        result.ok()
    }

    pub fn reports(&self, shared: &Shared<P>) -> Vec<FrameReport> {
        let swapchain = shared.lock().driver_swapchain().ok();
        let both = self.pacer.as_ref().zip(swapchain);
        both.map_or_else(Vec::new, |(pacer, swapchain)| pacer.reports(swapchain))
    }
}

fn give_up<P: Platform>(shared: &Shared<P>, reason: Reason) {
    if reason == Reason::DeviceGone {
        shared.stand_down(reason);
    } else if shared.update(|machine, _| machine.driver_failed(reason)) {
        log::warn!("the software pacer takes over from NVIDIA Reflex: {reason}");
    }
}
