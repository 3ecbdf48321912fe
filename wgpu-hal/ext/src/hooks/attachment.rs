//! Gives extras to the one submit that a call of `wgpu::Queue::submit` makes for its caller.
//!
//! wgpu runs the application's code inside that call: the error handler after a rejection, and
//! deferred buffer maps. Their submits reach hal on the same thread, and nothing in them says so.
//! But they come from deeper in the stack, so the caller's own is told by its depth.

use std::cell::Cell;

use ash::vk;

use super::extras::SubmitExtras;

/// Aligning a frame can move the stack this far. A call from inside wgpu adds several times more.
const ALIGNMENT: usize = 128;

/// A call of `submit` in progress on this thread.
pub(super) struct Attachment<'a> {
    queue: vk::Queue,
    extras: &'a SubmitExtras,
    top: usize,
    /// How far below `top` the caller's own submit arrives. `None` while that is being measured.
    own_depth: Option<usize>,
    /// The depth of the submit that took the extras.
    pub taken_at: Cell<Option<usize>>,
    pub delivered: Cell<bool>,
}

thread_local! {
    static CURRENT: Cell<Option<*const Attachment<'static>>> = const { Cell::new(None) };
}

impl<'a> Attachment<'a> {
    /// Runs `submit` with the extras attached. They are gone afterwards, panic or not.
    #[inline(never)]
    pub fn run(
        queue: vk::Queue,
        extras: &'a SubmitExtras,
        own_depth: Option<usize>,
        submit: &mut dyn FnMut(),
    ) -> Self {
        struct Restore(Option<*const Attachment<'static>>);
        impl Drop for Restore {
            fn drop(&mut self) {
                CURRENT.set(self.0);
            }
        }
        let attachment = Self {
            queue,
            extras,
            top: stack_pointer(),
            own_depth,
            taken_at: Cell::new(None),
            delivered: Cell::new(false),
        };
        let restore = Restore(CURRENT.replace(Some((&raw const attachment).cast())));
        submit();
        drop(restore);
        attachment
    }

    /// Gives `submit` this thread's attachment, if this is the submit that it is meant for.
    #[inline(never)]
    pub fn take<R>(queue: vk::Queue, submit: impl FnOnce(Option<&Attachment<'_>>) -> R) -> R {
        // SAFETY: it points into a call of `run` further up this thread's stack, which unsets it.
        let current = CURRENT.get().map(|current| unsafe { &*current });
        submit(current.filter(|current| {
            let depth = current.top.abs_diff(stack_pointer());
            let is_own = current.queue == queue
                && current.taken_at.get().is_none()
                && (current.own_depth).is_none_or(|own| depth <= own + ALIGNMENT);
            current
                .taken_at
                .set(current.taken_at.get().or(is_own.then_some(depth)));
            is_own
        }))
    }

    pub fn extras(&self) -> &SubmitExtras {
        self.extras
    }

    /// Whether this submit only measures the depth, and so leaves what is staged to the next.
    pub fn is_measuring(&self) -> bool {
        self.own_depth.is_none()
    }
}

/// The register where there is a way to read it, since sanitizers keep locals off the stack.
#[inline(always)]
fn stack_pointer() -> usize {
    let local = 0_u8;
    #[allow(unused_mut, unused_assignments, reason = "that depends on the target")]
    let mut pointer = std::hint::black_box(&raw const local) as usize;
    #[cfg(target_arch = "x86_64")]
    // SAFETY: it copies one register to another.
    unsafe {
        std::arch::asm!("mov {}, rsp", out(reg) pointer, options(nomem, nostack, preserves_flags));
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: it copies one register to another.
    unsafe {
        std::arch::asm!("mov {}, sp", out(reg) pointer, options(nomem, nostack, preserves_flags));
    }
    pointer
}
