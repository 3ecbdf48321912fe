//! Short spells with no pacing, which show what sleeping costs beyond the gaps that can be seen.
//!
//! Part of a frame's time on the GPU may be unexplained: other threads and programs work there, and
//! with no timestamps all of it is. If that part is shorter in a trial, sleeping had lengthened it.

use std::collections::VecDeque;

use crate::pacer::stats::Window;
use crate::time::Span;

/// Frames that are compared, on each side.
const COMPARED: usize = 12;
/// Paced frames between two trials, at first and at most.
const FIRST_REST: u32 = 12;
const LONGEST_REST: u32 = 1024;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Phase {
    /// So many paced frames have been seen.
    Resting(u32),
    /// So many more unpaced ones are needed to fill the queue.
    Filling(u32),
    Comparing,
    /// So many paced frames have followed. With those before, they cancel a drift in the load.
    Checking(usize),
}

pub(super) struct Trials {
    phase: Phase,
    rest: u32,
    paced: Window<Span, { 2 * COMPARED }>,
    unpaced: Window<Span, COMPARED>,
    /// What each of the trials with today's `extra` found, and that figure's variance in ms².
    found: Window<(Span, f64), 16>,
    /// The cost of each paced frame that they show.
    pub hidden: Span,
    /// The margin that keeps that cost down.
    pub extra: Span,
}

fn mean_and_variance(samples: &VecDeque<Span>) -> (Span, f64) {
    let count = samples.len() as f64;
    let mean = samples.iter().copied().sum::<Span>() * (1.0 / count);
    let squares = samples
        .iter()
        .map(|&x| ((x - mean) / Span::millis(1)).powi(2));
    (mean, squares.sum::<f64>() / count / count)
}

impl Trials {
    pub fn new() -> Self {
        Self {
            phase: Phase::Resting(0),
            rest: FIRST_REST,
            paced: Window::default(),
            unpaced: Window::default(),
            found: Window::default(),
            hidden: Span::ZERO,
            extra: Span::ZERO,
        }
    }

    pub fn is_running(&self) -> bool {
        matches!(self.phase, Phase::Filling(_) | Phase::Comparing)
    }

    /// The load has changed, so what was found may no longer hold.
    pub fn start_over(&mut self) {
        (self.phase, self.rest) = (Phase::Resting(0), FIRST_REST);
        (self.hidden, self.extra) = (Span::ZERO, Span::ZERO);
        self.found.keep_newest(0);
        self.paced.keep_newest(0);
        self.unpaced.keep_newest(0);
    }

    /// Learns from a frame. A cost of `slight` a frame is not worth a trial. The queue takes
    /// `to_fill` frames to fill.
    pub fn learn(&mut self, unexplained: Span, in_trial: bool, slight: Span, to_fill: u32) {
        self.phase = match self.phase {
            Phase::Resting(_) | Phase::Checking(_) if in_trial => self.phase,
            Phase::Checking(COMPARED) => {
                self.conclude(slight);
                Phase::Resting(0)
            }
            Phase::Checking(frames) => {
                self.paced.push(unexplained);
                Phase::Checking(frames + 1)
            }
            Phase::Resting(frames) => {
                self.paced.push(unexplained);
                if mean_and_variance(&self.paced).0 <= slight {
                    // Timestamps explain it all, so no trial is needed and no extra margin.
                    (self.hidden, self.extra) = (Span::ZERO, self.extra * 0.97);
                    Phase::Resting(frames.saturating_add(1))
                } else if frames < self.rest {
                    Phase::Resting(frames + 1)
                } else {
                    Phase::Filling(to_fill)
                }
            }
            _ if !in_trial => self.phase,
            Phase::Filling(0) => Phase::Comparing,
            Phase::Filling(frames) => Phase::Filling(frames - 1),
            Phase::Comparing => {
                self.unpaced.push(unexplained);
                match self.unpaced.is_full() {
                    true => Phase::Checking(0),
                    false => Phase::Comparing,
                }
            }
        };
    }

    fn conclude(&mut self, slight: Span) {
        let [paced, unpaced] = [&*self.paced, &*self.unpaced].map(mean_and_variance);
        self.unpaced.keep_newest(0);
        self.found.push((paced.0 - unpaced.0, paced.1 + unpaced.1));
        let share = 1.0 / self.found.len() as f64;
        let cost = self.found.iter().map(|trial| trial.0).sum::<Span>() * share;
        let variance = self.found.iter().map(|trial| trial.1).sum::<f64>();
        let mut doubt = Span::millis(1) * (variance.sqrt() * share);
        // Work that comes in cycles varies from frame to frame, and yet not from trial to trial.
        if self.found.len() >= 3 {
            let spread = self.found.iter().map(|trial| (trial.0 - cost).abs());
            doubt = doubt.min(spread.sum::<Span>() * share);
        }
        self.hidden = (cost - doubt).or_zero();
        if cost - doubt > slight {
            (self.extra, self.rest) = (self.extra * 1.5 + cost, FIRST_REST);
            self.found.keep_newest(0);
        } else if cost + doubt < slight * 2.0 {
            self.extra = (self.extra - slight).or_zero();
            self.rest = (self.rest * 10).min(LONGEST_REST);
        } else {
            self.rest = (self.rest * 2).min(LONGEST_REST);
        }
    }
}
