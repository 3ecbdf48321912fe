//! Learns a FIFO display's clock, and tests what it has learnt every few seconds.
//!
//! Flips are timed by present wait where there is one. Elsewhere they show only while the swapchain
//! is full, because each then ends a wait in acquire or present.

use std::ops::RangeInclusive;

use super::cadence::{Cadence, NEAR_THE_LIMIT, TEST_EVERY};
use super::calls::Calls;
use super::frame::{Call, Frame, Release};
use super::intervals::{Intervals, Steady, TOGETHER, agree};
use super::latch::Latch;
use crate::time::{Span, Time};

/// From 1000 Hz down to just under 20 Hz. Anything slower is a throttled window, not a display.
const PERIODS: RangeInclusive<Span> = Span::millis(1)..=Span::millis(54);
/// A flip may be seen late but never early. So lateness is believed once so many in a row show it.
const LATE_FLIPS: usize = 6;
/// A flip this share of a beat off the grid is no noise.
const OFF_THE_GRID: f64 = 0.1;
/// At a variable refresh rate, flips follow our own beat however slow it is. So only frames that
/// queue can prove a beat that is longer by more than this.
const MOST_STRETCH: f64 = 1.002;
/// Frames that the loop's mean interval remembers, and how much longer a new beat may be.
const PACE_MEMORY: f64 = 16.0;
const MOST_OVER_PACE: f64 = 1.02;
/// For so many frames after a beat is found, its error cannot have filled the swapchain again.
const SURELY_EMPTY: u32 = 64;
/// Where flips go unseen, the beat is measured until its error adds up to no more than this share of
/// it from one test to the next.
const MOST_DRIFT: f64 = 0.1;
/// A test starts frames earlier, and then later again, by this share of a beat for each frame.
const TEST_STEP: f64 = 0.2;
/// Frames from the start of a test until the beat is usually measured again, and until it counts as lost.
const USUAL_TRIAL: u32 = 26;
const LONGEST_TRIAL: u32 = 64;

/// What the pacing window does with a presented frame.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Output {
    /// Whether it queues for the display.
    pub fifo: bool,
    /// Whether its flip will be reported.
    pub timed: bool,
    /// The number of images in the swapchain.
    pub images: u32,
}

/// What the law needs to know about the display.
#[derive(Clone, Copy, Debug)]
pub(super) struct Grid {
    /// The latest flip.
    pub flip: Time,
    /// The interval at which frames are shown: a refresh, or as many as the frame limit takes.
    pub beat: Span,
    /// How long before a flip its frame must be drawn.
    pub latch: Span,
}

impl Grid {
    /// When the next frame must be drawn.
    pub fn deadline(&self) -> Time {
        self.flip + self.beat - self.latch
    }

    /// When the next frame flips at the earliest, if it is `drawn` then.
    pub fn flip_of(&self, drawn: Time) -> Time {
        self.deadline().max(drawn) + self.latch
    }
}

/// A flip of the frame so many `behind` the one at hand.
#[derive(Clone, Copy)]
struct Sighting {
    at: Time,
    behind: usize,
    /// The call whose wait it ended, if that is how it was seen.
    call: Option<Call>,
}

#[derive(Default)]
pub(super) struct Display {
    grid: Option<Grid>,
    /// The beat that was last believed, and its standard error.
    beat: Steady,
    /// The beat of the latest grid.
    pub believed: Span,
    /// A flip from the start of the time in which it is being measured, and the frames shown since.
    first_seen: Option<Time>,
    shown: u32,
    latch: Latch,
    refreshes: Intervals,
    /// The mean of the latest intervals between frames, which no refresh can be much longer than.
    pace: Span,
    pub cadence: Cadence,
    /// Acquire and present, and which of them showed the beat.
    calls: [Calls; 2],
    learnt_from: Option<Call>,
    /// Whether the beat is the frame limit's, and not the display's own.
    pub is_limited: bool,
    /// The previous frame's sighting, if it had one.
    seen: Option<Time>,
    /// When the GPU was seen to finish the latest frames, newest first.
    drawn: [Time; 8],
    /// How much later than the grid the latest flips were seen.
    lateness: [Span; LATE_FLIPS],
    untested: u32,
    /// How much earlier frames start, for a test.
    pub early: Span,
}

