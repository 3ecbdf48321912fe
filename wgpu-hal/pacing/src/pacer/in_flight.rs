//! The frames and submits in flight, and which frame each call belongs to.

use std::collections::VecDeque;

use super::frame::{Flip, Frame, LONGEST_BUSY_CALL, Plan, Stage};
use super::gpu::Gpu;
use crate::graphics::Finish;
use crate::ids::{FrameId, Serial};
use crate::time::{Span, Time};

/// More frames than any engine keeps in flight. Beyond it the oldest is given up.
const MAX_FRAMES: usize = 32;
/// Beyond this many unfinished submits, further ones go untimed.
const MAX_SUBMITS: usize = 512;
/// An event loop that comes round sooner than this has not waited for input.
const SHORTEST_IDLE: Span = Span::millis(2);

struct Submit {
    serial: Serial,
    frame: Option<FrameId>,
    at: Time,
    /// How long its frame had been blocked by then.
    blocked: Span,
}

pub(super) struct InFlight {
    /// Oldest first, with consecutive ids.
    pub frames: VecDeque<Frame>,
    submits: VecDeque<Submit>,
    pub newest: FrameId,
    newest_wake: Option<Time>,
    pub gpu: Gpu,
    /// The longest submit of no frame since the GPU last worked on a frame.
    others: Span,
}

impl InFlight {
    pub fn new() -> Self {
        Self {
            frames: VecDeque::with_capacity(MAX_FRAMES + 1),
            submits: VecDeque::with_capacity(MAX_SUBMITS),
            newest: FrameId::NONE,
            newest_wake: None,
            gpu: Gpu::new(),
            others: Span::ZERO,
        }
    }

    pub fn get(&mut self, id: FrameId) -> Option<&mut Frame> {
        let index = id.get().checked_sub(self.frames.front()?.id.get())?;
        self.frames.get_mut(usize::try_from(index).ok()?)
    }

    pub fn begin(&mut self, called: Time, wake: Time, plan: Plan) -> FrameId {
        self.newest = self.newest.next();
        self.frames.push_back(Frame {
            id: self.newest,
            called,
            wake,
            plan,
            interval: self
                .newest_wake
                .replace(wake)
                .map(|previous| wake - previous),
            ..Frame::default()
        });
        self.newest
    }

    /// A frame that has only waited for input starts its work. Says whether it was simulating.
    pub fn resume(&mut self, id: FrameId, now: Time) -> bool {
        let unused = |frame: &&mut Frame| frame.stage == Stage::Simulating && frame.submits == 0;
        let Some(frame) = self.get(id).filter(unused) else {
            return false;
        };
        let idle = now - frame.wake;
        (frame.called, frame.wake) = (frame.called + idle, now);
        frame.idled |= idle > SHORTEST_IDLE;
        if id == self.newest {
            self.newest_wake = Some(now);
        }
        true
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
    pub fn advance(&mut self, id: FrameId, stage: Stage, now: Time) -> Option<Stage> {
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

    /// Books a driver call's waiting time, and returns it.
    pub fn blocked(&mut self, frame: Option<FrameId>, start: Time, end: Time) -> Span {
        let blocked = (end - start - LONGEST_BUSY_CALL).or_zero();
        if let Some(frame) = frame.and_then(|id| self.get(id)) {
            frame.blocked += blocked;
            if frame.started().is_none() {
                frame.blocked_simulating = frame.blocked;
            }
        }
        blocked
    }

    /// Books the CPU's side of a submit, and returns how long its frame had been blocked before it.
    pub fn called(&mut self, id: Option<FrameId>, start: Time, end: Time) -> Span {
        let Some(frame) = id.and_then(|id| self.get(id)) else {
            return Span::ZERO;
        };
        frame.first_submit.get_or_insert(start);
        frame.last_call = Some(end);
        frame.submits += 1;
        let before = frame.blocked;
        self.blocked(id, start, end);
        before
    }

    pub fn submitted(&mut self, id: Option<FrameId>, serial: Serial, at: Time, end: Time) {
        let blocked = self.called(id, at, end);
        if self.submits.len() < MAX_SUBMITS {
            if let Some(frame) = id.and_then(|id| self.get(id)) {
                frame.pending += 1;
            }
            self.submits.push_back(Submit {
                serial,
                frame: id,
                at,
                blocked,
            });
        }
    }

    pub fn oldest_pending(&self) -> Option<Serial> {
        self.submits.front().map(|submit| submit.serial)
    }

    /// When the oldest unfinished submit of `frame` arrived at the GPU.
    pub fn pending_since(&self, frame: FrameId) -> Option<Time> {
        let submit = self.submits.iter().find(|s| s.frame == Some(frame))?;
        Some(submit.at + self.gpu.way)
    }

    /// Every submit up to `serial` was found finished at `now`, and that one as `finish` says.
    pub fn finished(&mut self, serial: Serial, finish: Finish, now: Time) {
        while let Some(submit) = self.submits.front().filter(|s| s.serial <= serial) {
            let (id, blocked) = (submit.frame, submit.blocked);
            let ran = self.gpu.finished(submit.at, finish, now);
            self.submits.pop_front();
            let others = std::mem::take(&mut self.others);
            let Some(frame) = id.and_then(|id| self.get(id)) else {
                self.others = others.max(ran.end - ran.start);
                continue;
            };
            let work = &mut frame.gpu;
            if work.ready.is_none() {
                (work.free, work.start) = (ran.free, ran.start);
            }
            work.ready = work.ready.max(Some(ran.arrived - blocked - work.busy));
            work.stamped += u32::from(finish != Finish::Seen);
            work.busy += ran.end - ran.start;
            work.longest_other = work.longest_other.max(others);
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

    /// Takes out the oldest frame once nothing more will be learnt about it.
    pub fn retire(&mut self) -> Option<Frame> {
        let oldest = self.frames.front()?;
        let complete = oldest.is_over() && oldest.flip != Flip::Awaited;
        (complete || self.frames.len() > MAX_FRAMES)
            .then(|| self.frames.pop_front())
            .flatten()
    }
}
