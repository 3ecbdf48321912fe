//! Laws that are wrong on purpose, to show that the guard stops them.

use std::time::Duration;

use crate::load::{Work, ms};

/// A law in place of the pacer's own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sabotage {
    /// It sleeps for as long as a frame takes, whether or not there is a queue.
    Oversleeps,
    /// It locks to half the refresh rate, or to 30 Hz where there is no display.
    HalfRate,
    /// It believes that the GPU takes twice its true time.
    WrongGpuTime,
    /// It sleeps through a few refreshes in one frame of 150.
    Stutters,
}

impl Sabotage {
    /// Those that the gate holds to its limit on the frame rate.
    pub const OF_THE_GATE: [Self; 3] = [Self::Oversleeps, Self::HalfRate, Self::WrongGpuTime];

    /// The earliest that it wakes the `frame` that was `called` for then, if the one before it woke at
    /// `last` and did that `work`.
    pub(crate) fn earliest(
        self,
        frame: usize,
        [last, called]: [Duration; 2],
        work: Work,
        period: Option<Duration>,
    ) -> Duration {
        let refresh = period.unwrap_or(ms(1e3 / 60.0));
        let busiest = work.gpu.max(work.simulation + work.render);
        match self {
            Self::Oversleeps => called + busiest.max(period.unwrap_or_default()),
            Self::HalfRate => last + refresh * 2,
            Self::WrongGpuTime => last + work.gpu * 2,
            Self::Stutters if frame.is_multiple_of(150) => last + refresh * 9 / 2,
            Self::Stutters => called,
        }
    }
}
