//! Locks, threads and the clock. Unit tests swap in a model checker's, and so explore the
//! interleavings of the real code.

#[cfg_attr(test, path = "model.rs")]
mod system;

use system::RwLock;
pub(crate) use system::{AtomicBool, Clock, Condvar, JoinHandle, Mutex, give_way, nap, spawn};

/// Guards a Vulkan handle against destruction while calls use it. Users never wait at it.
pub(crate) struct Gate<T>(RwLock<Option<T>>);

impl<T: Copy> Gate<T> {
    pub fn new(handle: T) -> Self {
        Self(RwLock::new(Some(handle)))
    }

    /// Runs `call` with the handle, unless the gate is closed or closing. `call` must be brief.
    pub fn enter<R>(&self, call: impl FnOnce(T) -> R) -> Option<R> {
        let handle = self.0.try_read()?;
        handle.map(call)
    }

    /// Waits for the calls inside, and lets no more in. Only the first call gets the handle.
    pub fn close(&self) -> Option<T> {
        self.0.write().take()
    }
}
