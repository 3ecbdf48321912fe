//! What the driver's pacer is told, and when it is the one that sleeps.

use super::{Machine, Markers, Ticket};
use crate::graphics::{Marker, SleepMode};
use crate::ids::{FrameId, SwapchainId};
use crate::pacer::LONGEST_SLEEP;
use crate::reason::Reason;
use crate::settings::{Backend, Mode};
use crate::time::Time;

/// Driver sleeps in a row that may time out before the software pacer takes over. One may be a hitch.
const SLEEP_TIMEOUTS: u32 = 3;

impl Machine {
    /// The swapchain whose markers and mode go to the driver, or why none's do.
    pub fn driver_swapchain(&self) -> Result<SwapchainId, Reason> {
        let chosen = self.settings.backend == Some(Backend::Software);
        let obstacle = self.inert.or(self.support.software_pacer.err());
        let obstacle = obstacle.or(chosen.then_some(Reason::SoftwareChosen));
        match obstacle.or(self.driver_trouble) {
            Some(reason) => Err(reason),
            None => match self.windows.pacing() {
                Some(swapchain) if swapchain.opted_in => Ok(swapchain.id),
                Some(swapchain) if swapchain.refused => Err(Reason::Refused),
                _ => Err(Reason::NoSwapchain),
            },
        }
    }

    /// The swapchain that the driver paces, or why it paces none. A back end that the user has
    /// chosen is not overruled.
    pub(super) fn sleeping_swapchain(&self) -> Result<SwapchainId, Reason> {
        let swapchain = self.driver_swapchain()?;
        let verdict = self
            .pacer
            .referee
            .verdict
            .filter(|_| self.settings.backend.is_none());
        verdict.map_or(Ok(swapchain), Err)
    }

    /// The swapchain on which the driver is to sleep for the next frame. It may sleep only once
    /// between two presents.
    pub fn next_driver_sleep(&self) -> Option<SwapchainId> {
        self.sleeping_swapchain()
            .ok()
            .filter(|_| !self.stopped_presenting)
    }

    /// Markers that keep another window's present from being taken for a frame's.
    pub(super) fn out_of_band(&self, id: SwapchainId, list: &'static [Marker]) -> Option<Markers> {
        self.driver_swapchain().ok()?;
        let swapchain = self.windows.swapchain(id).filter(|s| s.opted_in)?.id;
        Some(Markers {
            swapchain,
            frame: FrameId::NONE,
            list,
        })
    }

    /// `list` as markers of `frame`, if the driver is to get them.
    pub fn markers(&self, frame: FrameId, list: &'static [Marker]) -> Option<Markers> {
        let swapchain = self.driver_swapchain().ok()?;
        (!list.is_empty()).then_some(Markers {
            swapchain,
            frame,
            list,
        })
    }

    /// A mode that the driver has yet to be told. It counts as told.
    pub fn next_mode_change(&mut self) -> Option<(SwapchainId, SleepMode)> {
        // After a hand-over the driver keeps Boost, and sleeps for nothing.
        let sleeps = self.sleeping_swapchain().is_ok();
        let mode = SleepMode {
            low_latency: sleeps && self.settings.mode != Mode::Off,
            boost: self.settings.mode == Mode::Boost,
            interval: self
                .settings
                .frame_limit
                // The driver would not catch up after a long frame, as the display allows.
                .filter(|&limit| sleeps && !self.pacer.display.keeps(limit.into()))
                .unwrap_or_default(),
        };
        let paced = self.driver_swapchain().ok().filter(|_| self.in_use);
        self.windows.next_mode_change(paced.map(|id| (id, mode)))
    }

    /// When to stop waiting for the driver's sleep.
    pub fn driver_deadline(&self, ticket: Ticket) -> Time {
        let longest = ticket.called + self.limit() + LONGEST_SLEEP;
        (self.pacer.latest_wake()).map_or(longest, |latest| latest.clamp(ticket.called, longest))
    }

    /// The driver's sleep for `ticket` has ended, or has run into that deadline.
    pub fn driver_slept(&mut self, ticket: Ticket, in_time: bool) -> Result<(), Reason> {
        let timed_out = !in_time && self.pacer.latest_wake().is_none();
        self.sleep_timeouts = if timed_out {
            self.sleep_timeouts + 1
        } else {
            0
        };
        if self.sleep_timeouts >= SLEEP_TIMEOUTS {
            return Err(Reason::SleepTimedOut);
        }
        let place = self.sleepers.place(ticket);
        self.sleepers.line[place].driver_paced = true;
        Ok(())
    }

    /// The driver's pacer has failed. Says whether that is news.
    pub fn driver_failed(&mut self, reason: Reason) -> bool {
        let is_news = self.driver_trouble.is_none();
        self.driver_trouble.get_or_insert(reason);
        is_news
    }
}
