//! Precise waits, and the layer's threads.

use std::thread::JoinHandle;
use std::time::Duration;

use latency_test_protocol::Timestamp;
use parking_lot::{Condvar, MutexGuard};

/// The end of a wait is spun: this covers the kernel's 50 µs of timer slack and a wake-up.
const SPIN: Duration = Duration::from_micros(120);
/// No wait blocks for longer, so that each soon notices a lost device or a changed quirk.
pub const SLICE: Duration = Duration::from_millis(10);

/// The end of a Vulkan timeout that starts now.
pub fn deadline(timeout_ns: u64) -> Timestamp {
    Timestamp::now() + Duration::from_nanos(timeout_ns)
}

/// Waits towards `time` with the lock released. It may return early, so call it in a loop.
pub fn wait_towards<T>(changed: &Condvar, guard: &mut MutexGuard<'_, T>, time: Timestamp) {
    let left = time - Timestamp::now();
    if left > SPIN {
        changed.wait_for(guard, (left - SPIN).min(SLICE));
    } else {
        MutexGuard::unlocked(guard, || spin_until(time));
    }
}

/// Sleeps until `time`, or until `give_up` says so.
pub fn sleep_until(time: Timestamp, give_up: impl Fn() -> bool) {
    while !give_up() {
        let left = time - Timestamp::now();
        if left <= SPIN {
            return spin_until(time);
        }
        std::thread::sleep((left - SPIN).min(SLICE));
    }
}

fn spin_until(time: Timestamp) {
    while Timestamp::now() < time {
        std::hint::spin_loop();
    }
}

pub fn spawn(name: &str, work: impl FnOnce() + Send + 'static) -> JoinHandle<()> {
    let builder = std::thread::Builder::new().name(name.to_owned());
    builder
        .spawn(work)
        .expect("the test layer could not start a thread")
}
