use std::collections::HashSet;
use std::iter::empty;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::SeqCst};
use std::thread::{self, ThreadId};

use super::*;

/// A GPU that finishes what the test says.
#[derive(Default)]
pub(crate) struct Gpu {
    pub finished: AtomicU64,
    pub lost: AtomicBool,
    pub made: AtomicUsize,
    pub destroyed: AtomicUsize,
    /// How many command buffers the fences have been put behind.
    pub buffers: AtomicUsize,
    /// The threads that have waited and not left.
    pub waiting: Mutex<HashSet<ThreadId>>,
    /// A signal counts itself, and then waits for this lock.
    signals: AtomicUsize,
    driver: Mutex<()>,
}

struct Modelled(Arc<Gpu>, Serial);

impl Gpu {
    pub fn fences(self: &Arc<Self>) -> Fences {
        let gpu = Arc::clone(self);
        Box::new(move || {
            gpu.made.fetch_add(1, SeqCst);
            Ok(Box::new(Modelled(Arc::clone(&gpu), Serial(0))))
        })
    }

    fn check(&self) -> Result<(), Reason> {
        (!self.lost.load(SeqCst))
            .then_some(())
            .ok_or(Reason::DeviceGone)
    }
}

impl Fence for Modelled {
    fn signal(&mut self, serial: Serial, buffers: Buffers<'_, '_>) -> Result<(), Reason> {
        self.0.buffers.fetch_add(buffers.count(), SeqCst);
        assert!(self.1.0 <= self.0.finished.load(SeqCst), "it is in flight");
        self.1 = serial;
        self.0.signals.fetch_add(1, SeqCst);
        drop(self.0.driver.lock());
        self.0.check()
    }

    fn wait(&self, timeout: Duration) -> Result<bool, Reason> {
        if !timeout.is_zero() {
            let mut waiting = self.0.waiting.lock();
            waiting.insert(thread::current().id());
            assert_eq!(waiting.len(), 1, "two threads wait");
        }
        (self.0.check()).map(|()| self.1.0 <= self.0.finished.load(SeqCst))
    }

    fn leave(&self) {
        self.0.waiting.lock().remove(&thread::current().id());
    }
}

impl Drop for Modelled {
    fn drop(&mut self) {
        self.0.destroyed.fetch_add(1, SeqCst);
    }
}

fn clock_after(submits: u64) -> (Arc<Gpu>, FenceClock) {
    let gpu = Arc::new(Gpu::default());
    let clock = FenceClock::new(gpu.fences());
    (1..=submits).for_each(|serial| clock.mark(Serial(serial), &mut empty()));
    (gpu, clock)
}

fn has_ended(clock: &FenceClock, submit: u64) -> Result<bool, Reason> {
    (clock.wait(Serial(submit), Duration::ZERO)).map(|finish| finish.is_some())
}

#[test]
fn submits_can_be_asked_for_twice_and_out_of_order() {
    let (gpu, clock) = clock_after(4);
    assert_eq!(has_ended(&clock, 1), Ok(false));
    gpu.finished.store(3, SeqCst);
    let answers = [3, 1, 4, 3, 2].map(|submit| has_ended(&clock, submit).unwrap());
    assert_eq!(answers, [true, true, false, true, true]);
}

#[test]
fn a_warm_loop_makes_no_more_fences() {
    let (gpu, clock) = clock_after(2);
    for serial in 3..100 {
        clock.mark(Serial(serial), &mut empty());
        gpu.finished.store(serial - 2, SeqCst);
        assert_eq!(has_ended(&clock, serial - 2), Ok(true));
    }
    assert_eq!(gpu.made.load(SeqCst), 3);
}

#[test]
fn a_stuck_gpu_gets_a_bounded_number_of_fences() {
    let last = 3 * MOST_IN_FLIGHT as u64;
    let (gpu, clock) = clock_after(last);
    assert_eq!(gpu.made.load(SeqCst), MOST_IN_FLIGHT);
    assert_eq!(has_ended(&clock, last), Ok(false));
    gpu.finished.store(last, SeqCst);
    assert_eq!(has_ended(&clock, last), Ok(true));
    clock.mark(Serial(last + 1), &mut empty());
    assert_eq!(has_ended(&clock, last + 1), Ok(false));
}

#[test]
fn a_fence_that_cannot_be_signalled_fails_the_waits() {
    let (gpu, clock) = clock_after(0);
    gpu.lost.store(true, SeqCst);
    clock.mark(Serial(1), &mut empty());
    assert_eq!(has_ended(&clock, 1), Err(Reason::DeviceGone));
}

#[test]
fn the_waiting_thread_leaves_also_while_a_submit_has_the_only_fence() {
    let (gpu, clock) = clock_after(1);
    gpu.finished.store(1, SeqCst);
    let driver = gpu.driver.lock();
    thread::scope(|scope| {
        let waiter = scope.spawn(|| {
            clock.wait(Serial(1), LAST_WAIT).unwrap();
            scope.spawn(|| clock.mark(Serial(2), &mut empty()));
            while gpu.signals.load(SeqCst) < 2 {
                thread::yield_now();
            }
            clock.leave();
        });
        while !waiter.is_finished() && !clock.fences.is_locked_exclusive() {
            thread::yield_now();
        }
        drop(driver);
    });
    assert!(gpu.waiting.lock().is_empty());
}

#[test]
fn closing_destroys_every_fence_and_makes_no_more() {
    let (gpu, clock) = clock_after(3);
    gpu.finished.store(1, SeqCst);
    assert_eq!(has_ended(&clock, 1), Ok(true));
    clock.close();
    clock.mark(Serial(4), &mut empty());
    assert_eq!(has_ended(&clock, 2), Err(Reason::DeviceGone));
    assert_eq!((gpu.made.load(SeqCst), gpu.destroyed.load(SeqCst)), (3, 3));
}
