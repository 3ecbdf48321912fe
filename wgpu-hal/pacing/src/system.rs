//! The operating system's locks, threads and clock.

use std::sync::LazyLock;
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex, MutexGuard};

use crate::ids::Caller;
use crate::platform::Platform;
use crate::time::{Span, Time};

/// The last stretch of a sleep is spun, because a timer can be this late. At 100 fps that is under
/// 2.5% of a core, and up to twice that on Windows, whose timers are coarser.
const SPIN: Span = Span::micros(if cfg!(windows) { 500 } else { 250 });
/// On Windows a timed wait can be a whole 15.6 ms tick late, whereas `thread::sleep` uses a
/// high-resolution timer. So there the last tick is slept in naps, with a look around after each.
const COARSE_TICK: Span = Span::millis(if cfg!(windows) { 17 } else { 0 });
const NAP: Duration = Duration::from_micros(500);

/// How much of a sleep with `remaining` to go is left to a timer. The rest is slept in further
/// steps, since macOS makes a timer late by up to a quarter of its wait. Negative: time to spin.
pub fn timer_step(remaining: Span) -> Span {
    (remaining - SPIN).min(remaining * 0.75)
}

/// The operating system.
pub enum System {}

static START: LazyLock<Instant> = LazyLock::new(Instant::now);

impl System {
    /// That time as the standard library has it.
    pub fn instant(time: Time) -> Instant {
        *START + (time - Time::START).duration().unwrap_or_default()
    }
}

impl Platform for System {
    type Mutex<T: Send + 'static> = Mutex<T>;
    type Guard<'a, T: Send + 'static> = MutexGuard<'a, T>;
    type Condvar = Condvar;
    type Thread = JoinHandle<()>;

    fn now() -> Time {
        Time::START + START.elapsed().into()
    }

    fn mutex<T: Send + 'static>(value: T) -> Mutex<T> {
        Mutex::new(value)
    }

    fn lock<T: Send + 'static>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
        mutex.lock()
    }

    fn notify(condvar: &Condvar) {
        condvar.notify_all();
    }

    fn wait<'a, T: Send + 'static>(
        condvar: &Condvar,
        mut guard: Self::Guard<'a, T>,
    ) -> Self::Guard<'a, T> {
        condvar.wait(&mut guard);
        guard
    }

    fn sleep<'a, T: Send + 'static>(
        condvar: &Condvar,
        mut guard: Self::Guard<'a, T>,
        deadline: Time,
    ) -> Self::Guard<'a, T> {
        let timed = timer_step(deadline - Self::now());
        if let Some(timeout) = (timed - COARSE_TICK).duration() {
            condvar.wait_for(&mut guard, timeout);
        } else if let Some(rest) = timed.duration() {
            MutexGuard::unlocked(&mut guard, || std::thread::sleep(rest.min(NAP)));
        } else {
            MutexGuard::unlocked(&mut guard, || {
                while Self::now() < deadline {
                    std::hint::spin_loop();
                }
            });
        }
        guard
    }

    fn caller() -> Caller {
        thread_local!(static CALLER: Caller = Caller::fresh());
        CALLER.with(|caller| *caller)
    }

    fn spawn(name: &str, body: impl FnOnce() + Send + 'static) -> Option<JoinHandle<()>> {
        let thread = std::thread::Builder::new().name(name.into());
        thread.spawn(body).ok()
    }

    fn join(thread: JoinHandle<()>) {
        // A thread that panicked has said so, and the device must go either way.
        let _ = thread.join();
    }
}
