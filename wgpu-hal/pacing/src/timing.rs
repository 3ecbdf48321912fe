//! What a game is told about when its frame will be seen.

use std::time::Duration;

use crate::time::Time;

/// A frame's place in the game's time, as far as it is known when the frame begins.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FrameTiming {
    /// The step to animate by. It is never zero.
    pub delta: Duration,
    /// When the frame is expected on screen.
    pub display_time: Time,
}

impl FrameTiming {
    /// The first frame's step, where neither a refresh rate nor a limit is known: a frame at 60 Hz.
    pub const FIRST_DELTA: Duration = Duration::from_nanos(16_666_667);
}
