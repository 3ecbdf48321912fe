//! The pieces into which a wait in the driver is cut.

use std::time::Duration;

/// A time-out that a driver can sleep through.
///
/// NVIDIA's Linux driver (580) sleeps in whole milliseconds, under ten at a time, and spins for the
/// rest. A time-out of a round 10 or 20 ms costs up to 9% of a core there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Slice(u8);

impl Slice {
    /// The longest there is. It also bounds how long a stuck GPU can delay a shutdown.
    pub const LONGEST: Self = Self(9);
    /// For a flip. A resize waits for the slice in progress.
    pub const FLIP: Self = Self(4);
    /// Covers the driver's own time before it rounds down.
    const PADDING: Duration = Duration::from_micros(30);

    /// What to ask the driver for.
    pub fn timeout(self) -> Duration {
        Duration::from_millis(self.0.into()) + Self::PADDING
    }
}
