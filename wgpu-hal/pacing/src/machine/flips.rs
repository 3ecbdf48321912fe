//! The presents whose flips are awaited, and when to stop asking for them.

use std::collections::VecDeque;

use crate::ids::{FrameId, PresentId, SwapchainId};
use crate::time::{Span, Time};

/// A drawn frame at the head of the queue that takes longer to flip is in a hidden or throttled
/// window: every real display refreshes sooner.
const SLOW: Span = Span::millis(75);
/// How long presents then go unwatched. It doubles while waits stay slow.
const FIRST_REST: Span = Span::millis(250);
const LONGEST_REST: Span = Span::millis(4000);
/// So many good flips in a row show that the window is back.
const RECOVERED: u32 = 32;
/// More presents than a swapchain can queue.
const MOST_AWAITED: usize = 32;

/// A present whose flip the display clock is to time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Awaited {
    /// Where it went.
    pub swapchain: SwapchainId,
    /// Its number there.
    pub id: PresentId,
    /// Its frame.
    pub frame: FrameId,
}

#[derive(Default)]
pub(super) struct Flips {
    awaited: VecDeque<Awaited>,
    /// Since when the first of them has only been waiting to flip.
    ready_since: Option<Time>,
    rest: Span,
    rest_ends: Time,
    good: u32,
}

impl Flips {
    /// Queues a present for the observer, and says whether it will be watched.
    pub fn watch(&mut self, present: Awaited, now: Time) -> bool {
        let watched = now >= self.rest_ends && self.awaited.len() < MOST_AWAITED;
        if watched {
            self.awaited.reserve(MOST_AWAITED - self.awaited.len());
            self.awaited.push_back(present);
        }
        watched
    }

    pub fn head(&self) -> Option<Awaited> {
        self.awaited.front().copied()
    }

    /// The driver has told of a present, and so of none before it any more. Returns its frame.
    pub fn told(&mut self, swapchain: SwapchainId, id: PresentId) -> Option<FrameId> {
        let is_it = |present: &Awaited| (present.swapchain, present.id) == (swapchain, id);
        let place = self.awaited.iter().position(is_it)?;
        Some(self.awaited.drain(..=place).next_back()?.frame)
    }

    /// A wait for the head begins. Its time limit runs once the GPU is no longer `drawing` it.
    pub fn waiting(&mut self, drawing: bool, now: Time) {
        self.ready_since = self.ready_since.filter(|_| !drawing).or(Some(now));
    }

    pub fn is_slow(&self, now: Time) -> bool {
        self.ready_since.is_some_and(|since| now - since > SLOW)
    }

    /// Starts afresh, for another swapchain.
    pub fn forget(&mut self) {
        self.awaited.clear();
        (self.ready_since, self.rest, self.rest_ends) = (None, Span::ZERO, Time::START);
    }

    pub fn arrived(&mut self) {
        self.awaited.pop_front();
        self.ready_since = None;
        self.good = self.good.saturating_add(1);
    }

    pub fn abandon(&mut self, now: Time) {
        let stayed_slow = std::mem::take(&mut self.good) < RECOVERED;
        let rest = if stayed_slow {
            self.rest * 2.0
        } else {
            Span::ZERO
        };
        self.forget();
        self.rest = rest.clamp(FIRST_REST, LONGEST_REST);
        self.rest_ends = now + self.rest;
    }
}
