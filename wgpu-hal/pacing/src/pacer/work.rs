//! Tells work from waiting: learns from finished frames how long each stage takes by itself.

use super::forecast::Forecast;
use super::frame::{Call, Frame, LONGEST_CALL, SHORTEST_WAIT, Stage};
use super::in_flight::InFlight;
use super::pipeline::{Pipeline, Stages};
use super::stats::{Level, Mean, Window};
use crate::ids::FrameId;
use crate::time::{Span, Time};

/// A stage that holds the loop back is busy for at least this share of the time.
pub(super) const MOSTLY_BUSY: f64 = 0.8;
/// A thread that goes on this soon after an event was waiting for it.
const BACK_TO_BACK: Span = Span::micros(200);
/// Waits end at refreshes, and not as the GPU finishes, if they end this far from that on average.
const FOR_REFRESHES: Span = Span::micros(300);
/// Paced frames seldom wait. One wait that ends this share of an interval from it is remembered so long.
const FAR_FROM_GPU: f64 = 0.25;
const REMEMBERED: Span = Span::millis(10_000);

/// What one frame took.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Took {
    /// How much later it could have woken and been drawn as soon.
    pub slack: Span,
    /// How long the stage that holds the loop back stood idle before it.
    pub gap: Span,
    /// From the end of the frame before on the GPU to its own.
    pub interval: Span,
}

#[derive(Default)]
pub(super) struct Work {
    simulation: Forecast,
    render: Forecast,
    blocked: Forecast,
    lead: Forecast,
    in_turn: Forecast,
    gpu: Forecast,
    /// The means of [`Stages::main`], [`Stages::queued`]'s two parts and [`Took::interval`].
    main_mean: Level,
    render_mean: Level,
    blocked_mean: Level,
    in_turn_mean: Level,
    gpu_mean: Level,
    pub interval: Level,
    /// How far from any end on the GPU a frame's longest wait has lately ended.
    wait_after_gpu: Mean<32>,
    /// Until when one that ended far from them is remembered.
    far_wait_until: Option<Time>,
    /// The newest frame that drew something, and where it left the pipeline.
    learnt: FrameId,
    after: Pipeline,
    pipelined: bool,
    /// When it began to render, and when it made its last call.
    started: Time,
    last_call: Time,
    /// From a frame's last call until its thread is free.
    clean_up: Span,
    /// When the last few frames were drawn.
    drawn: Window<Time, 5>,
}

impl Work {
    /// Learns from a frame that is over, unless it drew nothing.
    pub fn learn(&mut self, frame: &Frame, images: u32) -> Option<Took> {
        let (start, last_call, ready) = (frame.started()?, frame.last_call?, frame.gpu.ready?);
        let (id, drawn) = (frame.id, frame.gpu.end);
        let previous = self.drawn.back().copied().unwrap_or(frame.gpu.start);
        let simulation = self.learn_simulation(frame, start);
        let pipelined = frame.is_pipelined();
        self.learn_clean_up(frame, start, last_call, pipelined);
        let begun = frame.gpu.begun.max(previous).min(drawn);
        let acquired = frame.released[Call::Acquire as usize];
        let takes_turns =
            images <= 2 && acquired >= Some(previous) && acquired <= frame.first_submit;
        // A frame must come early enough to wait for its turn, or nothing shows that there are any.
        let turn = frame
            .acquire_called
            .filter(|_| takes_turns)
            .map(|at| at + SHORTEST_WAIT * 2.0);
        let stages = Stages {
            in_turn: turn.map_or(Span::ZERO, |at| {
                frame.gpu.begun - at - frame.blocked + frame.blocked_presenting
            }),
            simulation,
            render: last_call - start - frame.blocked_rendering() + self.clean_up,
            blocked: frame.blocked_rendering(),
            lead: ready - start + frame.blocked_simulating,
            gpu: (drawn - begun).max(frame.gpu.busy),
            pipelined,
        };
        let for_gpu = previous - turn.unwrap_or(frame.gpu.begun)
            + (start - frame.wake - simulation - frame.blocked_simulating);
        let for_renderer = self.after.renderer - (frame.wake + simulation);
        let slack = if pipelined {
            for_gpu.max(for_renderer)
        } else {
            for_gpu
        };
        let usual = self.usual();
        let is_gpu_bound = turn.is_none()
            && usual.gpu >= usual.render
            && !(pipelined && usual.blocked > usual.gpu * 0.5)
            && usual.gpu > self.interval.get() * MOSTLY_BUSY;
        let took = Took {
            slack: slack.or_zero(),
            gap: if is_gpu_bound {
                begun - previous
            } else {
                (Span::ZERO - slack).or_zero()
            },
            interval: drawn - previous,
        };
        self.after = Pipeline {
            main: Time::LONG_AGO,
            renderer: frame.end.unwrap_or(last_call),
            gpu: drawn,
        };
        (self.learnt, self.pipelined) = (id, pipelined);
        (self.started, self.last_call) = (start, last_call);
        self.drawn.push(drawn);
        self.learn_wait(frame);
        self.render.observe(id, stages.render);
        self.blocked.observe(id, stages.blocked);
        self.blocked_mean.add(stages.blocked);
        self.lead.observe(id, stages.lead);
        self.in_turn.observe(id, stages.in_turn);
        self.in_turn_mean.add(stages.in_turn);
        self.gpu.observe(id, stages.gpu);
        self.main_mean.add(stages.main());
        self.render_mean.add(stages.render);
        self.gpu_mean.add(stages.gpu);
        let idle = frame.wake - frame.plan.request.called - frame.sleep;
        self.interval.add((took.interval - idle).or_zero());
        Some(took)
    }

