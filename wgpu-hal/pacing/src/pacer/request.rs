//! What the pacer is asked for one frame, and what it answers.

use crate::time::{Span, Time};

/// No sleep is longer than this, unless the frame limit is.
pub const LONGEST_SLEEP: Span = Span::millis(250);

/// Who keeps a frame out of queues.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum Sleeper {
    #[default]
    Nobody,
    Pacer,
    Driver,
}

/// What is asked of the pacer for one frame.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Request {
    pub called: Time,
    pub sleeper: Sleeper,
    /// The shortest interval between frames. Zero for no limit.
    pub interval: Span,
    /// How many other threads' frames come before it: now, and when it was asked for.
    pub ahead: usize,
    pub first_ahead: usize,
}

/// When a frame should wake.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Answer {
    pub wake: Time,
    /// Whether that counts on a submit which may have ended unseen.
    pub overdue: bool,
    /// The frame limit's time, and our pacing's, which holds only if the pacer is the sleeper.
    pub(super) limit: Time,
    pub(super) paced: Time,
    pub(super) just_in_time: Option<Time>,
    pub(super) aimed: bool,
}
