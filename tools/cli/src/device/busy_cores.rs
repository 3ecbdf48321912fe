//! A busy machine: two cores, shared with three threads that only spin.

use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::Result;

const SPINNERS: usize = 3;

/// Whether threads can be pinned here.
pub const CAN_PIN: bool = cfg!(target_os = "linux");

/// Runs `work` on two cores. Threads that it starts stay there too, the driver's and the pacer's
/// among them.
pub fn on_two_cores<R: Send>(work: impl FnOnce() -> Result<R> + Send) -> Result<R> {
    std::thread::scope(|scope| scope.spawn(|| pin(0).and_then(|()| work())).join())
        .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

/// Keeps this thread to the first two cores that it may use, and moves it to the one at `place`.
#[cfg(target_os = "linux")]
fn pin(place: usize) -> Result<()> {
    use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};
    let (allowed, mut chosen) = (sched_getaffinity(None)?, CpuSet::new());
    let cores = (0..CpuSet::MAX_CPU).filter(|&core| allowed.is_set(core));
    let two = Vec::from_iter(cores.take(2));
    for place in [place, place + 1] {
        chosen.set(two[place % two.len()]);
        sched_setaffinity(None, &chosen)?;
    }
    Ok(())
}

#[cfg(not(target_os = "linux"))]
fn pin(_place: usize) -> Result<()> {
    anyhow::bail!("threads are pinned on Linux only")
}

/// Runs `work` while the spinners compete for this thread's cores.
///
/// The four threads start two to a core. Linux may leave three on one core for a whole run, and
/// that run cannot be compared with the others.
pub fn beside_spinners<R>(work: impl FnOnce() -> Result<R>) -> Result<R> {
    let running = &Running::default();
    let spin = |place| {
        pin(place)?;
        while running.goes_on() {
            std::hint::spin_loop();
        }
        anyhow::Ok(())
    };
    std::thread::scope(|scope| {
        let stop = running.until_dropped();
        let spinners = Vec::from_iter((1..=SPINNERS).map(|place| scope.spawn(move || spin(place))));
        let result = pin(0).and_then(|()| work());
        drop(stop);
        for spinner in spinners {
            spinner.join().expect("spinning does not panic")?;
        }
        result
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
