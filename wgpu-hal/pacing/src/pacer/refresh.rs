//! Learns a FIFO display's clock from flip times.

use std::ops::RangeInclusive;

use super::{Span, Time};

/// From 1000 Hz down to just under 24 Hz. Anything slower is a throttled window, not a display.
pub(super) const PERIODS: RangeInclusive<Span> = Span::millis(1)..=Span::millis(43);
/// Intervals within this share of each other are the same, given the noise in flip times.
const SAME: f64 = 0.1;
/// It takes this many intervals in a row to adopt a period.
const AGREEING: u32 = 3;
/// An interval off the grid adds two to the doubt and one on it takes one away. One late timestamp
/// spoils two intervals, which is half of what it takes to drop the period.
const TOO_MUCH_DOUBT: u32 = 8;
/// A frame that flips this soon after it was drawn did not wait: the refresh rate is variable.
const NO_WAIT: Span = Span::micros(200);
/// A flip's timestamp can be this much later than the GPU's, which makes the wait look longer.
const SEEN_LATE: Span = Span::micros(400);
/// Two misses within this many flips point to a compositor's deadline rather than bad luck.
const MISS_WINDOW: u32 = 32;
/// Flips without a miss before the compositor's margin is narrowed. Doubles with each widening.
const FIRST_PATIENCE: u32 = 64;
const LONGEST_PATIENCE: u32 = 8192;
/// A display that has moved to a multiple of its rate still flips on the old grid. So every so
/// often frames finish gradually earlier, too gently to show as judder, to see if they flip sooner.
const SWEEP_EVERY: u32 = 2048;
const SWEEP_FLIPS: u32 = 32;
const SWEEP_DEPTH: f64 = 0.6;

/// What the law needs to know about the display.
pub(super) struct Grid {
    pub flip: Time,
    pub period: Span,
    /// How long before a flip its frame must be drawn.
    pub margin: Span,
}

impl Grid {
    pub fn next_flip(&self) -> Time {
        self.flip + self.period
    }
}

#[derive(Default)]
pub(super) struct Refresh {
    /// The latest flip as it was seen, and with the observer's lateness filtered out.
    seen: Option<Time>,
    flip: Time,
    period: Span,
    /// Intervals in a row that agreed with `period`, up to `AGREEING`.
    agreeing: u32,
    doubt: u32,
    flips: u32,
    latch: Latch,
}

impl Refresh {
    pub fn grid(&self) -> Option<Grid> {
        let from_peak = (self.flips % SWEEP_EVERY).abs_diff(SWEEP_EVERY - SWEEP_FLIPS);
        let sweep = f64::from(SWEEP_FLIPS.saturating_sub(from_peak)) / f64::from(SWEEP_FLIPS);
        (self.agreeing == AGREEING).then(|| Grid {
            flip: self.flip,
            period: self.period,
            margin: self.latch.margin + self.period * (sweep * SWEEP_DEPTH),
        })
    }

    /// The next frame in order, which the GPU finished at `drawn`, reached the screen at `flip`.
    pub fn observe(&mut self, drawn: Time, flip: Time) {
        let interval = self.seen.replace(flip).map(|seen| flip - seen);
        let previous = std::mem::replace(&mut self.flip, flip);
        match interval {
            Some(interval) if self.agreeing == AGREEING => self.track(previous, interval, drawn),
            Some(interval) => self.search(interval, flip - drawn),
            None => {}
        }
    }

    /// Only a frame that waited for more than half of an interval proves that the interval was one
    /// refresh and not several. Without that proof the pacer could lock on to half the rate.
    fn search(&mut self, interval: Span, waited: Span) {
        if waited < interval * 0.5 + SEEN_LATE || !PERIODS.contains(&interval) {
            return;
        }
        if (interval - self.period).abs() > self.period * SAME {
            self.agreeing = 0;
        }
        self.agreeing += 1;
        self.period += (interval - self.period) * (1.0 / f64::from(self.agreeing));
    }

    fn track(&mut self, previous: Time, interval: Span, drawn: Time) {
        let flip = self.flip;
        self.flips = self.flips.wrapping_add(1);
        let refreshes = ((flip - previous) / self.period).round().max(1.0);
        let late = flip - (previous + self.period * refreshes);
        if flip - drawn < NO_WAIT && late >= Span::ZERO {
            return;
        }
        let on_grid = (interval - self.period * refreshes).abs() <= self.period * SAME;
        // A frame that was queued behind the one before and yet skips a refresh hints at a display
        // that has dropped to a fraction of its rate.
        let skipped = refreshes > 1.0 && drawn < previous;
        self.doubt = match (on_grid, skipped) {
            (false, _) => self.doubt + 2,
            (true, true) => self.doubt + 1,
            (true, false) => self.doubt.saturating_sub(1),
        };
        if self.doubt >= TOO_MUCH_DOUBT {
            *self = Self::default();
            return;
        }
        // A flip is never seen early, so believe an early one and doubt a late one.
        self.flip = flip - late.or_zero() * 0.75;
        if on_grid && refreshes == 1.0 {
            self.period += late * (1.0 / 32.0);
        }
        let spare = previous + self.period - drawn;
        match refreshes > 1.0 && spare > self.latch.margin {
            true => self.latch.missed(spare, self.period),
            false => self.latch.made_it(),
        }
    }
}

/// How long before a flip a compositor stops taking frames for it.
#[derive(Default)]
struct Latch {
    margin: Span,
    /// What the last frame that missed had to spare.
    last_miss: Option<Span>,
    since_miss: u32,
    patience: u32,
}

impl Latch {
    fn missed(&mut self, spare: Span, period: Span) {
        match self.last_miss.take() {
            Some(first) if self.since_miss < MISS_WINDOW => {
                // Double at first, since every step costs misses, then go by fifths of a refresh.
                let too_little = first.min(spare).min(period * 2.0);
                self.margin = too_little + self.margin.max(too_little * 0.25).min(period * 0.2);
                self.patience = (self.patience * 2).clamp(FIRST_PATIENCE, LONGEST_PATIENCE);
            }
            _ => self.last_miss = Some(spare),
        }
        self.since_miss = 0;
    }

    fn made_it(&mut self) {
        self.since_miss += 1;
        if self.since_miss > self.patience.max(FIRST_PATIENCE) {
            self.margin = self.margin * 0.75;
            self.last_miss = None;
            self.since_miss = 0;
        }
    }
}