    fn learn_wait(&mut self, frame: &Frame) {
        let (wait, until) = frame.longest_wait;
        let after_gpu = self.drawn.iter().map(|&drawn| (until - drawn).abs());
        let after_gpu = after_gpu.fold(wait, Span::min);
        self.wait_after_gpu.add(after_gpu.min(LONGEST_CALL));
        let far = FOR_REFRESHES.max(self.interval.get() * FAR_FROM_GPU);
        if self.drawn.is_full() && after_gpu > far {
            self.far_wait_until = Some(until + REMEMBERED);
        }
    }

    fn learn_clean_up(&mut self, frame: &Frame, start: Time, last_call: Time, pipelined: bool) {
        let free = self.after.renderer;
        // A render thread may hold a frame that it has finished until the next one comes. So the
        // time at which it lets go counts only if that is clearly before or after the next is ready.
        let simulated = frame.simulation_end.or(frame.next_called);
        let was_kept_waiting = simulated.is_some_and(|end| end + BACK_TO_BACK < free);
        self.clean_up = match (was_kept_waiting, free + BACK_TO_BACK < start) {
            // One thread may wait for the GPU between frames, which is no work.
            _ if !(pipelined && self.pipelined) => {
                let end = frame.end.min(frame.next_called);
                end.map_or(Span::ZERO, |end| end - last_call)
            }
            (true, false) => start - self.last_call,
            (_, true) => free - self.last_call,
            (false, false) => self.clean_up.min(free - self.last_call),
        }
        .or_zero();
    }

    fn learn_simulation(&mut self, frame: &Frame, start: Time) -> Span {
        let renderer_free = Some(self.after.renderer).filter(|&end| self.pipelined && end <= start);
        let renderer_free = renderer_free.unwrap_or(Time::LONG_AGO);
        let simulated = frame.simulation_end.or(frame.next_called).unwrap_or(start);
        let waited = (renderer_free - simulated).or_zero();
        let sample = start - frame.wake - frame.blocked_simulating - waited;

        // Where the hand-over itself blocks and the application does not mark the simulation's
        // end, the sample is only an upper bound.
        let released =
            |at: Time, by: Time| at > frame.wake + BACK_TO_BACK && (by - at).abs() < BACK_TO_BACK;
        let hidden = frame.simulation_end.is_none()
            && match waited == Span::ZERO {
                true => released(renderer_free, start),
                false => released(self.started, simulated),
            };
        // So it is where the engine has a limit of its own on frames in flight, and sat waiting
        // for the GPU to finish an earlier one.
        let mut earlier = self.drawn.iter().rev().skip(1);
        let throttled = self.pipelined
            && earlier.any(|&drawn| released(drawn, start - BACK_TO_BACK * 0.5))
            && (frame.simulation_end.is_none() || start - simulated > BACK_TO_BACK);
        if (hidden || throttled) && sample >= self.simulation.at(frame.id) {
            return self.simulation.at(frame.id);
        }
        self.simulation.observe(frame.id, sample);
        sample
    }

    /// Whether calls wait for a display's refreshes, and not just for the GPU.
    pub fn waits_for_refreshes(&self) -> bool {
        self.wait_after_gpu.get() > FOR_REFRESHES
    }

    /// Whether any call has lately seemed to.
    pub fn has_waited_for_a_refresh(&self) -> bool {
        self.far_wait_until > self.drawn.back().copied()
    }

