//! Semaphores, and the bookkeeping that lets a virtual swapchain use them without a submit.

use std::collections::HashMap;

use ash::vk;
use latency_test_protocol::{Handle, SemaphoreUse};

use crate::base::batch::Batch;
use crate::base::chain::code;

enum State {
    Binary {
        /// A virtual acquire signalled it, which the driver does not know.
        acquired: bool,
        /// A virtual present consumed its signal, which the driver does not know.
        presented: bool,
    },
    /// The highest values that submits wait for and signal.
    Timeline { awaited: u64, promised: u64 },
}

/// A device's live semaphores.
#[derive(Default)]
pub struct Semaphores(HashMap<vk::Semaphore, State>);

impl Semaphores {
    pub fn insert(&mut self, semaphore: vk::Semaphore, timeline: bool) {
        let state = match timeline {
            true => State::Timeline {
                awaited: 0,
                promised: 0,
            },
            false => State::Binary {
                acquired: false,
                presented: false,
            },
        };
        self.0.insert(semaphore, state);
    }

    /// Says whether it was there.
    pub fn remove(&mut self, semaphore: vk::Semaphore) -> bool {
        self.0.remove(&semaphore).is_some()
    }

    pub fn is_timeline(&self, semaphore: vk::Semaphore) -> bool {
        matches!(self.0.get(&semaphore), Some(State::Timeline { .. }))
    }

    pub fn describe(&self, semaphore: vk::Semaphore, value: u64) -> SemaphoreUse {
        SemaphoreUse {
            semaphore: Handle::of(semaphore),
            value: self.is_timeline(semaphore).then_some(value),
        }
    }

    /// Signals a semaphore for a virtual acquire: the next wait on it is left out.
    pub fn signal_acquired(&mut self, semaphore: vk::Semaphore) {
        if let Some(State::Binary { acquired, .. }) = self.0.get_mut(&semaphore) {
            *acquired = true;
        }
    }

    /// Consumes the signal of a virtual acquire, if that is what the semaphore holds.
    pub fn take_acquired(&mut self, semaphore: vk::Semaphore) -> bool {
        match self.0.get_mut(&semaphore) {
            Some(State::Binary { acquired, .. }) => std::mem::take(acquired),
            _ => false,
        }
    }

    /// Puts off a present's wait until the semaphore is next signalled, when it cannot block.
    pub fn consume_later(&mut self, semaphore: vk::Semaphore) {
        if let Some(State::Binary { presented, .. }) = self.0.get_mut(&semaphore) {
            *presented = true;
        }
    }

    /// Turns the application's batches into those that the driver must see.
    pub fn rewrite(&mut self, batches: Vec<Batch>) -> Vec<Batch> {
        let mut rewritten = Vec::new();
        for mut batch in batches {
            batch
                .waits
                .retain(|wait| !self.take_acquired(wait.semaphore));
            for wait in &batch.waits {
                if let Some(State::Timeline { awaited, .. }) = self.0.get_mut(&wait.semaphore) {
                    *awaited = wait.value.max(*awaited);
                }
            }
            let mut stale = Vec::new();
            for signal in &batch.signals {
                match self.0.get_mut(&signal.semaphore) {
                    Some(State::Timeline { promised, .. }) => {
                        *promised = signal.value.max(*promised)
                    }
                    Some(State::Binary { presented, .. }) => {
                        stale.extend(std::mem::take(presented).then_some(signal.semaphore))
                    }
                    None => {}
                }
            }
            if !stale.is_empty() {
                rewritten.push(Batch::consuming(stale));
            }
            rewritten.push(batch);
        }
        rewritten
    }

    /// Lets through every submit that waits for the host, so that a lost device can come to rest.
    pub fn release_waits(&self, device: &ash::Device) {
        for (&semaphore, state) in &self.0 {
            if let &State::Timeline { awaited, promised } = state
                && awaited > promised
            {
                // SAFETY: semaphores leave this map before they are destroyed.
                unsafe {
                    raise(device, semaphore, awaited, |info| {
                        code(device.signal_semaphore(info))
                    })
                };
            }
        }
    }
}

/// Has `send` signal a timeline semaphore, unless it has already reached `value`.
///
/// # Safety
/// `semaphore` is a live timeline semaphore of `device`.
pub unsafe fn raise(
    device: &ash::Device,
    semaphore: vk::Semaphore,
    value: u64,
    send: impl FnOnce(&vk::SemaphoreSignalInfo<'_>) -> vk::Result,
) {
    // SAFETY: the caller's promise, and the value is checked to be an increase.
    unsafe {
        if device
            .get_semaphore_counter_value(semaphore)
            .is_ok_and(|current| current < value)
        {
            let info = vk::SemaphoreSignalInfo::default()
                .semaphore(semaphore)
                .value(value);
            let _ = send(&info);
        }
    }
}
