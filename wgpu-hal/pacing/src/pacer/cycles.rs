//! Finds work that comes back every few frames, such as a shadow cascade or a physics tick.

use crate::time::Span;

/// The longest cycle, in frames.
const LONGEST: usize = 32;
/// Frames that a score remembers: a little over the longest cycle.
const MEMORY: f32 = 40.0;
/// A cycle is used if it leaves under this share of the squared error. Chance does not get there.
const CONVINCING: f32 = 0.5;
/// Of a cycle and its multiples, the shortest wins by this much for each frame.
const HANDICAP: f32 = 0.01;

/// Times are in milliseconds, as floats, which keeps this small enough to run on every frame.
pub(super) struct Cycles {
    /// Newest first.
    samples: [f32; 2 * LONGEST],
    /// The mean squared error of each length of cycle. At 0 stands that of using none.
    scores: [f32; LONGEST + 1],
    best: usize,
}

fn millis(span: Span) -> f32 {
    (span / Span::millis(1)) as f32
}

impl Default for Cycles {
    fn default() -> Self {
        Self::at_level(Span::ZERO)
    }
}

impl Cycles {
    pub fn at_level(level: Span) -> Self {
        Self {
            samples: [millis(level); 2 * LONGEST],
            scores: [0.0; LONGEST + 1],
            best: 0,
        }
    }

    /// The time of the frame that is so far `ahead` of the newest sample, if there is a cycle.
    pub fn at(&self, ahead: u64) -> Option<Span> {
        let into_cycle = ahead.checked_rem(self.best as u64)? as usize;
        let guess = self.guess(self.best, (self.best - into_cycle) % self.best);
        Some(Span::millis(1) * f64::from(guess))
    }

    /// The mean of the sample that is so many frames `back`, and the one a cycle before it.
    fn guess(&self, length: usize, back: usize) -> f32 {
        (self.samples[back] + self.samples[back + length]) / 2.0
    }

    /// Adds a sample, for which the forecast without cycles was `expected`.
    pub fn observe(&mut self, sample: Span, expected: Span) {
        let (sample, expected) = (millis(sample), millis(expected));
        // One hitch must not decide the scores for long.
        let worst = 4.0 * expected.abs() + 1.0;
        let score = |score: &mut f32, guess: f32| {
            *score += ((sample - guess).abs().min(worst).powi(2) - *score) / MEMORY;
            *score
        };
        let mut lowest = score(&mut self.scores[0], expected) * CONVINCING - 1e-3;
        self.best = 0;
        for length in 2..=LONGEST {
            let guess = self.guess(length, length - 1);
            let score = score(&mut self.scores[length], guess) * (1.0 + HANDICAP * length as f32);
            if score < lowest {
                (lowest, self.best) = (score, length);
            }
        }
        self.samples.rotate_right(1);
        self.samples[0] = sample;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The next three times after 300 frames that each take what `work` gives.
    fn foreseen(work: impl Fn(i64) -> i64) -> [Option<Span>; 3] {
        let level = Span::millis(4);
        let mut cycles = Cycles::at_level(level);
        (0..300).for_each(|frame| cycles.observe(Span::millis(work(frame)), level));
        [1, 2, 3].map(|ahead| cycles.at(ahead))
    }

    #[test]
    fn work_that_comes_back_is_foreseen_in_its_place() {
        let times = foreseen(|frame| if frame % 5 == 1 { 10 } else { 4 });
        assert_eq!(times, [4, 10, 4].map(|time| Some(Span::millis(time))));
    }

    #[test]
    fn steady_work_has_no_cycle_and_nor_has_one_hitch() {
        assert_eq!(foreseen(|_| 4), [None; 3]);
        assert_eq!(
            foreseen(|frame| if frame == 280 { 90 } else { 4 }),
            [None; 3]
        );
    }
}
