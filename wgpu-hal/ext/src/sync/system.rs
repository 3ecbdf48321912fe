//! The operating system's locks, threads and clock.

pub(crate) use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

pub(crate) use parking_lot::{Mutex, MutexGuard, RwLock};

use crate::pacer::{Span, Time};

/// The last stretch of a sleep is spun, because a timer can be this late. At 100 fps that is under
/// 2.5% of a core, and up to twice that on Windows, whose timers are coarser.
const SPIN: Span = Span::micros(if cfg!(windows) { 500 } else { 250 });
/// On Windows a timed wait can be a whole 15.6 ms tick late, whereas `thread::sleep` uses a
/// high-resolution timer. So there the last tick is slept in naps, with a look around after each.
const COARSE_TICK: Span = Span::millis(if cfg!(windows) { 17 } else { 0 });
const NAP: Duration = Duration::from_micros(500);

pub(crate) type JoinHandle = std::thread::JoinHandle<()>;

pub(crate) fn spawn(name: &str, body: impl FnOnce() + Send + 'static) -> Option<JoinHandle> {
    std::thread::Builder::new()
        .name(name.into())
        .spawn(body)
        .ok()
}

pub(crate) fn nap(span: Span) {
    std::thread::sleep(span.duration().unwrap_or_default());
}

pub(crate) fn give_way() {
    std::thread::yield_now();
}

pub(crate) struct Clock(Instant);

impl Clock {
    pub fn start() -> Self {
        Self(Instant::now())
    }

    pub fn now(&self) -> Time {
        Time::START + self.0.elapsed().into()
    }
}

#[derive(Default)]
pub(crate) struct Condvar(parking_lot::Condvar);

impl Condvar {
    pub fn notify(&self) {
        self.0.notify_all();
    }

    pub fn wait<'a, T>(&self, mut guard: MutexGuard<'a, T>) -> MutexGuard<'a, T> {
        self.0.wait(&mut guard);
        guard
    }

    /// Unlocks and sleeps towards `deadline`. It may return early, and called in a loop it arrives
    /// within microseconds.
    pub fn sleep<'a, T>(
        &self,
        mut guard: MutexGuard<'a, T>,
        clock: &Clock,
        deadline: Time,
    ) -> MutexGuard<'a, T> {
        let timed = deadline - clock.now() - SPIN;
        if let Some(timeout) = (timed - COARSE_TICK).duration() {
            self.0.wait_for(&mut guard, timeout);
        } else if let Some(rest) = timed.duration() {
            MutexGuard::unlocked(&mut guard, || std::thread::sleep(rest.min(NAP)));
        } else {
            MutexGuard::unlocked(&mut guard, || {
                while clock.now() < deadline {
                    std::hint::spin_loop();
                }
            });
        }
        guard
    }
}
