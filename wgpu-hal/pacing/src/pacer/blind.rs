//! Paces to a FIFO display whose flips cannot be seen.
//!
//! A full queue holds up acquire or present until a flip, which gives away the period and the
//! phase. An empty queue gives away nothing. So measure while it is full, empty it once, and then
//! run a hair slower than the display, which keeps it empty.

use super::refresh::PERIODS;
use super::{Span, Time};

/// Held frames in a row that it takes to measure the period well inside `SLOWER`.
const FIRST_RUN: u32 = 24;
const LONGEST_RUN: u32 = 1 << 14;
/// How far a release may stray from the beat of those before it.
const ON_THE_BEAT: f64 = 0.1;
/// The price: one refresh in 330 shows its frame twice.
const SLOWER: f64 = 1.003;
/// Frames that are held this often in a row although paced show that the period is wrong.
const STILL_HELD: u32 = 4;
/// Nothing would show a move to a faster display, so measure again after this many frames.
const TRUSTED_FRAMES: u32 = 4096;

#[derive(Default)]
pub(super) struct Blind {
    /// The first and the latest release in a run of held frames, and how many there are.
    first: Time,
    latest: Time,
    run: u32,
    held_this_frame: bool,
    /// Attempts that did not help. Each doubles the run that the next one needs.
    failures: u32,
    beat: Option<Beat>,
}

struct Beat {
    period: Span,
    wake: Time,
    /// Frames that began before the beat, and will still be held.
    backlog: u32,
    frames: u32,
}

impl Blind {
    pub fn wake_time(&self) -> Time {
        self.beat.as_ref().map_or(Time::LONG_AGO, |beat| beat.wake)
    }

    /// The display held up a frame until `now`. The swapchain has `images`, `behind` later frames
    /// have begun, and a frame takes `floor` to draw.
    pub fn released(&mut self, now: Time, images: u32, behind: u32, floor: Span) {
        if let Some(beat) = self.beat.as_mut().filter(|beat| beat.backlog > 0) {
            beat.backlog -= 1;
            return;
        }
        if std::mem::replace(&mut self.held_this_frame, true) {
            return;
        }
        let off_beat = |period: Span| (now - self.latest - period).abs() > period * ON_THE_BEAT;
        if self.run == 0 || (self.beat.is_none() && self.period().is_some_and(off_beat)) {
            (self.first, self.run) = (now, 0);
        }
        self.latest = now;
        self.run += 1;

        if let Some(beat) = &self.beat {
            if self.run >= STILL_HELD {
                self.failures = if beat.frames < FIRST_RUN {
                    self.failures + 1
                } else {
                    0
                };
                (self.beat, self.run) = (None, 0);
            }
        } else if self.run >= (FIRST_RUN << self.failures.min(16)).min(LONGEST_RUN) {
            // Every other image is queued, so the frame after this one flips `images` refreshes
            // from now. Aim the next to begin at the middle of the refresh before its own flip.
            let period = self.period().filter(|period| PERIODS.contains(period));
            self.beat = period.map(|period| Beat {
                period: period * SLOWER,
                wake: now + period * (f64::from(images.saturating_add(behind)) - 0.5) - floor,
                backlog: behind,
                frames: 0,
            });
            self.run = 0;
        }
    }

    pub fn woke(&mut self, now: Time) {
        if !std::mem::take(&mut self.held_this_frame) {
            self.run = 0;
        }
        if let Some(beat) = &mut self.beat {
            // A late frame keeps the beat, unless it is so late that it has lost its refresh.
            beat.wake = beat.wake.clamp(now - beat.period * 0.25, now) + beat.period;
            beat.frames += 1;
        }
        self.beat.take_if(|beat| beat.frames > TRUSTED_FRAMES);
    }

    fn period(&self) -> Option<Span> {
        (self.run > 1).then(|| (self.latest - self.first) * (1.0 / f64::from(self.run - 1)))
    }
}
