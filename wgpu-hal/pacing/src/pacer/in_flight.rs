//! The frames and submits in flight, and which frame each call belongs to.

use std::collections::VecDeque;
use std::ops::Range;

use super::frame::{Call, Flip, Frame, SHORTEST_WAIT, Stage};
use super::gpu::Gpu;
use super::plan::Plan;
use crate::graphics::Finish;
use crate::ids::{FrameId, Serial};
use crate::time::{Span, Time};
use crate::timing::FrameTiming;

/// More frames than any engine keeps in flight. Beyond it the oldest is given up.
const MAX_FRAMES: usize = 32;
/// Beyond this many unfinished submits, further ones go untimed.
const MAX_SUBMITS: usize = 512;
/// An event loop that comes round sooner than this has not waited for input.
const SHORTEST_IDLE: Span = Span::millis(2);

/// How much of a driver call was waiting.
fn waiting(start: Time, end: Time) -> Span {
    (end - start - SHORTEST_WAIT).or_zero()
}

struct Submit {
    serial: Serial,
    frame: Option<FrameId>,
    /// Whether a thread that runs no frames made it.
    is_guest: bool,
    at: Time,
    /// How long its frame had been blocked by then.
    blocked: Span,
}

pub(crate) struct InFlight {
    /// Oldest first, with consecutive ids.
    pub(super) frames: VecDeque<Frame>,
    submits: VecDeque<Submit>,
    pub newest: FrameId,
    pub(super) newest_wake: Option<Time>,
    /// The newest frame that has been learnt from.
    learnt: FrameId,
    pub(super) gpu: Gpu,
}

impl Default for InFlight {
    fn default() -> Self {
        Self {
            frames: VecDeque::with_capacity(MAX_FRAMES + 1),
            submits: VecDeque::with_capacity(MAX_SUBMITS),
            newest: FrameId::NONE,
            newest_wake: None,
            learnt: FrameId::NONE,
            gpu: Gpu::default(),
        }
    }
}

impl InFlight {
    pub(super) fn get(&mut self, id: FrameId) -> Option<&mut Frame> {
        let index = id.get().checked_sub(self.frames.front()?.id.get())?;
        self.frames.get_mut(usize::try_from(index).ok()?)
    }

    fn find(&self, id: FrameId) -> Option<&Frame> {
        self.frames.iter().find(|frame| frame.id == id)
    }

    /// How far a frame has come.
    pub fn stage(&self, id: FrameId) -> Stage {
        self.find(id).map_or(Stage::Ended, |frame| frame.stage)
    }

    /// Whether the GPU has work of this frame left.
    pub fn is_drawing(&self, id: FrameId) -> bool {
        self.find(id).is_some_and(|frame| frame.pending > 0)
    }

    /// Why a frame woke when it did.
    pub fn plan(&self, id: FrameId) -> Option<Plan> {
        self.find(id).map(|frame| frame.plan)
    }

    /// A frame's step and its expected display time.
    pub fn timing(&self, id: FrameId) -> Option<FrameTiming> {
        self.find(id).map(Frame::timing)
    }

    /// The application asks for a frame.
    pub fn request(&mut self, now: Time) {
        if let Some(frame) = self.frames.back_mut() {
            frame.next_called.get_or_insert(now);
        }
    }

    pub(super) fn begin(&mut self, plan: Plan, slept: Span, wake: Time) -> FrameId {
        self.newest = self.newest.next();
        self.frames.push_back(Frame {
            id: self.newest,
            wake,
            sleep: wake - plan.request.called,
            slept,
            plan,
            interval: self
                .newest_wake
                .replace(wake)
                .map(|previous| wake - previous),
            ..Frame::default()
        });
        self.newest
    }

    /// A frame that has only waited for input starts its work. Says whether it is the newest, and
    /// that wait was a real one.
    pub(super) fn resume(&mut self, id: FrameId, now: Time) -> bool {
        let unused = |frame: &&mut Frame| frame.stage == Stage::Simulating && frame.submits == 0;
        let Some(frame) = self.get(id).filter(unused) else {
            return false;
        };
        let was_idle = now - std::mem::replace(&mut frame.wake, now) > SHORTEST_IDLE;
        frame.plan.aim = frame.plan.aim.filter(|_| !was_idle);
        if id == self.newest {
            self.newest_wake = Some(now);
        }
        was_idle && id == self.newest
    }

    /// The frame that a submit or present made now belongs to: the oldest that is rendering, else
    /// one that has presented and goes on to other windows, else the next in line.
    pub fn owner(&self) -> Option<FrameId> {
        let rank = |frame: &&Frame| match frame.stage {
            Stage::Rendering => 0,
            Stage::Presented => 1,
            _ => 2,
        };
        let open = self.frames.iter().filter(|f| f.stage != Stage::Ended);
        open.min_by_key(rank).map(|frame| frame.id)
    }

