//! From timestamps to figures, and from figures to a verdict.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Range;
use std::time::Duration;

use crate::load::{Load, Screen, Work};
use crate::stats;

/// One frame's timestamps, counted from any start.
#[derive(Clone, Copy, Debug, Default)]
pub struct Sample {
    /// When it read its input.
    pub input: Duration,
    /// When it was given its step. That is earlier if it then waited without saying so.
    pub stepped: Duration,
    /// When the GPU finished it or, on a display, when it flipped.
    pub delivered: Duration,
    /// Its GPU time, if that was measured. The floor then uses it in place of the load's.
    pub gpu: Option<Duration>,
    /// The step that the pacer gave it.
    pub delta: Option<Duration>,
    /// When the pacer expected it to be delivered.
    pub expected: Option<Duration>,
}

/// The figures for a run of frames. Times are in milliseconds.
#[derive(Clone, Copy, Debug)]
pub struct Measures {
    /// The mean latency with no waiting anywhere.
    pub floor: f64,
    /// The mean latency.
    pub latency: f64,
    /// Its 99th percentile.
    pub latency_p99: f64,
    /// Frames delivered a second.
    pub frame_rate: f64,
    /// The 1% low: the rate over the slowest hundredth of them.
    pub low_rate: f64,
    /// The standard deviation of the intervals between deliveries.
    pub interval_spread: f64,
    /// The share of a fixed-rate display's refreshes that showed no new frame.
    pub missed: f64,
    /// On such a display, the share of frames not shown for the most common number of refreshes.
    pub uneven: f64,
    /// On such a display, the refreshes in a minute that showed no new frame.
    pub stutters: f64,
    /// The median interval between deliveries.
    pub usual_interval: f64,
    /// Hitches in a minute: frames that come over 1.5 usual intervals after the one before. Those
    /// within 250 ms of each other are one.
    pub hitches: f64,
    /// The share of frames with an animation error over 1 ms, in a game that steps by its clock.
    pub jerks: f64,
    /// The mean animation error of such a game.
    pub error_by_clock: f64,
    /// The same of one that reads its clock when its frame is given a step.
    pub error_when_stepped: f64,
    /// The same of one that steps by the pacer's delta. A frame that has none steps by the clock.
    pub error_by_delta: f64,
    /// With a limit: the mean interval between starts is off by this share of it.
    pub limit_error: f64,
    /// With a limit: this share of those intervals is within 0.1 ms of it.
    pub on_limit: f64,
}

/// A frame with an animation error of more milliseconds is a jerk.
const JERK: f64 = 1.0;
/// A frame that comes more usual intervals after the one before is a hitch.
const HITCH: f64 = 1.5;
/// To a player, late frames that are closer than this are one hitch.
const ONE_HITCH: Duration = Duration::from_millis(250);

pub(crate) fn millis(time: Duration) -> f64 {
    time.as_secs_f64() * 1e3
}

fn mean(values: impl ExactSizeIterator<Item = f64>) -> f64 {
    stats::mean(values).unwrap_or(f64::NAN)
}

fn uneven(intervals: impl ExactSizeIterator<Item = f64>, refresh: f64) -> f64 {
    let (all, mut counts) = (intervals.len() as f64, BTreeMap::new());
    for interval in intervals {
        *counts
            .entry((interval / refresh).round() as u64)
            .or_insert(0) += 1;
    }
    1.0 - f64::from(counts.into_values().max().unwrap_or(0)) / all
}

/// A frame, and the one before it.
#[derive(Clone, Copy)]
struct Pair<'a>(&'a Sample, &'a Sample);

impl Pair<'_> {
    fn started(self) -> f64 {
        millis(self.1.input) - millis(self.0.input)
    }

    fn shown(self) -> f64 {
        millis(self.1.delivered) - millis(self.0.delivered)
    }

    fn error_by_clock(self) -> f64 {
        (self.started() - self.shown()).abs()
    }

    fn error_when_stepped(self) -> f64 {
        (millis(self.1.stepped) - millis(self.0.stepped) - self.shown()).abs()
    }

    fn error_by_delta(self) -> f64 {
        (self.1.delta.map_or(self.started(), millis) - self.shown()).abs()
    }
}

fn count_hitches(pairs: &[Pair], usual: f64) -> usize {
    let late = pairs.iter().filter(|pair| pair.shown() > usual * HITCH);
    let late = Vec::from_iter(late.map(|pair| pair.1.delivered));
    late.chunk_by(|&before, &after| after <= before + ONE_HITCH)
        .count()
}

