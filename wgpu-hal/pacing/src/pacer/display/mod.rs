//! Follows the display, and starts frames evenly, each one lead before its flip.
//!
//! ```text
//! flips    |               |               |               |
//! frames      [cpu][gpu]      [cpu][-gpu-]    [cpu][gpu]
//!             |<-- lead -->|  |<-- lead -->|  |<-- lead -->|
//! ```

mod beat;
mod deadline;
mod estimate;
mod flips;
mod lead;
mod meter;
mod period;

use super::frame::{Call, DEEPEST_QUEUE, Frame};
use super::pipeline::CLEARLY_SLOWER;
use super::plan::{Aim, Plan, Sleeper, slew};
use crate::budget::Budget;
use crate::refresh::{Refresh, RefreshSource};
use crate::time::{Span, Time};
use beat::Beat;
use flips::Flips;
use lead::{Cover, Lead, Need, SPARE};
use meter::{Meter, Reading};
use period::{Period, SAME_RATE};

/// The least reserve is no more than this share of a refresh.
const SPARE_SHARE: f64 = 0.08;
/// With no flip times, it also covers this share of a refresh for a deadline that cannot be seen.
const BLIND_SPARE: f64 = 0.125;
/// Off still hides a frame that overruns its swapchain by this share of a refresh, now and then.
const OVERRUN: f64 = 0.25;
/// A variable display shows a late frame as soon as it can, so this share of a refresh is no hitch.
const HARMLESS_IF_VARIABLE: f64 = 0.5;
/// Under a limit of so many refreshes, every frame can be shown equally long.
const CADENCES: std::ops::RangeInclusive<f64> = 2.0..=4.0;
/// Frames that are not aimed then wait half a refresh on average, so aiming must cost less.
const WORTH_AIMING: f64 = 0.45;
/// So many hitches a minute are taken for the game's own without a look at the queue's depth.
const FEW_HITCHES: usize = 2;

/// What the pacing window's swapchain is like.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Output {
    pub fifo: bool,
    pub images: u32,
}

/// With no window, a loop is taken to keep as many frames in flight as wgpu's default swapchain.
impl Default for Output {
    fn default() -> Self {
        let (fifo, images) = (false, 3);
        Self { fifo, images }
    }
}

#[derive(Default)]
pub(crate) struct Display {
    pub(super) output: Output,
    meter: Meter,
    period: Period,
    flips: Flips,
    lead: Lead,
    /// Whether a render thread holds one more frame than the swapchain does.
    is_pipelined: bool,
    /// The lead that unpaced frames were last seen to have, in refreshes.
    full: Option<f64>,
}

/// What is known of it.
impl Display {
    /// The monitor's refresh period, and who says so.
    pub fn refresh(&self) -> Option<Refresh> {
        self.period.refresh()
    }

    /// The driver or the application says what that is.
    pub fn tell(&mut self, told: Option<Refresh>) {
        self.period.tell(told, self.output.fifo);
    }

    pub fn set_output(&mut self, output: Output) {
        if std::mem::replace(&mut self.output, output).fifo != output.fifo {
            self.period.believe(self.told());
        }
    }

    /// Whether it keeps frames within a limit by itself, as far as clocks can tell.
    pub fn keeps(&self, limit: Span) -> bool {
        let longest = |period: Span| period + period * self.period.drift();
        limit > Span::ZERO && self.period().map(longest) >= Some(limit * 0.9999)
    }

    /// Whether anything shows that a display may hold frames back.
    pub(super) fn is_there(&self) -> bool {
        self.output.fifo || self.period().is_some()
    }

    /// The shortest interval at which the swapchain takes frames, if that is known.
    pub(super) fn period(&self) -> Option<Span> {
        self.period.get()
    }

    /// The same, where timed flips come on its grid.
    pub(super) fn fixed_period(&self) -> Option<Span> {
        self.period().filter(|_| self.flips.are_fixed())
    }

    /// What was told of a monitor that holds frames back.
    pub(super) fn told(&self) -> Option<Refresh> {
        self.period.told.filter(|_| self.output.fifo)
    }

    pub(super) fn trusts_flips(&self) -> bool {
        self.meter.trusts_flips()
    }

    /// When the last frame that is through was shown.
    pub(super) fn last_flip(&self) -> Time {
        self.flips.last
    }

    /// When a frame that is `ready` then will be shown, if the one before it is at `previous`.
    pub(super) fn shows(&self, previous: Time, ready: Time) -> Time {
        (self.period()).map_or(ready, |period| self.flips.after(previous, ready, period))
    }
}

/// When frames start.
impl Display {
    fn lead(&self, period: Span) -> Span {
        let blind = if self.flips.are_timed() {
            0.0
        } else {
            BLIND_SPARE
        };
        let spare = SPARE.min(period * SPARE_SHARE) + period * blind;
        self.lead.level + self.lead.reserve.max(spare) + self.flips.deadline(period)
    }

