//! What stands in for the engine where there is none: on the web, on the no-op back end, and with
//! the hooks disabled. Settings read back, frames are counted, and steps follow the clock.

use std::time::Duration;

use web_time::Instant;
use wgpu_hal_pacing::{FrameId, FrameTiming, Settings};

pub(crate) struct Inert {
    pub settings: Settings,
    pub created: Instant,
    frames: u64,
    last_start: Option<Instant>,
}

impl Inert {
    pub fn new() -> Self {
        Self {
            settings: Settings::default(),
            created: Instant::now(),
            frames: 0,
            last_start: None,
        }
    }

    /// The next frame, its step, and when it may be shown.
    pub fn begin_frame(&mut self) -> (FrameId, Duration, Instant) {
        let now = Instant::now();
        let since = self.last_start.replace(now).map(|last| now - last);
        let delta = since
            .unwrap_or(FrameTiming::FIRST_DELTA)
            .max(Duration::from_micros(1));
        self.frames += 1;
        (
            self.frames.into(),
            delta,
            now + delta.min(FrameTiming::FIRST_DELTA),
        )
    }
}
