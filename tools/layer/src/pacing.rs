//! What a driver that paces could do: start a frame so that its first submit finds the GPU just
//! free, and its picture is ready just before the vblank.
//!
//! It is a pure model, written from the specification's account of the sleep. It says nothing of
//! how NVIDIA's driver behaves.

use std::collections::VecDeque;
use std::time::Duration;

use latency_test_protocol::{Refresh, Timestamp};

use crate::scanout::flip_time;

/// How many frames the estimates look back on.
const RECENT: usize = 9;
/// How much early a frame is meant to be for the GPU, and for a vblank, which costs more to miss.
const EARLY_FOR_GPU: Duration = Duration::from_micros(500);
const EARLY_FOR_VBLANK: Duration = Duration::from_micros(1500);

/// The submits between two presents.
#[derive(Clone, Copy)]
pub struct Work {
    /// When the first was made.
    pub submitted: Timestamp,
    /// Whether any carried a frame's id.
    pub tagged: bool,
}

#[derive(Default)]
struct Recent(VecDeque<Duration>);

impl Recent {
    fn push(&mut self, time: Duration) {
        self.0.truncate(RECENT - 1);
        self.0.push_front(time);
    }

    fn median(&self) -> Duration {
        let mut sorted = Vec::from_iter(self.0.iter().copied());
        sorted.sort();
        sorted.get(sorted.len() / 2).copied().unwrap_or_default()
    }
}

/// One swapchain's frames, as a driver sees them.
#[derive(Default)]
pub struct Pacing {
    vblanks: Option<Refresh>,
    /// The end of the sleep that the next present follows.
    woke: Option<Timestamp>,
    tagged: bool,
    /// The first submit of each presented frame that the GPU has not finished.
    drawing: VecDeque<Timestamp>,
    finished: Progress,
    /// From the sleep's end to the first submit.
    cpu: Recent,
    gpu: Recent,
}

/// When a frame leaves the GPU, and when it flips.
#[derive(Clone, Copy, Default)]
struct Progress {
    drawn: Timestamp,
    flip: Option<Timestamp>,
}

impl Pacing {
    pub fn new(vblanks: Option<Refresh>) -> Self {
        Self {
            vblanks,
            ..Self::default()
        }
    }

    pub fn woke(&mut self, time: Timestamp) {
        self.woke = Some(time);
    }

    pub fn presented(&mut self, work: Option<Work>, now: Timestamp) {
        let submitted = work.map_or(now, |work| work.submitted);
        self.tagged = work.is_some_and(|work| work.tagged);
        self.drawing.push_back(submitted);
        if let Some(woke) = self.woke.take() {
            self.cpu.push(submitted - woke);
        }
    }

    /// The GPU has finished the oldest presented frame.
    pub fn drawn(&mut self, now: Timestamp) {
        if let Some(submitted) = self.drawing.pop_front() {
            self.gpu.push(now - submitted.max(self.finished.drawn));
            self.finished = self.follow(self.finished, now);
        }
    }

    fn follow(&self, before: Progress, drawn: Timestamp) -> Progress {
        let flip = (self.vblanks).map(|refresh| flip_time(refresh, before.flip, drawn));
        Progress { drawn, flip }
    }

    /// Whether the latest frame's submits carried its id.
    pub fn is_tagged(&self) -> bool {
        self.tagged
    }

    fn period(&self) -> Duration {
        self.vblanks
            .map_or(Duration::ZERO, |refresh| match refresh {
                Refresh::Fixed(period) | Refresh::Variable(period) => period,
            })
    }

    /// The interval between frames when the GPU or the display sets it.
    pub fn frame_time(&self) -> Duration {
        self.gpu.median().max(self.period())
    }

    /// When the next frame should start.
    pub fn just_in_time(&self, now: Timestamp) -> Timestamp {
        let (cpu, gpu) = (self.cpu.median(), self.gpu.median());
        let last = self
            .drawing
            .iter()
            .fold(self.finished, |before, &submitted| {
                self.follow(before, (submitted.max(before.drawn) + gpu).max(now))
            });
        let for_gpu = last.drawn - (cpu + EARLY_FOR_GPU);
        // A GPU that cannot keep up with the display would only lose frames by waiting for it.
        let flip = last.flip.filter(|_| gpu < self.period());
        let for_display = flip.map(|flip| flip + self.period() - (cpu + gpu + EARLY_FOR_VBLANK));
        now.max(for_gpu).max(for_display.unwrap_or(now))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const fn ms(count: u64) -> Duration {
        Duration::from_millis(count)
    }

    /// The last frame's latency and interval, in a loop whose first ten frames do not sleep.
    fn settle(vblanks: Option<Refresh>, cpu: Duration, gpu: Duration) -> [Duration; 2] {
        let mut pacing = Pacing::new(vblanks);
        let (mut now, mut last) = (Timestamp(0), Progress::default());
        let (mut pending, mut result) = (VecDeque::new(), [Duration::ZERO; 2]);
        let shown = |frame: Progress| frame.flip.unwrap_or(frame.drawn);
        for frame in 0..60 {
            while let Some(drawn) = pending.pop_front_if(|drawn| *drawn <= now) {
                pacing.drawn(drawn);
            }
            let start = if frame < 10 {
                now
            } else {
                pacing.just_in_time(now)
            };
            pacing.woke(start);
            now = start + cpu;
            let work = Work {
                submitted: now,
                tagged: false,
            };
            pacing.presented(Some(work), now);
            let next = pacing.follow(last, now.max(last.drawn) + gpu);
            pending.push_back(next.drawn);
            (result, last) = ([shown(next) - start, shown(next) - shown(last)], next);
        }
        result
    }

    #[test]
    fn a_backlog_drains_and_the_slowest_stage_sets_the_rate() {
        let vsync = Some(Refresh::Fixed(ms(16)));
        let gpu_bound = [ms(2 + 10) + EARLY_FOR_GPU, ms(10)];
        assert_eq!(settle(None, ms(2), ms(10)), gpu_bound);
        assert_eq!(settle(None, ms(10), ms(2)), [ms(12), ms(10)]);
        let display_bound = [ms(2 + 5) + EARLY_FOR_VBLANK, ms(16)];
        assert_eq!(settle(vsync, ms(2), ms(5)), display_bound);
        assert_eq!(settle(vsync, ms(2), ms(32))[1], ms(32));
    }
}
