//! The stopwatch on GL: a timestamp after each frame.
//!
//! No thread watches. It would have to make wgpu's context its own, and NVIDIA's driver waits until
//! the GPU is idle whenever a context changes threads.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use crate::device::timestamps::Timestamps;
use crate::device::wait::wait_for_submit;

/// The clocks are compared so often before a run and after it, and the quickest of each counts.
const COMPARISONS: usize = 8;

pub struct Stamps<'a> {
    device: &'a wgpu::Device,
    queue: &'a wgpu::Queue,
    timestamps: Timestamps,
    /// The submit of each timestamp so far.
    submitted: Mutex<Vec<wgpu::SubmissionIndex>>,
}

/// A time on the GPU's clock, and when it was seen on ours.
#[derive(Clone, Copy)]
struct Comparison {
    stamp: Duration,
    seen: Instant,
}

impl<'a> Stamps<'a> {
    pub fn new(device: &'a wgpu::Device, queue: &'a wgpu::Queue, frames: usize) -> Result<Self> {
        ensure!(
            device
                .features()
                .contains(wgpu::Features::TIMESTAMP_QUERY_INSIDE_ENCODERS),
            "on GL the benchmark needs timer queries, and this driver lacks GL_ARB_timer_query"
        );
        Ok(Self {
            device,
            queue,
            timestamps: Timestamps::new(device, frames + 2 * COMPARISONS),
            submitted: Mutex::default(),
        })
    }

    fn submitted(&self) -> MutexGuard<'_, Vec<wgpu::SubmissionIndex>> {
        (self.submitted.lock()).unwrap_or_else(PoisonError::into_inner)
    }

    /// Returns the timestamp's number.
    pub fn submit(&self, commands: Option<wgpu::CommandBuffer>) -> usize {
        let mut submitted = self.submitted();
        let (set, query) = self.timestamps.query(submitted.len());
        let mut encoder = self.device.create_command_encoder(&Default::default());
        encoder.write_timestamp(set, query);
        let buffers = commands.into_iter().chain([encoder.finish()]);
        submitted.push(self.queue.submit(buffers));
        submitted.len() - 1
    }

    pub fn wait(&self, frame: usize) -> Result<()> {
        self.wait_for_stamp(COMPARISONS + frame).map(drop)
    }

    fn wait_for_stamp(&self, number: usize) -> Result<Instant> {
        let submit = self.submitted()[number].clone();
        wait_for_submit(self.device, submit)?;
        Ok(Instant::now())
    }

    pub fn time<R>(&self, submit: impl FnOnce() -> Result<R>) -> Result<(R, Vec<Instant>)> {
        let compare = || -> Result<Vec<Instant>> {
            let seen = |_| self.wait_for_stamp(self.submit(None));
            (0..COMPARISONS).map(seen).collect()
        };
        let (before, result, after) = (compare()?, submit()?, compare()?);
        let stamps = self.timestamps.read(self.device, self.queue)?;
        let (first, rest) = stamps.split_at(COMPARISONS);
        let (frames, last) = rest.split_at(rest.len() - COMPARISONS);
        let ends = [quickest(first, &before), quickest(last, &after)];
        let times = frames.iter().map(|&stamp| on_our_clock(stamp, ends));
        Ok((result, times.collect()))
    }
}

fn quickest(stamps: &[Duration], seen: &[Instant]) -> Comparison {
    let all = (stamps.iter().zip(seen)).map(|(&stamp, &seen)| Comparison { stamp, seen });
    (all.min_by_key(|it| it.seen - it.stamp)).expect("there are comparisons")
}

/// The two clocks drift apart by up to a millisecond a minute.
fn on_our_clock(stamp: Duration, [first, last]: [Comparison; 2]) -> Instant {
    let whole = last.stamp.saturating_sub(first.stamp);
    let part = stamp.saturating_sub(first.stamp);
    first.seen + (last.seen - first.seen).mul_f64(part.div_duration_f64(whole).min(1.0))
}

#[cfg(test)]
mod tests {
    use latency_sim::ms;

    use super::*;

    #[test]
    fn a_late_comparison_and_drift_do_not_move_a_frame() {
        let start = Instant::now();
        let compare = |stamps: [f64; 2], seen: [f64; 2]| {
            quickest(&stamps.map(ms), &seen.map(|time| start + ms(time)))
        };
        let ends = [
            compare([0.0, 10.0], [505.0, 510.0]),
            compare([1010.0, 1020.0], [1512.0, 1530.0]),
        ];
        assert_eq!(on_our_clock(ms(510.0), ends), start + ms(1011.0));
    }
}
