//! `pNext` chains. Links are undone when the call is over, so a caller's chain comes back as it was.

use std::ffi::c_void;
use std::ptr::{self, NonNull};

use ash::vk;

type Node = vk::BaseOutStructure<'static>;

/// A chain of Vulkan structs that somebody else owns.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Chain(Option<NonNull<Node>>);

// SAFETY: it is only an address. Whoever follows it has the owner's promise that the structs are
// alive and that no other thread touches them.
unsafe impl Send for Chain {}
// SAFETY: as above.
unsafe impl Sync for Chain {}

impl Chain {
    pub fn new(head: *const c_void) -> Self {
        Self(NonNull::new(head.cast_mut().cast()))
    }

    pub fn is_empty(self) -> bool {
        self.0.is_none()
    }

    pub fn as_ptr(self) -> *const c_void {
        self.0
            .map_or(ptr::null(), |head| head.as_ptr().cast_const().cast())
    }

    /// # Safety
    /// The chain must be valid while the iterator is in use.
    pub unsafe fn nodes(self) -> impl Iterator<Item = NonNull<Node>> {
        // SAFETY: every Vulkan struct starts as a `Node` does, and the caller vouches for each.
        std::iter::successors(self.0, |node| NonNull::new(unsafe { node.read() }.p_next))
    }

    /// The first struct of type `T`.
    ///
    /// # Safety
    /// The chain must be valid.
    pub unsafe fn find<T: vk::TaggedStructure>(self) -> Option<NonNull<T>> {
        // SAFETY: passed on to the caller.
        let found = unsafe { (self.nodes()).find(|node| node.read().s_type == T::STRUCTURE_TYPE) };
        found.map(NonNull::cast)
    }
}

/// Two chains joined into one, until it is dropped.
pub(crate) struct Splice {
    whole: Chain,
    joint: Option<NonNull<Node>>,
}

impl Splice {
    /// Hangs `back` on the end of `front`. Nothing is written to `back`.
    ///
    /// # Safety
    /// Both chains must stay valid until the splice is dropped, and `front` writable.
    pub unsafe fn new(front: Chain, back: Chain) -> Self {
        // SAFETY: the caller vouches for both chains.
        let ends =
            (!back.is_empty()).then(|| unsafe { (front.nodes().last(), back.nodes().last()) });
        match ends {
            Some((None, _)) => Self {
                whole: back,
                joint: None,
            },
            // Chains with one end are one chain given twice, and joining them would make a loop.
            Some((Some(end), other_end)) if Some(end) != other_end => {
                // SAFETY: `front` is writable, and `drop` takes the link out again.
                unsafe { (*end.as_ptr()).p_next = back.as_ptr().cast_mut().cast() };
                Self {
                    whole: front,
                    joint: Some(end),
                }
            }
            _ => Self {
                whole: front,
                joint: None,
            },
        }
    }

    pub fn whole(&self) -> Chain {
        self.whole
    }
}

impl Drop for Splice {
    fn drop(&mut self) {
        if let Some(joint) = self.joint {
            // SAFETY: `new`'s caller keeps the struct alive and writable until now.
            unsafe { (*joint.as_ptr()).p_next = ptr::null_mut() };
        }
    }
}
