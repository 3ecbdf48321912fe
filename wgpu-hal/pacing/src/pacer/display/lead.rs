//! How long before its flip a frame starts: the time that frames need, and the compositor's.

use crate::budget::Budget;
use crate::ids::FrameId;
use crate::pacer::frame::Frame;
use crate::pacer::pipeline::{Pipeline, Stages};
use crate::pacer::stats::{Mean, Window};
use crate::time::{Span, Time};

/// Needs are remembered for this long: the longest in each stretch.
const MEMORY: Span = Span::millis(61_000);
const STRETCH: Span = Span::millis(500);
const STRETCHES: usize = 122;
/// Covers what no need shows, such as a flip that was seen a little late.
const SPARE: Span = Span::micros(500);
/// So many frames in a row that are far slower than the display are another scene, such as loading.
const OTHER_SCENE: u32 = 8;

/// The time from a frame's planned start until it is ready to be shown.
#[derive(Default)]
pub(super) struct Need {
    /// The longest to allow for.
    pub time: Span,
    pub usual: Mean<64>,
    longest: Window<Span, STRETCHES>,
    stretch_ends: Time,
    /// The frames so far, had they started evenly, up to the start that is next.
    pipeline: Pipeline,
    start: Time,
    /// The latest frame that a full swapchain would not have covered either.
    hitch: Option<(FrameId, Time)>,
    /// Frames in a row that were slower than the display, and that waited for no image.
    slow_frames: u32,
    unblocked: u32,
}

impl Need {
    /// Learns from a frame that was to start `interval` after the last. A full swapchain `covers` so long a need.
    pub fn learn(
        &mut self,
        frame: &Frame,
        stages: &Stages,
        interval: Span,
        covers: Span,
        budget: Budget,
    ) {
        let ready = frame.ready();
        // A long frame delays those after it too. Passing them through a pipeline of our own shows
        // by how much, whether or not the real ones waited for the display.
        self.pipeline = self
            .pipeline
            .pass(self.start + frame.overslept, &stages.unblocked());
        let mut need = self.pipeline.gpu - self.start + (ready - frame.gpu.end);
        self.start = (self.start + interval).max(self.pipeline.gpu - covers.max(stages.floor()));
        self.unblocked = match frame.release() {
            Some(_) => 0,
            None => self.unblocked.saturating_add(1),
        };
        if frame.slept > Span::ZERO && self.unblocked > OTHER_SCENE {
            need = need.max(ready - frame.wake + frame.overslept);
        }
        self.slow_frames = match stages.busiest() > interval * 1.25 {
            true => self.slow_frames + 1,
            false => 0,
        };
        if self.slow_frames >= OTHER_SCENE {
            self.forget();
        }
        // A lone hitch that no lead could have covered says nothing of the next frames.
        if need > covers {
            let before = self.hitch.replace((frame.id, frame.wake));
            if before.is_none_or(|(id, at)| id.next() == frame.id || frame.wake - at > MEMORY) {
                return self.pipeline = Pipeline::default();
            }
        }
        self.usual.add(need);
        match self.longest.newest() {
            Some(longest) if frame.wake < self.stretch_ends && need <= *longest => return,
            Some(longest) if frame.wake < self.stretch_ends => *longest = need,
            _ => {
                self.longest.push(need);
                self.stretch_ends = frame.wake + STRETCH;
            }
        }
        let ranked = |rank| self.longest.longest(rank, |&need| need);
        // The further the longest needs are apart, the further the next may go beyond them.
        let spread = ranked(0) - ranked(7.min(self.longest.len() / 2));
        self.time = ranked(0)
            + spread * (1.0 / (1.0 + budget.percent() / 1.5))
            + SPARE.min(interval * 0.08);
    }

    pub fn forget(&mut self) {
        self.longest.keep_newest(0);
        self.pipeline = Pipeline::default();
    }
}

/// How long before a flip the compositor stops taking frames for it.
#[derive(Default)]
pub(super) struct Deadline {
    /// What frames have shown by being later than any before them.
    pub known: Span,
    /// What repeated misses suggest, which may also have been a throttled window, and until when.
    suspected: Option<(Span, Time)>,
    suspicions: i32,
    /// How long the latest frames waited for their flips.
    waits: Window<Span, 64>,
    last_miss: Option<Time>,
}

impl Deadline {
    /// Two misses within this time are no accident.
    const SOON: Span = Span::millis(2000);
    /// A suspicion holds for this long, and eight times as long each time that it comes back.
    const FIRST_SUSPICION: Span = Span::millis(8000);

    pub fn get(&self) -> Span {
        self.suspected
            .map_or(self.known, |(time, _)| time.max(self.known))
    }

    pub fn reset(&mut self, known: Span) {
        (self.known, self.suspected, self.suspicions) = (known, None, 0);
    }

    pub fn shown(&mut self, waited: Span, now: Time) {
        self.waits.push(waited);
        if self
            .suspected
            .take_if(|&mut (_, until)| until < now)
            .is_some()
        {
            self.suspicions = (self.suspicions + 1).min(3);
        }
    }

    /// The shortest recent wait, which the deadline cannot be longer than.
    pub fn at_most(&self) -> Span {
        self.waits.iter().copied().min().unwrap_or_default()
    }

    /// A frame missed a flip for which it was `early`.
    pub fn missed(&mut self, early: Span, period: Span, now: Time) {
        if early < self.get() {
            return;
        }
        let enough = early * 1.1 + (period * 0.125).min(SPARE * 2.0);
        let before = self.last_miss.replace(now);
        if self.waits.iter().all(|&waited| early < waited) {
            self.known = enough;
        } else if before.is_some_and(|before| now - before < Self::SOON) {
            let holds = Self::FIRST_SUSPICION * 8_f64.powi(self.suspicions);
            self.suspected = Some((enough, now + holds));
        }
    }
}
