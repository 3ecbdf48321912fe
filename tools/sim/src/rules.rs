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
use crate::stats;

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
    /// On a display that holds the game back, there are at most 3 hitches a minute more than 1.25
    /// times Off's, or 1 with a budget of 0.5% or less.
    Hitches,
    /// On a fixed display that Off keeps up with, the share of jerks is at most 1.1 times Off's, and
    /// half a point.
    Smooth,
    /// Elsewhere, the 1% low is at least 60% of Off's, or 85% with a budget of 0.5% or less.
    LowRate,
    /// A limit that Off reaches is reached within 1%, and none is exceeded by 0.05%. One at or above
    /// a known refresh rate causes no stutter.
    Limit,
    /// At a half, third or quarter of a fixed refresh rate, with flip times and a load that fits
    /// with room, 99% of frames are shown for the same number of refreshes.
    Cadence,
    /// After a change, Off's rate is back within a second where the refresh rate is known, and
    /// otherwise within ten. Without vsync, half of the gain is back within two.
    Recovery,
    /// In both modes, the mean animation error by the delta is at most the clock's and 0.02 ms.
    Step,
    /// In both modes, the sum of the steps stays within 60 ms of the clock, and the display time
    /// never goes back.
    Time,
    /// With a steady load, or one with a hitch every 5 to 60 s, the last half minute has at least
    /// 80% of the first one's gain.
    Lasting,
}

/// A rule that was broken.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Breach {
    /// Which.
    pub rule: Rule,
    /// The harm, over what the rule allows.
    pub size: f64,
}

/// How one set-up came out.
pub struct Outcome {
    /// The figures with the mode off.
    pub off: Measures,
    /// The figures with it on.
    pub on: Measures,
    /// The share of the frame rate that was lost, less the budget.
    pub lost_beyond_budget: f64,
    /// The rules that it broke.
    pub broken: Vec<Breach>,
    /// The share of the way from Off's latency down to the floor, where Off queues a frame or more.
    pub gain: Option<f64>,
    /// On's hitches a minute less 1.25 times Off's, where the display holds the game back.
    pub extra_hitches: Option<f64>,
}

/// The frames that begin in the `length` that follows `after`, counted from the frame `from`.
fn frames_in(run: &[Sample], from: usize, after: Duration, length: Duration) -> Range<usize> {
    let at = |time| run.partition_point(|sample| sample.input < run[from].input + time);
    let start = at(after).clamp(1, run.len() - 1);
    start..at(after + length).max(start + 1)
}

/// The frames that the rules judge, found in the run with the mode off.
pub(crate) fn judged(set_up: &SetUp, off: &[Sample]) -> Range<usize> {
    let settling = SETTLING.max(recovery_time(set_up));
    frames_in(off, set_up.settled_from, settling, JUDGED)
}

impl Outcome {
    /// Runs a set-up with the mode off and on.
    pub fn of(set_up: &SetUp) -> Self {
        let run = |pacing| simulate(&set_up.load, &set_up.host, pacing);
        Self::judge(set_up, &[Pacing::Off, Pacing::On].map(run))
    }

