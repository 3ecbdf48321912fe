//! Gives extras to the one submit that a call of `wgpu::Queue::submit` makes for its caller.
//!
//! If wgpu rejects that submit, it runs the application's error handler inside the call, and a submit
//! from there reaches hal on the same thread. But every submit carries a number, and a rejected one
//! uses its number up. So an empty submit goes first, and the caller's own is this thread's next one,
//! provided that no number has been skipped since.

use std::cell::Cell;
use std::thread::{self, ThreadId};

use ash::vk;

use super::extras::Extras;

/// The numbers of the submits that have reached hal while extras were attached.
#[derive(Default)]
pub(super) struct Numbers {
    last: u64,
    /// How often one was skipped.
    skips: u64,
    /// The thread that made the first of them, and whether another has made one.
    thread: Option<ThreadId>,
    is_shared: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    AwaitingEmpty,
    /// The empty submit came after so many skips.
    Counted(u64),
    AwaitingOwn(u64),
    Done,
}

/// What a submit is to an attachment.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Claim {
    None,
    /// The empty one, which leaves what is staged to the caller's.
    Empty,
    Own,
    /// Either the caller's submit was rejected, or just then another thread's was. This one may be
    /// the caller's, so it honours the waits, but it uses none of the extras up.
    Unsure,
}

/// A call of `submit` in progress on this thread.
pub(super) struct Attachment<'a> {
    queue: vk::Queue,
    pub extras: &'a Extras,
    phase: Cell<Phase>,
    pub delivered: Cell<bool>,
}

thread_local! {
    static CURRENT: Cell<Option<*const Attachment<'static>>> = const { Cell::new(None) };
}

impl<'a> Attachment<'a> {
    /// Runs `empty`, and then `own` with the extras attached. They are gone afterwards, panic or
    /// not. Says whether the driver got them.
    pub fn run(
        queue: vk::Queue,
        extras: &'a Extras,
        empty: impl FnOnce(),
        own: impl FnOnce(),
    ) -> bool {
        struct Restore(Option<*const Attachment<'static>>);
        impl Drop for Restore {
            fn drop(&mut self) {
                CURRENT.set(self.0);
            }
        }
        let attachment = Self {
            queue,
            extras,
            phase: Cell::new(Phase::AwaitingEmpty),
            delivered: Cell::new(false),
        };
        let _restore = Restore(CURRENT.replace(Some((&raw const attachment).cast())));
        empty();
        // Only a lost device rejects an empty submit, and then no submit can take the extras.
        attachment.phase.set(match attachment.phase.get() {
            Phase::Counted(skips) => Phase::AwaitingOwn(skips),
            _ => Phase::Done,
        });
        own();
        attachment.delivered.get()
    }

    /// Tells `submit` of this thread's attachment, and what the submit of that `number` is to it.
    pub fn claim<R>(
        queue: vk::Queue,
        numbers: &mut Numbers,
        number: u64,
        submit: impl FnOnce(Claim, Option<&Attachment<'_>>) -> R,
    ) -> R {
        // SAFETY: it points into a call of `run` further up this thread's stack, which unsets it.
        let current = CURRENT.get().map(|current| unsafe { &*current });
        let current = current.filter(|current| current.queue == queue);
        numbers.skips += u64::from(std::mem::replace(&mut numbers.last, number) + 1 != number);
        let this = thread::current().id();
        numbers.is_shared |= *numbers.thread.get_or_insert(this) != this;
        let Some(attachment) = current else {
            return submit(Claim::None, None);
        };
        let (claim, phase) = match attachment.phase.get() {
            Phase::AwaitingEmpty => (Claim::Empty, Phase::Counted(numbers.skips)),
            // One of wgpu's callbacks, at the end of the empty submit.
            Phase::Counted(_) => (Claim::None, Phase::Counted(numbers.skips)),
            Phase::AwaitingOwn(skips) if skips == numbers.skips => (Claim::Own, Phase::Done),
            Phase::AwaitingOwn(_) if numbers.is_shared => (Claim::Unsure, Phase::Done),
            Phase::AwaitingOwn(_) | Phase::Done => (Claim::None, Phase::Done),
        };
        attachment.phase.set(phase);
        submit(claim, current)
    }
}
