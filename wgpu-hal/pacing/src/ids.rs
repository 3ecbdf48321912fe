//! Names for frames, submits, presents and windows.

use std::fmt;
use std::sync::atomic::{AtomicU64, Ordering};

/// A frame's number on its device. They start at 1 and have no gaps.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FrameId(pub(crate) u64);

impl FrameId {
    pub(crate) const NONE: Self = Self(0);

    /// The number, as Vulkan's `presentID` fields carry it.
    pub fn get(self) -> u64 {
        self.0
    }

    pub(crate) fn next(self) -> Self {
        Self(self.0 + 1)
    }
}

impl From<u64> for FrameId {
    fn from(number: u64) -> Self {
        Self(number)
    }
}

impl fmt::Display for FrameId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// A submit's place in its queue's order, from 1.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Serial(pub u64);

/// A present's number. It belongs to one swapchain, and strictly increases there.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct PresentId(pub u64);

/// Names a window across its swapchains. Unlike a driver's handle, it is never used again.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SurfaceId(u64);

/// Names a swapchain, and is never used again.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SwapchainId(u64);

/// Names a thread.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Caller(pub u64);

fn fresh() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(0);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

impl Caller {
    /// A name that no other thread has.
    pub fn fresh() -> Self {
        Self(fresh())
    }
}

impl SurfaceId {
    /// The name of the window whose surface lies at that address. No fresh name is that high.
    pub fn at(address: usize) -> Self {
        Self(address as u64 | 1 << 63)
    }

    /// A name that no other window has.
    pub fn fresh() -> Self {
        Self(fresh())
    }
}

impl SwapchainId {
    /// A name that no other swapchain has.
    pub fn fresh() -> Self {
        Self(fresh())
    }
}
