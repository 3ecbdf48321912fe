//! The rules of "never worse than off", and how much of the possible gain was taken.

use std::fmt;
use std::ops::Range;
use std::time::Duration;

use wgpu_hal_pacing::PresentMode;

use crate::host::{FlipTimes, Hint};
use crate::load::{HandOver, Load, Screen, Work, ms};
use crate::measure::{Measures, Sample, millis};
use crate::run::simulate;
use crate::script::Pacing;
use crate::set_up::SetUp;

/// The pacer gets so long to settle in, and is then judged for so long.
const SETTLING: Duration = Duration::from_secs(5);
const JUDGED: Duration = Duration::from_secs(120);
/// Recovery is judged over so long, in which the rate may be this share further under Off's.
const RECOVERED: Duration = Duration::from_secs(3);
const RECOVERED_WITHIN: f64 = 0.05;
/// Where chance decides the latency, both modes are run so many more times.
const PHASES: u32 = 8;

/// What must hold against the mode being off, with the same frame limit and the same luck.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rule {
    /// The frame rate is at least Off's, less the budget and half a point.
    Rate,
    /// The mean latency is at most Off's and 0.5 ms.
    Latency,
    /// On a fixed display that Off keeps up with, there are at most 2 more stutters a minute.
    Stutter,
    /// There, the share of jerks is at most 1.1 times Off's, and half a point.
    Smooth,
    /// Elsewhere, the 1% low is at least 60% of Off's, or 85% with a budget of 0.5% or less.
    Hitch,
    /// A limit that Off reaches is reached within 1%, and none is exceeded by 0.05%. One at or above
    /// a known refresh rate causes no stutter.
    Limit,
    /// At a half, third or quarter of a fixed refresh rate, with flip times and a load that fits
    /// with room, 99% of frames are shown for the same number of refreshes.
    Cadence,
    /// After a change, Off's rate is back within a second where the refresh rate is known, and
    /// otherwise within ten. Without vsync, half of the gain is back within two.
    Recovery,
}

/// A rule that was broken.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Breach {
    /// Which.
    pub rule: Rule,
    /// The harm, over what the rule allows.
    pub size: f64,
}

impl Breach {
    /// Whether the harm is over twice what the rule allows.
    pub fn is_bad(&self) -> bool {
        self.size > 2.0
    }
}

/// How one set-up came out.
pub struct Outcome {
    /// The figures with the mode off.
    pub off: Measures,
    /// The figures with it on.
    pub on: Measures,
    /// The rules that it broke.
    pub broken: Vec<Breach>,
    /// The share of the way from Off's latency down to the floor, where Off queues a frame or more.
    pub gain: Option<f64>,
    /// Whether the display is fixed, and Off misses under 1% of its refreshes.
    pub keeps_up: bool,
    /// How far the sum of the pacer's steps strays from real time, in frames or refreshes.
    pub drift: f64,
}

/// The frames that begin in the `length` that follows `after`, counted from the frame `from`.
fn frames_in(run: &[Sample], from: usize, after: Duration, length: Duration) -> Range<usize> {
    let at = |time| run.partition_point(|sample| sample.input < run[from].input + time);
    let start = at(after).clamp(1, run.len() - 1);
    start..at(after + length).max(start + 1)
}

