//! Points and lengths on the pacer's clock. Both are signed, so a timestamp that runs backwards is
//! a negative length and never a panic.

use std::iter::Sum;
use std::ops::{Add, AddAssign, Div, Mul, Sub};
use std::time::Duration;

/// A point in time, in nanoseconds since a start that the caller picks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Time(i64);

/// A length of time, in nanoseconds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Span(i64);

impl Time {
    /// The clock's start.
    pub const START: Self = Self(0);
    /// Earlier than any event, and far enough from the integer's end to compute with.
    pub const LONG_AGO: Self = Self(i64::MIN / 4);
}

impl Span {
    /// No time at all.
    pub const ZERO: Self = Self(0);

    /// That many microseconds.
    pub const fn micros(count: i64) -> Self {
        Self(count * 1_000)
    }

    /// That many milliseconds.
    pub const fn millis(count: i64) -> Self {
        Self(count * 1_000_000)
    }

    /// This length without its sign.
    pub fn abs(self) -> Self {
        Self(self.0.abs())
    }

    /// This length, or zero if it is negative.
    pub fn or_zero(self) -> Self {
        self.max(Self::ZERO)
    }

    /// No further from zero than `bound` is.
    pub(crate) fn within(self, bound: Self) -> Self {
        Self(self.0.clamp(-bound.0.abs(), bound.0.abs()))
    }

    /// The least length up to `most` that `fits`, to a part in 500. Any longer one must fit too.
    pub(crate) fn least(most: Self, fits: impl Fn(Self) -> bool) -> Self {
        let (mut low, mut high) = (Self::ZERO, most);
        for _ in 0..9 {
            let middle = (low + high) * 0.5;
            *(if fits(middle) { &mut high } else { &mut low }) = middle;
        }
        high
    }

    /// Whether it differs from `other` by no more than that `share` of it.
    pub(crate) fn is_near(self, other: Self, share: f64) -> bool {
        (self - other).abs() <= other * share
    }

    /// This length as a `Duration`, or `None` if it is negative.
    pub fn duration(self) -> Option<Duration> {
        u64::try_from(self.0).ok().map(Duration::from_nanos)
    }
}

impl From<Duration> for Span {
    /// Saturates at 36 years, so that sums of a few spans cannot overflow.
    fn from(duration: Duration) -> Self {
        Self(duration.as_nanos().min(1 << 60) as i64)
    }
}

macro_rules! arithmetic {
    ($($trait:ident $method:ident: $left:ident $op:tt $right:ident = $out:ident;)*) => {$(
        impl $trait<$right> for $left {
            type Output = $out;
            fn $method(self, right: $right) -> $out {
                $out(self.0 $op right.0)
            }
        }
    )*};
}

arithmetic! {
    Add add: Time + Span = Time;
    Sub sub: Time - Span = Time;
    Sub sub: Time - Time = Span;
    Add add: Span + Span = Span;
    Sub sub: Span - Span = Span;
}

impl Sum for Span {
    fn sum<I: Iterator<Item = Self>>(spans: I) -> Self {
        spans.fold(Self::ZERO, Add::add)
    }
}

impl AddAssign for Span {
    fn add_assign(&mut self, right: Self) {
        self.0 += right.0;
    }
}

impl Mul<f64> for Span {
    type Output = Self;
    fn mul(self, factor: f64) -> Self {
        Self((self.0 as f64 * factor) as i64)
    }
}

impl Div for Span {
    type Output = f64;
    fn div(self, right: Self) -> f64 {
        self.0 as f64 / right.0 as f64
    }
}

/// That many milliseconds after the clock's start.
#[cfg(test)]
pub(crate) fn at(millis: f64) -> Time {
    Time((millis * 1e6).round() as i64)
}
