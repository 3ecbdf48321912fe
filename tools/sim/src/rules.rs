//! The six rules of "never worse than off", and how much of the possible gain was taken.

use std::time::Duration;

use crate::host::Host;
use crate::load::{Load, Screen, Work, ms};
use crate::measure::{Measures, Sample};
use crate::run::simulate;
use crate::script::Pacing;
use crate::set_up::{JUDGED, SETTLING, SetUp};

/// Recovery is judged on so many frames.
const RECOVERED: usize = 500;
/// With this much more history, the pacer has settled.
const HISTORY: usize = 1500;
/// Where chance decides Off's latency, it is run so many more times.
const PHASES: u32 = 16;

/// What must hold against the mode being off, with the same frame limit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rule {
    /// The frame rate is at least Off's, less the budget and half a point.
    Rate,
    /// The mean latency is at most Off's and 0.2 ms.
    Latency,
    /// Where Off misses under 1% of refreshes, at most one point more are missed.
    Vsync,
    /// A limit that Off reaches is reached within 1%.
    Limit,
    /// At a half, third or quarter of a fixed refresh rate, with present wait and a load that fits
    /// with room, 99% of frames are shown for the same number of refreshes.
    Cadence,
    /// From 300 frames after a change the other rules hold, and latency is within 10% of where it
    /// settles.
    Recovery,
}

/// How one set-up came out.
pub struct Outcome {
    /// The figures with the mode off.
    pub off: Measures,
    /// The figures with it on.
    pub on: Measures,
    /// The rules that it broke.
    pub broken: Vec<Rule>,
    /// The share of the way from Off's latency down to the floor, where Off queues a frame or more.
    pub gain: Option<f64>,
    /// Whether its latency was over Off's, but not over what a hitch makes of Off's.
    pub is_unlucky: bool,
}

impl Outcome {
    /// Runs a set-up with the mode off and on.
    pub fn of(set_up: &SetUp) -> Self {
        let (load, first) = (set_up.final_load(), set_up.settled_from + SETTLING);
        let [off, on] = [Pacing::Off, Pacing::On].map(|p| simulate(&set_up.load, &set_up.host, p));
        let recovered = set_up.settled_from == 0 || has_recovered(set_up, &load, &off, &on);
        let [off, on] = [off, on].map(|run| Measures::new(&load, &run, first..first + JUDGED));

        let limit = load.limit.map(|limit| 1.0 / limit.as_secs_f64());
        let reaches = |run: &Measures, within: f64| {
            limit.is_some_and(|fps| run.frame_rate >= fps * (1.0 - within))
        };
        let is_fixed = matches!(load.screen, Screen::Fixed { .. });
        let is_within = |latency: f64| on.latency <= latency + 0.2;
        let is_unlucky = !is_within(off.latency) && {
            let keeps_time = set_up.settled_from == 0 && reaches(&off, 0.001);
            other_phases(set_up, &load, keeps_time).any(is_within)
        };
        let checks = [
            (
                Rule::Rate,
                on.frame_rate >= off.frame_rate * (1.0 - load.budget.share() - 0.005),
            ),
            (Rule::Latency, is_within(off.latency) || is_unlucky),
            (
                Rule::Vsync,
                !is_fixed || off.missed >= 0.01 || on.missed <= off.missed + 0.01,
            ),
            (Rule::Limit, !reaches(&off, 0.001) || reaches(&on, 0.01)),
            (
                Rule::Cadence,
                !has_room_for_a_cadence(set_up, &load) || on.uneven <= 0.01,
            ),
            (Rule::Recovery, recovered),
        ];
        let queued = off.latency - off.floor;
        Self {
            broken: checks
                .iter()
                .filter(|check| !check.1)
                .map(|check| check.0)
                .collect(),
            gain: (queued >= 1e3 / off.frame_rate).then(|| (off.latency - on.latency) / queued),
            is_unlucky,
            off,
            on,
        }
    }
}

