//! Where each frame's time went.

use std::collections::VecDeque;
use std::fmt;
use std::time::Duration;

use crate::ids::FrameId;
use crate::refresh::{Refresh, RefreshSource};

/// What sets the frame rate.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Bottleneck {
    /// The game's own threads. A lower resolution would not help.
    Cpu,
    /// The GPU. A lower resolution would help.
    Gpu,
    /// The display's refresh rate, under vsync.
    Display,
    /// The frame limit.
    Limit,
}

impl fmt::Display for Bottleneck {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Cpu => "the CPU",
            Self::Gpu => "the GPU",
            Self::Display => "the display",
            Self::Limit => "the limit",
        })
    }
}

/// One frame's timings. What was not measured is `None`.
///
/// With one submit a frame, `simulation`, `render_submit`, `queue_wait`, `gpu` and `flip` add up to
/// about `latency`. With several, the GPU's time overlaps the renderer's.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct FrameReport {
    /// The frame.
    pub id: FrameId,
    /// When it woke, counted from the device's creation.
    pub start: Option<Duration>,
    /// The time since the frame before it woke.
    pub interval: Option<Duration>,
    /// How long it slept first. That is not part of its latency.
    pub sleep: Option<Duration>,
    /// From waking to the end of the simulation.
    pub simulation: Option<Duration>,
    /// Recording and submitting, without the time blocked in the driver.
    pub render_submit: Option<Duration>,
    /// The time inside the present call.
    pub present: Option<Duration>,
    /// Waiting for the render thread, for a swapchain image and for the GPU.
    pub queue_wait: Option<Duration>,
    /// The GPU's time on its submits.
    pub gpu: Option<Duration>,
    /// From the GPU's start on its first submit to the end of its last, gaps included.
    pub gpu_span: Option<Duration>,
    /// From the end of the GPU's work to the flip. It needs present timing or present wait.
    pub flip: Option<Duration>,
    /// From waking to the flip or, where that is unknown, to the end of the GPU's work.
    pub latency: Option<Duration>,
    /// The step that `Frame::delta` gave it. A frame that the fork runs has none.
    pub delta: Option<Duration>,
    /// The game's step, less the time between this frame's flip and the one before, in
    /// milliseconds. The step is `delta` or, in a frame that has none, the time between the two
    /// frames' starts. Positive means that the picture jumped too far. It needs flip times.
    pub animation_error_ms: Option<f64>,
    /// The refreshes before its flip that showed no new frame, beyond those that the frame limit
    /// asks for. It needs flip times and a fixed refresh rate.
    pub stutters: Option<u32>,
    /// What kept it from coming sooner.
    pub bottleneck: Option<Bottleneck>,
}

/// The last 120 frames at a glance, for a HUD.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Summary {
    /// How many frames it covers.
    pub frames: usize,
    /// Their rate, in frames a second.
    pub frame_rate: Option<f64>,
    /// Each timing's mean over the frames that have it. The animation error is taken without its
    /// sign. `id`, `start`, `stutters` and `bottleneck` are the newest frame's.
    pub mean: FrameReport,
    /// The highest latency among them.
    pub worst_latency: Option<Duration>,
    /// The latency that 99% of them stay within.
    pub p99_latency: Option<Duration>,
    /// The 1% low: the rate over the slowest hundredth of them, in frames a second.
    pub low_frame_rate: Option<f64>,
    /// The share of the frame rate that sleeping has lately cost, as the pacer measures it:
    /// 0.01 is one percent. While the guard has paused pacing, it is the cost that the guard found.
    /// `None` while the mode is off.
    pub cost: Option<f64>,
    /// The display's refresh rate in hertz, if that is known.
    pub refresh_rate: Option<f64>,
    /// Where it is known from.
    pub refresh_source: Option<RefreshSource>,
    /// The refreshes among them that showed no new frame. `None` where that cannot be seen.
    pub stutters: Option<u32>,
    /// The share of them with an animation error over 1 ms. `None` where that cannot be seen.
    pub jerks: Option<f64>,
    /// What held most of them back.
    pub bottleneck: Option<Bottleneck>,
    /// The share of their time in which the GPU worked on them: 1.0 is all of it.
    pub gpu_busy: Option<f64>,
}

impl Summary {
    /// Whether the latencies end at the GPU's end, because no flip was timed. Under vsync the time
    /// to the screen can then be several refreshes longer.
    pub fn latency_ends_at_gpu(&self) -> bool {
        self.mean.latency.is_some() && self.mean.flip.is_none()
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.frame_rate {
            Some(rate) => write!(f, "{rate:.1} fps")?,
            None => write!(f, "no frames yet")?,
        }
        if let Some(low) = self.low_frame_rate {
            write!(f, " (1% low {low:.1})")?;
        }
        let mean = &self.mean;
        let latency = match self.latency_ends_at_gpu() {
            true => "latency to the GPU's end",
            false => "latency",
        };
        for (name, time) in [
            (latency, mean.latency),
            ("p99", self.p99_latency),
            ("queued", mean.queue_wait),
            ("GPU", mean.gpu),
            ("sleep", mean.sleep),
        ] {
            if let Some(time) = time {
                write!(f, ", {name} {:.1} ms", time.as_secs_f64() * 1e3)?;
            }
        }
        if let Some(cost) = self.cost {
            write!(f, ", cost {:.1}%", cost * 100.0)?;
        }
        if let Some((rate, source)) = self.refresh_rate.zip(self.refresh_source) {
            write!(f, ", {rate:.2} Hz {source}")?;
        }
        if let Some(stutters) = self.stutters {
            write!(f, ", stutters {stutters}")?;
        }
        match self.bottleneck {
            Some(bottleneck) => write!(f, ", held back by {bottleneck}"),
            None => Ok(()),
        }
    }
}

