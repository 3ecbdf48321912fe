//! Checks the rules on many set-ups, and holds them to the gate.

use std::fmt;
use std::ops::Range;
use std::sync::Mutex;
use std::thread;

use crate::rules::{Outcome, Rule};
use crate::sabotage::Sabotage;
use crate::set_up::SetUp;
use crate::stats;

/// The median gain of release 0.3.0 on this draw, less five points.
const LEAST_GAIN: f64 = 0.543;

/// What a run of seeds gave. It prints as a report, with each failing set-up and its seed.
pub struct Sweep {
    /// Each seed's outcome, in order.
    pub outcomes: Vec<(u64, Outcome)>,
    /// For each wrong law, the most frame rate lost beyond the budget in the first tenth of the seeds.
    pub sabotaged: [(Sabotage, f64); 3],
}

/// One line of the gate.
pub struct Check {
    /// What is checked.
    pub name: String,
    /// What the sweep gave.
    pub figure: f64,
    /// The highest figure that passes.
    pub at_most: f64,
}

impl Check {
    /// Whether it holds.
    pub fn passes(&self) -> bool {
        self.figure <= self.at_most
    }
}

/// Runs `work` for each seed, on every core.
fn for_each<T: Send>(seeds: Range<u64>, work: impl Fn(SetUp) -> T + Sync) -> Vec<(u64, T)> {
    let seeds = Mutex::new(seeds);
    let next = || seeds.lock().expect("taking a seed cannot panic").next();
    let work = || {
        let seeds = std::iter::from_fn(next);
        Vec::from_iter(seeds.map(|seed| (seed, work(SetUp::draw(seed)))))
    };
    let cores = thread::available_parallelism().map_or(1, usize::from);
    let mut results: Vec<_> = thread::scope(|scope| {
        let threads = Vec::from_iter((0..cores).map(|_| scope.spawn(work)));
        let done = threads.into_iter().map(|thread| thread.join());
        done.flat_map(|done| done.expect("a set-up has panicked"))
            .collect()
    });
    results.sort_by_key(|result| result.0);
    results
}

fn highest(values: impl Iterator<Item = f64>) -> f64 {
    values.fold(0.0, f64::max)
}

impl Sweep {
    /// Runs the set-ups of `seeds`.
    pub fn run(seeds: Range<u64>) -> Self {
        let tenth = seeds.start..seeds.start + (seeds.end - seeds.start).div_ceil(10);
        let sabotaged = Sabotage::OF_THE_GATE.map(|law| {
            let lost = for_each(tenth.clone(), |mut set_up| {
                set_up.host.sabotage = Some(law);
                Outcome::of(&set_up).lost_beyond_budget
            });
            (law, highest(lost.into_iter().map(|(_, lost)| lost)))
        });
        let outcomes = for_each(seeds, |set_up| Outcome::of(&set_up));
        Self {
            outcomes,
            sabotaged,
        }
    }

    fn all(&self) -> impl Iterator<Item = &Outcome> {
        self.outcomes.iter().map(|outcome| &outcome.1)
    }

    /// The gain that so many percent of the set-ups do not exceed, among those where Off queues a
    /// frame.
    pub fn gain(&self, percent: usize) -> f64 {
        stats::percentile(self.all().filter_map(|one| one.gain), percent).unwrap_or(f64::NAN)
    }

    /// The gate's lines.
    pub fn gate(&self) -> Vec<Check> {
        let count =
            |test: &dyn Fn(&Outcome) -> bool| self.all().filter(|one| test(one)).count() as f64;
        let share = |share: f64| (self.outcomes.len() as f64 * share).ceil();
        let hitches = || self.all().filter_map(|one| one.extra_hitches);
        let lost = highest(self.all().map(|one| one.lost_beyond_budget));
        let checks = [
            (
                "most points of frame rate lost beyond the budget",
                lost * 100.0,
                10.0,
            ),
            ("most extra hitches a minute", highest(hitches()), 15.0),
            (
                "mean extra hitches a minute",
                stats::mean(hitches()).unwrap_or_default(),
                1.0,
            ),
            (
                "set-ups that break Time",
                count(&|one| one.broke(Rule::Time)),
                0.0,
            ),
            (
                "set-ups that break Step",
                count(&|one| one.broke(Rule::Step)),
                share(0.01),
            ),
            (
                "set-ups that break any rule",
                count(&|one| !one.broken.is_empty()),
                share(0.03),
            ),
            (
                "percent of the gain that the median leaves",
                (1.0 - self.gain(50)) * 100.0,
                (1.0 - LEAST_GAIN) * 100.0,
            ),
        ];
        let checks = checks.map(|(name, figure, at_most)| (name.into(), figure, at_most));
        let sabotaged = (self.sabotaged).map(|(law, lost)| {
            (
                format!("most points lost beyond the budget by the wrong law {law:?}"),
                lost * 100.0,
                15.0,
            )
        });
        let all = sabotaged.into_iter().chain(checks);
        Vec::from_iter(all.map(|(name, figure, at_most)| Check {
            name,
            figure,
            at_most,
        }))
    }

    /// Whether the gate holds.
    pub fn passes(&self) -> bool {
        self.gate().iter().all(Check::passes)
    }
}

impl fmt::Display for Sweep {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (seed, outcome) in &self.outcomes {
            if !outcome.broken.is_empty() {
                writeln!(f, "{}\n{outcome}", SetUp::draw(*seed))?;
            }
        }
        writeln!(f, "To replay one: cargo xtask sweep --seed SEED\n")?;
        let [low, median, high] = [25, 50, 75].map(|percent| self.gain(percent) * 100.0);
        writeln!(
            f,
            "Modelled: {} set-ups. Where Off queues a frame or more, the median takes {median:.1}% of \
             the possible gain, and the quartiles {low:.1}% and {high:.1}%.",
            self.outcomes.len()
        )?;
        let mean = |figure: &dyn Fn(&Outcome) -> f64| {
            stats::mean(self.all().map(figure)).unwrap_or(f64::NAN)
        };
        for name in ["off", "on"] {
            let run = |one: &Outcome| if name == "on" { one.on } else { one.off };
            writeln!(
                f,
                "With the mode {name}, the mean animation error is {:.2} ms by the clock and {:.2} ms by the delta.",
                mean(&|one| run(one).error_by_clock),
                mean(&|one| run(one).error_by_delta),
            )?;
        }
        write!(f, "\n{:72}{:>9}{:>9}", "The gate", "result", "at most")?;
        for check in self.gate() {
            let verdict = if check.passes() { "" } else { "  MISSED" };
            write!(
                f,
                "\n{:72}{:9.1}{:9.1}{verdict}",
                check.name, check.figure, check.at_most
            )?;
        }
        Ok(())
    }
}
