//! Decides how the GPU observer waits for a submit.
//!
//! A thread that the GPU's interrupt wakes is late by an amount that differs from host to host and
//! from frame to frame, and the next frame's start inherits the error. So where a frame's end can
//! be foreseen, the observer wakes by timer just before it, and polls.

use std::time::Duration;

use super::{Span, Time};

/// Polling starts this long before the expected end, which is also how long it usually takes: 0.8%
/// of a core at 100 fps. It gives up this long after.
const AHEAD: Span = Span::micros(80);
const OVERDUE: Span = Span::micros(150);
/// A core wakes from a long sleep at an uncertain moment. So the wait aims this much earlier still,
/// and a brief nap covers the rest.
const WAKING: Span = Span::micros(170);
/// No brief nap is longer. It can hide an early end for about as long as an interrupt takes.
const BRIEF: Span = Span::micros(300);
/// No nap could bring the observer closer to its aim than this.
const CLOSE_ENOUGH: Span = Span::micros(70);
/// How late timers are is learnt, from this start. The limit keeps one hiccup from spoiling the aim.
const FIRST_OVERSLEEP: Span = Span::micros(70);
const MOST_OVERSLEEP: Span = Span::micros(350);
const OVERSLEEP_WEIGHT: f64 = 0.125;
/// So many naps in a row at that limit show timers too coarse to aim with. A nap could then hide
/// the very end that it is for, so there are none for so many frames.
const COARSE_NAPS: u32 = 3;
const REST: u32 = 256;

/// A time-out that a driver can sleep through.
///
/// NVIDIA's Linux driver (580) sleeps in whole milliseconds, under ten at a time, and spins for the
/// rest. A time-out of a round 10 or 20 ms costs up to 9% of a core there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Slice(u8);

impl Slice {
    /// The longest there is. It also bounds how long a stuck GPU can delay a shutdown.
    pub const LONGEST: Self = Self(9);
    /// Covers the driver's own time before it rounds down.
    const PADDING: Duration = Duration::from_micros(30);

    /// That many milliseconds, or the longest slice.
    pub const fn millis(count: u8) -> Self {
        match count < Self::LONGEST.0 {
            true => Self(count),
            false => Self::LONGEST,
        }
    }

    /// What to ask the driver for.
    pub fn timeout(self) -> Duration {
        Duration::from_millis(self.0.into()) + Self::PADDING
    }
}

/// The observer's next step.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Look {
    /// Block in the driver.
    Wait(Slice),
    /// Sleep for under a millisecond without looking, so that the next step will come on time.
    Nap(Span),
    /// Ask again and again, until then.
    Poll(Time),
}

/// How the observer learnt that a submit had finished.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Seen {
    /// It was woken, or found the work already done.
    Late,
    /// One poll said no, and the next yes.
    Promptly,
}

/// The foreseen end of the frame that the GPU is working on.
#[derive(Clone, Copy)]
pub(super) struct Finish {
    pub at: Time,
    /// Whether the awaited submit lasts about until then, so that a nap would miss nothing.
    pub is_next: bool,
}

/// A kind of sleep. Each is late by its own amount.
#[derive(Clone, Copy)]
enum Timer {
    Wait,
    Nap,
    BriefNap,
}

impl Timer {
    fn of_nap(span: Span) -> Self {
        if span > BRIEF {
            Self::Nap
        } else {
            Self::BriefNap
        }
    }
}

pub(super) struct Lookout {
    /// For each `Timer`.
    oversleep: [Span; 3],
    coarse_naps: u32,
    resting: u32,
}

impl Default for Lookout {
    fn default() -> Self {
        Self {
            oversleep: [FIRST_OVERSLEEP; 3],
            coarse_naps: 0,
            resting: 0,
        }
    }
}

impl Lookout {
    pub fn look(&self, finish: Option<Finish>, now: Time) -> Look {
        let finish = finish.filter(|finish| self.resting == 0 && now < finish.at + OVERDUE);
        let Some(Finish { at, is_next }) = finish else {
            return Look::Wait(Slice::LONGEST);
        };
        let left = at - AHEAD - now;
        if left <= self.oversleep[Timer::BriefNap as usize].clamp(CLOSE_ENOUGH, WAKING) {
            Look::Poll(at + OVERDUE)
        } else if !is_next {
            Look::Wait(Slice::LONGEST)
        } else if left <= BRIEF + CLOSE_ENOUGH {
            self.nap(left)
        } else {
            self.approach(left - WAKING)
        }
    }

    /// The step towards being awake in `left`. The nap comes first, when an early end is least likely.
    fn approach(&self, left: Span) -> Look {
        let asleep = left - Slice::PADDING.into() - self.oversleep[Timer::Wait as usize];
        // The cast rounds down and saturates.
        let millis = ((asleep + CLOSE_ENOUGH) / Span::millis(1)) as u8;
        let odd = asleep - Span::millis(millis.into());
        match millis {
            0 => Look::Wait(Slice::LONGEST),
            _ if millis > Slice::LONGEST.0 => Look::Wait(Slice::millis(millis / 2)),
            _ if odd > CLOSE_ENOUGH => self.nap(odd),
            _ => Look::Wait(Slice(millis)),
        }
    }

    /// A nap that should be over in `span`.
    fn nap(&self, span: Span) -> Look {
        let oversleep = self.oversleep[Timer::of_nap(span - CLOSE_ENOUGH) as usize];
        Look::Nap((span - oversleep).max(Span::micros(1)))
    }

    /// `look` ran its full course, which `took` this long.
    pub fn expired(&mut self, look: Look, took: Span) {
        let (timer, asked) = match look {
            Look::Wait(slice) => (Timer::Wait, slice.timeout().into()),
            Look::Nap(span) => (Timer::of_nap(span), span),
            Look::Poll(_) => return,
        };
        let oversleep = &mut self.oversleep[timer as usize];
        let sample = (took - asked).clamp(Span::ZERO, MOST_OVERSLEEP);
        *oversleep += (sample - *oversleep) * OVERSLEEP_WEIGHT;
        if let Look::Nap(_) = look {
            let coarse = sample == MOST_OVERSLEEP;
            self.coarse_naps = if coarse { self.coarse_naps + 1 } else { 0 };
            if self.coarse_naps == COARSE_NAPS {
                (self.coarse_naps, self.resting) = (0, REST);
            }
        }
    }

    pub fn frame_began(&mut self) {
        self.resting = self.resting.saturating_sub(1);
    }
}