    pub fn has_learnt(&self) -> bool {
        !self.drawn.is_empty()
    }

    /// What `frame` is expected to take.
    pub fn expected(&self, frame: FrameId) -> Stages {
        Stages {
            simulation: self.simulation.at(frame),
            render: self.render.at(frame),
            blocked: self.blocked.at(frame),
            lead: self.lead.at(frame),
            in_turn: self.in_turn.at(frame),
            gpu: self.gpu.at(frame),
            pipelined: self.pipelined,
        }
    }

    /// The last second or so, as a frame whose [`Stages::main`] and [`Stages::queued`] are means.
    pub fn usual(&self) -> Stages {
        Stages {
            simulation: self.main_mean.get(),
            render: match self.pipelined {
                true => self.render_mean.get(),
                false => Span::ZERO,
            },
            blocked: self.blocked_mean.get(),
            lead: Span::ZERO,
            in_turn: self.in_turn_mean.get(),
            gpu: self.gpu_mean.get(),
            pipelined: self.pipelined,
        }
    }

    /// Where the frames in flight will leave the pipeline. `each` sees when each will be drawn.
    /// One that is overdue is taken to have kept its time, since news of it may only be late.
    pub fn ahead(&self, in_flight: &InFlight, mut each: impl FnMut(Time)) -> Pipeline {
        let frames = in_flight.frames.iter();
        let drawing = frames.filter(|frame| frame.submits > 0 || frame.stage != Stage::Ended);
        drawing.fold(self.after, |before, frame| {
            if frame.id <= self.learnt {
                each(frame.gpu.end);
                return before;
            }
            let mut stages = self.expected(frame.id);
            let mut from = before;
            if let Some(start) = frame.started() {
                (stages.simulation, from.renderer) = (start - frame.wake, Time::LONG_AGO);
                stages.blocked = stages.blocked.max(frame.blocked_rendering());
                if let Some(last) = frame
                    .last_submit
                    .filter(|_| frame.stage >= Stage::Presented)
                {
                    let earlier = f64::from(frame.submits - 1) / f64::from(frame.submits);
                    let ready = frame.first_submit.max(Some(last - stages.gpu * earlier));
                    stages.lead = ready.unwrap_or(last) + in_flight.gpu.transit - start;
                    stages.in_turn = Span::ZERO;
                }
            }
            let mut after = from.pass(frame.wake, &stages);
            (after.main, after.renderer) = (before.main, frame.end.unwrap_or(after.renderer));
            each(after.gpu);
            after
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pacer::frame::GpuWork;
    use crate::time::at;

    /// 100 frames, 10 ms apart. Each simulates for 2 ms, is `blocked` in its acquire, renders for 1 ms,
    /// and is `queued` before the GPU works on it for so long.
    fn learnt(blocked: i64, queued: i64, gpu: i64) -> (Work, Took) {
        let (mut work, mut took) = (Work::default(), Took::default());
        let [blocked, queued, busy] = [blocked, queued, gpu].map(Span::millis);
        for number in 1..=100_u32 {
            let wake = at(f64::from(number) * 10.0);
            let rendering = wake + Span::millis(2);
            let submit = rendering + blocked + Span::millis(1);
            let mut frame = Frame {
                id: u64::from(number).into(),
                wake,
                render_start: Some(rendering),
                last_call: Some(submit),
                gpu: GpuWork {
                    busy,
                    begun: submit,
                    ready: Some(submit - blocked),
                    start: submit + queued,
                    end: submit + queued + busy,
                    ..GpuWork::default()
                },
                ..Frame::default()
            };
            frame.waited_for_image(Call::Acquire, blocked, rendering + blocked);
            took = work.learn(&frame, 3).unwrap();
        }
        (work, took)
    }

    #[test]
    fn time_in_the_gpus_queue_is_slack_and_no_work() {
        let (work, took) = learnt(0, 15, 10);
        assert_eq!([took.slack, took.gap], [Span::millis(15), Span::ZERO]);
        assert_eq!(work.expected(101.into()).floor(), Span::millis(13));
        assert!(!work.waits_for_refreshes());
    }

    #[test]
    fn nor_is_a_wait_for_an_image_which_ends_at_a_refresh() {
        let (work, _) = learnt(5, 0, 2);
        assert_eq!(work.usual().busiest(), Span::millis(3));
        assert!(work.waits_for_refreshes());
    }

    #[test]
    fn a_frame_that_drew_nothing_teaches_nothing() {
        let mut work = Work::default();
        assert!(work.learn(&Frame::default(), 3).is_none() && !work.has_learnt());
    }
}
