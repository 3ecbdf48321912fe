//! Shuttle's locks and threads, and a clock that moves only when a thread waits.

use std::cell::Cell;
use std::ops::{Deref, DerefMut};

use shuttle::sync;
pub(crate) use shuttle::sync::atomic::AtomicBool;

use wgpu_hal_pacing::{Caller, Platform, Span, Time};

/// One device's latency state.
pub type Engine = wgpu_hal_pacing::Engine<Os>;

/// A timed wait that is longer than this never times out, so a lost wake-up is a deadlock.
const FOR_EVER: Span = Span::millis(10_000);

// Shuttle runs all of a model's threads on one real thread, so they share this.
thread_local! {
    static NOW: Cell<Time> = const { Cell::new(Time::START) };
}

shuttle::thread_local! {
    static WAITED: Cell<Span> = Cell::new(Span::ZERO);
}

/// The model's platform.
pub enum Os {}

impl Platform for Os {
    type Mutex<T: Send + 'static> = Mutex<T>;
    type Guard<'a, T: Send + 'static> = MutexGuard<'a, T>;
    type Condvar = sync::Condvar;
    type Thread = shuttle::thread::JoinHandle<()>;

    fn now() -> Time {
        NOW.get()
    }

    fn mutex<T: Send + 'static>(value: T) -> Mutex<T> {
        Mutex::new(value)
    }

    fn lock<T: Send + 'static>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
        mutex.lock()
    }

    fn notify(condvar: &sync::Condvar) {
        condvar.notify_all();
    }

    fn wait<'a, T: Send + 'static>(
        condvar: &sync::Condvar,
        guard: Self::Guard<'a, T>,
    ) -> Self::Guard<'a, T> {
        MutexGuard(guard.0, condvar.wait(guard.1).unwrap())
    }

    fn sleep<'a, T: Send + 'static>(
        condvar: &sync::Condvar,
        guard: Self::Guard<'a, T>,
        deadline: Time,
    ) -> Self::Guard<'a, T> {
        let left = (deadline - Self::now()).or_zero();
        if left > FOR_EVER {
            return Self::wait(condvar, guard);
        }
        let mutex = guard.0;
        drop(guard);
        Self::pass(left);
        mutex.lock()
    }

    fn caller() -> Caller {
        Caller(usize::from(shuttle::thread::current().id()) as u64)
    }

    fn spawn(_name: &str, body: impl FnOnce() + Send + 'static) -> Option<Self::Thread> {
        Some(shuttle::thread::spawn(body))
    }

    fn join(thread: Self::Thread) {
        thread.join().unwrap();
    }
}

impl Os {
    /// Has this thread wait for `span`.
    pub fn pass(span: Span) {
        NOW.set(NOW.get() + span);
        WAITED.with(|waited| waited.set(waited.get() + span));
        shuttle::thread::yield_now();
    }

    /// How long this thread has waited in all. Time that it lost to the scheduler is left out.
    pub fn waited() -> Span {
        WAITED.with(Cell::get)
    }
}

#[derive(Default)]
pub struct Mutex<T>(sync::Mutex<T>);

pub struct MutexGuard<'a, T>(&'a Mutex<T>, sync::MutexGuard<'a, T>);

impl<T> Mutex<T> {
    pub fn new(value: T) -> Self {
        Self(sync::Mutex::new(value))
    }

    pub fn lock(&self) -> MutexGuard<'_, T> {
        MutexGuard(self, self.0.lock().unwrap())
    }
}

impl<T> Deref for MutexGuard<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.1
    }
}

impl<T> DerefMut for MutexGuard<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.1
    }
}

pub(crate) struct RwLock<T>(sync::RwLock<T>);

impl<T> RwLock<T> {
    pub fn new(value: T) -> Self {
        Self(sync::RwLock::new(value))
    }

    pub fn try_read(&self) -> Option<sync::RwLockReadGuard<'_, T>> {
        self.0.try_read().ok()
    }

    pub fn write(&self) -> sync::RwLockWriteGuard<'_, T> {
        self.0.write().unwrap()
    }
}
