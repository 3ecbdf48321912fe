//! Predicts how long one stage of the next frames will take.

use super::cycles::Cycles;
use super::stats::{Mean, Window};
use crate::ids::FrameId;
use crate::time::Span;

/// A sample this many mean errors from the forecast is a spike or a step, and not noise.
const OUTLIER: f64 = 4.0;
/// A stage that takes longer was paused, not busy.
const LONGEST: Span = Span::millis(1000);

/// Several guesses at the next sample. Whichever has lately erred least is the forecast.
#[derive(Default)]
pub(super) struct Forecast {
    cycles: Cycles,
    newest: FrameId,
    recent: Window<Span, 3>,
    slow: Mean<32>,
    fast: Mean<4>,
    errors: [Mean<32>; 3],
    guess: Span,
    error: Span,
}

impl Forecast {
    /// The expected time for `frame`. Zero until there is a sample.
    pub fn at(&self, frame: FrameId) -> Span {
        let ahead = frame.get().saturating_sub(self.newest.get());
        self.cycles.at(ahead).unwrap_or(self.guess)
    }

    /// For jitter round a level, for spikes and steps, and for ramps.
    fn guesses(&self) -> [Span; 3] {
        let latest = self.recent.back().copied().unwrap_or_default();
        let median = self.recent.median(|&sample| sample);
        [self.slow.get(), median, latest]
    }

    pub fn observe(&mut self, frame: FrameId, sample: Span) {
        let sample = sample.clamp(Span::ZERO - LONGEST, LONGEST);
        if self.recent.is_empty() {
            self.cycles = Cycles::at_level(sample);
        } else {
            self.cycles.observe(sample, self.guess);
            let guesses = self.guesses();
            for (error, guess) in self.errors.iter_mut().zip(guesses) {
                error.add((sample - guess).abs());
            }
        }
        self.newest = frame;
        self.recent.push(sample);
        // The means leave a lone spike out, and start afresh after a step.
        let (median, noise) = (self.recent.median(|&time| time), self.error * OUTLIER);
        if (median - self.fast.get()).abs() > noise {
            (self.slow, self.fast) = Default::default();
        }
        let is_spike = (sample - median).abs() > noise;
        self.slow.add(if is_spike { median } else { sample });
        self.fast.add(if is_spike { median } else { sample });
        let scored = self.errors.iter().map(Mean::get).zip(self.guesses());
        (self.error, self.guess) = scored.min().unwrap_or_default();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn after(samples: impl IntoIterator<Item = i64>) -> Span {
        let (mut forecast, mut frame) = (Forecast::default(), FrameId::NONE.next());
        for sample in samples {
            forecast.observe(frame, Span::millis(sample));
            frame = frame.next();
        }
        forecast.at(frame)
    }

    #[test]
    fn one_odd_sample_is_ignored_and_two_are_followed() {
        assert_eq!(after([10; 50].into_iter().chain([30])), Span::millis(10));
        assert_eq!(after([10; 50].into_iter().chain([4, 4])), Span::millis(4));
    }

    #[test]
    fn a_cycle_is_foreseen() {
        let ticks = [4, 4, 4, 4, 10].into_iter().cycle();
        assert_eq!(after(ticks.take(104)), Span::millis(10));
    }
}