impl Display {
    pub fn grid(&self) -> Option<Grid> {
        self.grid
    }

    /// Whether a test has just given up the beat, to measure it again.
    pub fn is_on_trial(&self) -> bool {
        let is_recent = (TEST_EVERY..TEST_EVERY + LONGEST_TRIAL).contains(&self.untested);
        is_recent && self.grid.is_none() && self.early > Span::ZERO
    }

    /// Whether that has failed so far. Sleeps for the GPU may then be hiding the waits for images.
    pub fn wants_a_full_queue(&self) -> bool {
        self.is_on_trial() && self.untested >= TEST_EVERY + USUAL_TRIAL
    }

    /// A frame has begun under our own pacing.
    ///
    /// If the display has become faster, a frame that is drawn half a beat early flips early. Where
    /// flips cannot be seen, frames go on starting earlier until the swapchain is full again.
    pub fn test(&mut self, output: Output, margin: Span, limit: Span) {
        self.untested = self.untested.saturating_add(1);
        let Some(Grid { beat, latch, .. }) = self.grid else {
            return;
        };
        if self.is_limited {
            let early = self.cadence.next(self.early, beat, margin + latch);
            (self.grid, self.early) = (early.and(self.grid), early.unwrap_or_default());
            return;
        }
        if self.untested < TEST_EVERY {
            self.early = (self.early - beat * TEST_STEP).or_zero();
            return;
        }
        // A limit lets frames gain only so much each. If that is next to nothing, so is the loss.
        let room = Some(beat - limit).filter(|&room| room > beat * NEAR_THE_LIMIT * 2.0);
        self.early += (beat * TEST_STEP).min(room.filter(|_| output.timed).unwrap_or(beat));
        match output.timed {
            true if self.early > beat * 0.5 => self.untested = 0,
            false if self.early > full_queue(beat, output) => self.grid = None,
            _ => {}
        }
    }

    /// Learns from the next presented frame, which the GPU finished at `drawn`. Returns when it was
    /// shown, as far as is known.
    pub fn observe(&mut self, frame: &Frame, drawn: Time, output: Output, margin: Span) -> Time {
        self.shown = self.shown.saturating_add(1);
        self.drawn.rotate_right(1);
        self.drawn[0] = frame.gpu.seen;
        let memory = if self.pace == Span::ZERO {
            1.0
        } else {
            PACE_MEMORY
        };
        (self.pace).approach(frame.interval.unwrap_or(self.pace), memory);
        let sighting = self.sighting(frame, output);
        let previous = std::mem::replace(&mut self.seen, sighting.map(|seen| seen.at));
        if sighting.zip(previous).is_none() {
            self.refreshes.push(Span::ZERO);
        }
        self.follow(drawn, sighting, output);
        // Frames that are aimed under a limit queue only when a test makes them.
        let is_telling = !self.is_limited || self.grid.is_none();
        if let Some((sighting, previous)) = sighting.zip(previous).filter(|_| is_telling) {
            let found = self.measure(sighting, sighting.at - previous, frame, output, margin);
            if let Some((beat, is_limited)) = found {
                self.adopt(beat, is_limited, sighting, output);
            }
        }
        self.grid.map_or(drawn, |grid| grid.flip)
    }

    fn sighting(&mut self, frame: &Frame, output: Output) -> Option<Sighting> {
        if output.timed {
            return frame.flipped().map(|at| Sighting {
                at,
                behind: 0,
                call: None,
            });
        }
        let release = self.wait_for_image(frame)?;
        let in_present = release.call == Call::Present;
        let behind = output.images.saturating_sub(1 + u32::from(in_present));
        let (at, behind) = (release.at, (behind as usize).min(self.drawn.len() - 1));
        // No acquire waits for the GPU to finish the frame just before it, unless that is next to flip.
        let earlier = if in_present { 0 } else { behind.min(2) };
        let for_the_gpu = self.drawn[earlier..]
            .iter()
            .any(|&drawn| at > drawn - TOGETHER && at < drawn + TOGETHER + release.work);
        let call = Some(release.call);
        (!for_the_gpu).then_some(Sighting { at, behind, call })
    }

