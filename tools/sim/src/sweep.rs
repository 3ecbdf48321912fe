//! Checks the rules on many set-ups.

use std::fmt;
use std::ops::Range;

use crate::rules::Outcome;
use crate::set_up::SetUp;

/// What a run of seeds gave. It prints as a report, with each failing set-up and its seed.
#[derive(Default)]
pub struct Sweep {
    /// How many set-ups ran.
    pub set_ups: usize,
    /// A description of each that broke a rule.
    pub failures: Vec<String>,
    /// By how many milliseconds each unlucky one was over Off's latency.
    unlucky: Vec<f64>,
    gains: Vec<f64>,
}

impl Sweep {
    /// Runs the set-ups of `seeds`.
    pub fn run(seeds: Range<u64>) -> Self {
        let mut sweep = Self::default();
        seeds.for_each(|seed| sweep.add(seed));
        sweep
    }

    /// Runs one more.
    pub fn add(&mut self, seed: u64) {
        let set_up = SetUp::draw(seed);
        let outcome = Outcome::of(&set_up);
        self.set_ups += 1;
        let excess = outcome.on.latency - outcome.off.latency;
        self.unlucky.extend(outcome.is_unlucky.then_some(excess));
        self.gains.extend(outcome.gain);
        if !outcome.broken.is_empty() {
            self.failures.push(format!("{set_up}\n{outcome}"));
        }
    }

    /// The gain that this share of the set-ups fell short of, among those where Off queues a frame.
    pub fn gain(&self, share: f64) -> Option<f64> {
        let mut gains = self.gains.clone();
        gains.sort_by(f64::total_cmp);
        gains.get((gains.len() as f64 * share) as usize).copied()
    }
}

impl fmt::Display for Sweep {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.failures
            .iter()
            .try_for_each(|failure| writeln!(f, "{failure}"))?;
        if !self.failures.is_empty() {
            writeln!(f, "To replay one: cargo xtask sweep --seed SEED")?;
        }
        let (all, failed, queued) = (self.set_ups, self.failures.len(), self.gains.len());
        write!(f, "Modelled: {failed} of {all} set-ups broke a rule.")?;
        if let Some(most) = self.unlucky.iter().copied().reduce(f64::max) {
            let count = self.unlucky.len();
            write!(
                f,
                " In {count}, latency was over Off's, by up to {most:.2} ms, but not over Off's after a hitch."
            )?;
        }
        if let [Some(low), Some(median), Some(high)] =
            [0.25, 0.5, 0.75].map(|share| Some(self.gain(share)? * 100.0))
        {
            write!(
                f,
                " Off queues a frame or more in {queued}. The median of those takes {median:.1}% of the possible gain, and the quartiles {low:.1}% and {high:.1}%."
            )?;
        }
        Ok(())
    }
}