    /// Judges a set-up's `runs`, with the mode off and on.
    pub fn judge(set_up: &SetUp, runs: &[Vec<Sample>; 2]) -> Self {
        let (load, host) = (set_up.final_load(), &set_up.host);
        let frames = judged(set_up, &runs[0]);
        let [off, on] = [0, 1].map(|mode| Measures::new(&load, &runs[mode], frames.clone()));
        let is_cautious = load.budget.percent() <= 0.5;
        let mut later = on.latency - off.latency;
        if later > 0.5 {
            later = later_over_phases(set_up, &load, &frames).unwrap_or(later);
        }
        let lost = 1.0 - on.frame_rate / off.frame_rate;
        let step = |run: Measures| {
            (run.error_by_delta - run.error_by_clock.max(run.error_when_stepped)) / 0.02
        };
        let mut sizes = vec![
            (Rule::Rate, lost / (load.budget.share() + 0.005)),
            (Rule::Latency, later / 0.5),
            (Rule::Limit, limit(set_up, &load, runs, &frames, [off, on])),
            (Rule::Step, step(off).max(step(on))),
            (Rule::Time, time(&runs[0]).max(time(&runs[1]))),
        ];
        let extra_hitches =
            holds_back(&load, &frames, off).then_some(on.hitches - off.hitches * 1.25);
        if let Some(extra) = extra_hitches {
            sizes.push((Rule::Hitches, extra / if is_cautious { 1.0 } else { 3.0 }));
        }
        if matches!(load.screen, Screen::Fixed { .. }) && off.missed < 0.01 {
            let jerks = (on.jerks - off.jerks) / (off.jerks * 0.1 + 0.005);
            sizes.push((Rule::Smooth, jerks));
        } else {
            let allowed = if is_cautious { 0.15 } else { 0.4 };
            sizes.push((Rule::LowRate, (1.0 - on.low_rate / off.low_rate) / allowed));
        }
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
            sizes.push((Rule::Recovery, recovery(set_up, &load, runs, gain)));
        }
        if gain.is_some() && is_steady(&load.frames[frames.clone()], on.frame_rate) {
            sizes.push((Rule::Lasting, lasting(&load, runs, &frames)));
        }
        let breaches = sizes.into_iter().map(|(rule, size)| Breach { rule, size });
        Self {
            broken: breaches.filter(|breach| breach.size > 1.0).collect(),
            gain: gain.map(|gain| gain / queued),
            extra_hitches,
            lost_beyond_budget: lost - load.budget.share(),
            off,
            on,
        }
    }

    /// Whether it broke that rule.
    pub fn broke(&self, rule: Rule) -> bool {
        self.broken.iter().any(|breach| breach.rule == rule)
    }
}

fn median(times: impl Iterator<Item = Duration>) -> f64 {
    stats::percentile(times.map(millis), 50).unwrap_or(f64::NAN)
}

/// Whether the usual frame's work fits in a refresh, no limit is slower, and Off shows that frame
/// for one refresh.
fn holds_back(load: &Load, frames: &Range<usize>, off: Measures) -> bool {
    let busiest = |work: &Work| match load.hand_over {
        HandOver::None => work.gpu.max(work.simulation + work.render),
        _ => work.gpu.max(work.simulation).max(work.render),
    };
    let drawn = load.frames[frames.clone()].iter().filter(|w| w.draws());
    load.screen.period().is_some_and(|period| {
        let same_rate = millis(period) * 1.003;
        median(drawn.map(busiest)) < millis(period)
            && millis(load.limit.unwrap_or_default()) < same_rate
            && off.usual_interval < same_rate
    })
}

/// How far the steps' sum gets from the clock, over 60 ms. A display time that goes back is worse.
fn time(run: &[Sample]) -> f64 {
    let (mut game, mut furthest) = (run[0].stepped, Duration::ZERO);
    for sample in &run[1..] {
        game = sample.delta.map_or(sample.stepped, |step| game + step);
        furthest = furthest.max(game.abs_diff(sample.stepped));
    }
    match run.is_sorted_by_key(|sample| sample.expected) {
        true => millis(furthest) / 60.0,
        false => f64::INFINITY,
    }
}

/// Whether all frames take within a tenth of the usual, but for one every five seconds.
fn is_steady(frames: &[Work], frame_rate: f64) -> bool {
    let usual = median(frames.iter().map(Work::floor));
    let is_odd =
        |work: &&Work| !work.idle.is_zero() || (millis(work.floor()) / usual - 1.0).abs() > 0.1;
    frames.iter().filter(is_odd).count() as f64 <= frames.len() as f64 / frame_rate / 5.0
}

/// The gain that the last half minute has lost, over a fifth of the first one's. Half a millisecond
/// is no loss, as for [`Rule::Latency`].
fn lasting(load: &Load, runs: &[Vec<Sample>; 2], frames: &Range<usize>) -> f64 {
    let quarter = frames.len().div_ceil(4);
    let [first, last] = [frames.start, frames.end - quarter].map(|start| {
        let [off, on] = [0, 1].map(|mode| Measures::new(load, &runs[mode], start..start + quarter));
        off.latency - on.latency
    });
    (first - last) / (first * 0.2).max(0.5)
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
                "; {name} {:.2} fps (low {:.1}), {:.2} ms, {:.1} hitches/min, {:.1}% jerks, \
                 error {:.3} ms by clock and {:.3} by delta",
                run.frame_rate,
                run.low_rate,
                run.latency,
                run.hitches,
                run.jerks * 100.0,
                run.error_by_clock,
                run.error_by_delta
            )?;
        }
        Ok(())
    }
}
