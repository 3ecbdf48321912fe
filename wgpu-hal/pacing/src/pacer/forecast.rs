//! Predicts how long one stage of the next frames will take.

use super::cycles::Cycles;
use crate::ids::FrameId;
use crate::time::Span;

/// A sample further than this many mean errors from the forecast is a spike or a step, not noise.
const OUTLIER_ERRORS: f64 = 4.0;
/// Timestamps wobble by about this much even when the load is constant.
const WOBBLE: Span = Span::micros(100);
/// The slow mean's memory in frames: long enough to add only 2% to the variance of pure jitter.
const SLOW_MEMORY: u32 = 32;
/// The fast mean's weight: it covers three quarters of a small step in five frames.
const FAST_WEIGHT: f64 = 0.25;
/// The weight of each new error in a guesser's score.
const SCORE_WEIGHT: f64 = 1.0 / 24.0;
/// So many samples in a row that agree show that a noisy spell is over. Uniform jitter fakes that
/// about once in 10,000 frames.
const CALM_RUN: usize = 5;
/// A trend is followed for no more frames than a pipeline holds.
const FURTHEST_TREND: u64 = 3;
/// A stage that takes longer was paused, not busy.
const LONGEST: Span = Span::millis(1000);

/// Ways to guess the next sample. Whichever has lately erred least makes the forecast.
#[derive(Clone, Copy, PartialEq)]
enum Guess {
    /// For jitter around a level.
    SlowMean,
    /// For jitter around a moving level.
    FastMean,
    /// For a level that wanders as much as it jitters.
    Latest,
    /// For jitter of which half lasts into the next frame.
    Echo,
    /// For smooth ramps.
    Trend,
}

impl Guess {
    /// Each with the handicap on its score that keeps chance from electing it.
    const ALL: [(Self, f64); 5] = [
        (Self::SlowMean, 1.0),
        (Self::FastMean, 1.05),
        (Self::Latest, 1.1),
        (Self::Echo, 1.0),
        (Self::Trend, 1.2),
    ];
}

/// A running forecast that ignores one odd sample and follows two.
pub(super) struct Forecast {
    cycles: Cycles,
    /// Raw samples, newest first.
    recent: [Span; CALM_RUN],
    newest: FrameId,
    slow: Span,
    /// Samples in `slow`; zero before the first.
    weight: u32,
    fast: Span,
    /// The newest sample that was believed, and the smoothed change from frame to frame.
    latest: Span,
    slope: Span,
    /// The newest sample, if it was an outlier that no second one has confirmed.
    suspect: Option<Span>,
    scores: [Span; Guess::ALL.len()],
    best: Guess,
}

impl Default for Forecast {
    fn default() -> Self {
        Self {
            cycles: Cycles::default(),
            recent: [Span::ZERO; CALM_RUN],
            newest: FrameId::NONE,
            slow: Span::ZERO,
            weight: 0,
            fast: Span::ZERO,
            latest: Span::ZERO,
            slope: Span::ZERO,
            suspect: None,
            scores: [Span::ZERO; Guess::ALL.len()],
            best: Guess::SlowMean,
        }
    }
}

impl Forecast {
    /// The expected time for `frame`. Zero until there is a sample.
    pub fn at(&self, frame: FrameId) -> Span {
        (self.cycles.at(self.ahead(frame))).unwrap_or_else(|| self.guess(self.best, frame))
    }

    /// As [`Self::at`], but believing a single fall at once.
    pub fn low(&self, frame: FrameId) -> Span {
        let suspect = self.suspect.filter(|_| !self.cycles.is_found());
        self.at(frame).min(suspect.unwrap_or(LONGEST))
    }

    fn ahead(&self, frame: FrameId) -> u64 {
        frame.get().saturating_sub(self.newest.get())
    }

    /// The mean size of recent errors.
    pub fn error(&self) -> Span {
        self.scores[self.best as usize]
    }

