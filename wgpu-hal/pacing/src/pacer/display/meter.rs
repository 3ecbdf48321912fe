//! Tells a display's beat from a loop's own: in timed flips, or in waits for an image.

use super::beat::{Beat, MEASURED, Sightings};
use super::period::SAME_MONITOR;
use crate::pacer::frame::{Call, Frame, SHORTEST_WAIT};
use crate::pacer::stats::Mean;
use crate::time::{Span, Time};

/// Calls wait for the display, and are not just slow, if they take this long or this share of a beat.
const LONG_CALL: Span = Span::millis(2);
const LONG_CALL_SHARE: f64 = 0.25;
/// A beat is the loop's own unless it is slower than the busiest stage by this factor.
const SLOWER_THAN_WORK: f64 = 1.01;
/// Flip times are not believed once blocked calls have contradicted them so often.
const CONTRADICTIONS: u32 = 3;

fn is_long(wait: Span, interval: Span) -> bool {
    wait > LONG_CALL.min(interval * LONG_CALL_SHARE)
}

/// A beat, whose flip is the newest frame's.
#[derive(Debug, PartialEq)]
pub(super) enum Reading {
    /// Timed flips have held frames to it that were not paced to it.
    Flips(Beat),
    /// Waits for an image have. It `is_look` if paced frames have kept a known beat out of sight until now.
    Calls { beat: Beat, is_look: bool },
    /// It is near the known one, and paced frames have flipped to it, or unpaced ones been drawn to it.
    Near(Beat),
}

#[derive(Default)]
pub(super) struct Meter {
    timed: Sightings,
    released: Sightings,
    drawn: Sightings,
    /// The means from a frame's being ready to its flip and to its release, and of its wait in calls.
    until_flip: Mean<8>,
    until_release: Mean<8>,
    blocked: Mean<8>,
    /// The mean of its busiest stage, by the GPU's stamps.
    busy: Mean<8>,
    /// Frames in a row that have not slept, and whether calls have shown a beat in them.
    unpaced: usize,
    has_looked: bool,
    contradictions: u32,
}

impl Meter {
    /// Whether present wait returns at the flips. Some drivers return early, or follow another monitor.
    pub fn trusts_flips(&self) -> bool {
        self.contradictions < CONTRADICTIONS
    }

    pub fn last_flip(&self) -> Option<Time> {
        self.timed.last()
    }

