//! The control law. A frame passes the render thread, the GPU and the display in turn, and each
//! takes one frame at a time. Predict when each will be free of the frames in flight, and when the
//! next frame must wake to get there just then.

use super::display::Grid;
use super::frame::{Frame, Stage};
use super::in_flight::InFlight;
use super::stages::Stages;
use crate::time::Time;

/// Within this many mean errors of its forecast end, work may as well end now as much later.
const NEARLY_DUE: f64 = 1.5;

/// When the next frame should wake, before any margin.
#[derive(Clone, Copy, Debug)]
pub(super) struct JustInTime {
    /// To reach the render thread and the GPU as they become free.
    pub for_queues: Time,
    /// When both will be through with everything. Any later wake could only idle them.
    pub idle: Time,
    /// To be drawn as the display takes its next frame.
    pub for_flip: Option<Time>,
    /// Whether these count on a submit that should have ended and has not been seen to.
    pub overdue: bool,
}

/// When the stages will be free, as the frames in flight pass through them.
struct Pipeline<'a> {
    in_flight: &'a InFlight,
    stages: &'a Stages,
    now: Time,
    renderer: Time,
    renderer_taken: bool,
    gpu: Time,
    overdue: bool,
}

impl Pipeline<'_> {
    /// Runs one frame through the render thread and the GPU, and returns when it will be drawn.
    fn pass(&mut self, frame: &Frame) -> Option<Time> {
        let (stages, id) = (self.stages, frame.id);
        // The application may well hold on to a frame that it has finished while it waits for the
        // next, so do not count on being told.
        let submitted_all = frame.stage >= Stage::Presented || frame.submits >= stages.submits;
        let start = match frame.started() {
            Some(start) => start + frame.blocked_rendering(),
            None if frame.stage == Stage::Ended => return None,
            None => {
                let simulated = frame.simulation_end;
                let simulated = simulated.unwrap_or(frame.wake + stages.simulation(id));
                let taken = self.renderer_taken.then_some(self.now);
                simulated
                    .max(self.renderer)
                    .max(taken.unwrap_or(Time::LONG_AGO))
            }
        };
        let turn = stages.turn(id).filter(|_| frame.submits == 0);
        let start = turn.map_or(start, |turn| start.max(self.gpu - turn));
        self.renderer_taken |= !submitted_all && frame.stage == Stage::Rendering;
        let last_call = frame.last_call.filter(|_| submitted_all);
        self.renderer = last_call.unwrap_or(start + stages.render.low(id));

        let pending_since = self.in_flight.pending_since(id);
        if submitted_all && pending_since.is_none() {
            return frame.drawn();
        }
        let work = stages.gpu.low(id);
        let resumes = self.gpu.max(pending_since.unwrap_or(Time::LONG_AGO));
        self.gpu = resumes + (work - frame.gpu.busy).or_zero();
        if !submitted_all {
            self.gpu = self.gpu.max(start + stages.lead.at(id) + work);
        }
        // Work that should have ended and has not is the longer, the longer it has overrun.
        // With a frame behind it to keep the GPU busy, an end that is nearly due is worth waiting for.
        let doubt = stages.gpu.error() * NEARLY_DUE;
        let soonest = self.now + doubt * f64::from(id < self.in_flight.newest);
        if pending_since.is_some() && self.gpu < soonest {
            (self.gpu, self.overdue) = (soonest + (soonest - self.gpu) * 0.5, true);
        }
        Some(self.gpu)
    }
}

/// Ask again whenever something happens.
pub(super) fn just_in_time(
    in_flight: &InFlight,
    stages: &Stages,
    mut grid: Option<Grid>,
    now: Time,
) -> JustInTime {
    let mut pipeline = Pipeline {
        in_flight,
        stages,
        now,
        renderer: Time::LONG_AGO,
        renderer_taken: false,
        gpu: in_flight.gpu.free,
        overdue: false,
    };
    for frame in &in_flight.frames {
        let drawn = pipeline.pass(frame);
        let is_shown = frame.present.is_some() || frame.stage < Stage::Ended;
        if let Some((grid, drawn)) = grid.as_mut().zip(drawn).filter(|_| is_shown) {
            grid.flip = grid.flip_of(drawn);
        }
    }
    let next = in_flight.newest.next();
    let (simulation, head_start) = (stages.simulation(next), stages.head_start(next));
    JustInTime {
        for_queues: pipeline.renderer.max(pipeline.gpu - head_start) - simulation,
        idle: pipeline.renderer.max(pipeline.gpu),
        for_flip: grid.map(|grid| grid.deadline() - stages.floor(next)),
        overdue: pipeline.overdue,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::graphics::Finish;
    use crate::ids::Serial;
    use crate::pacer::frame::Plan;
    use crate::time::{Span, at};

    /// Frames of 4 ms on the CPU and 10 on the GPU. One is learnt from, and the next is submitted at 104.
    fn one_in_flight() -> (InFlight, Stages) {
        let (mut in_flight, mut stages) = (InFlight::new(), Stages::default());
        for (serial, wake) in [(Serial(1), 0.0), (Serial(2), 100.0)] {
            let id = in_flight.begin(at(wake), at(wake), Plan::default());
            in_flight.advance(id, Stage::Rendering, at(wake + 2.0));
            in_flight.submitted(Some(id), serial, at(wake + 4.0), at(wake + 4.0));
            in_flight.get(id).unwrap().present = Some((at(wake + 4.0), at(wake + 4.0)));
            in_flight.advance(id, Stage::Ended, at(wake + 4.0));
        }
        let (start, end) = (at(4.0), at(14.0));
        in_flight.finished(Serial(1), Finish::Stamped { start, end }, end);
        stages.learn(&in_flight.retire().unwrap(), false);
        (in_flight, stages)
    }

    #[test]
    fn a_frame_wakes_to_reach_the_gpu_as_it_becomes_free() {
        let (in_flight, stages) = one_in_flight();
        let plan = just_in_time(&in_flight, &stages, None, at(104.0));
        assert_eq!((plan.for_queues, plan.overdue), (at(110.0), false));
        let late = just_in_time(&in_flight, &stages, None, at(124.0));
        assert_eq!((late.for_queues, late.overdue), (at(125.0), true));
    }

    #[test]
    fn and_to_be_drawn_for_the_flip_after_those_in_flight() {
        let (in_flight, stages) = one_in_flight();
        let grid = Grid {
            flip: at(100.0),
            beat: Span::millis(20),
            latch: Span::millis(1),
        };
        let plan = just_in_time(&in_flight, &stages, Some(grid), at(104.0));
        assert_eq!(plan.for_flip, Some(at(140.0 - 1.0 - 14.0)));
    }
}