    /// The end of the frame's wait for an image, unless that may only have been a slow call.
    fn wait_for_image(&mut self, frame: &Frame) -> Option<Release> {
        let has_slept = self.grid.is_some() && frame.plan.paced > Span::ZERO;
        let mut wait = None;
        for (call, took) in [
            (Call::Acquire, frame.acquire),
            (Call::Present, frame.present_alone()),
        ] {
            let calls = &mut self.calls[call as usize];
            let release = frame.releases[call as usize];
            // Once the queue is empty, a quick call is no news even in a frame with no time to sleep.
            let is_news = match has_slept {
                true => self.untested < SURELY_EMPTY,
                false => self.grid.is_none() || release.is_some(),
            };
            if is_news && calls.observe(took, has_slept) {
                // After a wait for an image, one in present is likelier to be for the GPU.
                wait = wait.or(release);
            }
            if has_slept && self.learnt_from == Some(call) && !calls.are_waits() {
                self.grid = None;
            }
        }
        wait
    }

    /// Moves the grid on by one frame.
    fn follow(&mut self, drawn: Time, sighting: Option<Sighting>, output: Output) {
        let Some(grid) = &mut self.grid else { return };
        let (slot, spare) = (grid.flip + grid.beat, grid.deadline() - drawn);
        grid.flip = grid.flip_of(drawn);
        let Some(sighting) = sighting else { return };
        let seen = sighting.at + grid.beat * sighting.behind as f64;
        let noise = grid.beat * OFF_THE_GRID + TOGETHER * 0.25;
        let noise = if self.is_limited { TOGETHER } else { noise };
        if self.is_limited && spare < Span::ZERO {
            self.cadence
                .refresh
                .get_or_insert((seen - self.drawn[0].max(drawn)).or_zero());
        } else if !self.is_limited && seen < slot - noise && output.timed {
            return self.grid = None;
        }
        self.lateness.rotate_right(1);
        self.lateness[0] = seen.max(drawn) - grid.flip;
        let is_late = self.lateness[0] > noise;
        let shift = self.lateness.into_iter().min().unwrap_or_default();
        self.lateness = self.lateness.map(|late| late - shift);
        grid.flip = grid.flip + shift;
        if output.timed {
            grid.latch = self.latch.observe(spare, is_late, shift > noise, grid.beat);
            if shift.abs() < noise && spare >= Span::ZERO {
                grid.beat = (grid.beat + shift * (1.0 / 64.0)).min(self.beat.mean * MOST_STRETCH);
            }
        }
    }

    /// Looks for a beat in the intervals between flips, and says whether it is the limit's.
    fn measure(
        &mut self,
        sighting: Sighting,
        interval: Span,
        frame: &Frame,
        output: Output,
        margin: Span,
    ) -> Option<(Steady, bool)> {
        let limit = frame.plan.interval;
        let waited = sighting.at - self.drawn[sighting.behind] - frame.present_lag();
        // Only a frame that waited for over half of an interval proves that this was one refresh.
        let proved = waited > interval * 0.5 + TOGETHER;
        let refresh = self.refreshes.push(interval * f64::from(proved));
        // A display that is about as fast as the limit sets the pace only if it fills the swapchain.
        let is_full = match output.timed {
            true => frame.releases.iter().any(Option::is_some) || waited > interval,
            false => frame.acquire.max(frame.present_alone()) > limit * OFF_THE_GRID,
        };
        let sets_the_pace = |found: &Steady| match is_full {
            true => found.mean + found.error > limit * (1.0 - NEAR_THE_LIMIT),
            false => found.mean - found.error * 2.0 > limit * (1.0 + OFF_THE_GRID),
        };
        // Waits that end two refreshes apart may be the majority of those that are seen.
        let longest = self.pace * MOST_OVER_PACE;
        let is_display = |found: &Steady| {
            PERIODS.contains(&found.mean)
                && sets_the_pace(found)
                && (output.timed || agree(found.mean, self.beat.mean) || found.mean < longest)
        };
        if let Some(mut period) = refresh.filter(is_display) {
            // Whatever noise says, a display that lets the loop reach its limit is no slower.
            if !output.timed && self.pace < limit * (1.0 + NEAR_THE_LIMIT) {
                period.mean = period.mean.min(limit);
            }
            return Some((period, false));
        }
        let may_aim = self.grid.is_none() && output.timed && limit > Span::ZERO;
        let beat = may_aim.then(|| {
            let margin = margin + self.latch.observe(Span::ZERO, false, false, limit);
            self.cadence.observe(interval, waited, limit, margin)
        });
        Some((beat??, true))
    }

