//! The frames that the fork runs itself, for a program that begins none.

use super::Machine;
use crate::ids::{FrameId, SwapchainId};
use crate::pacer::Stage;
use crate::settings::Mode;
use crate::time::{Span, Time};

/// An application has stopped beginning frames once it has presented this often, and for this long,
/// without asking for one. Frame generation presents each frame up to four times.
const STRAY_PRESENTS: u32 = 8;
const STRAY_TIME: Span = Span::millis(250);

/// The presents since the application last asked for a frame.
#[derive(Default)]
pub(super) struct ByHand {
    presents: u32,
    first_present: Option<Time>,
}

/// The frames that the fork runs for an application that knows nothing of it: one from each present
/// of the pacing window to the next.
#[derive(Default)]
pub(super) struct Automatic {
    pub open: Option<FrameId>,
    /// The pacing window has presented, and the sleep for that is still to come.
    pub owed: bool,
}

impl Machine {
    /// Runs them if the settings ask for anything and the application begins no frames. Says
    /// whether there are any. They always run `for_variables`.
    pub fn start_automatic(&mut self, for_variables: bool) -> bool {
        if self.asks_for_pacing() && self.by_hand.is_none() {
            self.automatic.get_or_insert_default();
        } else if !for_variables && !self.has_begun() {
            self.automatic = None;
        }
        self.automatic.is_some()
    }

    fn asks_for_pacing(&self) -> bool {
        self.settings.mode != Mode::Off || self.settings.frame_limit.is_some()
    }

    /// Whether the fork runs the frames.
    pub fn is_automatic(&self) -> bool {
        self.automatic.is_some()
    }

    /// The pacing window has presented. If the application has stopped beginning frames, the fork
    /// runs them again, so that the mode and the limit hold.
    pub(super) fn owe_sleep(&mut self, now: Time) {
        let nobody_waits = self.sleepers.line.iter().all(|s| s.is_abandoned(now));
        if let Some(by_hand) = self.by_hand.as_mut().filter(|_| nobody_waits) {
            by_hand.presents = by_hand.presents.saturating_add(1);
            let first = *by_hand.first_present.get_or_insert(now);
            let has_stopped = by_hand.presents > STRAY_PRESENTS && now - first > STRAY_TIME;
            if has_stopped && self.asks_for_pacing() {
                self.by_hand = None;
                self.windows.renderer = None;
                self.automatic = Some(Automatic::default());
            }
        }
        if let Some(automatic) = &mut self.automatic {
            automatic.owed = true;
        }
    }

    /// Whether to end the fork's frame and sleep now: after a present or, with `acquiring`, before
    /// an acquire. The sleep then counts as made.
    ///
    /// The best moment is after the last of several windows that were acquired together. If one of
    /// them is never presented, the last moment is the pacing window's next acquire.
    pub fn take_owed_sleep(&mut self, acquiring: Option<SwapchainId>) -> bool {
        let is_time = match acquiring {
            Some(swapchain) => self.windows.is_pacing(swapchain),
            None => !self.windows.any_holds_image(),
        };
        let automatic = self.automatic.as_mut().filter(|_| is_time);
        let owed = automatic.is_some_and(|automatic| std::mem::take(&mut automatic.owed));
        if owed {
            self.windows.forget_images();
        }
        owed
    }

    /// Makes `frame` the fork's own, and returns a frame that must now be ended.
    pub fn swap_automatic_frame(&mut self, frame: Option<FrameId>) -> Option<FrameId> {
        match &mut self.automatic {
            Some(automatic) => std::mem::replace(&mut automatic.open, frame),
            None => frame,
        }
    }

    /// The application asks for a frame itself. Returns the fork's frame and its stage.
    pub fn stop_automatic(&mut self) -> Option<(FrameId, Stage)> {
        self.by_hand = Some(ByHand::default());
        let frame = self.automatic.take()?.open?;
        Some((frame, self.pacer.in_flight.stage(frame)))
    }
}
