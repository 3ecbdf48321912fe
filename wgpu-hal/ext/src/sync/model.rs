//! Shuttle's locks and threads, and a clock that moves only when a thread waits.

use std::cell::Cell;
use std::ops::{Deref, DerefMut};

use shuttle::sync;
pub(crate) use shuttle::sync::atomic::AtomicBool;

use crate::pacer::{Span, Time};

/// A timed wait that is longer than this never times out, so a lost wake-up is a deadlock.
const FOR_EVER: Span = Span::millis(10_000);

// Shuttle runs all of a model's threads on one real thread, so they share this.
thread_local! {
    static NOW: Cell<Time> = const { Cell::new(Time::START) };
}

shuttle::thread_local! {
    static WAITED: Cell<Span> = Cell::new(Span::ZERO);
}

pub(crate) type JoinHandle = shuttle::thread::JoinHandle<()>;

pub(crate) fn spawn(_name: &str, body: impl FnOnce() + Send + 'static) -> Option<JoinHandle> {
    Some(shuttle::thread::spawn(body))
}

pub(crate) fn nap(span: Span) {
    Clock::pass(span);
}

/// Takes time, or a loop that polls until a deadline would never get there.
pub(crate) fn give_way() {
    Clock::pass(Span::micros(100));
}

pub(crate) struct Clock(Time);

impl Clock {
    pub fn start() -> Self {
        Self(NOW.get())
    }

    pub fn now(&self) -> Time {
        Time::START + (NOW.get() - self.0)
    }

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
pub(crate) struct Mutex<T>(sync::Mutex<T>);

pub(crate) struct MutexGuard<'a, T>(&'a Mutex<T>, sync::MutexGuard<'a, T>);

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

#[derive(Default)]
pub(crate) struct Condvar(sync::Condvar);

impl Condvar {
    pub fn notify(&self) {
        self.0.notify_all();
    }

    pub fn wait<'a, T>(&self, guard: MutexGuard<'a, T>) -> MutexGuard<'a, T> {
        MutexGuard(guard.0, self.0.wait(guard.1).unwrap())
    }

    pub fn sleep<'a, T>(
        &self,
        guard: MutexGuard<'a, T>,
        clock: &Clock,
        deadline: Time,
    ) -> MutexGuard<'a, T> {
        let left = (deadline - clock.now()).or_zero();
        if left > FOR_EVER {
            return self.wait(guard);
        }
        let mutex = guard.0;
        drop(guard);
        Clock::pass(left);
        mutex.lock()
    }
}