    /// Moves a frame on to `stage` and returns where it was, unless it had already come that far.
    pub(super) fn advance(&mut self, id: FrameId, stage: Stage, now: Time) -> Option<Stage> {
        let frame = self.get(id).filter(|frame| frame.stage < stage)?;
        let before = std::mem::replace(&mut frame.stage, stage);
        match stage {
            Stage::Simulated => frame.simulation_end = Some(now),
            Stage::Rendering => {
                frame.render_start = Some(now);
                frame.blocked_simulating = frame.blocked;
            }
            Stage::Ended => frame.end = Some(now),
            Stage::Simulating | Stage::Presented => {}
        }
        // Frames that were overtaken are over. A leaked one would otherwise own every later submit.
        let overtakes = stage >= Stage::Rendering && frame.started().is_some();
        let older = self
            .frames
            .iter_mut()
            .take_while(|f| overtakes && f.id < id);
        for frame in older.filter(|f| stage == Stage::Ended || f.stage != Stage::Rendering) {
            frame.stage = Stage::Ended;
        }
        Some(before)
    }

    /// Acquiring the pacing window's image lasted from `start` to `end`.
    pub fn acquired(&mut self, start: Time, end: Time) {
        if let Some(frame) = self.owner().and_then(|id| self.get(id)) {
            frame.acquire_called.get_or_insert(start);
            frame.waited_for_image(Call::Acquire, waiting(start, end), end);
        }
    }

    /// So did presenting a frame to that window. Its flip may be `timed`.
    pub fn presented(&mut self, id: FrameId, timed: bool, start: Time, end: Time) {
        if let Some(frame) = self.get(id) {
            (frame.present, frame.last_call) = (Some((start, end)), Some(end));
            frame.flip = if timed { Flip::Awaited } else { frame.flip };
            frame.waited_for_image(Call::Present, waiting(start, end), end);
        }
    }

    /// Books the waiting in a driver call that is not for the pacing window's image.
    pub fn waited(&mut self, frame: Option<FrameId>, start: Time, end: Time) {
        if let Some(frame) = frame.and_then(|id| self.get(id)) {
            frame.waited(waiting(start, end), end);
        }
    }

    /// Books the CPU's side of a submit, and returns how long its frame had been blocked before it.
    pub fn called(&mut self, id: Option<FrameId>, start: Time, end: Time) -> Span {
        let Some(frame) = id.and_then(|id| self.get(id)) else {
            return Span::ZERO;
        };
        frame.first_submit.get_or_insert(start);
        (frame.last_submit, frame.last_call) = (Some(start), Some(end));
        frame.submits += 1;
        let before = frame.blocked;
        self.waited(id, start, end);
        before
    }

    /// Books a submit that the GPU clock will time.
    pub fn submitted(
        &mut self,
        id: Option<FrameId>,
        serial: Serial,
        is_guest: bool,
        call: Range<Time>,
    ) {
        let (at, blocked) = (call.start, self.called(id, call.start, call.end));
        if self.submits.len() < MAX_SUBMITS {
            if let Some(frame) = id.and_then(|id| self.get(id)) {
                frame.pending += 1;
            }
            self.submits.push_back(Submit {
                serial,
                frame: id,
                is_guest,
                at,
                blocked,
            });
        }
    }

    /// The submit that the GPU will finish next.
    pub fn oldest_pending(&self) -> Option<Serial> {
        self.submits.front().map(|submit| submit.serial)
    }

    /// How many frames the GPU has yet to finish, and when its oldest submit was made.
    pub(super) fn backlog(&self) -> (usize, Option<Time>) {
        let frames = self.frames.iter().filter(|frame| frame.pending > 0);
        (frames.count(), self.submits.front().map(|submit| submit.at))
    }

    /// Every submit up to `serial` was found finished at `now`, and that one as `finish` says.
    pub(super) fn finished(&mut self, serial: Serial, finish: Finish, now: Time) {
        while let Some(submit) = self.submits.front().filter(|s| s.serial <= serial) {
            let (id, blocked, is_guest) = (submit.frame, submit.blocked, submit.is_guest);
            let is_first = id
                .and_then(|id| self.find(id))
                .is_some_and(|f| !f.gpu.stamped);
            let ran = self.gpu.finished(submit.at, is_first, finish, now);
            self.submits.pop_front();
            let Some(frame) = id.and_then(|id| self.get(id)) else {
                continue;
            };
            let work = &mut frame.gpu;
            if work.ready.is_none() {
                work.start = ran.start;
            }
            work.begun = work.begun.max(ran.arrived - work.busy);
            work.ready = work.ready.max(Some(ran.arrived - blocked - work.busy));
            work.stamped |= finish != Finish::Seen;
            work.busy += ran.end - ran.start;
            work.held = work.held.max((ran.held, ran.start));
            let stamped = (ran.end - ran.start) * f64::from(finish != Finish::Seen);
            match is_guest {
                true => work.guests += stamped,
                false => *work.own.get_or_insert_default() += stamped,
            }
            (work.end, work.seen) = (ran.end, ran.seen);
            frame.pending -= 1;
        }
    }

