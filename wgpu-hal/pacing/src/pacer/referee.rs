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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::time::at;

    const TEN: Span = Span::millis(10);

    /// The verdict on so many frames under vsync, which each start `early` by our own reckoning. One
    /// in every `uneven` comes 2 ms after its time.
    fn verdict(frames: u32, early: i64, uneven: u32) -> Option<Reason> {
        let mut referee = Referee::default();
        for number in 1..=frames {
            let late = Span::millis(if number % uneven == 0 { 2 } else { 0 });
            let mut frame = Frame {
                wake: at(f64::from(number) * 10.0),
                slept: Span::millis(5),
                interval: Some(TEN + late),
                ..Frame::default()
            };
            frame.plan.queue = Some((frame.wake + Span::millis(early), Span::ZERO));
            referee.judge(&frame, TEN, Some(TEN), None);
        }
        referee.verdict
    }

    #[test]
    fn a_sleep_that_leaves_over_half_a_frame_queued_is_replaced_after_48_frames() {
        assert_eq!(verdict(48, 6, u32::MAX), None);
        assert_eq!(verdict(49, 6, u32::MAX), Some(Reason::StillQueued));
        assert_eq!(verdict(1000, 4, u32::MAX), None);
    }

    #[test]
    fn so_is_one_that_makes_four_starts_in_a_minute_uneven() {
        assert_eq!(verdict(12_000, 0, 1500), Some(Reason::Uneven));
        assert_eq!(verdict(12_000, 0, 2500), None);
    }
}
