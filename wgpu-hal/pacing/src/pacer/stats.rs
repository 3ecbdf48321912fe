//! The estimators that the rest of the pacer is built from.

use std::collections::VecDeque;
use std::ops::Deref;

use crate::time::Span;

/// A running mean that remembers about `FRAMES` samples. It is exact until it has that many.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Mean<const FRAMES: u32> {
    value: Span,
    count: u32,
}

impl<const FRAMES: u32> Mean<FRAMES> {
    pub fn add(&mut self, sample: Span) {
        self.count = (self.count + 1).min(FRAMES);
        self.value += (sample - self.value) * (1.0 / f64::from(self.count));
    }

    /// How many samples it has, up to `FRAMES`.
    pub fn count(&self) -> u32 {
        self.count
    }

    /// Zero before the first sample.
    pub fn get(&self) -> Span {
        self.value
    }
}

/// The mean of about a second of frames. It starts afresh when the scene changes.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Level {
    mean: Mean<64>,
    /// Samples in a row that were under half of the mean, and over twice.
    under: u32,
    over: u32,
}

impl Level {
    /// So many such samples are no spike.
    const OTHER_SCENE: u32 = 6;
    /// A hitch or a pause counts as no more than so many means.
    const LONGEST_SPIKE: f64 = 6.0;

    pub fn add(&mut self, sample: Span) {
        self.under = if sample < self.get() * 0.5 {
            self.under + 1
        } else {
            0
        };
        self.over = if sample > self.get() * 2.0 {
            self.over + 1
        } else {
            0
        };
        if self.under.max(self.over) >= Self::OTHER_SCENE {
            *self = Self::default();
        }
        let longest = (self.get() * Self::LONGEST_SPIKE).max(Span::millis(1));
        let has_settled = self.mean.count() > Self::OTHER_SCENE;
        self.mean.add(if has_settled {
            sample.min(longest)
        } else {
            sample
        });
    }

    pub fn get(&self) -> Span {
        self.mean.get()
    }
}

/// The last `N` samples, oldest first. It allocates only when it is made.
pub(super) struct Window<T, const N: usize>(VecDeque<T>);

impl<T, const N: usize> Default for Window<T, N> {
    fn default() -> Self {
        Self(VecDeque::with_capacity(N))
    }
}

impl<T, const N: usize> Deref for Window<T, N> {
    type Target = VecDeque<T>;

    fn deref(&self) -> &VecDeque<T> {
        &self.0
    }
}

impl<T, const N: usize> Window<T, N> {
    pub fn push(&mut self, sample: T) {
        self.keep_newest(N - 1);
        self.0.push_back(sample);
    }

    pub fn keep_newest(&mut self, count: usize) {
        self.0.drain(..self.0.len().saturating_sub(count));
    }

    pub fn newest(&mut self) -> Option<&mut T> {
        self.0.back_mut()
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut T> {
        self.0.iter_mut()
    }

    pub fn is_full(&self) -> bool {
        self.0.len() == N
    }

    /// The `rank`-th longest of one time in the samples, counted from 0. Zero if there are too few.
    pub fn longest(&self, rank: usize, time: impl Fn(&T) -> Span) -> Span {
        let mut times = [Span::ZERO; N];
        (times.iter_mut().zip(&self.0)).for_each(|(slot, sample)| *slot = time(sample));
        match self.0.len().checked_sub(rank + 1) {
            Some(index) => *times[..self.0.len()].select_nth_unstable(index).1,
            None => Span::ZERO,
        }
    }

    pub fn median(&self, time: impl Fn(&T) -> Span) -> Span {
        self.longest(self.0.len() / 2, time)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_window_ranks_only_its_newest_samples() {
        let mut window = Window::<i64, 3>::default();
        [9, 1, 5, 3].into_iter().for_each(|n| window.push(n));
        let ranked = [0, 1, 2, 3].map(|rank| window.longest(rank, |&n| Span::millis(n)));
        assert_eq!(ranked, [5, 3, 1, 0].map(Span::millis));
    }

    #[test]
    fn a_mean_is_exact_at_first_and_then_forgets() {
        let mut mean = Mean::<2>::default();
        let after = [4, 8, 10].map(|n| {
            mean.add(Span::millis(n));
            mean.get()
        });
        assert_eq!(after, [4, 6, 8].map(Span::millis));
    }
}
