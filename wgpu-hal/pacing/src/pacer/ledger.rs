//! The frames and submits in flight, and which frame each call belongs to.

use std::collections::VecDeque;

use super::delay::{Delay, WAKE_UP};
use super::record::{Flip, Record, Stage};
use super::{Seen, Span, Time};
use crate::ids::{FrameId, Serial};

/// More frames than any engine keeps in flight. Beyond it the oldest is given up.
const MAX_FRAMES: usize = 32;
/// Beyond this many unfinished submits, further ones go untimed.
const MAX_SUBMITS: usize = 512;
/// A driver call that takes longer than this was waiting for something, not working.
const LONGEST_BUSY_CALL: Span = Span::micros(300);

/// The part of a driver call that counts as work.
pub(super) fn unblocked(call: Span) -> Span {
    call.clamp(Span::ZERO, LONGEST_BUSY_CALL)
}

struct Submit {
    serial: Serial,
    frame: Option<FrameId>,
    at: Time,
    /// How much later than that it counts as reaching the GPU.
    delay: Span,
    /// How long its frame had been blocked by then.
    blocked: Span,
}

pub(super) struct Ledger {
    /// Oldest first, with consecutive ids.
    pub frames: VecDeque<Record>,
    submits: VecDeque<Submit>,
    pub newest: FrameId,
    newest_wake: Option<Time>,
    /// When the GPU last finished a submit, as the law counts it: always with the observer's wake-up.
    pub gpu_done: Time,
    /// The same as it was timed.
    gpu_seen_done: Time,
}

impl Ledger {
    pub fn new() -> Self {
        Self {
            frames: VecDeque::with_capacity(MAX_FRAMES + 1),
            submits: VecDeque::with_capacity(MAX_SUBMITS),
            newest: FrameId::NONE,
            newest_wake: None,
            gpu_done: Time::LONG_AGO,
            gpu_seen_done: Time::LONG_AGO,
        }
    }

    pub fn get(&mut self, id: FrameId) -> Option<&mut Record> {
        let index = id.get().checked_sub(self.frames.front()?.id.get())?;
        self.frames.get_mut(usize::try_from(index).ok()?)
    }

    pub fn begin(&mut self, called: Time, wake: Time, delay: &Delay) -> FrameId {
        self.newest = self.newest.next();
        self.frames.push_back(Record {
            id: self.newest,
            called,
            wake,
            previous_wake: self.newest_wake.replace(wake),
            delay: delay.estimate(),
            probe: delay.is_probe(self.newest),
            ..Record::default()
        });
        self.newest
    }

    /// The frame that a submit or present made now belongs to: the oldest that is rendering, else
    /// one that has presented and goes on to other windows, else the next in line.
    pub fn owner(&self) -> Option<FrameId> {
        let rank = |frame: &&Record| match frame.stage {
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

    pub fn submitted(&mut self, id: Option<FrameId>, serial: Serial, start: Time, end: Time) {
        if self.submits.len() == MAX_SUBMITS {
            return;
        }
        let (mut blocked, mut delay) = (Span::ZERO, Span::ZERO);
        if let Some(frame) = id.and_then(|id| self.get(id)) {
            frame.first_submit.get_or_insert(start);
            frame.last_call = Some(end);
            frame.submits += 1;
            frame.pending += 1;
            (blocked, delay) = (frame.blocked, frame.delay);
        }
        self.submits.push_back(Submit {
            serial,
            frame: id,
            at: start,
            delay,
            blocked,
        });
        self.blocked(id, start, end);
    }

    pub fn oldest_pending(&self) -> Option<Serial> {
        self.submits.front().map(|submit| submit.serial)
    }

    /// The frame that the oldest unfinished submit belongs to.
    pub fn drawing(&self) -> Option<&Record> {
        let id = self.submits.front()?.frame?;
        self.frames.iter().find(|frame| frame.id == id)
    }

    /// When the oldest unfinished submit of `frame` arrived at the GPU.
    pub fn pending_since(&self, frame: FrameId) -> Option<Time> {
        let submit = self.submits.iter().find(|s| s.frame == Some(frame))?;
        Some(submit.at + submit.delay)
    }

    /// Every submit up to `serial` was seen finished at `now`.
    pub fn finished(&mut self, serial: Serial, seen: Seen, now: Time) {
        let done = match seen {
            Seen::Late => now,
            Seen::Promptly => now + WAKE_UP,
        };
        let done = done.max(self.gpu_done);
        while let Some(submit) = self.submits.front().filter(|s| s.serial <= serial) {
            let (at, blocked) = (submit.at, submit.blocked);
            let (free, seen_free) = (self.gpu_done, self.gpu_seen_done);
            if let Some(frame) = submit.frame.and_then(|id| self.get(id)) {
                frame.gpu_seen.add(at, blocked, seen_free, now);
                let ran = frame.gpu_net.add(at + frame.delay, blocked, free, done);
                frame.finish_submit(ran);
                frame.gpu_done = Some(now);
            }
            (self.gpu_done, self.gpu_seen_done) = (done, now);
            self.submits.pop_front();
        }
    }

    /// Takes out the oldest frame once nothing more will be learnt about it.
    pub fn retire(&mut self) -> Option<Record> {
        let oldest = self.frames.front()?;
        let complete = oldest.is_drawn() && oldest.flip != Flip::Awaited;
        (complete || self.frames.len() > MAX_FRAMES)
            .then(|| self.frames.pop_front())
            .flatten()
    }
}
