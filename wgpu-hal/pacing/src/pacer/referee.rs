//! Judges the driver's sleep, and says when our own pacing should take over.

use super::budget::Ledger;
use super::frame::{Frame, JERK};
use super::stats::{Mean, Window};
use crate::budget::Budget;
use crate::status::Reason;
use crate::time::{Span, Time};

/// Frames that the driver gets before it is judged. As many run without it to show the display.
const GRACE: u32 = 48;
/// The driver may spend so many frames beyond the budget.
const MOST_DEBT: f64 = 4.0;
/// Under vsync, so many of its starts may be uneven within this time.
const MOST_UNEVEN: usize = 4;
const UNEVEN_WITHIN: Span = Span::millis(60_000);

#[derive(Clone, Copy, Debug, Default, PartialEq)]
enum Phase {
    /// A sleep for a display that we have not measured looks like a cost.
    #[default]
    DisplayUnseen,
    /// So many more frames run without the driver, and fill the swapchain.
    ShowingDisplay(u32),
    Judging,
}

#[derive(Default)]
pub(super) struct Referee {
    pub verdict: Option<Reason>,
    phase: Phase,
    frames: u32,
    /// How much later our own pacing would have started its frames.
    queued: Mean<16>,
    uneven: Window<Time, MOST_UNEVEN>,
}

impl Referee {
    pub fn is_showing_display(&self) -> bool {
        matches!(self.phase, Phase::ShowingDisplay(_))
    }

    /// Judges a frame of a loop whose frames take `interval`. `period` is the display's, if that
    /// holds the loop back. A FIFO display `may_hold` it unseen.
    pub fn judge(
        &mut self,
        frame: &Frame,
        interval: Span,
        period: Option<Span>,
        may_hold: bool,
        ledger: &mut Ledger,
        budget: Budget,
    ) {
        if let Phase::ShowingDisplay(left) = self.phase {
            self.phase = left
                .checked_sub(1)
                .map_or(Phase::Judging, Phase::ShowingDisplay);
            return ledger.write_off();
        }
        if frame.plan.in_trial {
            return;
        }
        self.frames = self.frames.saturating_add(1);
        self.queued.add(frame.plan.surplus(frame.wake));
        let is_uneven = |(period, step): (Span, Span)| (step - period).abs() > JERK;
        if frame.slept > JERK
            && self.frames > GRACE
            && period.zip(frame.interval).is_some_and(is_uneven)
        {
            self.uneven.push(frame.wake);
        }
        let first_uneven = self.uneven.front().filter(|_| self.uneven.is_full());
        let is_costly = ledger.debt() > MOST_DEBT;
        let verdict = if is_costly && may_hold && self.phase == Phase::DisplayUnseen {
            (self.phase, self.frames) = (Phase::ShowingDisplay(GRACE), 0);
            None
        } else if is_costly {
            Some(Reason::OverBudget)
        } else if self.frames > GRACE && self.queued.get() > interval * 0.5 {
            Some(Reason::StillQueued)
        } else if first_uneven.is_some_and(|&at| frame.wake - at < UNEVEN_WITHIN)
            || ledger.had_hitches(budget)
        {
            Some(Reason::Uneven)
        } else {
            None
        };
        self.verdict = self.verdict.or(verdict);
    }
}
