//! From frames' times to the figures of a run.

use std::fmt;
use std::time::Duration;

use crate::stopwatch::Times;

/// Times are means in milliseconds, and rates are frames a second.
pub struct Figures {
    /// From the input to the end of the GPU's work.
    latency: f64,
    latency_p99: f64,
    /// Waiting for the render thread, for a free image and for the GPU.
    queued: f64,
    rate: f64,
    /// The rate over the slowest hundredth of the frames.
    low_rate: f64,
    simulation: f64,
    pub render: f64,
    pub gpu: f64,
}

fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

fn sorted(mut values: Vec<f64>) -> Vec<f64> {
    values.sort_unstable_by(f64::total_cmp);
    values
}

impl Figures {
    pub const HEADING: &str =
        "latency      p99   queued      fps   1% low     main   render      GPU";

    /// The first of `frames` is only what the second waits for, so there must be two.
    pub fn new(frames: &[Times]) -> Self {
        let each = |time: fn(&Times, &Times) -> Duration| {
            let pairs = frames.windows(2);
            Vec::from_iter(pairs.map(|p| time(&p[0], &p[1]).as_secs_f64() * 1e3))
        };
        let latencies = sorted(each(|_, it| it.drawn - it.input));
        let intervals = sorted(each(|before, it| it.drawn - before.drawn));
        let count = latencies.len();
        Self {
            latency: mean(&latencies),
            latency_p99: latencies[(count * 99).div_ceil(100) - 1],
            queued: mean(&each(|before, it| {
                let for_gpu = before.drawn.saturating_duration_since(it.submitted);
                (it.extracted - it.simulated) + it.blocked + for_gpu
            })),
            rate: 1e3 / mean(&intervals),
            low_rate: 1e3 / mean(&intervals[count - count.div_ceil(100)..]),
            simulation: mean(&each(|_, it| it.simulated - it.input)),
            render: mean(&each(|_, it| it.submitted - it.extracted - it.blocked)),
            gpu: mean(&each(|before, it| {
                it.drawn - it.submitted.max(before.drawn)
            })),
        }
    }

    /// These figures as shares of `off`'s.
    pub fn against(&self, off: &Self) -> String {
        format!(
            "on keeps {:.1}% of the frame rate and {:.1}% of the 1% low, at {:.0}% of the latency",
            self.rate / off.rate * 100.0,
            self.low_rate / off.low_rate * 100.0,
            self.latency / off.latency * 100.0,
        )
    }
}

impl fmt::Display for Figures {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let waits = [self.latency, self.latency_p99, self.queued];
        let work = [self.simulation, self.render, self.gpu];
        let all = [&waits[..], &[self.rate, self.low_rate], &work].concat();
        let cells = Vec::from_iter(all.iter().map(|figure| format!("{figure:7.2}")));
        f.write_str(&cells.join("  "))
    }
}
