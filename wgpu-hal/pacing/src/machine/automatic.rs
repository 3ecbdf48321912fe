//! The frames that the fork runs itself, for a program that begins none.

use super::Machine;
use crate::ids::{FrameId, SwapchainId};
use crate::pacer::Stage;
use crate::settings::Mode;

/// The frames that the fork runs for an application that knows nothing of it: one from each present
/// of the pacing window to the next.
#[derive(Default)]
pub(super) struct Automatic {
    pub open: Option<FrameId>,
    /// The pacing window has presented, and the sleep for that is still to come.
    pub owed: bool,
}

impl Machine {
    /// Runs them if the settings ask for anything and the application has begun no frame. Says
    /// whether there are any. They always run `for_variables`.
    pub fn start_automatic(&mut self, for_variables: bool) -> bool {
        let is_wanted = self.settings.mode != Mode::Off || self.settings.frame_limit.is_some();
        if is_wanted && !self.by_hand {
            self.automatic.get_or_insert_default();
        } else if !for_variables && !self.has_begun() {
            self.automatic = None;
        }
        self.automatic.is_some()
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

    /// The application begins frames itself from now on. Returns the fork's frame and its stage.
    pub fn stop_automatic(&mut self) -> Option<(FrameId, Stage)> {
        self.by_hand = true;
        let frame = self.automatic.take()?.open?;
        Some((frame, self.pacer.in_flight.stage(frame)))
    }
}