    pub fn observe(&mut self, frame: FrameId, sample: Span) {
        let sample = sample.clamp(Span::ZERO - LONGEST, LONGEST);
        if self.weight == 0 {
            self.recent.fill(sample);
            self.cycles = Cycles::at_level(sample);
            self.newest = frame;
            return self.restart(sample);
        }
        let (expected, foreseen) = (self.guess(self.best, frame), self.at(frame));
        self.cycles.observe(sample, expected);
        let tolerance = self.error() * OUTLIER_ERRORS + WOBBLE + expected.abs() * 0.01;
        self.score(frame, sample, tolerance);
        self.recent.rotate_right(1);
        self.recent[0] = sample;
        self.newest = frame;

        let outlier = (sample - expected).abs() > tolerance;
        match self.suspect.take() {
            Some(first) if outlier && (first > expected) == (sample > expected) => {
                self.forget_other_load(sample, foreseen);
                // Where the two agree, their mean is the better start.
                let agree = (sample - first).abs() < (sample - expected).abs() * 0.25;
                self.restart(if agree {
                    (first + sample) * 0.5
                } else {
                    sample
                });
            }
            _ if outlier => self.suspect = Some(sample),
            _ => self.blend(sample),
        }
        self.notice_calm();
    }

    fn guess(&self, guess: Guess, frame: FrameId) -> Span {
        let ahead = self.ahead(frame);
        match guess {
            Guess::SlowMean => self.slow,
            Guess::FastMean => self.fast,
            Guess::Latest => (self.fast + self.latest) * 0.5,
            Guess::Echo => {
                self.slow + (self.latest - self.slow) * 0.5_f64.powi(ahead.min(9) as i32)
            }
            Guess::Trend => self.latest + self.slope * ahead.min(FURTHEST_TREND) as f64,
        }
    }

    /// Errors are clipped: a spike hardly widens the margin, yet lasting noise soon does.
    fn score(&mut self, frame: FrameId, sample: Span, tolerance: Span) {
        let mut lowest = None;
        for (guess, handicap) in Guess::ALL {
            let error = (sample - self.guess(guess, frame)).abs();
            let score = &mut self.scores[guess as usize];
            *score += (error.min(tolerance * 2.0) - *score) * SCORE_WEIGHT;
            // A guesser that follows single samples must also win by more than their wobble.
            let jumpy = guess == Guess::Trend;
            let score = *score * handicap + if jumpy { WOBBLE * 0.25 } else { Span::ZERO };
            if lowest.is_none_or(|lowest| score < lowest) {
                lowest = Some(score);
                self.best = guess;
            }
        }
    }

    fn blend(&mut self, sample: Span) {
        self.weight = (self.weight + 1).min(SLOW_MEMORY);
        self.slow += (sample - self.slow) * (1.0 / f64::from(self.weight));
        self.fast += (sample - self.fast) * FAST_WEIGHT;
        self.slope += (sample - self.latest - self.slope) * FAST_WEIGHT;
        self.latest = sample;
        // Jitter alone parts the two means this far once in a thousand frames, so the level moved.
        if (self.fast - self.slow).abs() > self.scores[Guess::FastMean as usize] * 1.25 {
            self.slow = self.fast;
            self.weight = self.weight.min(4);
        }
    }

    fn restart(&mut self, level: Span) {
        (self.slow, self.fast, self.latest) = (level, level, level);
        self.slope = Span::ZERO;
        self.weight = 1;
    }

    /// The errors of another load, which took the time `before`, must not hide this one's cycle.
    fn forget_other_load(&mut self, now: Span, before: Span) {
        if (now - before).abs() > now.abs().min(before.abs()) * 0.5 {
            self.cycles = Cycles::at_level(now);
        }
    }

    fn notice_calm(&mut self) {
        let (low, high) = (self.recent.iter())
            .fold((self.recent[0], self.recent[0]), |range, s| {
                (range.0.min(*s), range.1.max(*s))
            });
        if high - low < self.error() * 0.25 {
            self.scores.fill(high - low);
            self.suspect = None;
            self.forget_other_load(high, self.cycles.level());
            self.restart(self.recent[0]);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The forecast for the frame after `samples`, which are in milliseconds.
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
        let calm = || std::iter::repeat_n(10, 50);
        assert_eq!(after(calm().chain([30])), Span::millis(10));
        assert_eq!(after(calm().chain([30, 30])), Span::millis(30));
    }

    #[test]
    fn work_on_every_nth_frame_is_foreseen() {
        for n in [2, 5, 17, 30] {
            let load = |frames| (1..=frames).map(move |frame| if frame % n == 0 { 9 } else { 4 });
            assert_eq!(after(load(12 * n - 1)), Span::millis(9), "{n}");
            assert_eq!(after(load(12 * n)), Span::millis(4), "{n}");
        }
    }
}