/// The newest reports, oldest first.
#[derive(Default)]
pub(crate) struct History(VecDeque<FrameReport>);

impl History {
    const LENGTH: usize = 120;

    pub fn push(&mut self, report: FrameReport) {
        match self.0.len() {
            0 => self.0.reserve_exact(Self::LENGTH),
            Self::LENGTH => drop(self.0.pop_front()),
            _ => {}
        }
        self.0.push_back(report);
    }

    pub fn after(&self, seen: FrameId) -> Vec<FrameReport> {
        self.0.iter().filter(|r| r.id > seen).copied().collect()
    }

    /// The highest two values of a timing, highest first.
    fn highest(&self, timing: fn(&FrameReport) -> Option<Duration>) -> [Option<Duration>; 2] {
        let times = self.0.iter().map(timing);
        times.fold([None; 2], |[first, second], time| {
            [first.max(time), second.max(first.min(time))]
        })
    }

    fn commonest_bottleneck(&self) -> Option<Bottleneck> {
        use Bottleneck::{Cpu, Display, Gpu, Limit};
        let count = |kind| self.0.iter().filter(|r| r.bottleneck == Some(kind)).count();
        let counts = [Cpu, Gpu, Display, Limit].map(|kind| (kind, count(kind)));
        let seen = counts.into_iter().filter(|&(_, count)| count > 0);
        Some(seen.max_by_key(|&(_, count)| count)?.0)
    }

    pub fn summary(&self, cost: Option<f64>, refresh: Option<Refresh>) -> Summary {
        let mean = |timing: fn(&FrameReport) -> Option<Duration>| {
            let known = self.0.iter().filter_map(timing);
            let (sum, count) = known.fold((Duration::ZERO, 0), |(sum, n), t| (sum + t, n + 1));
            sum.checked_div(count)
        };
        let errors = self.0.iter().filter_map(|r| r.animation_error_ms);
        let jerks = errors.clone().filter(|error| error.abs() > 1.0).count();
        let (error, count) = errors.fold((0.0, 0.0), |(sum, n), e| (sum + e.abs(), n + 1.0));
        let mean = FrameReport {
            delta: mean(|r| r.delta),
            animation_error_ms: (count > 0.0).then(|| error / count),
            interval: mean(|r| r.interval),
            sleep: mean(|r| r.sleep),
            simulation: mean(|r| r.simulation),
            render_submit: mean(|r| r.render_submit),
            present: mean(|r| r.present),
            queue_wait: mean(|r| r.queue_wait),
            gpu: mean(|r| r.gpu),
            gpu_span: mean(|r| r.gpu_span),
            flip: mean(|r| r.flip),
            latency: mean(|r| r.latency),
            ..self.0.back().copied().unwrap_or_default()
        };
        let rate = |interval: Option<Duration>| {
            let interval = interval.filter(|interval| !interval.is_zero())?;
            Some(1.0 / interval.as_secs_f64())
        };
        // A hundredth of so few frames is one frame at most.
        let latencies = self.highest(|r| r.latency);
        Summary {
            frames: self.0.len(),
            frame_rate: rate(mean.interval),
            mean,
            worst_latency: latencies[0],
            p99_latency: latencies[self.0.len() / 100].or(latencies[0]),
            low_frame_rate: rate(self.highest(|r| r.interval)[0]),
            cost,
            refresh_rate: refresh.map(Refresh::hertz),
            refresh_source: refresh.map(|refresh| refresh.source),
            stutters: (self.0.iter().filter_map(|r| r.stutters)).reduce(u32::saturating_add),
            jerks: (count > 0.0).then(|| jerks as f64 / count),
            bottleneck: self.commonest_bottleneck(),
            gpu_busy: (mean.gpu.zip(rate(mean.interval)))
                .map(|(gpu, rate)| (gpu.as_secs_f64() * rate).min(1.0)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_summary_rolls_and_leaves_unknowns_out() {
        let mut history = History::default();
        assert_eq!(history.summary(None, None), Summary::default());
        for id in 1..=200 {
            history.push(FrameReport {
                id: FrameId(id),
                interval: Some(Duration::from_millis(match id {
                    ..=80 => 50,
                    100 => 20,
                    101..=110 => 9,
                    _ => 10,
                })),
                latency: (id % 2 == 0).then(|| Duration::from_millis(id)),
                ..FrameReport::default()
            });
        }
        let summary = history.summary(Some(0.012), None);
        assert_eq!((summary.frames, summary.mean.id), (120, FrameId(200)));
        assert_eq!(summary.worst_latency, Some(Duration::from_millis(200)));
        assert_eq!(
            summary.to_string(),
            "100.0 fps (1% low 50.0), latency to the GPU's end 141.0 ms, p99 198.0 ms, cost 1.2%"
        );
        assert_eq!(history.after(FrameId(197)).len(), 3);
    }
}
