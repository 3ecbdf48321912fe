//! Gives extras to the first submit that this thread makes inside a call.

use std::cell::Cell;

use ash::vk;

use super::extras::Extras;

/// A call of `submit_with` in progress on this thread.
pub(super) struct Attachment<'a> {
    queue: vk::Queue,
    pub extras: &'a Extras,
    /// Whether the driver accepted the submit that took the extras. `None` until one has.
    pub accepted: Cell<Option<bool>>,
}

thread_local! {
    static CURRENT: Cell<Option<*const Attachment<'static>>> = const { Cell::new(None) };
}

impl<'a> Attachment<'a> {
    /// Calls `work` with the extras attached. They are gone afterwards, panic or not. Says whether
    /// the driver got them.
    pub fn run(queue: vk::Queue, extras: &'a Extras, work: impl FnOnce()) -> bool {
        struct Restore(Option<*const Attachment<'static>>);
        impl Drop for Restore {
            fn drop(&mut self) {
                CURRENT.set(self.0);
            }
        }
        let attachment = Self {
            queue,
            extras,
            accepted: Cell::new(None),
        };
        let _restore = Restore(CURRENT.replace(Some((&raw const attachment).cast())));
        work();
        attachment.accepted.get() == Some(true)
    }

    /// Shows `submit` this thread's attachment for `queue`, if its extras are still to be taken.
    pub fn with_current<R>(
        queue: vk::Queue,
        submit: impl FnOnce(Option<&Attachment<'_>>) -> R,
    ) -> R {
        // SAFETY: it points into a call of `run` further up this thread's stack, which unsets it.
        let current = CURRENT.get().map(|current| unsafe { &*current });
        submit(current.filter(|it| it.queue == queue && it.accepted.get().is_none()))
    }
}
