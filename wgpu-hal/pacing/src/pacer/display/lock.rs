//! A display that shows one frame at each refresh: when those frames start, and whether it still does.
//!
//! Paced frames cannot show that the display has become faster, since they arrive just in time for
//! the slower rate. So a period that the driver has not told is tested: starts move earlier, bit by
//! bit, until a faster display would show a frame early, or until calls wait for an image again.

use super::flips::{ENOUGH, Flips, Schedule};
use super::lead::Deadline;
use super::{Aim, Output};
use crate::ids::FrameId;
use crate::pacer::frame::{Call, Frame};
use crate::refresh::RefreshSource;
use crate::time::{Span, Time};

/// Starts move by at most this much a frame, since an animation error of 1 ms can be seen.
const SLEW: Span = Span::micros(900);
/// A period is tested after so many frames, and then less often, but at least this often.
const FIRST_TEST: f64 = 96.0;
pub(super) const LONGEST_UNTESTED: Span = Span::millis(9000);
/// One that the application's word agrees with is unlikely to change unannounced.
const LONGEST_UNTESTED_IF_TOLD: Span = Span::millis(27_000);
/// With no flip times the deadline cannot be measured. It is taken to be this share of a refresh,
/// and so much more each time that frames have missed it.
pub(super) const BLIND_DEADLINE: f64 = 0.125;
const BLIND_STEP: f64 = 0.5;

/// What shows the flips.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Evidence {
    /// They are timed, and the driver has told this period.
    Told,
    /// They are timed.
    Flips,
    /// Only calls that wait for an image do, which takes this lead.
    Calls(Span),
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Lock {
    pub(super) schedule: Schedule,
    pub(super) evidence: Evidence,
    /// The lead that frames have with the swapchain full, and the call in which they then wait.
    pub(super) full: Span,
    pub(super) call: Option<Call>,
    /// When the period was last confirmed, and for how long that holds.
    confirmed: Time,
    holds: Span,
    holds_at_most: Span,
    /// How far the latest flips have come early, in all. A display that is only a little faster
    /// shows in no single one.
    gained: Span,
    /// Whether a frame has been too long for its flip since the period was confirmed.
    overran: bool,
    /// Whether the last test with no flip times found that frames had missed flips.
    missed: bool,
}

impl Lock {
    /// `frame` is the latest, and had the swapchain full. Someone may have `told` the same period.
    pub(super) fn new(
        schedule: Schedule,
        is_timed: bool,
        told: Option<RefreshSource>,
        frame: &Frame,
        output: Output,
    ) -> Self {
        let (period, call) = (schedule.period, frame.release().map(|(call, _)| call));
        let full = schedule.flip_of(frame.id) - frame.wake;
        let evidence = match (is_timed, told == Some(RefreshSource::Driver)) {
            (true, true) => Evidence::Told,
            (true, false) => Evidence::Flips,
            // A present that waits for its own flip always waits, so only no sleep at all is a test.
            _ if call.is_some_and(|call| output.frames_ahead(call) == 0) => Evidence::Calls(full),
            _ => Evidence::Calls(full - frame.blocked_for_images.min(period)),
        };
        Self {
            schedule,
            evidence,
            full: full.max(period * f64::from(output.images)),
            call,
            confirmed: frame.wake,
            holds: LONGEST_UNTESTED.min(period * (FIRST_TEST + 2.0 * (full / SLEW))),
            holds_at_most: told.map_or(LONGEST_UNTESTED, |_| LONGEST_UNTESTED_IF_TOLD),
            gained: Span::ZERO,
            overran: false,
            missed: false,
        }
    }

    pub(super) fn is_timed(&self) -> bool {
        !matches!(self.evidence, Evidence::Calls(_))
    }

    /// The lead at which a test is over, for frames that need `lead`.
    fn test_lead(&self, lead: Span) -> Option<Span> {
        match self.evidence {
            Evidence::Told => None,
            Evidence::Flips => Some(lead + self.schedule.period * 0.5 + SLEW * 1.5),
            Evidence::Calls(blocks) => Some(blocks + SLEW * ENOUGH as f64),
        }
    }

