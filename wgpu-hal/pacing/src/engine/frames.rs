//! Begins frames: with a sleep, without one, and for a program that begins none itself.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::Engine;
use super::driver::Waiting;
use crate::env::tell;
use crate::ids::{FrameId, SwapchainId};
use crate::machine::{Asking, Machine, Markers, Wake};
use crate::pacer::Stage;
use crate::platform::Platform;
use crate::time::{Span, Time};
use crate::timing::FrameTiming;

/// The driver does not say when its sleep will end, so a caller who does not block asks this often.
const DRIVER_POLL: Span = Span::micros(500);

/// A frame that has just begun.
#[derive(Clone, Copy, Debug)]
pub struct Begun {
    /// Its number.
    pub id: FrameId,
    /// Its step, and when it is expected on screen.
    pub timing: FrameTiming,
}

impl<P: Platform> Engine<P> {
    /// Sleeps until the next frame should read its input, and returns that frame.
    pub fn begin_frame(self: &Arc<Self>) -> Begun {
        self.take_over().unwrap_or_else(|| self.sleep())
    }

    /// Returns that frame if its time has come, and otherwise when to ask again.
    pub fn try_begin_frame(self: &Arc<Self>) -> Result<Begun, Time> {
        if let Some(begun) = self.take_over() {
            return Ok(begun);
        }
        let mut waiting = self.request(Asking::Polls);
        (waiting.driver).take_if(|&mut sleep| self.driver.is_over(&self.shared, sleep, false));
        let mut machine = self.shared.lock();
        let (ticket, now) = (waiting.ticket, P::now());
        let again = match waiting.driver {
            Some(_) => now + DRIVER_POLL,
            None => match machine.poll(ticket, now) {
                Wake::At(time) => time,
                Wake::Now(frame, markers) => return Ok(self.begun(machine, frame, markers)),
            },
        };
        machine.leave(ticket, P::caller(), now, again);
        drop(machine);
        // Several threads may ask at once, and only one request can be kept for later.
        if let Some(other) = P::lock(&self.waiting).replace(waiting) {
            self.shared.lock().withdraw(other.ticket);
        }
        Err(again)
    }

    /// The application begins a frame itself. If the fork has just slept for one, that is
    /// the application's, since there is to be one sleep between two presents.
    fn take_over(&self) -> Option<Begun> {
        let mut machine = self.shared.lock();
        self.automatic.store(false, Ordering::Relaxed);
        let (id, stage) = machine.stop_automatic()?;
        let timing = machine.timing(id).filter(|_| stage == Stage::Simulating);
        drop(machine);
        if timing.is_none() {
            self.advance(id, Stage::Ended);
        }
        timing.map(|timing| Begun { id, timing })
    }

    /// The request that was left waiting, if it is this caller's to take up, or else a new one.
    fn request(self: &Arc<Self>, asking: Asking) -> Waiting {
        let left = P::lock(&self.waiting).take_if(|left| {
            let mut machine = self.shared.lock();
            machine.take_up(left.ticket, P::caller(), asking, P::now())
        });
        left.unwrap_or_else(|| {
            self.start();
            let ticket = (self.shared).update(|machine, now| machine.request(P::caller(), now));
            let driver = self.driver.begin_sleep(&self.shared, ticket);
            Waiting { ticket, driver }
        })
    }

    fn sleep(self: &Arc<Self>) -> Begun {
        profiling::scope!("low latency: sleep");
        let Waiting { ticket, driver } = self.request(Asking::Blocks);
        while driver.is_some_and(|sleep| !self.driver.is_over(&self.shared, sleep, true)) {}
        let mut machine = self.shared.lock();
        loop {
            match machine.wake(ticket, P::now()) {
                Wake::At(time) => machine = P::sleep(&self.shared.changed, machine, time),
                Wake::Now(frame, markers) => return self.begun(machine, frame, markers),
            }
        }
    }

    fn begun(
        &self,
        machine: P::Guard<'_, Machine>,
        id: FrameId,
        markers: Option<Markers>,
    ) -> Begun {
        let (plan, timing) = (machine.plan(id), machine.timing(id));
        self.shared.settle(machine);
        self.driver.send(markers);
        if let Some(plan) = plan {
            log::debug!("frame {} {plan}", id.get());
        }
        // Whoever has set a variable is told what came of it, once the program has had its say.
        if self.env.automatic && !self.announced.swap(true, Ordering::Relaxed) {
            tell(log::Level::Info, format_args!("{}", self.status()));
        }
        let timing = timing.expect("a frame that has just begun is in flight");
        Begun { id, timing }
    }

    pub(super) fn sleep_if_owed(self: &Arc<Self>, acquiring: Option<SwapchainId>) {
        let swap = |frame| {
            let over = self.shared.lock().swap_automatic_frame(frame);
            over.inspect(|&frame| self.advance(frame, Stage::Ended));
        };
        if self.automatic.load(Ordering::Relaxed) && self.shared.lock().take_owed_sleep(acquiring) {
            swap(None);
            swap(Some(self.sleep().id));
        }
    }
}
