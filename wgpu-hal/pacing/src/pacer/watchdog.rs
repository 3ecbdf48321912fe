//! Stops pacing for a while when the sleep does not help, or is itself what the frames wait for.

use crate::time::Span;

/// Sleeps in a row that run into their bound before the pacer stands back.
const TIMEOUTS: u32 = 2;
/// GPU work that waits for something the next frame does seems to grow with every sleep. So many
/// rises in a row, to this many times the size, look like that.
const RISES: u32 = 6;
const GROWTH: f64 = 2.0;
/// An honest ramp looks the same, so skip one sleep as a test. If the GPU time then falls to this
/// share within this many frames, the sleep was its cause.
const FALL: f64 = 0.75;
const TEST_FRAMES: u32 = 4;
/// A ramp may also end just then by chance. So it takes a second test, at this smaller growth.
const GROWTH_AFTER_A_FALL: f64 = 1.5;
/// Each test queues a frame, so a load that has passed one is given more room.
const GROWTH_AFTER_A_PASS: f64 = 3.0;
/// A rest in frames. It is four times as long when the trouble comes straight back.
const FIRST_REST: u32 = 16;
const LONGEST_REST: u32 = 4096;
/// Frames of successful pacing that wipe the slate.
const FORGIVEN: u32 = 256;

/// How the last test came out.
#[derive(Clone, Copy, Default, PartialEq)]
enum Verdict {
    #[default]
    Untested,
    Fell,
    Passed,
}

#[derive(Default)]
pub(super) struct Watchdog {
    timeouts: u32,
    gpu: Span,
    rises: u32,
    before_rises: Span,
    /// The GPU time under suspicion, and the samples left in which it may fall.
    test: Option<(Span, u32)>,
    verdict: Verdict,
    resting: u32,
    last_rest: u32,
    paced: u32,
}

impl Watchdog {
    pub fn is_resting(&self) -> bool {
        self.resting > 0
    }

    pub fn woke(&mut self, timed_out: bool) {
        self.timeouts = if timed_out { self.timeouts + 1 } else { 0 };
        if self.timeouts >= TIMEOUTS {
            self.rest();
        } else if self.is_resting() {
            self.resting -= 1;
        } else {
            self.paced = self.paced.saturating_add(1);
        }
    }

    /// A frame that `slept` so long took that `time` on the GPU.
    pub fn gpu_took(&mut self, time: Span, slept: Span) {
        let rose = std::mem::replace(&mut self.gpu, time) * 0.99 < time;
        match self.test.take() {
            Some((suspect, _)) if time < suspect * FALL => match self.verdict {
                Verdict::Fell => return self.rest(),
                _ => self.verdict = Verdict::Fell,
            },
            Some((suspect, left)) if left > 1 => self.test = Some((suspect, left - 1)),
            Some(_) => self.verdict = Verdict::Passed,
            None => {}
        }
        let growth = match self.verdict {
            Verdict::Untested => GROWTH,
            Verdict::Fell => GROWTH_AFTER_A_FALL,
            Verdict::Passed => GROWTH_AFTER_A_PASS,
        };
        let may_hold_the_sleep = slept > Span::ZERO && time > slept;
        // A single step is no runaway, so growth counts from its top.
        self.rises = if rose && may_hold_the_sleep && time > self.before_rises * 1.01 {
            self.rises + 1
        } else {
            0
        };
        if self.rises <= 1 {
            self.before_rises = time;
        } else if self.rises >= RISES && time > self.before_rises * growth {
            (self.test, self.resting, self.rises) = (Some((time, TEST_FRAMES)), 1, 0);
        }
    }

    fn rest(&mut self) {
        let again = if self.paced < FORGIVEN {
            self.last_rest * 4
        } else {
            0
        };
        let rest = again.clamp(FIRST_REST, LONGEST_REST);
        *self = Self {
            resting: rest,
            last_rest: rest,
            verdict: self.verdict,
            ..Self::default()
        };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sleeps_that_keep_timing_out_bring_longer_and_longer_rests() {
        let mut watchdog = Watchdog::default();
        let rests = [(); 3].map(|()| {
            (0..TIMEOUTS).for_each(|_| watchdog.woke(true));
            let mut frames = 0;
            while watchdog.is_resting() {
                watchdog.woke(false);
                frames += 1;
            }
            frames
        });
        assert_eq!(rests, [16, 64, 256]);
    }
}
