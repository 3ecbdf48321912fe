//! A display's refresh period, and who says so.

use std::fmt;
use std::ops::RangeInclusive;

use crate::time::Span;

/// From 2000 Hz down to just under 20 Hz. Anything slower is a throttled window, not a display.
const PERIODS: RangeInclusive<Span> = Span::micros(500)..=Span::millis(54);

/// Where the refresh rate is known from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum RefreshSource {
    /// The driver told it, through `VK_EXT_present_timing`.
    Driver,
    /// The application told it, through `set_refresh_rate`.
    Application,
    /// It was measured from the times of flips.
    Flips,
    /// It was measured from acquires and presents that waited for an image.
    BlockedCalls,
}

impl fmt::Display for RefreshSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Driver => "from the driver",
            Self::Application => "from the application",
            Self::Flips => "measured from flips",
            Self::BlockedCalls => "measured from blocked calls",
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Refresh {
    pub period: Span,
    pub source: RefreshSource,
}

impl Refresh {
    /// `None` if no display has that period.
    pub fn new(period: Span, source: RefreshSource) -> Option<Self> {
        PERIODS.contains(&period).then_some(Self { period, source })
    }

    pub fn hertz(self) -> f64 {
        Span::millis(1000) / self.period
    }
}
