//! A busy machine: two cores, shared with three threads that only spin.

use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::Result;

const SPINNERS: usize = 3;

/// Whether threads can be pinned here.
pub const CAN_PIN: bool = cfg!(target_os = "linux");

/// Runs `work` on two cores. Threads that it starts stay there too, the driver's and the pacer's
/// among them.
pub fn on_two_cores<R: Send>(work: impl FnOnce() -> Result<R> + Send) -> Result<R> {
    std::thread::scope(|scope| scope.spawn(|| pin().and_then(|()| work())).join())
        .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

#[cfg(target_os = "linux")]
fn pin() -> Result<()> {
    use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};
    let (allowed, mut two) = (sched_getaffinity(None)?, CpuSet::new());
    let cores = (0..CpuSet::MAX_CPU).filter(|&core| allowed.is_set(core));
    cores.take(2).for_each(|core| two.set(core));
    Ok(sched_setaffinity(None, &two)?)
}

#[cfg(not(target_os = "linux"))]
fn pin() -> Result<()> {
    anyhow::bail!("threads are pinned on Linux only")
}

/// Runs `work` while the spinners compete for this thread's cores.
pub fn beside_spinners<R>(work: impl FnOnce() -> R) -> R {
    let running = Running::default();
    std::thread::scope(|scope| {
        let _stop = running.until_dropped();
        for _ in 0..SPINNERS {
            scope.spawn(|| {
                while running.goes_on() {
                    std::hint::spin_loop();
                }
            });
        }
        work()
    })
}

/// Tells threads beside the frame loop when it has ended, also by a panic.
#[derive(Default)]
pub struct Running {
    ended: AtomicBool,
}

impl Running {
    pub fn goes_on(&self) -> bool {
        !self.ended.load(Ordering::Relaxed)
    }

    pub fn until_dropped(&self) -> impl Drop {
        struct Stop<'a>(&'a AtomicBool);
        impl Drop for Stop<'_> {
            fn drop(&mut self) {
                self.0.store(true, Ordering::Relaxed);
            }
        }
        Stop(&self.ended)
    }
}
