//! Runs the frames of an application that knows nothing of the fork: one from each present of the
//! pacing window to the next.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::Engine;
use super::windows::Windows;
use crate::FrameId;
use crate::env::tell;
use crate::pacer::Stage;

#[derive(Default)]
pub(super) struct Automatic {
    /// The frame that the fork has open.
    pub frame: Option<FrameId>,
    /// The pacing window has presented, and the sleep for that is still to come.
    pub owed: bool,
    announced: bool,
}

impl Engine {
    fn is_automatic(&self) -> bool {
        self.automatic.load(Ordering::Relaxed)
    }

    /// A window has appeared, so there will be frames.
    pub(super) fn start_if_automatic(self: &Arc<Self>) {
        if self.is_automatic() {
            self.start();
            if !std::mem::replace(&mut self.state.lock().automatic.announced, true) {
                tell(log::Level::Info, format_args!("{}", self.status()));
            }
        }
    }

    /// Ends the frame and sleeps, if the pacing window has presented and `now` says so.
    ///
    /// The best moment is after the last of several windows that were acquired together. If one of
    /// them is never presented, the last moment is the pacing window's next acquire.
    pub(super) fn sleep_if_owed(self: &Arc<Self>, now: impl FnOnce(&Windows) -> bool) {
        if !self.is_automatic() {
            return;
        }
        let mut state = self.state.lock();
        if !state.automatic.owed || !now(&state.windows) {
            return;
        }
        state.automatic.owed = false;
        state.windows.forget_images();
        let finished = state.automatic.frame.take();
        drop(state);
        self.end(finished);

        let frame = Some(self.sleep());
        let mut state = self.state.lock();
        let unwanted = match self.is_automatic() {
            true => std::mem::replace(&mut state.automatic.frame, frame),
            false => frame,
        };
        drop(state);
        self.end(unwanted);
    }

    /// Stands back for an application that begins frames itself. If the fork has just slept for a
    /// frame, that one is handed over, so that there is still one sleep between two presents.
    pub(super) fn take_over(&self) -> Option<FrameId> {
        if !self.automatic.swap(false, Ordering::Relaxed) {
            return None;
        }
        let mut state = self.state.lock();
        let frame = state.automatic.frame.take()?;
        if state.pacer.stage(frame) == Stage::Simulating {
            return Some(frame);
        }
        drop(state);
        self.end(Some(frame));
        None
    }

    fn end(&self, frame: Option<FrameId>) {
        if let Some(frame) = frame {
            self.advance(frame, Stage::Ended);
        }
    }
}