    /// The lead that frames have with no pacing, in refreshes.
    pub(super) fn depth(&self) -> f64 {
        let images = self.output.images + u32::from(self.is_pipelined);
        let seen = self.full.unwrap_or_default();
        seen.min(DEEPEST_QUEUE as f64).max(images.into())
    }

    /// Whether frames need more than the queue seems to hold. It may be deeper, which only filling shows.
    pub(super) fn needs_whole_queue(&self) -> bool {
        let is_full = |period| self.lead(period) >= period * self.depth();
        self.period().is_some_and(is_full)
            || (self.full.is_none() && self.lead.uncovered() > FEW_HITCHES)
    }

    /// Whether frames are left to wait for the display, since only that shows its refreshes.
    pub(super) fn is_looking(&self) -> bool {
        self.period.is_looking() && !self.flips.are_timed()
    }

    /// The place of a frame that takes about `floor`, unless it is too late for one. The frame before
    /// it was to start at `last_start`, and flips at `previous`.
    pub(super) fn aim(
        &self,
        plan: &Plan,
        last_start: Time,
        previous: Time,
        floor: Span,
    ) -> Option<Aim> {
        let period = self.period().filter(|_| !self.is_looking())?;
        let (earliest, limit) = (plan.unpaced, plan.request.limit);
        let shortest = floor + self.flips.deadline(period);
        // With less, every frame would seem late, and push the next one's start back.
        let lead = self.lead(period).max(shortest);
        let is_limited = limit > Span::ZERO && !self.keeps(limit);
        let stride = match is_limited {
            true if lead - shortest > period * WORTH_AIMING => return None,
            true => cadence(self.fixed_period()?, limit)?,
            false => period,
        };
        let flip = previous + stride;
        let ideal = match self.needs_whole_queue() {
            true => earliest.min(flip - lead),
            false => flip - lead,
        };
        let even = last_start + period;
        let start = match () {
            // Any refresh does for a cadence, so a frame never waits a whole one for its place.
            () if is_limited => {
                let refreshes = ((ideal - earliest + SPARE * 0.5) / period).floor().max(0.0);
                (ideal - period * refreshes).max(earliest)
            }
            // After a pause or a wait for input, there is no even start to keep.
            () if earliest > even + period * self.depth() => ideal,
            () => (even + (ideal - even).within(slew(period))).max(ideal.min(earliest)),
        };
        (earliest + shortest <= flip).then_some(Aim { start, flip, ideal })
    }
}

/// What is learnt of it.
impl Display {
    /// Learns from a presented frame, in a loop whose stages could keep an interval of `busiest`.
    pub(super) fn learn(&mut self, frame: &Frame, busiest: Span, budget: Budget) {
        let (previous, ready) = (self.flips.last, frame.ready());
        self.is_pipelined = frame.is_pipelined();
        self.period.started(frame.interval.unwrap_or_default());
        let flipped = frame.flipped().filter(|_| self.trusts_flips());
        if let Some(period) = self.period() {
            self.flips.learn(ready, flipped, period);
            // A period that is too long would otherwise put the flips ever further ahead.
            self.flips.last = self.flips.last.min(ready + period * (self.depth() + 2.0));
            // The needs of a scene that is too heavy for the display say nothing of a light one.
            let keeps_up = busiest <= period.max(frame.plan.request.limit) * CLEARLY_SLOWER;
            if keeps_up || frame.plan.aim.is_some() {
                let (need, cover) = (self.need(frame, previous, period), self.cover(period));
                self.lead.learn(need, cover, frame.wake, budget);
            }
        } else {
            self.flips.last = ready;
            let shown_for = flipped
                .zip(self.meter.last_flip())
                .map(|(now, before)| now - before);
            let limit = frame.plan.request.limit;
            if let Some(refresh) = shown_for.and_then(|time| slipped(time, limit)) {
                self.period.believe(Some(refresh));
            }
        }
        self.measure(frame, busiest);
    }

    fn cover(&self, period: Span) -> Cover {
        // With no flip times, a frame is anywhere up to a refresh early for its true flip.
        let (harmless, doubtful) = match self.flips.are_timed() {
            true if self.flips.wait_for_refreshes() => (0.0, 0.0),
            true => (HARMLESS_IF_VARIABLE, 0.0),
            false => (0.0, 1.0),
        };
        Cover {
            longest: period * (self.depth() + OVERRUN) - self.flips.deadline(period),
            harmless: period * harmless,
            doubtful: period * doubtful,
        }
    }

