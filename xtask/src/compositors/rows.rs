//! The rows of the compositors' benchmark, and their targets.

use std::fmt;

use anyhow::{Result, ensure};

use super::desktop::{Clock, Compositor, Desktop, Images};
use super::figures::Figures;
use super::program::GAME;

/// A program, and what it does.
#[derive(Debug, PartialEq)]
pub struct Load {
    name: &'static str,
    /// `None` for the user's own program.
    pub example: Option<&'static str>,
    pub arguments: &'static str,
}

const fn load(name: &'static str, example: &'static str, arguments: &'static str) -> Load {
    Load {
        name,
        example: Some(example),
        arguments,
    }
}

static LOADS: [Load; 11] = [
    load("plain", GAME, ""),
    load("hitches", GAME, "--pattern hitches"),
    load("bursts", GAME, "--pattern bursts"),
    load("even", GAME, "--work 3"),
    load("heavy", GAME, "--work 18,26,18,20"),
    load("long", GAME, "--pattern long"),
    load("blank", GAME, "--pattern blank"),
    load("notify", GAME, "--pre-present-notify"),
    load("winit", "winit-loop", "--print-input --pre-present-notify"),
    load("eframe", "eframe-paced", "--print-input"),
    load("stock", "eframe-stock", "--print-input"),
];
static USERS_PROGRAM: Load = Load {
    name: "program",
    example: None,
    arguments: "",
};

const COMPOSITORS: [(&str, Compositor); 3] = [
    ("weston", Compositor::Weston),
    ("kwin", Compositor::KWin),
    ("sway", Compositor::Sway),
];
const CLOCKS: [(&str, Clock); 4] = [
    ("timing", Clock::PresentTiming),
    ("wait", Clock::PresentWait),
    ("wait2", Clock::PresentWait2),
    ("none", Clock::None),
];

/// The most latency that a paced run may have.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Target {
    Millis(f64),
    /// 60% of Off's, unless Off is already within a refresh of the floor.
    Gain,
    /// Off's, and a millisecond for noise.
    NoWorse,
}

/// A row's name is its load, its compositor, its clock and, for two images, a 2.
const TABLE: [(&str, Target); 32] = [
    ("plain-weston-timing", Target::Millis(22.0)),
    ("plain-weston-wait", Target::Millis(22.0)),
    ("plain-weston-none", Target::Millis(26.0)),
    ("plain-kwin-timing-2", Target::Millis(18.0)),
    ("plain-kwin-timing", Target::Millis(18.0)),
    ("plain-kwin-wait", Target::Millis(22.0)),
    ("plain-kwin-none", Target::Millis(38.0)),
    ("plain-sway-wait", Target::Millis(14.0)),
    ("plain-sway-none", Target::Millis(14.0)),
    ("hitches-weston-timing", Target::Millis(25.0)),
    ("hitches-weston-wait", Target::Millis(25.0)),
    ("hitches-weston-none", Target::Millis(35.0)),
    ("bursts-weston-timing", Target::Millis(30.0)),
    ("bursts-weston-wait", Target::Millis(30.0)),
    ("bursts-weston-none", Target::Millis(30.0)),
    ("eframe-kwin-wait", Target::Gain),
    ("eframe-kwin-none", Target::Gain),
    ("stock-kwin-wait", Target::Gain),
    ("stock-kwin-none", Target::Gain),
    ("winit-kwin-wait", Target::Gain),
    ("winit-kwin-none", Target::Gain),
    ("plain-kwin-none-2", Target::NoWorse),
    ("even-weston-wait", Target::NoWorse),
    ("heavy-weston-wait", Target::NoWorse),
    ("heavy-weston-none", Target::NoWorse),
    ("long-weston-wait", Target::NoWorse),
    ("long-weston-none", Target::NoWorse),
    ("blank-weston-wait", Target::NoWorse),
    ("blank-weston-none", Target::NoWorse),
    ("notify-kwin-none", Target::NoWorse),
    ("program-kwin-wait", Target::Gain),
    ("program-kwin-none", Target::Gain),
];

pub const REFRESH_RATE: f64 = 60.0;
const GAIN: f64 = 0.6;
const NOISE: f64 = 1.0;
const LEAST_RATE: f64 = 0.985;
const MORE_UNEVEN: f64 = 0.03;
/// The limits of the rules Hitches, Step and Time in `docs/benchmarks.md`.
const HITCH_FACTOR: f64 = 1.25;
const MORE_HITCHES: f64 = 3.0;
const MORE_ERROR: f64 = 0.02;
const MOST_DRIFT: f64 = 60.0;

#[derive(Clone, Debug, PartialEq)]
pub struct Row {
    name: String,
    pub load: &'static Load,
    pub desktop: Desktop,
    target: Target,
}

impl Row {
    /// Any load runs on any desktop. Outside the table it must only do no harm.
    fn named(name: &str) -> Option<Self> {
        let (load, compositor, clock, images) = match name.split('-').collect::<Vec<_>>()[..] {
            [load, compositor, clock] => (load, compositor, clock, Images::Three),
            [load, compositor, clock, "2"] => (load, compositor, clock, Images::Two),
            _ => return None,
        };
        let listed = TABLE.iter().find(|row| row.0 == name);
        Some(Self {
            name: name.into(),
            load: (LOADS.iter().chain([&USERS_PROGRAM])).find(|it| it.name == load)?,
            desktop: Desktop {
                compositor: COMPOSITORS.iter().find(|it| it.0 == compositor)?.1,
                clock: CLOCKS.iter().find(|it| it.0 == clock)?.1,
                images,
            },
            target: listed.map_or(Target::NoWorse, |row| row.1),
        })
    }

