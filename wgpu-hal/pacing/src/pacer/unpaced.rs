//! Measures what sleeping costs, by running each frame's work through a loop that never sleeps.

use super::frame::{Call, Frame};
use super::habit::Habit;
use super::stages::Took;
use crate::time::{Span, Time};

/// No swapchain has more images.
const DEEPEST: usize = 8;
/// A pipelined loop has so many frames on their way beyond those that the swapchain allows.
const ON_THE_CPU: usize = 2;
/// Another window waits behind the whole queue, and gets about this many submits through each time.
const OTHER_TURNS: f64 = 0.9;
const MEMORY: f64 = 16.0;

/// What holds the loop back, beside its own work.
#[derive(Clone, Copy, Debug)]
pub(super) struct Outlet {
    /// How many frames may be on their way at once.
    pub images: usize,
    /// The display's interval between frames, if it has a known one.
    pub beat: Option<Span>,
}

/// The modelled loop's times, on a clock of its own.
#[derive(Default)]
pub(super) struct Unpaced {
    wake: Time,
    main_free: Time,
    handed_over: Time,
    renderer_free: Time,
    /// Whether the main thread has been seen to leave a frame waiting and go on.
    runs_ahead: bool,
    /// Whether a present waits until its frame is drawn.
    presents: Habit,
    gpu_free: Time,
    /// How many submits another window may yet get through.
    other_turns: f64,
    /// When it delivered its latest frames, newest first.
    delivered: [Time; DEEPEST],
    /// When the real loop delivered its latest. `None` if the next one starts a new comparison.
    really_delivered: Option<Time>,
    /// Time by which the real loop has caught up, and that it may lose again for nothing. Below
    /// zero it is behind for another reason, and a sleep would keep it from catching up.
    lead: Span,
    /// Sleep that has not shown as a cost, and still may.
    slept: Span,
    /// Whether the latest frame waited for an image of an unknown display.
    was_held: bool,
    /// Its latest interval between frames, and their mean.
    pub interval: Span,
    pub mean_interval: Span,
    /// Whether a full queue held up its latest frame.
    pub was_full: bool,
}

impl Unpaced {
    /// The next frame is not to be compared with the one before.
    pub fn interrupt(&mut self) {
        self.really_delivered = None;
    }

    /// Runs a frame that was really `delivered` then, and returns the time that sleeping lost on it.
    pub fn cost(&mut self, frame: &Frame, took: Took, outlet: Outlet, delivered: Time) -> Span {
        self.run(frame, took, outlet);
        match self.mean_interval == Span::ZERO {
            true => self.mean_interval = took.cpu().max(took.gpu),
            false => self.mean_interval.approach(self.interval, MEMORY),
        }
        let previous = self.really_delivered.replace(delivered);
        let Some(previous) = previous.filter(|_| !frame.idled) else {
            (self.lead, self.slept) = (Span::ZERO, Span::ZERO);
            return Span::ZERO;
        };
        let furthest = self.mean_interval * (outlet.images + ON_THE_CPU) as f64;
        let lost = delivered - previous - self.interval - self.lead;
        // A display whose beat is not known or not kept looks like a cost, but shows in a wait for
        // an image.
        let beat = outlet.beat.filter(|&beat| took.fits(beat));
        let is_held = beat.is_none() && frame.releases[Call::Acquire as usize].is_some();
        let was_held = std::mem::replace(&mut self.was_held, is_held);
        // Where frames take turns, a wait for one is a loss only after a frame that came late for
        // its own, and nothing is made up.
        let takes_turns = took.takes_turns && beat.is_none();
        let lost = lost * f64::from(!(takes_turns && is_held && was_held));
        // The model is never exact, but nothing can be lost that was not slept.
        self.slept += frame.plan.paced;
        let cost = lost.min(self.slept).or_zero();
        let lead = (cost - lost).clamp(Span::ZERO - self.mean_interval, furthest.or_zero());
        self.lead = lead * f64::from(!takes_turns);
        self.slept = (self.slept - cost).min(furthest) * f64::from(takes_turns || !is_held);
        // With no queue left in the model, earlier sleep has cost all that it will.
        if self.delivered[0] - self.wake <= took.floor() {
            self.slept = self.slept * 0.5;
        }
        cost
    }

    fn run(&mut self, frame: &Frame, took: Took, outlet: Outlet) {
        self.wake = self.main_free.max(self.wake + frame.plan.interval);
        let oldest = |frames: usize| self.delivered[frames.clamp(1, DEEPEST) - 1];
        let unhindered = self.wake + took.simulation;
        if !took.pipelined {
            self.wake = self.wake.max(oldest(outlet.images));
        }
        // A display keeps one image for itself. Rendering goes on without one until the acquire.
        let image_free = match outlet.beat {
            _ if took.takes_turns => oldest(1) - took.until_acquire,
            Some(_) => oldest(outlet.images - 1) - took.until_acquire.min(took.render).or_zero(),
            None => oldest(outlet.images),
        };
        let handed_over = (self.wake + took.simulation).max(self.renderer_free);
        let start = handed_over.max(image_free);
        self.was_full = start > unhindered;
        self.other_turns = (self.other_turns + OTHER_TURNS / outlet.images as f64).min(OTHER_TURNS);
        let turn = self
            .other_turns
            .min(f64::from(frame.gpu.longest_other > Span::ZERO));
        self.other_turns -= turn;
        let others = frame.gpu.longest_other * turn;
        self.gpu_free = (self.gpu_free + others).max(start + took.lead) + took.gpu;
        (self.presents).observe(frame.present.is_some_and(|(_, end)| end >= frame.gpu.end));
        self.renderer_free = match self.presents.holds() && frame.present_waited_for_gpu() {
            true => self.gpu_free.max(start + took.render),
            false => start + took.render,
        } + took.clean_up;
        let previous = std::mem::replace(&mut self.handed_over, handed_over);
        self.runs_ahead |= took.runs_ahead;
        self.main_free = match took.pipelined {
            true if self.runs_ahead => previous.max(self.wake + took.simulation),
            true => handed_over + took.hand_over,
            false => self.renderer_free,
        };
        let delivered = self
            .gpu_free
            .max(self.delivered[0] + outlet.beat.unwrap_or_default());
        self.interval = delivered - self.delivered[0];
        self.delivered.rotate_right(1);
        self.delivered[0] = delivered;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::time::at;

    /// The total cost in ms of 100 frames of 4 ms on the CPU and 10 on the GPU.
    fn cost(interval: f64, slept: i64, beat: Option<i64>) -> f64 {
        let [half, gpu] = [2, 10].map(Span::millis);
        let took = Took {
            simulation: half,
            render: half,
            lead: half,
            gpu,
            ..Took::default()
        };
        let outlet = Outlet {
            images: 3,
            beat: beat.map(Span::millis),
        };
        let (mut unpaced, mut frame) = (Unpaced::default(), Frame::default());
        frame.plan.paced = Span::millis(slept);
        let mut run = |n| unpaced.cost(&frame, took, outlet, at(f64::from(n) * interval));
        (0..=100).map(|n| run(n) / Span::millis(1)).sum()
    }

    #[test]
    fn idle_gpu_time_is_a_cost_unless_the_display_would_have_left_it() {
        assert_eq!(cost(10.0, 6, None), 0.0);
        assert_eq!(cost(11.0, 7, None), 100.0);
        assert_eq!(cost(20.0, 16, Some(20)), 0.0);
    }

    #[test]
    fn a_loop_that_did_not_sleep_has_no_cost() {
        assert_eq!(cost(15.0, 0, None), 0.0);
    }
}