impl Outcome {
    /// Runs a set-up with the mode off and on.
    pub fn of(set_up: &SetUp) -> Self {
        let (load, host) = (set_up.final_load(), &set_up.host);
        let runs = [Pacing::Off, Pacing::On].map(|pacing| simulate(&set_up.load, host, pacing));
        let settling = SETTLING.max(recovery_time(set_up));
        let frames = frames_in(&runs[0], set_up.settled_from, settling, JUDGED);
        let [off, on] = [0, 1].map(|mode| Measures::new(&load, &runs[mode], frames.clone()));
        let keeps_up = matches!(load.screen, Screen::Fixed { .. }) && off.missed < 0.01;
        let mut later = on.latency - off.latency;
        if later > 0.5 {
            later = later_over_phases(set_up, &load, &frames).unwrap_or(later);
        }
        let lost = 1.0 - on.frame_rate / off.frame_rate;
        let mut sizes = vec![
            (Rule::Rate, lost / (load.budget.share() + 0.005)),
            (Rule::Latency, later / 0.5),
        ];
        if keeps_up {
            let jerks = (on.jerks - off.jerks) / (off.jerks * 0.1 + 0.005);
            sizes.push((Rule::Stutter, (on.stutters - off.stutters) / 2.0));
            sizes.push((Rule::Smooth, jerks));
        } else {
            let allowed = if load.budget.percent() > 0.5 {
                0.4
            } else {
                0.15
            };
            sizes.push((Rule::Hitch, (1.0 - on.low_rate / off.low_rate) / allowed));
        }
        sizes.push((Rule::Limit, limit(set_up, &load, &runs, &frames, [off, on])));
        if has_room_for_a_cadence(set_up, &load) {
            sizes.push((Rule::Cadence, on.uneven / 0.01));
        }
        let queued = off.latency - off.floor - millis(host.submit_delay + host.latch);
        // With automatic frames the sleep is on the render thread, so it cannot shorten the queue
        // between that and the thread that reads input.
        let can_reach_floor = !host.automatic || load.hand_over == HandOver::None;
        let gain =
            (can_reach_floor && queued >= 1e3 / off.frame_rate).then_some(off.latency - on.latency);
        if set_up.settled_from > 0 {
            sizes.push((Rule::Recovery, recovery(set_up, &load, &runs, gain)));
        }
        let breaches = sizes.into_iter().map(|(rule, size)| Breach { rule, size });
        Self {
            broken: breaches.filter(|breach| breach.size > 1.0).collect(),
            gain: gain.map(|gain| gain / queued),
            drift: drift(&runs[1][frames]) * on.frame_rate / 1e3,
            keeps_up,
            off,
            on,
        }
    }
}

/// The milliseconds by which the steps' sum ends ahead of the deliveries, or behind.
fn drift(run: &[Sample]) -> f64 {
    let steps = run[1..].iter().map(|sample| sample.delta);
    let real = run[run.len() - 1].delivered - run[0].delivered;
    (steps.sum::<Option<Duration>>()).map_or(0.0, |steps| millis(steps.abs_diff(real)))
}

/// On's mean latency less Off's, over runs with one hitch each, where that decides it: a hitch moves
/// the frames within the refresh under a limit, or within another program's turns on the GPU.
fn later_over_phases(set_up: &SetUp, load: &Load, frames: &Range<usize>) -> Option<f64> {
    let period = match (load.screen, load.limit) {
        (Screen::Fixed { hz, .. }, Some(_)) => ms(1e3 / hz),
        _ => set_up.host.other_work?.every,
    };
    let later = (0..PHASES).map(|phase| {
        let mut shifted = set_up.load.clone();
        shifted.frames.truncate(frames.end);
        shifted.frames[set_up.settled_from.midpoint(frames.start)].simulation +=
            load.limit.unwrap_or_default() * 8 + period * phase / PHASES;
        let [off, on] = [Pacing::Off, Pacing::On].map(|pacing| {
            let run = simulate(&shifted, &set_up.host, pacing);
            Measures::new(load, &run, frames.clone()).latency
        });
        on - off
    });
    Some(later.sum::<f64>() / f64::from(PHASES))
}

fn has_true_flip_times(set_up: &SetUp) -> bool {
    let host = &set_up.host;
    matches!(
        host.flip_times,
        FlipTimes::PresentWait | FlipTimes::PresentTiming
    ) && host.present_mode == PresentMode::Fifo
        && set_up.load.screen != Screen::Offscreen
        && set_up.load.screen.has_present_wait()
}

fn is_refresh_told(set_up: &SetUp) -> bool {
    let (host, screen) = (&set_up.host, set_up.load.screen);
    let by_driver = host.flip_times == FlipTimes::PresentTiming
        && matches!(screen, Screen::Fixed { present_wait, .. } if present_wait);
    (by_driver || host.hint == Hint::Right) && host.frames_per_refresh == 1
}

