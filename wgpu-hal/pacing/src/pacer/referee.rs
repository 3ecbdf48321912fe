//! Judges the driver's sleep against what our own pacing would do, and says when that should take over.

use super::frame::Frame;
use super::plan::JERK;
use super::stats::{Mean, Window};
use crate::reason::Reason;
use crate::time::{Span, Time};

/// Frames that the driver gets before it is judged.
const GRACE: u32 = 48;
/// Under vsync, so many of the driver's starts may be uneven within this time.
const MOST_UNEVEN: usize = 4;
const UNEVEN_WITHIN: Span = Span::millis(60_000);

#[derive(Default)]
pub(crate) struct Referee {
    pub verdict: Option<Reason>,
    frames: u32,
    /// How much later our own pacing would have started its frames.
    queued: Mean<16>,
    uneven: Window<Time, MOST_UNEVEN>,
}

impl Referee {
    /// Judges a frame of a loop whose frames take `interval`. `period` is the display's, if that
    /// holds the loop back. `harm` is what the ledger or the guard has found.
    pub(super) fn judge(
        &mut self,
        frame: &Frame,
        interval: Span,
        period: Option<Span>,
        harm: Option<Reason>,
    ) {
        self.verdict = self.verdict.or(harm);
        if frame.plan.latest.is_some() {
            self.frames = 0;
            return;
        }
        self.frames = self.frames.saturating_add(1);
        self.queued.add(frame.plan.surplus(frame.wake));
        if self.frames <= GRACE {
            return;
        }
        let is_uneven = |(period, step): (Span, Span)| (step - period).abs() > JERK;
        if frame.slept > JERK && period.zip(frame.interval).is_some_and(is_uneven) {
            self.uneven.push(frame.wake);
        }
        if self.queued.get() > interval * 0.5 {
            self.verdict.get_or_insert(Reason::StillQueued);
        } else if self.uneven.is_full() && frame.wake - self.uneven[0] < UNEVEN_WITHIN {
            self.verdict.get_or_insert(Reason::Uneven);
        }
    }
}
