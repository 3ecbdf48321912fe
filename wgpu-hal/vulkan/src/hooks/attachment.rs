//! Gives extras to the one submit that a call of `wgpu::Queue::submit` makes for its caller.
//!
//! If wgpu rejects that submit, it runs the application's error handler inside the call, and a submit
//! from there reaches hal on the same thread. But every submit carries a number, and a rejected one
//! uses its number up. So an empty submit goes first, and if no number has been skipped since, this
//! thread's next submit is the caller's.
//!
//! wgpu also skips numbers for other threads' presents and buffer maps. A submit after a skip is
//! therefore in doubt until the call returns the caller's number. It honours the waits and uses
//! nothing up. If it was the caller's, one more empty submit then carries the extras.

use std::cell::Cell;

use ash::vk;

use super::extras::Extras;

/// The numbers of the submits that have reached hal while extras were attached.
#[derive(Default)]
pub(super) struct Numbers {
    last: u64,
    /// How often one was skipped.
    skips: u64,
}

/// What a call of `wgpu::Queue::submit` is to submit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Commands {
    /// Nothing. Only a lost device rejects that.
    None,
    /// The caller's command buffers.
    Callers,
}

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    AwaitingEmpty,
    /// The empty submit came after so many skips.
    Counted(u64),
    AwaitingOwn(u64),
    /// The submit of this number may have been the caller's.
    InDoubt(u64),
    AwaitingFollowUp,
    Done,
}

/// What a submit is to an attachment.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Claim {
    None,
    /// The first empty one, which leaves what is staged to the caller's.
    Empty,
    Own,
    InDoubt,
}

/// A call of `submit_with` in progress on this thread.
pub(super) struct Attachment<'a> {
    queue: vk::Queue,
    pub extras: &'a Extras,
    /// Whether the extras are as good on a later submit as on the caller's. If not, a submit in
    /// doubt takes them, so that a program with no rejected submit is always right.
    can_follow: bool,
    phase: Cell<Phase>,
    pub delivered: Cell<bool>,
}

thread_local! {
    static CURRENT: Cell<Option<*const Attachment<'static>>> = const { Cell::new(None) };
}

impl<'a> Attachment<'a> {
    /// Calls `submit`, which returns its submit's number, with the extras attached. They are gone
    /// afterwards, panic or not. Says whether the driver got them.
    pub fn run(
        queue: vk::Queue,
        extras: &'a Extras,
        can_follow: bool,
        mut submit: impl FnMut(Commands) -> Option<u64>,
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
            can_follow,
            phase: Cell::new(Phase::AwaitingEmpty),
            delivered: Cell::new(false),
        };
        let phase = &attachment.phase;
        let _restore = Restore(CURRENT.replace(Some((&raw const attachment).cast())));
        submit(Commands::None);
        phase.set(match phase.get() {
            Phase::Counted(skips) => Phase::AwaitingOwn(skips),
            _ => Phase::Done,
        });
        if submit(Commands::Callers).is_some_and(|own| phase.get() == Phase::InDoubt(own)) {
            phase.set(Phase::AwaitingFollowUp);
            submit(Commands::None);
        }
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
        numbers.skips += u64::from(std::mem::replace(&mut numbers.last, number) + 1 != number);
        let Some(attachment) = current.filter(|current| current.queue == queue) else {
            return submit(Claim::None, None);
        };
        let (claim, phase) = match attachment.phase.get() {
            Phase::AwaitingEmpty => (Claim::Empty, Phase::Counted(numbers.skips)),
            // One of wgpu's callbacks, at the end of the empty submit.
            Phase::Counted(_) => (Claim::None, Phase::Counted(numbers.skips)),
            Phase::AwaitingOwn(skips) if skips != numbers.skips && attachment.can_follow => {
                (Claim::InDoubt, Phase::InDoubt(number))
            }
            Phase::AwaitingOwn(_) | Phase::AwaitingFollowUp => (Claim::Own, Phase::Done),
            phase @ (Phase::InDoubt(_) | Phase::Done) => (Claim::None, phase),
        };
        attachment.phase.set(phase);
        submit(claim, Some(attachment))
    }
}