    /// The place of `frame`, which needs `lead`. The frame before was to start at `last`.
    pub(super) fn aim(
        &self,
        frame: FrameId,
        lead: Span,
        earliest: Time,
        last: Option<Time>,
    ) -> Aim {
        let (period, flip) = (self.schedule.period, self.schedule.flip_of(frame));
        let slew = SLEW.min(period * 0.125);
        let frames_left = (self.confirmed + self.holds - earliest).or_zero() / period;
        let for_test = (self.test_lead(lead)).map_or(Span::ZERO, |test| test - slew * frames_left);
        let wanted = flip - lead.max(for_test);
        let even = last.map_or(earliest, |last| last + period);
        Aim {
            start: (even + (wanted - even).within(slew)).max(wanted.min(earliest)),
            flip,
            ideal: flip - lead,
            testing: for_test > lead,
        }
    }

    /// Whether the latest test has run for too long to succeed.
    pub(super) fn is_overdue(&self, now: Time) -> bool {
        now > self.confirmed + self.holds + self.schedule.period * (2 * ENOUGH) as f64
    }

    /// Moves with the latest `flips`, after `frame`. Says whether they still fit the period.
    pub(super) fn follow(
        &mut self,
        flips: &Flips,
        frame: &Frame,
        lead: Span,
        deadline: &mut Deadline,
    ) -> bool {
        let (old, now) = (self.schedule, frame.wake);
        self.overran |= frame.ready() + deadline.get() > old.flip_of(frame.id);
        let is_fresh = !self.is_timed() || frame.flipped().is_some();
        let Some(mut newest) = flips.newest().filter(|_| is_fresh) else {
            return true;
        };
        self.schedule = old.through(newest.clone());
        let moved = self.schedule.flip - old.flip_of(self.schedule.frame);
        let unseen = self.schedule.frame.get().saturating_sub(old.frame.get());
        let fits = if !self.is_timed() && unseen > 2 * ENOUGH as u64 {
            self.calls_block_again(moved, unseen, deadline)
        } else {
            // All of the newest are late, so the first of them missed its flip.
            let is_miss = moved > (old.tolerance() * 0.25).min(SLEW * 0.4);
            if let Some(first) = newest.next().filter(|first| is_miss && first.aimed) {
                deadline.missed(old.flip_of(first.frame) - first.ready, old.period, now);
            }
            self.gained = (self.gained * (1.0 - 1.0 / ENOUGH as f64) - moved).or_zero();
            self.gained < old.tolerance()
        };
        let reached = frame.plan.aim.map(|aim| old.flip_of(frame.id) - aim.start);
        let is_tested = reached
            .zip(self.test_lead(lead))
            .is_none_or(|(reached, test)| match self.evidence {
                Evidence::Calls(blocks) => reached > blocks - SLEW || frame.slept == Span::ZERO,
                _ => reached > test - SLEW,
            });
        if is_tested {
            if now - self.confirmed > self.holds * 0.5 {
                self.holds = (self.holds * 3.0).min(self.holds_at_most);
            }
            (self.confirmed, self.overran) = (now, false);
        }
        fits
    }

    /// The flips have `moved` over so many `unseen` frames. That gives a better period, and shows
    /// whether frames have missed flips that they should have been in time for.
    fn calls_block_again(&mut self, moved: Span, unseen: u64, deadline: &mut Deadline) -> bool {
        let period = self.schedule.period;
        let missed = (moved / period).round();
        self.schedule.period += (moved - period * missed) * (1.0 / unseen as f64);
        let again = std::mem::replace(&mut self.missed, missed > 0.0);
        if self.missed && (again || !self.overran) {
            deadline.known += period * BLIND_STEP;
        }
        if moved.abs() > period * BLIND_DEADLINE {
            self.holds = (self.holds * 0.125).max(period * FIRST_TEST);
        }
        missed >= 0.0
    }
}