    /// Waiting is not work. A frame may have waited, seen or not, until its image was free, and for
    /// as long as it had more lead than it should. `previous` is the flip before its own.
    fn need(&self, frame: &Frame, previous: Time, period: Span) -> Need {
        let (plan, blocked) = (frame.plan, frame.blocked_in(Call::Acquire));
        let start = plan.aim.map_or(frame.wake, |aim| aim.start.min(frame.wake));
        let image_free = previous - period * f64::from(self.output.images.saturating_sub(2));
        let for_image = match plan.aim {
            Some(_) => (image_free - start).or_zero(),
            None => (image_free - start).max(blocked),
        };
        let took = frame.ready() - start;
        let at_most = took - blocked.min(for_image);
        let flip = previous + cadence(period, plan.request.limit).unwrap_or(period);
        let overrun = frame.ready() + self.flips.deadline(period) - flip;
        let is_ours = plan.request.sleeper == Sleeper::Pacer && plan.latest.is_none();
        // A timed flip may show that it was in time after all.
        let has_missed = overrun > Span::ZERO && self.flips.last - flip > overrun * 0.5;
        if has_missed && is_ours && frame.wake < previous {
            // It missed its flip, so the lead was too short by that much, whatever the cause.
            let need = at_most.max(self.lead.level + self.lead.reserve + overrun);
            return Need {
                at_least: need,
                at_most: need,
            };
        }
        let excess = flip - start - self.lead(period);
        Need {
            at_least: took - for_image.max(excess),
            at_most,
        }
    }

    fn measure(&mut self, frame: &Frame, busiest: Span) {
        let is_known = |period| self.period.is_near(period);
        let drift = self.period.drift();
        let lead = |beat: Beat| Some((beat.flip - frame.wake) / beat.period);
        match self
            .meter
            .read(frame, self.output.images, busiest, is_known)
        {
            Some(Reading::Flips(beat)) if self.period.measured(beat, RefreshSource::Flips) => {
                (self.flips.last, self.full) = (beat.flip, lead(beat));
            }
            Some(Reading::Calls { beat, .. }) if self.period.explains(beat, busiest) => {}
            Some(Reading::Calls { beat, is_look })
                if self.period.measured(beat, RefreshSource::BlockedCalls) =>
            {
                self.flips.sighted(beat.flip, beat.period, is_look, drift);
                self.full = lead(beat);
            }
            Some(Reading::Near(beat)) => self.period.refine(beat),
            _ => {}
        }
    }
}

/// The whole refreshes that a limit is, if it is one of the [`CADENCES`].
fn cadence(period: Span, limit: Span) -> Option<Span> {
    let refreshes = (limit / period).round();
    let stride = period * refreshes;
    (CADENCES.contains(&refreshes) && stride.is_near(limit, SAME_RATE)).then_some(stride)
}

/// Under such a limit, a frame that is shown for a refresh more or less tells the period.
fn slipped(shown_for: Span, limit: Span) -> Option<Refresh> {
    let slip = (shown_for - limit).abs();
    let refreshes = (limit / slip).round();
    let period = limit * (1.0 / refreshes);
    let is_slip = CADENCES.contains(&refreshes) && slip.is_near(period, SAME_RATE * 10.0);
    Refresh::new(period, RefreshSource::Flips).filter(|_| is_slip)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::time::at;

    const TEN: Span = Span::millis(10);

    /// Where a frame of 4 ms that is asked for at `now` starts on a 100 Hz display, if the one before
    /// it started at 100 ms and flips at `previous`.
    fn start(now: f64, previous: f64) -> Option<Time> {
        let mut display = Display::default();
        let (fifo, images) = (true, 3);
        display.set_output(Output { fifo, images });
        display.tell(Refresh::new(TEN, RefreshSource::Driver));
        let plan = Plan {
            unpaced: at(now),
            ..Plan::default()
        };
        let aim = display.aim(&plan, at(100.0), at(previous), Span::millis(4));
        aim.map(|aim| aim.start)
    }

    #[test]
    fn a_frame_starts_one_lead_before_its_flip() {
        assert_eq!(start(103.0, 104.0), Some(at(110.0)));
    }

    #[test]
    fn a_full_queue_drains_by_starts_that_are_too_little_late_to_see() {
        assert_eq!(start(103.0, 130.0), Some(at(110.0) + slew(TEN)));
    }

    #[test]
    fn a_frame_that_is_too_late_for_its_flip_has_no_place() {
        assert_eq!(start(111.0, 104.0), None);
    }

    #[test]
    fn a_limit_of_two_to_four_refreshes_is_a_cadence() {
        let cadences =
            [10, 20, 25, 40, 50].map(|limit| cadence(TEN, Span::millis(limit)).is_some());
        assert_eq!(cadences, [false, true, false, true, false]);
    }
}
