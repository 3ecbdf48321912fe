//! Carries out what the machine decides for the driver's pacer, and tells it how that went.

use std::sync::Arc;

use super::shared::Shared;
use crate::graphics::{DriverPacer, SleepId};
use crate::machine::{Markers, Ticket};
use crate::platform::Platform;
use crate::report::FrameReport;
use crate::slice::Slice;
use crate::status::Reason;
use crate::time::Time;

/// The sleep's wait is cut into slices, because nothing promises its end once the swapchain is
/// gone, and because the device must be able to go.
const SLICE: Slice = Slice::LONGEST;

/// With no pacer in the driver, every method does nothing.
pub(super) struct Driver<P: Platform> {
    pacer: Option<Arc<dyn DriverPacer>>,
    /// Keeps mode changes and sleeps in order on their way to the driver, and counts the sleeps.
    order: P::Mutex<SleepId>,
}

impl<P: Platform> Driver<P> {
    pub fn new(pacer: Option<Arc<dyn DriverPacer>>) -> Self {
        let order = P::mutex(SleepId::default());
        Self { pacer, order }
    }

    pub fn start(&self) -> Result<(), Reason> {
        self.pacer.as_ref().map_or(Ok(()), |pacer| pacer.start())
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

    /// Lets the driver sleep for a frame, if it is the one that paces.
    pub fn sleep(&self, shared: &Shared<P>, ticket: Ticket) {
        let Some(pacer) = &self.pacer else { return };
        self.apply_modes(shared);
        if let Err(reason) = self.try_sleep(&**pacer, shared, ticket) {
            give_up(shared, reason);
            self.apply_modes(shared);
        }
    }

    fn try_sleep(
        &self,
        pacer: &dyn DriverPacer,
        shared: &Shared<P>,
        ticket: Ticket,
    ) -> Result<(), Reason> {
        let Some(swapchain) = shared.lock().next_driver_sleep() else {
            return Ok(());
        };
        let mut order = P::lock(&self.order);
        order.0 += 1;
        let sleep = *order;
        if !pacer.sleep(swapchain, sleep)? {
            return Ok(());
        }
        drop(order);

        let deadline = shared.lock().driver_deadline(ticket);
        let slice = |deadline: Time| (deadline - P::now()).duration().unwrap_or_default();
        let mut left = slice(deadline);
        loop {
            let ended = pacer.wait(sleep, left.min(SLICE.timeout()))?;
            let mut machine = shared.lock();
            if !ended && machine.driver_swapchain() != Ok(swapchain) {
                return Ok(());
            }
            left = slice(machine.driver_deadline(ticket));
            if ended || left.is_zero() {
                return machine.driver_slept(ticket, ended);
            }
        }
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
