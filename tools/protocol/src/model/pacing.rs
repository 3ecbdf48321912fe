//! What a driver that paces could do: start a frame so that its first submit finds the GPU just
//! free, and its picture is ready just before the vblank.
//!
//! It is a pure model, written from the specification's account of the sleep. It says nothing of
//! how NVIDIA's driver behaves.

use std::collections::VecDeque;
use std::time::Duration;

use super::scanout::flip_time;
use crate::{PresentMode, Refresh, Sleep, SleepMode, Timestamp};

/// How many frames the estimates look back on.
const RECENT: usize = 15;
/// How much early a frame is meant to be for the GPU, and for a vblank, which costs more to miss.
const EARLY_FOR_GPU: Duration = Duration::from_micros(200);
const EARLY_FOR_VBLANK: Duration = Duration::from_micros(600);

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

    fn longest(&self) -> Duration {
        self.0.iter().copied().max().unwrap_or_default()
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
    behaviour: Sleep,
    last_wake: Option<Timestamp>,
    vblanks: Option<Refresh>,
    /// The end of the sleep that the next present follows.
    woke: Option<Timestamp>,
    /// Whether the latest frame's submits carried its id.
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
    /// For a swapchain in `mode`, whose presents queue for `vblanks` as far as can be seen.
    pub fn new(behaviour: Sleep, mode: PresentMode, vblanks: Option<Refresh>) -> Self {
        let is_fifo = matches!(mode, PresentMode::FIFO | PresentMode::FIFO_RELAXED);
        Self {
            behaviour: match behaviour {
                Sleep::PacesWithoutFifo if is_fifo => Sleep::Idle,
                other => other,
            },
            vblanks,
            ..Self::default()
        }
    }

    /// When a sleep that is asked for `now` ends.
    pub fn sleep(&mut self, mode: SleepMode, now: Timestamp) -> Timestamp {
        let paced = match self.behaviour {
            _ if !mode.low_latency => now,
            Sleep::Idle | Sleep::Refused => now,
            Sleep::PacesTagged if !self.tagged => now,
            Sleep::TooLong => self.just_in_time(now) + self.gpu.median().max(self.period()),
            _ => self.just_in_time(now),
        };
        let has_interval = !mode.minimum_interval.is_zero()
            && (mode.low_latency || self.behaviour != Sleep::NoIntervalWhileOff);
        let last = self.last_wake.filter(|_| has_interval);
        let due = last.map_or(paced, |last| paced.max(last + mode.minimum_interval));
        (self.woke, self.last_wake) = (Some(due), Some(due));
        due
    }

    /// A frame is presented, after that `work`.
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

    fn period(&self) -> Duration {
        self.vblanks
            .map_or(Duration::ZERO, |refresh| match refresh {
                Refresh::Fixed(period) | Refresh::Variable(period) => period,
            })
    }

    /// When the next frame should start.
    fn just_in_time(&self, now: Timestamp) -> Timestamp {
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
        let lead = self.cpu.longest() + self.gpu.longest() + EARLY_FOR_VBLANK;
        let for_display = flip.map(|flip| flip + self.period() - lead);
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
        let mut pacing = Pacing::new(Sleep::Paces, PresentMode::FIFO, vblanks);
        let (mut now, mut last) = (Timestamp(0), Progress::default());
        let (mut pending, mut result) = (VecDeque::new(), [Duration::ZERO; 2]);
        let shown = |frame: Progress| frame.flip.unwrap_or(frame.drawn);
        for frame in 0..60 {
            while let Some(drawn) = pending.pop_front_if(|drawn| *drawn <= now) {
                pacing.drawn(drawn);
            }
            let mode = SleepMode {
                low_latency: frame >= 10,
                ..SleepMode::default()
            };
            let start = pacing.sleep(mode, now);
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
