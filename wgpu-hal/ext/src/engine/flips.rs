//! Timestamps flips with `VK_KHR_present_wait`, and stops asking when that does not work.

use std::collections::VecDeque;
use std::sync::Arc;

use ash::vk;

use super::{Engine, PresentId, Swapchain};
use crate::FrameId;
use crate::pacer::{Slice, Span, Time};

/// A resize waits for the slice in progress.
const SLICE: Slice = Slice::millis(4);
/// A drawn frame at the head of the queue that takes longer to flip is in a hidden or throttled
/// window: every real display refreshes sooner.
const SLOW: Span = Span::millis(55);
/// How long presents then go unwatched. It doubles while waits stay slow.
const FIRST_REST: Span = Span::millis(250);
const LONGEST_REST: Span = Span::millis(4000);
/// So many good flips in a row show that the window is back.
const RECOVERED: u32 = 32;
/// More presents than a swapchain can queue.
const MOST_AWAITED: usize = 32;

#[derive(Clone)]
struct Awaited {
    swapchain: Arc<Swapchain>,
    frame: FrameId,
    id: PresentId,
}

#[derive(Default)]
pub(super) struct Flips {
    awaited: VecDeque<Awaited>,
    rest: Span,
    rest_ends: Time,
    good: u32,
}

impl Flips {
    /// Queues a present for the observer, and says whether it will be watched.
    pub fn watch(
        &mut self,
        swapchain: &Arc<Swapchain>,
        frame: FrameId,
        id: PresentId,
        now: Time,
    ) -> bool {
        let watched = now >= self.rest_ends && self.awaited.len() < MOST_AWAITED;
        if watched {
            let swapchain = Arc::clone(swapchain);
            self.awaited.reserve(MOST_AWAITED - self.awaited.len());
            self.awaited.push_back(Awaited {
                swapchain,
                frame,
                id,
            });
        }
        watched
    }

    /// Starts afresh, for another swapchain.
    pub fn forget(&mut self) {
        self.awaited.clear();
        (self.rest, self.rest_ends) = (Span::ZERO, Time::START);
    }

    fn arrived(&mut self) {
        self.awaited.pop_front();
        self.good = self.good.saturating_add(1);
    }

    fn abandon(&mut self, now: Time) {
        self.awaited.clear();
        let stayed_slow = std::mem::take(&mut self.good) < RECOVERED;
        let rest = if stayed_slow {
            self.rest * 2.0
        } else {
            Span::ZERO
        };
        self.rest = rest.clamp(FIRST_REST, LONGEST_REST);
        self.rest_ends = now + self.rest;
    }
}

impl Engine {
    /// The body of the flip observer's thread.
    pub(super) fn observe_flips(&self) {
        // The frame at the head of the queue, and since when it has only been waiting to flip.
        let mut head: Option<(FrameId, Time)> = None;
        let mut state = self.state.lock();
        while state.inert.is_none() {
            let Some(awaited) = state.flips.awaited.front().cloned() else {
                state = self.presented.wait(state);
                continue;
            };
            let drawing = state.pacer.is_drawing(awaited.frame);
            let ready = head.filter(|head| head.0 == awaited.frame && !drawing);
            let since = ready.map_or(self.clock.now(), |head| head.1);
            head = Some((awaited.frame, since));
            drop(state);

            let result = self.notice(self.wait_for_flip(&awaited));
            self.record_flip(&awaited, result, since);
            state = self.state.lock();
        }
    }

    /// Whether the present has flipped, after one slice.
    fn wait_for_flip(&self, awaited: &Awaited) -> Result<bool, vk::Result> {
        let timeout = SLICE.timeout().as_nanos() as u64;
        let result = self.functions.wait_for_present.and_then(|wait| {
            // SAFETY: the gates keep device and swapchain alive, and the swapchain unretired.
            let wait = |device, raw| unsafe { wait(device, raw, awaited.id.0, timeout) };
            (self.device).enter(|device| awaited.swapchain.gate.enter(|raw| wait(device, raw)))?
        });
        match result.unwrap_or(vk::Result::ERROR_OUT_OF_DATE_KHR) {
            vk::Result::SUCCESS | vk::Result::SUBOPTIMAL_KHR => Ok(true),
            vk::Result::TIMEOUT => Ok(false),
            error => Err(error),
        }
    }

    fn record_flip(&self, awaited: &Awaited, result: Result<bool, vk::Result>, since: Time) {
        let slow = self.clock.now() - since > SLOW;
        if result == Ok(false) && !slow {
            return;
        }
        self.update(|state, now| {
            if (state.flips.awaited.front()).is_none_or(|head| head.frame != awaited.frame) {
                return;
            }
            if result.is_ok() && !slow {
                state.flips.arrived();
                state.pacer.flipped(awaited.frame, now);
            } else {
                state.flips.abandon(now);
                state.pacer.flips_lost();
            }
        });
    }
}
