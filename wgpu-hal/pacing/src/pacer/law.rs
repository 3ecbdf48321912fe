//! The control law. A frame passes the render thread, the GPU and the display in turn, and each
//! takes one frame at a time. Predict when each will be free of the frames in flight, and wake so
//! that the next frame reaches none of them early.

use super::delay::WAKE_UP;
use super::ledger::Ledger;
use super::lookout::Finish;
use super::record::{Flip, Record, Stage};
use super::refresh::Refresh;
use super::stages::Stages;
use super::{LONGEST_SLEEP, Span, Time};

/// A frame is early for the render thread by this much, to cover waking that thread.
const THREAD_WAKE: Span = Span::micros(150);
/// The margin, in mean errors of the forecasts. It leaves a stage briefly idle on about one
/// frame in three, where a percent of frame rate buys about three of latency.
const STAGE_MARGIN: f64 = 0.6;
/// A frame late for its flip loses a whole refresh, so the display gets margin for the tails.
const DISPLAY_MARGIN: f64 = 3.0;
/// Covers a sleep or a timestamp that the scheduler delays.
const DISPLAY_SLACK: Span = Span::micros(650);
/// Stages this close to the refresh period need all the time they can get.
const NEARLY_A_REFRESH: f64 = 0.97;
/// With a larger error in the GPU's forecast, polling would mostly miss the end.
const FORESEEABLE: Span = Span::micros(200);

/// When a stage will be free, and the likely error in that.
#[derive(Clone, Copy)]
struct Free {
    at: Time,
    error: Span,
}

impl Free {
    fn known(at: Time) -> Self {
        let error = Span::ZERO;
        Self { at, error }
    }

    fn later(self, other: Self) -> Self {
        if other.at > self.at { other } else { self }
    }

    fn after(self, work: Span, error: Span) -> Self {
        Self {
            at: self.at + work,
            error: self.error.hypot(error),
        }
    }

    /// Work that should have ended and has not is the longer, the longer it has overrun.
    fn still_running(self, now: Time) -> Self {
        self.later(Self::known(now + (now - self.at) * 0.5))
    }

    /// The time to wake for a frame that takes `lead`, give or take `error`, to get here.
    fn wake(self, lead: Span, error: Span) -> Time {
        self.at - lead - self.error.hypot(error) * STAGE_MARGIN
    }
}

/// The stages' states as the frames in flight pass through them.
struct Pipeline<'a> {
    ledger: &'a Ledger,
    stages: &'a Stages,
    now: Time,
    renderer: Free,
    renderer_taken: bool,
    gpu: Free,
}

impl Pipeline<'_> {
    /// Runs one frame through the render thread and the GPU, and returns when it will be drawn.
    fn pass(&mut self, frame: &Record) -> Option<Time> {
        let (stages, id) = (self.stages, frame.id);
        // The application may well hold on to a frame that it has finished while it waits for the
        // next, so do not count on being told.
        let submitted_all = frame.stage >= Stage::Presented || frame.submits >= stages.submits;
        let start = match frame.started() {
            Some(start) => Free::known(start + frame.blocked_rendering()),
            None if frame.stage == Stage::Ended => return None,
            None => {
                let simulated = frame.simulation_end;
                let simulated = simulated.unwrap_or(frame.wake + stages.simulation(id));
                let start = Free::known(simulated).later(self.renderer);
                match self.renderer_taken {
                    true => start.later(Free::known(self.now)),
                    false => start,
                }
            }
        };
        self.renderer_taken |= !submitted_all && frame.stage == Stage::Rendering;
        self.renderer = match frame.last_call.filter(|_| submitted_all) {
            Some(last_call) => Free::known(last_call),
            None => start.after(stages.render.low(id), stages.render.error()),
        };

        let pending_since = self.ledger.pending_since(id);
        if submitted_all && pending_since.is_none() {
            return frame.gpu_done;
        }
        let (work, error) = (stages.gpu.low(id), stages.gpu.error());
        let resumes = self
            .gpu
            .later(Free::known(pending_since.unwrap_or(Time::LONG_AGO)));
        self.gpu = resumes.after((work - frame.gpu_net.busy).or_zero(), error);
        if !submitted_all {
            let ready = start.after(stages.lead(id), stages.lead.error());
            self.gpu = self.gpu.later(ready.after(work, error));
        }
        if pending_since.is_some() {
            self.gpu = self.gpu.still_running(self.now);
        }
        Some(self.gpu.at)
    }
}

/// The earliest time at which the next frame can start and then wait nowhere. Ask again whenever
/// something happens, and when that time comes.
pub(super) fn wake_time(ledger: &Ledger, stages: &Stages, refresh: &Refresh, now: Time) -> Time {
    if stages.submits == 0 {
        // Nothing is known yet. One frame on the GPU and one behind it keep any loop at full rate.
        let drawing = ledger.frames.iter().filter(|frame| frame.pending > 0);
        return match drawing.count() {
            0 | 1 => Time::LONG_AGO,
            _ => now + LONGEST_SLEEP,
        };
    }
    let mut pipeline = Pipeline {
        ledger,
        stages,
        now,
        renderer: Free::known(Time::LONG_AGO),
        renderer_taken: false,
        gpu: Free::known(ledger.gpu_done),
    };
    let mut grid = refresh.grid();
    for frame in &ledger.frames {
        let drawn = pipeline.pass(frame).unwrap_or(Time::LONG_AGO);
        match (&mut grid, frame.flip) {
            (Some(grid), Flip::Awaited) => grid.flip = grid.next_flip().max(drawn).max(now),
            (Some(grid), _) if frame.stage < Stage::Presented => {
                grid.flip = grid.next_flip().max(drawn);
            }
            _ => {}
        }
    }

    let next = ledger.newest.next();
    let to_renderer = stages.simulation(next);
    let to_gpu = to_renderer + stages.lead(next);
    let to_gpu_error = stages.simulation.error().hypot(stages.lead.error());
    let mut wake = pipeline
        .renderer
        .wake(to_renderer + THREAD_WAKE, stages.simulation.error());
    wake = wake.max(pipeline.gpu.wake(to_gpu, to_gpu_error) - stages.delay.head_start(next));

    if let Some(grid) = grid {
        // Aiming at a flip idles the other stages, which is free only if they keep up with the
        // display. If they do not, just avoid finishing while the frame before is still queued.
        let keeps_up = stages.bottleneck(next) < grid.period * NEARLY_A_REFRESH;
        let target = if keeps_up {
            grid.next_flip()
        } else {
            grid.flip
        };
        let error = to_gpu_error.hypot(stages.gpu.error());
        let margin = grid.margin + DISPLAY_SLACK + error * DISPLAY_MARGIN;
        wake = wake.max(target - margin - to_gpu - stages.gpu.high(next));
    }
    wake
}

/// The end of the frame on the GPU, if that is worth polling for: it can be foreseen, and it is the
/// GPU that holds the loop back rather than the CPU or another `pace`.
pub(super) fn finish(ledger: &Ledger, stages: &Stages, pace: Span) -> Option<Finish> {
    let frame = ledger.drawing()?;
    let id = frame.id;
    if stages.gpu.error() > FORESEEABLE || stages.gpu.at(id) < stages.bottleneck(id).max(pace) {
        return None;
    }
    let since_closing = frame.finished_submits().checked_sub(stages.closing?)?;
    let resumed = ledger.pending_since(id)?.max(ledger.gpu_done);
    Some(Finish {
        at: resumed + stages.gpu.low(id) - frame.gpu_net.busy - WAKE_UP,
        is_next: since_closing == 0,
    })
}
