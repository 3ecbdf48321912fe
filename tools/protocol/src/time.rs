//! A time that means the same in every library and process of a machine.

use std::ops::{Add, Sub};
use std::time::Duration;
#[cfg(unix)]
use std::{sync::LazyLock, time::Instant};

use serde::{Deserialize, Serialize};

/// Nanoseconds on `CLOCK_MONOTONIC`, the clock behind [`Instant`] on Linux.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Timestamp(pub u64);

impl Timestamp {
    /// Later than any deadline.
    pub const NEVER: Self = Self(u64::MAX);

    /// Reads the clock.
    #[cfg(unix)]
    pub fn now() -> Self {
        let mut time = libc::timespec {
            tv_sec: 0,
            tv_nsec: 0,
        };
        // SAFETY: `time` is a valid place for the result.
        unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC, &mut time) };
        Self(time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64)
    }

    /// The same moment as an [`Instant`], to within the time one clock reading takes.
    #[cfg(unix)]
    pub fn instant(self) -> Instant {
        // The tightest of several brackets, since any one may be cut by the scheduler.
        static ANCHOR: LazyLock<(Instant, Timestamp)> = LazyLock::new(|| {
            let (before, stamp, width) = (0..16)
                .map(|_| {
                    let before = Instant::now();
                    (before, Timestamp::now(), before.elapsed())
                })
                .min_by_key(|&(.., width)| width)
                .expect("the range is not empty");
            (before + width / 2, stamp)
        });
        let (instant, stamp) = *ANCHOR;
        instant + (self - stamp) - (stamp - self)
    }

    /// The first multiple of `period` that is not before this time.
    pub fn round_up(self, period: Duration) -> Self {
        Self(self.0.next_multiple_of((period.as_nanos() as u64).max(1)))
    }
}

/// Saturates at [`Timestamp::NEVER`].
impl Add<Duration> for Timestamp {
    type Output = Self;

    fn add(self, span: Duration) -> Self {
        Self(
            self.0
                .saturating_add(span.as_nanos().try_into().unwrap_or(u64::MAX)),
        )
    }
}

/// Saturates at zero.
impl Sub<Duration> for Timestamp {
    type Output = Self;

    fn sub(self, span: Duration) -> Self {
        Self(
            self.0
                .saturating_sub(span.as_nanos().try_into().unwrap_or(u64::MAX)),
        )
    }
}

/// Saturates at zero.
impl Sub for Timestamp {
    type Output = Duration;

    fn sub(self, earlier: Self) -> Duration {
        Duration::from_nanos(self.0.saturating_sub(earlier.0))
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn a_timestamp_falls_between_the_instants_around_it() {
        let gap = Duration::from_millis(1);
        let before = Instant::now();
        std::thread::sleep(gap);
        let stamp = Timestamp::now();
        std::thread::sleep(gap);
        let after = Instant::now();
        assert!((before..after).contains(&stamp.instant()));
    }
}