    /// Each word is a row's whole name, or a part of some in the table. No words choose them all.
    pub fn choose(words: &[String], has_program: bool) -> Result<Vec<Self>> {
        let table = TABLE.iter().filter_map(|row| Self::named(row.0));
        let table = Vec::from_iter(table.filter(|row| row.load.example.is_none() == has_program));
        if words.is_empty() {
            return Ok(table);
        }
        let mut chosen = Vec::new();
        for word in words.iter().map(|word| word.trim().to_lowercase()) {
            let mut rows = Vec::from_iter(Self::named(&word));
            if rows.is_empty() {
                rows.extend(table.iter().filter(|row| row.name.contains(&word)).cloned());
            }
            let names = Vec::from_iter(table.iter().map(|row| &*row.name)).join(", ");
            ensure!(!rows.is_empty(), "{word:?} names none of these: {names}");
            for row in rows {
                ensure!(
                    row.load.example.is_some() || has_program,
                    "{row} needs a program, after `--`"
                );
                if !chosen.contains(&row) {
                    chosen.push(row);
                }
            }
        }
        Ok(chosen)
    }

    pub fn most_latency(&self, off: &Figures) -> f64 {
        let has_queue = off.latency > off.floor + 1e3 / REFRESH_RATE;
        match self.target {
            Target::Millis(most) => most,
            Target::Gain if has_queue => off.latency * GAIN,
            Target::Gain | Target::NoWorse => off.latency + NOISE,
        }
    }

    /// The parts of the target that `on` misses.
    pub fn misses(&self, off: &Figures, on: &Figures) -> Vec<&'static str> {
        failing([
            ("latency", on.latency <= self.most_latency(off)),
            ("rate", on.rate >= off.rate * LEAST_RATE),
            ("starts", on.uneven <= off.uneven + MORE_UNEVEN),
        ])
    }
}

/// The benchmark's general rules that these two runs break.
pub fn broken_rules(off: &Figures, on: &Figures) -> Vec<&'static str> {
    let most_hitches = off.hitches * HITCH_FACTOR + MORE_HITCHES;
    let steps_well = |run: &Figures| run.error_by_delta <= Some(run.error_by_clock + MORE_ERROR);
    let keeps_time = |run: &Figures| run.drift <= Some(MOST_DRIFT);
    failing([
        ("Hitches", on.hitches <= most_hitches),
        ("Step", steps_well(off) && steps_well(on)),
        ("Time", keeps_time(off) && keeps_time(on)),
    ])
}

fn failing(checks: [(&'static str, bool); 3]) -> Vec<&'static str> {
    let failed = checks.into_iter().filter(|(_, holds)| !holds);
    failed.map(|(name, _)| name).collect()
}

impl fmt::Display for Row {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn chosen(words: &[&str]) -> Result<Vec<String>> {
        let words = Vec::from_iter(words.iter().map(ToString::to_string));
        let rows = Row::choose(&words, false)?;
        Ok(rows.into_iter().map(|row| row.name).collect())
    }

    #[test]
    fn rows_are_chosen_by_a_whole_name_or_a_part() {
        assert!(TABLE.iter().all(|row| Row::named(row.0).is_some()));
        assert_eq!(
            chosen(&[
                "plain-kwin-timing",
                " Winit",
                "winit-kwin-none",
                "long-sway-none-2"
            ])
            .unwrap(),
            [
                "plain-kwin-timing",
                "winit-kwin-wait",
                "winit-kwin-none",
                "long-sway-none-2"
            ]
        );
        assert!(chosen(&["mutter"]).is_err() && chosen(&["program-kwin-wait"]).is_err());
    }

    #[test]
    fn each_part_of_a_verdict_can_fail() {
        let row = Row::named("winit-kwin-wait").unwrap();
        let off = Figures {
            latency: 50.0,
            floor: 2.0,
            rate: 60.0,
            ..Figures::default()
        };
        let good = Figures {
            latency: 29.0,
            rate: 59.2,
            uneven: 0.02,
            hitches: 3.0,
            error_by_delta: Some(0.01),
            drift: Some(59.0),
            ..off
        };
        assert!(row.misses(&off, &good).is_empty() && broken_rules(&off, &good).is_empty());
        let bad = Figures {
            latency: 31.0,
            rate: 59.0,
            uneven: 0.04,
            hitches: 4.0,
            error_by_delta: Some(0.03),
            drift: Some(61.0),
            ..off
        };
        assert_eq!(row.misses(&off, &bad), ["latency", "rate", "starts"]);
        assert_eq!(broken_rules(&off, &bad), ["Hitches", "Step", "Time"]);

        let unqueued = Figures {
            latency: 18.0,
            ..off
        };
        assert!(row.misses(&unqueued, &unqueued).is_empty());
    }
}