impl Measures {
    /// Measures `frames`, which must leave at least one frame before them. An interval counts only
    /// between two frames that draw, with no wait for input.
    pub fn new(load: &Load, samples: &[Sample], frames: Range<usize>) -> Self {
        let minutes =
            millis(samples[frames.end - 1].input - samples[frames.start - 1].input) / 60e3;
        let drawn = Vec::from_iter(frames.filter(|&frame| load.frames[frame].draws()));
        let follows =
            |&&frame: &&usize| load.frames[frame - 1].draws() && load.frames[frame].idle.is_zero();
        let pair = |&frame: &usize| Pair(&samples[frame - 1], &samples[frame]);
        let pairs = Vec::from_iter(drawn.iter().filter(follows).map(pair));
        let mean_of = |figure: &dyn Fn(Pair) -> f64| mean(pairs.iter().copied().map(figure));
        let intervals = || pairs.iter().map(|pair| pair.shown());
        let latency = |&frame: &usize| millis(samples[frame].delivered - samples[frame].input);
        let floor = |&frame: &usize| {
            let work = load.frames[frame];
            let gpu = samples[frame].gpu.unwrap_or(work.gpu);
            millis(Work { gpu, ..work }.floor())
        };
        let interval = mean(intervals());
        let usual_interval = stats::percentile(intervals(), 50).unwrap_or(f64::NAN);
        let limit = millis(load.limit.unwrap_or_default());
        let refresh = match load.screen {
            Screen::Fixed { hz, .. } => Some(1e3 / hz),
            _ => None,
        };
        let missed = refresh.map_or(0.0, |refresh| {
            mean_of(&|pair| ((pair.shown() / refresh).round() - 1.0).max(0.0))
        });
        Self {
            floor: mean(drawn.iter().map(floor)),
            latency: mean(drawn.iter().map(latency)),
            latency_p99: stats::percentile(drawn.iter().map(latency), 99).unwrap_or(f64::NAN),
            frame_rate: 1e3 / interval,
            low_rate: stats::low_rate(intervals()).unwrap_or(f64::NAN),
            interval_spread: mean_of(&|pair| (pair.shown() - interval).powi(2)).sqrt(),
            missed: missed / (1.0 + missed),
            uneven: refresh.map_or(0.0, |refresh| uneven(intervals(), refresh)),
            stutters: missed * 60e3 / interval,
            usual_interval,
            hitches: count_hitches(&pairs, usual_interval) as f64 / minutes,
            jerks: mean_of(&|pair| f64::from(pair.error_by_clock() > JERK)),
            error_by_clock: mean_of(&|pair| pair.error_by_clock()),
            error_when_stepped: mean_of(&|pair| pair.error_when_stepped()),
            error_by_delta: mean_of(&|pair| pair.error_by_delta()),
            limit_error: (mean_of(&|pair| pair.started()) / limit - 1.0).abs(),
            on_limit: mean_of(&|pair| f64::from((pair.started() - limit).abs() <= 0.1)),
        }
    }

    /// The mean latency over the floor.
    pub fn ratio(&self) -> f64 {
        self.latency / self.floor
    }
}

/// What the pacer must reach.
#[derive(Clone, Copy, Debug)]
pub enum Target {
    /// Low latency at nearly the unpaced frame rate.
    Ratio {
        /// The highest mean latency, over the floor.
        latency: f64,
        /// The lowest share of the unpaced frame rate.
        rate: f64,
    },
    /// Just in time for the flip.
    Flip {
        /// The most mean latency above the floor.
        slack: Duration,
        /// The share of refreshes missed must stay under this.
        missed: f64,
    },
    /// The mean interval within 0.1% of the limit, and 99% of intervals within 0.1 ms.
    Limit,
    /// The limit within 0.1%, at no more than the unpaced latency and 0.2 ms. That is judged on when
    /// frames start, since flips time a run only to the nearest refresh.
    FullRate,
    /// Nearly every frame shown for as long as the others, and just in time for its flip.
    Cadence {
        /// The most mean latency above the floor.
        slack: Duration,
    },
}

impl Target {
    /// Whether `run` meets it, and `run`'s figures in the target's own terms. Figures are compared
    /// as they are printed.
    pub fn judge(&self, run: &Measures, unpaced: &Measures) -> (bool, String) {
        let printed = |value: f64| (value * 1e3).round() / 1e3;
        match *self {
            Self::Ratio { latency, rate } => {
                let share = printed(run.frame_rate / unpaced.frame_rate);
                let text = format!("{:.3} at {:.1}%", run.ratio(), share * 100.0);
                (printed(run.ratio()) <= latency && share >= rate, text)
            }
            Self::Flip { slack, missed } => {
                let over = run.latency - run.floor;
                let mut text = format!("floor + {over:.2} ms");
                if missed.is_finite() {
                    text += &format!(", {:.2}% missed", run.missed * 100.0);
                }
                (over <= millis(slack) && run.missed < missed, text)
            }
            Self::Limit => {
                let (error, within) = (run.limit_error * 100.0, run.on_limit * 100.0);
                let text = format!("{error:.3}% off, {within:.1}% within 0.1 ms");
                (error <= 0.1 && within >= 99.0, text)
            }
            Self::FullRate => {
                let added = run.latency - unpaced.latency;
                let text = format!("{:.1} fps, unpaced {added:+.2} ms", run.frame_rate);
                (run.limit_error <= 0.001 && added <= 0.2, text)
            }
            Self::Cadence { slack } => {
                let (over, uneven) = (run.latency - run.floor, run.uneven * 100.0);
                let text = format!("floor + {over:.2} ms, {uneven:.2}% uneven");
                (over <= millis(slack) && uneven < 1.0, text)
            }
        }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&match *self {
            Self::Ratio { latency, rate } => format!("{latency:.3} at {:.1}%", rate * 100.0),
            Self::Flip { slack, missed } if missed.is_finite() => {
                format!(
                    "floor + {:.2} ms, under {}% missed",
                    millis(slack),
                    missed * 100.0
                )
            }
            Self::Flip { slack, .. } => format!("floor + {:.2} ms", millis(slack)),
            Self::Limit => "0.1% off, 99% within 0.1 ms".into(),
            Self::FullRate => "the limit, unpaced +0.20 ms".into(),
            Self::Cadence { slack } => format!("floor + {:.2} ms, under 1% uneven", millis(slack)),
        })
    }
}
