//! The locks, threads and clock that an engine runs on.

use std::ops::DerefMut;

use crate::ids::Caller;
use crate::time::Time;

/// The operating system or, in tests, a model checker that explores the real code's interleavings.
pub trait Platform: 'static {
    /// A lock.
    type Mutex<T: Send + 'static>: Send + Sync;
    /// Proof that it is held.
    type Guard<'a, T: Send + 'static>: DerefMut<Target = T>;
    /// Something for threads to wait on.
    type Condvar: Default + Send + Sync;
    /// A thread that has been started.
    type Thread: Send + 'static;

    /// The time on the process's clock.
    fn now() -> Time;

    /// Puts `value` behind a lock.
    fn mutex<T: Send + 'static>(value: T) -> Self::Mutex<T>;

    /// Takes the lock.
    fn lock<T: Send + 'static>(mutex: &Self::Mutex<T>) -> Self::Guard<'_, T>;

    /// Wakes every thread that waits on `condvar`.
    fn notify(condvar: &Self::Condvar);

    /// Unlocks until notified.
    fn wait<'a, T: Send + 'static>(
        condvar: &Self::Condvar,
        guard: Self::Guard<'a, T>,
    ) -> Self::Guard<'a, T>;

    /// Unlocks and sleeps towards `deadline`. It may return early, and called in a loop it arrives
    /// within microseconds.
    fn sleep<'a, T: Send + 'static>(
        condvar: &Self::Condvar,
        guard: Self::Guard<'a, T>,
        deadline: Time,
    ) -> Self::Guard<'a, T>;

    /// The calling thread.
    fn caller() -> Caller;

    /// Starts a thread, unless the system refuses.
    fn spawn(name: &str, body: impl FnOnce() + Send + 'static) -> Option<Self::Thread>;

    /// Waits for a thread's end.
    fn join(thread: Self::Thread);
}