/// Off's latencies after one hitch, where that decides them: it moves the frames within the refresh
/// under a limit, or within another program's turns on the GPU. Unless the limit `keeps_time` from
/// the first frame to the last, where they fall is chance.
fn other_phases<'a>(
    set_up: &'a SetUp,
    load: &'a Load,
    keeps_time: bool,
) -> impl Iterator<Item = f64> + 'a {
    let (changed, first) = (set_up.settled_from, set_up.settled_from + SETTLING);
    let period = match (load.screen, load.limit) {
        (Screen::Fixed { hz, .. }, Some(_)) if !keeps_time => Some(ms(1e3 / hz)),
        _ => set_up.host.other_work.map(|other| other.every),
    };
    let limit = load.limit.unwrap_or_default();
    let hitches = period
        .into_iter()
        .flat_map(move |period| (0..PHASES).map(move |n| limit + period * n / PHASES));
    hitches.map(move |hitch| {
        let mut shifted = set_up.load.clone();
        shifted.frames[changed + SETTLING / 2].simulation += hitch;
        let run = simulate(&shifted, &set_up.host, Pacing::Off);
        Measures::new(load, &run, first..first + JUDGED).latency
    })
}

/// The latency of an uneven load never quite settles. So it must be within 10% of some later stretch
/// of the run, allowing for how Off's differs there, or of the same frames in a run that had no change.
fn has_recovered(set_up: &SetUp, load: &Load, off: &[Sample], on: &[Sample]) -> bool {
    let (changed, first) = (set_up.settled_from, set_up.settled_from + SETTLING);
    let latency =
        |run: &[Sample], first: usize| Measures::new(load, run, first..first + RECOVERED).latency;
    let is_near = |settled: f64| latency(on, first) <= settled * 1.1;
    let mut later = (changed + HISTORY..first + JUDGED - RECOVERED).step_by(RECOVERED / 4);
    later.any(|later| {
        is_near(latency(on, later) * (latency(off, first) / latency(off, later)).max(1.0))
    }) || {
        let mut load = load.clone();
        load.frames.copy_within(first..first + changed, 0);
        load.frames.truncate(first + RECOVERED);
        let host = Host {
            display_change: None,
            limit_change: None,
            resize: None,
            ..set_up.host.clone()
        };
        is_near(latency(&simulate(&load, &host, Pacing::On), first))
    }
}

/// A frame must land within one refresh, whatever delays it, and leave time for the next. Its usual
/// wait must be under half a refresh, or aiming would break the rule on latency.
fn has_room_for_a_cadence(set_up: &SetUp, load: &Load) -> bool {
    let (
        Screen::Fixed {
            hz,
            present_wait: true,
        },
        Some(limit),
    ) = (load.screen, load.limit)
    else {
        return false;
    };
    let refreshes = limit.as_secs_f64() * hz;
    let is_fraction =
        (1.5..4.5).contains(&refreshes) && (refreshes / refreshes.round() - 1.0).abs() < 0.002;
    let host = &set_up.host;
    let floors = || load.frames[set_up.settled_from..].iter().map(Work::floor);
    let (shortest, longest) = (
        floors().min().unwrap_or_default(),
        floors().max().unwrap_or_default(),
    );
    let others = host.other_work.map_or(Duration::ZERO, |other| {
        other
            .takes
            .mul_f64((longest.div_duration_f64(other.every - other.takes)).ceil())
    });
    let second = host
        .second_window
        .map_or(Duration::ZERO, |window| window.gpu * 2);
    let driver = host.present_varies + host.acquire_varies;
    let worst = longest + others + second + driver + host.late.by.end * 2 + ms(1.0);
    let mean = floors().sum::<Duration>() / floors().len() as u32;
    let spread = (worst - shortest).max((worst - mean) * 2);
    is_fraction && worst < limit.mul_f64(0.9) && spread < ms(0.7e3 / hz)
}

impl std::fmt::Display for Outcome {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(
            f,
            "  broke {:?}; floor {:.2} ms",
            self.broken, self.off.floor
        )?;
        for (name, run) in [("off", self.off), ("on", self.on)] {
            let (missed, uneven) = (run.missed * 100.0, run.uneven * 100.0);
            write!(
                f,
                "; {name} {:.2} fps, {:.2} ms, {missed:.1}% missed, {uneven:.1}% uneven",
                run.frame_rate, run.latency
            )?;
        }
        Ok(())
    }
}
