//! Checks the rules on many set-ups.

use std::fmt;
use std::ops::Range;
use std::sync::Mutex;
use std::thread;

use crate::rules::{Breach, Outcome};
use crate::set_up::SetUp;

/// The standard: at most this share of set-ups break a rule, and none badly.
const MAY_BREAK: f64 = 0.005;
/// The median set-up takes at least this share of the possible gain.
const LEAST_GAIN: f64 = 0.8;
/// The mean set-up in which Off keeps up has fewer extra stutters a minute.
const MOST_STUTTERS: f64 = 1.0;

/// What a run of seeds gave. It prints as a report, with each failing set-up and its seed.
pub struct Sweep {
    /// Each seed's outcome, in order.
    pub outcomes: Vec<(u64, Outcome)>,
}

impl Sweep {
    /// Runs the set-ups of `seeds`, on every core.
    pub fn run(seeds: Range<u64>) -> Self {
        let seeds = Mutex::new(seeds);
        let next = || seeds.lock().expect("taking a seed cannot panic").next();
        let work = || {
            let seeds = std::iter::from_fn(next);
            Vec::from_iter(seeds.map(|seed| (seed, Outcome::of(&SetUp::draw(seed)))))
        };
        let cores = thread::available_parallelism().map_or(1, usize::from);
        let mut outcomes: Vec<_> = thread::scope(|scope| {
            let threads = Vec::from_iter((0..cores).map(|_| scope.spawn(work)));
            let done = threads.into_iter().map(|thread| thread.join());
            done.flat_map(|done| done.expect("a set-up has panicked"))
                .collect()
        });
        outcomes.sort_by_key(|outcome| outcome.0);
        Self { outcomes }
    }

    fn all(&self) -> impl Iterator<Item = &Outcome> {
        self.outcomes.iter().map(|outcome| &outcome.1)
    }

    /// How many set-ups broke a rule.
    pub fn broken(&self) -> usize {
        self.all().filter(|one| !one.broken.is_empty()).count()
    }

    /// How many broke one badly.
    pub fn bad(&self) -> usize {
        let is_bad = |one: &&Outcome| one.broken.iter().any(Breach::is_bad);
        self.all().filter(is_bad).count()
    }

    /// The gain that this share of the set-ups fell short of, among those where Off queues a frame.
    pub fn gain(&self, share: f64) -> f64 {
        let mut gains = Vec::from_iter(self.all().filter_map(|one| one.gain));
        gains.sort_by(f64::total_cmp);
        let gain = gains.get((gains.len() as f64 * share) as usize);
        gain.copied().unwrap_or(f64::NAN)
    }

    /// The mean of On's stutters a minute less Off's, where Off keeps up.
    pub fn extra_stutters(&self) -> f64 {
        let kept_up = || self.all().filter(|one| one.keeps_up);
        let extra = kept_up().map(|one| one.on.stutters - one.off.stutters);
        extra.sum::<f64>() / kept_up().count().max(1) as f64
    }

    /// The share of set-ups in which stepping by the pacer's delta has no more jerks than Off has
    /// with the clock's, within half a point.
    pub fn smooth_by_delta(&self) -> f64 {
        let is_smooth = |one: &&Outcome| one.on.jerks_by_delta <= one.off.jerks + 0.005;
        self.all().filter(is_smooth).count() as f64 / self.outcomes.len() as f64
    }

    /// Whether the pacer meets the standard.
    pub fn passes(&self) -> bool {
        self.bad() == 0
            && self.broken() as f64 <= (self.outcomes.len() as f64 * MAY_BREAK).ceil()
            && self.gain(0.5) >= LEAST_GAIN
            && self.extra_stutters() < MOST_STUTTERS
    }
}

impl fmt::Display for Sweep {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (seed, outcome) in &self.outcomes {
            if !outcome.broken.is_empty() {
                writeln!(f, "{}\n{outcome}", SetUp::draw(*seed))?;
            }
        }
        let (all, broken, bad) = (self.outcomes.len(), self.broken(), self.bad());
        if broken > 0 {
            writeln!(f, "To replay one: cargo xtask sweep --seed SEED")?;
        }
        writeln!(
            f,
            "Modelled: {broken} of {all} set-ups broke a rule, {bad} badly."
        )?;
        let [low, median, high] = [0.25, 0.5, 0.75].map(|share| self.gain(share) * 100.0);
        writeln!(
            f,
            "Where Off queues a frame or more, the median takes {median:.1}% of the possible gain, \
             and the quartiles {low:.1}% and {high:.1}%."
        )?;
        let extra = self.extra_stutters();
        writeln!(
            f,
            "Where Off keeps up, On has {extra:+.2} stutters a minute."
        )?;
        let smooth = self.smooth_by_delta() * 100.0;
        let drifting = self.all().filter(|one| one.drift > 3.0).count();
        write!(
            f,
            "Stepping by delta() is as smooth as Off in {smooth:.1}%, and ends over three frames \
             from real time in {drifting}."
        )
    }
}