/// The worst of that rule's three parts, over its allowance.
fn limit(
    set_up: &SetUp,
    load: &Load,
    runs: &[Vec<Sample>; 2],
    frames: &Range<usize>,
    [off, on]: [Measures; 2],
) -> f64 {
    let Some(limit) = load.limit else { return 0.0 };
    let short = |run: Measures| 1.0 - run.frame_rate * limit.as_secs_f64();
    let mut size = if short(off) < 0.001 {
        short(on) / 0.01
    } else {
        0.0
    };
    for run in runs {
        // A frame at either end may have begun late.
        let took = run[frames.end - 1].input - run[frames.start].input + limit * 2;
        let allowed = took.div_duration_f64(limit);
        size = size.max(((frames.len() - 1) as f64 / allowed - 1.0) / 0.0005);
    }
    let is_above = matches!(load.screen, Screen::Fixed { hz, .. } if limit <= ms(1e3 / hz));
    if is_above && is_refresh_told(set_up) && off.stutters > 0.0 {
        let mut host = set_up.host.clone();
        let mut unlimited = set_up.load.clone();
        (host.limit_change, unlimited.limit) = (None, None);
        let run = simulate(&unlimited, &host, Pacing::Off);
        let free = Measures::new(load, &run, frames.clone());
        if free.missed < 0.01 {
            size = size.max((off.stutters - free.stutters) / 2.0);
        }
    }
    size
}

/// How long Off's rate may take to come back.
fn recovery_time(set_up: &SetUp) -> Duration {
    let rates = set_up.host.display_changes.iter().map(|change| change.hz);
    let mut periods = rates.map(|hz| set_up.load.screen.at(hz).period());
    let is_familiar = periods.next_back().is_none_or(|last| {
        last == set_up.load.screen.period() || periods.any(|period| period == last)
    });
    let is_known = is_refresh_told(set_up) || (has_true_flip_times(set_up) && is_familiar);
    match set_up.settled_from {
        0 => Duration::ZERO,
        _ if is_known => Duration::from_secs(1),
        _ => Duration::from_secs(10),
    }
}

/// 0 if all is back in time, 1.5 if it is in twice the time, and otherwise 3.
fn recovery(set_up: &SetUp, load: &Load, runs: &[Vec<Sample>; 2], gain: Option<f64>) -> f64 {
    let after = |time| {
        let frames = frames_in(&runs[1], set_up.settled_from, time, RECOVERED);
        [0, 1].map(|mode| Measures::new(load, &runs[mode], frames.clone()))
    };
    let is_back = |patience: u32| {
        let [off, on] = after(recovery_time(set_up) * patience);
        let has_rate =
            on.frame_rate / off.frame_rate >= 1.0 - load.budget.share() - RECOVERED_WITHIN;
        let [off, on] = after(Duration::from_secs(2) * patience);
        let has_gain = gain.is_none_or(|gain| {
            off.latency - on.latency >= gain.min(off.latency - off.floor) / 2.0 - 0.5
        });
        has_rate && (has_gain || load.screen != Screen::Offscreen)
    };
    match (is_back(1), is_back(2)) {
        (true, _) => 0.0,
        (false, true) => 1.5,
        (false, false) => 3.0,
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
    let worker = host.worker.map_or(Duration::ZERO, |worker| {
        (worker.gpu).mul_f64(longest.div_duration_f64(worker.rests).ceil() + 1.0)
    });
    let driver = host.present_varies + host.acquire_varies + worker;
    let worst = longest + others + second + driver + host.late.by.end * 2 + ms(1.0);
    let mean = floors().sum::<Duration>() / floors().len() as u32;
    let spread = (worst - shortest).max((worst - mean) * 2);
    let fits = worst + host.submit_delay + host.compositor < limit.mul_f64(0.9);
    has_true_flip_times(set_up) && is_fraction && fits && spread < ms(0.7e3 / hz)
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("  ")?;
        for Breach { rule, size } in &self.broken {
            write!(f, "broke {rule:?} x{size:.1}; ")?;
        }
        write!(f, "floor {:.2} ms", self.off.floor)?;
        for (name, run) in [("off", self.off), ("on", self.on)] {
            write!(
                f,
                "; {name} {:.2} fps (low {:.1}), {:.2} ms, {:.1} stutters/min, {:.1}% jerks",
                run.frame_rate,
                run.low_rate,
                run.latency,
                run.stutters,
                run.jerks * 100.0
            )?;
        }
        write!(f, " ({:.1}% by delta)", self.on.jerks_by_delta * 100.0)
    }
}