    /// Takes in the next frame, of a swapchain with so many `images`.
    pub fn read(
        &mut self,
        frame: &Frame,
        images: u32,
        busiest: Span,
        is_known: impl Fn(Span) -> bool,
    ) -> Option<Reading> {
        let is_unpaced = frame.sleep < SHORTEST_WAIT;
        self.unpaced = if is_unpaced { self.unpaced + 1 } else { 0 };
        self.has_looked &= is_unpaced;
        // Some drivers let every call go, and make the GPU wait for the image. That looks like its work.
        let (held, until) = frame.gpu.held;
        let is_on_gpu = is_long(held, frame.interval.unwrap_or_default());
        self.busy.add(frame.busiest());
        let (wait, busiest) = match is_on_gpu {
            true => (Some((Call::Acquire, held, until)), self.busy.get()),
            false => (
                (frame.release()).map(|(call, at)| (call, frame.blocked_in(call), at)),
                busiest,
            ),
        };
        // Frames that are paced for a stage keep to that stage's time, so a slower beat is not ours.
        let is_for_stage = frame.plan.queue.is_some();
        let is_free = is_unpaced || (is_for_stage && frame.plan.aim.is_none());
        let (flip, wait) = (frame.flipped(), wait.filter(|_| is_free));
        self.timed.push(flip);
        let is_blind = frame.slept < SHORTEST_WAIT && flip.is_none();
        self.drawn.push(is_blind.then_some(frame.gpu.seen));
        self.released.push(wait.map(|(.., until)| until));
        self.until_flip
            .add(flip.map_or(Span::ZERO, |flip| flip - frame.ready()));
        if let Some((_, time, until)) = wait {
            self.blocked.add(time);
            self.until_release.add(until - frame.ready());
        }

        // If frames wait for under half of a beat, the display may refresh twice as often.
        let is_displays = |beat: &Beat, waited| waited > beat.period * 0.5;
        let by_flips = self
            .timed
            .beat
            .filter(|_| self.until_flip.get() > SHORTEST_WAIT);
        let by_calls = self
            .released
            .beat
            .zip(wait)
            .and_then(|(mut beat, (call, ..))| {
                // An acquire waits for the flip that frees its own image, and a present for the next one.
                let queued =
                    beat.period * f64::from(images.max(2) - 1 - u32::from(call == Call::Present));
                let is_held = is_long(self.blocked.get(), beat.period)
                    && is_displays(&beat, self.until_release.get() + queued);
                beat.flip = beat.flip + queued;
                (beat.period > busiest * SLOWER_THAN_WORK && (is_held || is_known(beat.period)))
                    .then_some(beat)
            });
        let is_not_ours = |beat: &Beat| {
            let is_slower = beat.period > busiest * SLOWER_THAN_WORK;
            self.unpaced >= MEASURED || (is_for_stage && is_slower)
        };
        let is_confirmed = |beat: &Beat| match by_calls {
            Some(calls) => calls.period.is_near(beat.period, SAME_MONITOR),
            None => is_not_ours(beat) && is_displays(beat, self.until_flip.get()),
        };
        if let Some(beat) = by_flips.filter(is_confirmed) {
            self.contradictions = 0;
            return Some(Reading::Flips(beat));
        }
        let Some(beat) = by_calls else {
            let beat = by_flips.or(self.drawn.beat);
            return beat.filter(|beat| is_known(beat.period)).map(Reading::Near);
        };
        self.contradictions = self.contradictions.saturating_add(flip.is_some().into());
        let is_look = !std::mem::replace(&mut self.has_looked, true) && is_known(beat.period);
        Some(Reading::Calls { beat, is_look })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pacer::frame::Flip;
    use crate::time::at;

    /// What 20 frames at 100 Hz show, that each wait so long for an image, and flip so long after
    /// they are ready.
    fn read(blocked: i64, until_flip: Option<i64>) -> (Option<Reading>, bool) {
        let (mut meter, mut reading) = (Meter::default(), None);
        for released in (1..=20).map(|frame| at(f64::from(frame) * 10.0)) {
            let mut frame = Frame::default();
            frame.waited_for_image(Call::Acquire, Span::millis(blocked), released);
            frame.gpu.seen = released + Span::millis(2);
            let flip = |time| Flip::At(frame.gpu.seen + Span::millis(time));
            frame.flip = until_flip.map_or(Flip::Unknown, flip);
            reading = meter.read(&frame, 3, Span::millis(2), |_| false);
        }
        (reading, meter.trusts_flips())
    }

    fn beat() -> Beat {
        let (period, flip, error) = (Span::millis(10), at(220.0), Span::ZERO);
        Beat {
            period,
            flip,
            error,
        }
    }

    #[test]
    fn timed_flips_come_first_and_blocked_calls_stand_in_for_them() {
        let (beat, is_look) = (beat(), false);
        assert_eq!(read(7, Some(18)), (Some(Reading::Flips(beat)), true));
        assert_eq!(
            read(7, None),
            (Some(Reading::Calls { beat, is_look }), true)
        );
    }

    #[test]
    fn flip_times_that_come_as_frames_are_ready_are_not_believed() {
        let (beat, is_look) = (beat(), false);
        assert_eq!(
            read(7, Some(0)),
            (Some(Reading::Calls { beat, is_look }), false)
        );
    }

    #[test]
    fn flips_show_the_display_to_frames_that_are_paced_for_a_faster_stage() {
        let read = |busiest| {
            let (mut meter, mut reading) = (Meter::default(), None);
            for flip in (3..=22).map(|frame| at(f64::from(frame) * 10.0)) {
                let mut frame = Frame {
                    sleep: Span::millis(5),
                    flip: Flip::At(flip),
                    ..Frame::default()
                };
                frame.plan.queue = Some((flip, Span::ZERO));
                frame.gpu.seen = flip - Span::millis(8);
                reading = meter.read(&frame, 3, Span::millis(busiest), |_| false);
            }
            reading
        };
        assert_eq!([9, 10].map(read), [Some(Reading::Flips(beat())), None]);
    }

    #[test]
    fn a_call_that_is_only_slow_is_no_display() {
        assert_eq!(read(1, None).0, None);
    }
}