    /// The frames up to `id` are no longer awaited, and that one flipped `at`, if that is known.
    pub fn flipped(&mut self, id: FrameId, at: Option<Time>) {
        let awaited = |frame: &&mut Frame| frame.id <= id && frame.flip == Flip::Awaited;
        for frame in self.frames.iter_mut().filter(awaited) {
            frame.flip = at
                .filter(|_| frame.id == id)
                .map_or(Flip::Unknown, Flip::At);
        }
    }

    /// The flips still awaited will not be reported.
    pub fn flips_lost(&mut self) {
        self.flipped(self.newest, None);
    }

    /// Each frame once, in order, when the CPU and the GPU are through with it.
    pub(super) fn next_to_learn(&mut self) -> Option<Frame> {
        let next = self.frames.iter().find(|frame| frame.id > self.learnt);
        let frame = next.filter(|frame| frame.is_over())?;
        self.learnt = frame.id;
        Some(*frame)
    }

    /// Takes out the oldest frame once nothing more will be learnt about it.
    pub(super) fn retire(&mut self) -> Option<Frame> {
        let oldest = self.frames.front()?;
        let complete = oldest.is_over() && oldest.flip != Flip::Awaited;
        (complete || self.frames.len() > MAX_FRAMES)
            .then(|| self.frames.pop_front())
            .flatten()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::time::at;

    fn begun<const FRAMES: usize>() -> (InFlight, [FrameId; FRAMES]) {
        let mut frames = InFlight::default();
        let ids = [(); FRAMES].map(|()| frames.begin(Plan::default(), Span::ZERO, at(0.0)));
        (frames, ids)
    }

    #[test]
    fn a_call_belongs_to_the_frame_that_is_rendering_and_else_to_the_next_in_line() {
        let (mut frames, [first, second]) = begun();
        frames.advance(first, Stage::Rendering, at(1.0));
        assert_eq!(frames.owner(), Some(first));
        frames.advance(first, Stage::Ended, at(2.0));
        assert_eq!(frames.owner(), Some(second));
    }

    #[test]
    fn a_frame_that_is_overtaken_is_over() {
        let (mut frames, [leaked, next]) = begun();
        frames.advance(next, Stage::Rendering, at(1.0));
        assert_eq!(frames.stage(leaked), Stage::Ended);
    }

    #[test]
    fn a_frame_is_learnt_from_once_it_is_drawn_and_retires_once_it_has_flipped() {
        let (mut frames, [id]) = begun();
        frames.submitted(Some(id), Serial(1), false, at(1.0)..at(1.0));
        frames.presented(id, true, at(2.0), at(2.0));
        frames.advance(id, Stage::Ended, at(2.0));
        assert!(frames.next_to_learn().is_none());
        frames.finished(Serial(1), Finish::Seen, at(5.0));
        assert!(frames.next_to_learn().is_some() && frames.retire().is_none());
        frames.flipped(id, Some(at(9.0)));
        assert_eq!(frames.retire().unwrap().flipped(), Some(at(9.0)));
    }

    #[test]
    fn another_threads_gpu_time_is_a_frames_own_only_if_it_has_no_other() {
        let gpu_time = |are_guests: [bool; 2]| {
            let (mut frames, [id]) = begun();
            for (serial, is_guest) in (1..).zip(are_guests) {
                let start = at(serial as f64 * 10.0);
                let end = start + Span::millis(4);
                frames.submitted(Some(id), Serial(serial), is_guest, start..start);
                frames.finished(Serial(serial), Finish::Stamped { start, end }, end);
            }
            frames.find(id).unwrap().busy()[2]
        };
        let times = [[true, false], [true, true]].map(gpu_time);
        assert_eq!(times, [4, 8].map(Span::millis));
    }

    #[test]
    fn the_oldest_of_too_many_frames_is_given_up() {
        assert!(begun::<MAX_FRAMES>().0.retire().is_none());
        assert!(begun::<{ MAX_FRAMES + 1 }>().0.retire().is_some());
    }
}
