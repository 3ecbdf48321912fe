//! Where each frame's time went.

use std::collections::VecDeque;
use std::fmt;
use std::time::Duration;

use crate::ids::FrameId;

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
    /// From the end of the GPU's work to the flip. It needs a FIFO mode and `VK_KHR_present_wait`.
    pub flip: Option<Duration>,
    /// From waking to the flip or, where that is unknown, to the end of the GPU's work.
    pub latency: Option<Duration>,
}

/// The last 120 frames at a glance, for a HUD.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Summary {
    /// How many frames it covers.
    pub frames: usize,
    /// Their rate, in frames a second.
    pub frame_rate: Option<f64>,
    /// Each timing's mean over the frames that have it. `id` and `start` are the newest frame's.
    pub mean: FrameReport,
    /// The highest latency among them.
    pub worst_latency: Option<Duration>,
    /// The latency that 99% of them stay within.
    pub p99_latency: Option<Duration>,
    /// The 1% low: the rate over the slowest hundredth of them, in frames a second.
    pub low_frame_rate: Option<f64>,
    /// The share of the frame rate that sleeping has lately cost, by the pacer's own estimate:
    /// 0.01 is one percent. `None` while the mode is off.
    pub cost: Option<f64>,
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
        for (name, time) in [
            ("latency", mean.latency),
            ("p99", self.p99_latency),
            ("queued", mean.queue_wait),
            ("GPU", mean.gpu),
            ("sleep", mean.sleep),
        ] {
            if let Some(time) = time {
                write!(f, ", {name} {:.1} ms", time.as_secs_f64() * 1e3)?;
            }
        }
        match self.cost {
            Some(cost) => write!(f, ", cost {:.1}%", cost * 100.0),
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

    pub fn summary(&self, cost: Option<f64>) -> Summary {
        let mean = |timing: fn(&FrameReport) -> Option<Duration>| {
            let known = self.0.iter().filter_map(timing);
            let (sum, count) = known.fold((Duration::ZERO, 0), |(sum, n), t| (sum + t, n + 1));
            sum.checked_div(count)
        };
        let mean = FrameReport {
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
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_summary_rolls_and_leaves_unknowns_out() {
        let mut history = History::default();
        assert_eq!(history.summary(None), Summary::default());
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
        let summary = history.summary(Some(0.012));
        assert_eq!((summary.frames, summary.mean.id), (120, FrameId(200)));
        assert_eq!(summary.worst_latency, Some(Duration::from_millis(200)));
        assert_eq!(
            summary.to_string(),
            "100.0 fps (1% low 50.0), latency 141.0 ms, p99 198.0 ms, cost 1.2%"
        );
        assert_eq!(history.after(FrameId(197)).len(), 3);
    }
}