    fn adopt(&mut self, found: Steady, is_limited: bool, sighting: Sighting, output: Output) {
        (self.untested, self.is_limited) = (0, is_limited);
        self.learnt_from = sighting.call;
        if let Some(grid) = self.grid.filter(|_| output.timed) {
            self.beat.mean = grid.beat;
        }
        let since = self.first_seen.map(|first| sighting.at - first);
        let long = since.and_then(|since| self.beat.over(since, self.shown, found));
        if long.is_none() {
            (self.first_seen, self.shown) = (Some(sighting.at), 0);
        }
        match self.beat.admits(found) || long.is_some() {
            true => self.beat = self.beat.refined(long.unwrap_or(found)),
            false => (self.beat, self.grid, self.latch) = (found, None, Latch::default()),
        }
        // Where flips go unseen, a beat that is too long loses frames unnoticed. One that is too
        // short only fills the swapchain, which measures it again.
        let doubt = self.beat.error * f64::from(!output.timed);
        let beat = self.beat.mean - doubt;
        if self.grid.is_none() && doubt * f64::from(TEST_EVERY) > beat * MOST_DRIFT {
            return;
        }
        (self.first_seen, self.believed) = (None, beat);
        if let Some(grid) = &mut self.grid {
            return grid.beat = beat;
        }
        self.lateness = Default::default();
        self.early = full_queue(beat, output) * f64::from(!is_limited);
        self.grid = Some(Grid {
            flip: sighting.at + beat * sighting.behind as f64,
            beat,
            latch: match output.timed {
                true => self.latch.time,
                false => beat * OFF_THE_GRID,
            },
        });
    }
}

/// How long a frame waits for its flip when the swapchain is full.
fn full_queue(beat: Span, output: Output) -> Span {
    beat * f64::from(output.images.saturating_sub(1))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pacer::frame::Flip;
    use crate::time::at;

    const TIMED: Output = Output {
        fifo: true,
        timed: true,
        images: 3,
    };

    fn show(display: &mut Display, flip: f64, waited: f64, limit: i64) -> Time {
        let mut frame = Frame {
            flip: Flip::At(at(flip)),
            ..Frame::default()
        };
        frame.plan.interval = Span::millis(limit);
        frame.gpu.seen = at(flip - waited);
        display.observe(&frame, at(flip - waited), TIMED, TOGETHER)
    }

    /// After 20 flips 10 ms apart, the last at 200.
    fn learnt(waited: f64, limit: i64) -> Display {
        let mut display = Display::default();
        for n in 1..=20 {
            show(&mut display, f64::from(n) * 10.0, waited, limit);
        }
        display
    }

    #[test]
    fn a_beat_needs_frames_that_queue_or_a_limit_that_matches_it() {
        let beat = |waited, limit| learnt(waited, limit).grid().map(|grid| grid.beat);
        let ten = Some(Span::millis(10));
        assert_eq!([beat(15.0, 0), beat(2.0, 0)], [ten, None]);
        assert_eq!(
            [beat(2.0, 10), beat(15.0, 11), beat(0.1, 10)],
            [ten, None, None]
        );
    }

    #[test]
    fn a_flip_seen_late_moves_nothing_and_an_early_one_ends_the_belief() {
        let mut display = learnt(15.0, 0);
        assert_eq!(show(&mut display, 214.0, 6.0, 0), at(210.0));
        show(&mut display, 215.0, 1.0, 0);
        assert!(display.grid().is_none());
    }
}
