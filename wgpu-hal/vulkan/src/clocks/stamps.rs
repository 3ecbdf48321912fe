//! The GPU's own word on when a submit started and ended. Whatever goes wrong, a submit only loses
//! its stamps.

use std::sync::{Arc, OnceLock};

use ash::vk;
use wgpu_hal_pacing::graphics::Finish;
use wgpu_hal_pacing::{Platform, Serial, Time};

use super::calibration::{Calibration, Reading};
use super::handles::Handles;
use crate::driver::{StampPairs, Timestamps};
use crate::sync::{Mutex, Os};

/// How many unfinished submits can carry stamps.
const SLOTS: usize = 64;
/// Readings in one calibration. The quickest counts.
const READINGS: usize = 3;

pub(super) struct Stamps {
    handles: Arc<Handles>,
    functions: Timestamps,
    pairs: OnceLock<StampPairs>,
    /// No call that can wait is made under this lock.
    state: Mutex<State>,
}

struct State {
    /// The submit that last took each pair, and when.
    slots: [(Serial, Time); SLOTS],
    /// Every submit up to this one is complete.
    finished: Serial,
    calibration: Calibration,
}

fn slot(submit: Serial) -> usize {
    (submit.0 % SLOTS as u64) as usize
}

impl Stamps {
    /// # Safety
    /// `functions` must be those of the device in `handles`.
    pub unsafe fn new(handles: &Arc<Handles>, functions: Timestamps) -> Self {
        Self {
            handles: Arc::clone(handles),
            pairs: OnceLock::new(),
            state: Mutex::new(State {
                slots: [Default::default(); SLOTS],
                finished: Serial::default(),
                calibration: Calibration::new(functions.counter),
            }),
            functions,
        }
    }

    /// The engine calls this once.
    pub fn create(&self) {
        let _ = self.handles.with_device(|_| {
            // SAFETY: `with_device` keeps the device alive.
            let pairs = unsafe { self.functions.create(SLOTS as u32) };
            Ok(pairs.map(|pairs| self.pairs.set(pairs)))
        });
    }

    /// The command buffers to put first and last in `submit`, unless they are still in use.
    pub fn claim(&self, submit: Serial) -> Option<[vk::CommandBuffer; 2]> {
        let pairs = self.pairs.get()?;
        let mut state = self.state.lock();
        (state.slots[slot(submit)].0 <= state.finished).then(|| {
            state.slots[slot(submit)] = (submit, Os::now());
            pairs.commands(slot(submit))
        })
    }

    /// Compares the two clocks, if that is due.
    pub fn calibrate(&self) {
        if self.pairs.get().is_none() || !self.state.lock().calibration.take_turn(Os::now()) {
            return;
        }
        let read = |_| {
            let before = Os::now();
            // SAFETY: `with_device` keeps the device alive.
            let ticks = self
                .handles
                .with_device(|_| Ok(unsafe { self.functions.now() }));
            Some(Reading {
                before,
                ticks: ticks.ok()??,
                after: Os::now(),
            })
        };
        if let Some(reading) = (0..READINGS).filter_map(read).min_by_key(Reading::width) {
            self.state.lock().calibration.record(reading);
        }
    }

    /// The stamps of `submit`, if it has any.
    ///
    /// # Safety
    /// It must be complete.
    pub unsafe fn finished(&self, submit: Serial) -> Option<Finish> {
        let pairs = self.pairs.get()?;
        let read = |_| {
            let mut state = self.state.lock();
            state.finished = state.finished.max(submit);
            let (owner, submitted) = state.slots[slot(submit)];
            // SAFETY: `destroy` comes after the last `with_device`. The pair's last submit is
            // complete, and the lock keeps the next from claiming it.
            let stamps =
                (owner == submit).then(|| unsafe { self.functions.read(pairs, slot(submit)) });
            let finish = |stamps| state.calibration.finish(stamps, submitted, Os::now());
            Ok(stamps.flatten().and_then(finish))
        };
        self.handles.with_device(read).ok()?
    }

    /// # Safety
    /// The device must be alive and revoked, and every submit complete.
    pub unsafe fn destroy(&self) {
        if let Some(pairs) = self.pairs.get() {
            // SAFETY: our own calls ended with the revocation, and the caller vouches for submits.
            unsafe { self.functions.destroy(pairs) };
        }
    }
}
