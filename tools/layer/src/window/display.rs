//! Runs a swapchain's [`Scanout`] in real time: watches the GPU, and blocks acquires and waits.

use std::sync::Arc;
use std::sync::mpsc::{Sender, channel};
use std::thread::JoinHandle;

use ash::prelude::VkResult;
use ash::vk;
use latency_test_protocol::model::{Pacing, Queued, Scanout};
use latency_test_protocol::{PresentId, PresentMode, Timestamp};
use parking_lot::{Condvar, Mutex};

use crate::base::batch::Batch;
use crate::base::chain::code;
use crate::base::settings::quirks;
use crate::base::{clock, journal};
use crate::device::Device;
use crate::device::queue::Queue;

pub struct Display {
    device: Arc<Device>,
    scanout: Mutex<Scanout>,
    pub pacing: Mutex<Pacing>,
    changed: Condvar,
    /// The thread that waits for each present's fence.
    watcher: Mutex<Option<(Sender<vk::Fence>, JoinHandle<()>)>>,
    spare_fences: Mutex<Vec<vk::Fence>>,
}

/// How a blocked call stands.
enum Progress<T> {
    Done(VkResult<T>),
    /// Look again at this time, or when the scanout changes.
    NotBefore(Timestamp),
}

impl Display {
    pub fn new(device: Arc<Device>, scanout: Scanout, mode: PresentMode) -> Arc<Self> {
        let pacing = Pacing::new(device.config.sleep, mode, scanout.vblanks());
        let display = Arc::new(Self {
            device,
            pacing: Mutex::new(pacing),
            scanout: Mutex::new(scanout),
            changed: Condvar::new(),
            watcher: Mutex::default(),
            spare_fences: Mutex::default(),
        });
        if display.device.gpu.is_none() {
            let (sender, fences) = channel();
            let watched = display.clone();
            let thread = clock::spawn("layer-display", move || {
                fences.into_iter().for_each(|fence| watched.watch(fence))
            });
            *display.watcher.lock() = Some((sender, thread));
        }
        display
    }

    fn watch(&self, fence: vk::Fence) {
        let below = &self.device.below;
        // SAFETY: the fence is the display's own, and `close` joins this thread first.
        let wait = |timeout| code(unsafe { below.wait_for_fences(&[fence], true, timeout) });
        let result = self.device.wait_in_slices(u64::MAX, wait);
        self.gpu_done();
        if result == vk::Result::SUCCESS {
            // SAFETY: its submit is complete.
            let _ = unsafe { below.reset_fences(&[fence]) };
        }
        self.spare_fences.lock().push(fence);
    }

    fn gpu_done(&self) {
        // The clock is read under the lock, so no flip is ever decided in another thread's past.
        let mut scanout = self.scanout.lock();
        let now = Timestamp::now();
        scanout.gpu_done(now);
        self.pacing.lock().drawn(now);
        scanout.advance(now, journal::flip);
        drop(scanout);
        self.changed.notify_all();
    }

    /// Queues a present behind the work on `queue`, and consumes the semaphores it waits for.
    ///
    /// # Safety
    /// `waits` are binary semaphores whose signals have been submitted.
    pub unsafe fn present(
        self: &Arc<Self>,
        queue: &Arc<Queue>,
        present: Queued,
        mut waits: Vec<vk::Semaphore>,
    ) -> VkResult<()> {
        let device = &self.device;
        if let Some(gpu) = &device.gpu {
            self.enqueue(present);
            // The one engine has run their signals by the time it gets here.
            waits
                .into_iter()
                .for_each(|wait| device.semaphores.lock().consume_later(wait));
            let display = self.clone();
            gpu.afterwards(move || display.gpu_done());
            return Ok(());
        }
        if device.submits_block {
            waits
                .drain(..)
                .for_each(|wait| device.semaphores.lock().consume_later(wait));
        }
        let spare = self.spare_fences.lock().pop();
        // SAFETY: the caller's promise; the fence is new or reset.
        let fence = unsafe {
            let fence =
                spare.map_or_else(|| device.below.create_fence(&Default::default(), None), Ok)?;
            let submitted = device
                .forward(queue, &Batch::consuming(waits), fence)
                .result();
            submitted.inspect_err(|_| self.spare_fences.lock().push(fence))?;
            fence
        };
        self.enqueue(present);
        if let Some((watcher, _)) = &*self.watcher.lock() {
            watcher.send(fence).expect("the watcher is running");
        }
        Ok(())
    }

    fn enqueue(&self, present: Queued) {
        let work = self.device.work.lock().take();
        self.pacing.lock().presented(work, present.presented);
        self.scanout.lock().present(present);
    }

    /// Records the flips that are due.
    pub fn catch_up(&self) {
        let mut scanout = self.scanout.lock();
        scanout.advance(Timestamp::now(), journal::flip);
    }

    /// When that present reached the screen, if it has.
    pub fn shown_at(&self, id: PresentId) -> Option<Timestamp> {
        self.catch_up();
        self.scanout.lock().shown_at(id)
    }

    fn block<T>(
        &self,
        timeout: u64,
        mut check: impl FnMut(&mut Scanout, Timestamp) -> Progress<T>,
    ) -> VkResult<T> {
        let deadline = clock::deadline(timeout);
        let mut scanout = self.scanout.lock();
        while !self.device.is_lost() {
            let now = Timestamp::now();
            scanout.advance(now, journal::flip);
            match check(&mut scanout, now) {
                Progress::Done(result) => return result,
                Progress::NotBefore(_) if now >= deadline => return Err(vk::Result::TIMEOUT),
                Progress::NotBefore(time) => {
                    clock::wait_towards(&self.changed, &mut scanout, time.min(deadline))
                }
            }
        }
        Err(vk::Result::ERROR_DEVICE_LOST)
    }

    pub fn acquire(&self, timeout: u64) -> VkResult<u32> {
        self.block(timeout, |scanout, _| match scanout.acquire() {
            Some(image) => Progress::Done(Ok(image)),
            None if timeout == 0 => Progress::Done(Err(vk::Result::NOT_READY)),
            None => Progress::NotBefore(scanout.next_flip().unwrap_or(Timestamp::NEVER)),
        })
    }

    pub fn wait_for_present(
        &self,
        id: PresentId,
        timeout: u64,
        is_retired: impl Fn() -> bool,
    ) -> VkResult<()> {
        self.block(timeout, |scanout, now| {
            let quirks = quirks();
            let shown = scanout.shown_at(id).filter(|_| !quirks.window_hidden);
            match shown.map(|time| {
                quirks
                    .slow_present_wait
                    .map_or(time, |period| time.round_up(period))
            }) {
                Some(seen) if seen <= now => Progress::Done(Ok(())),
                _ if is_retired() => Progress::Done(Err(vk::Result::ERROR_OUT_OF_DATE_KHR)),
                seen => {
                    Progress::NotBefore(seen.or(scanout.next_flip()).unwrap_or(Timestamp::NEVER))
                }
            }
        })
    }

    /// Waits for the GPU to finish what was presented, and discards whatever has not flipped.
    pub fn close(&self) {
        let watcher = self.watcher.lock().take();
        if let Some((sender, thread)) = watcher {
            drop(sender);
            thread.join().expect("the watcher does not panic");
        }
        let mut scanout = self.scanout.lock();
        while scanout.is_rendering() {
            self.changed.wait(&mut scanout);
        }
        scanout.advance(Timestamp::now(), journal::flip);
        scanout.discard(journal::flip);
        drop(scanout);
        if self.device.is_lost() {
            // The watcher gave up early, so the driver may still hold its fences.
            self.device.lose();
        }
        for fence in self.spare_fences.lock().drain(..) {
            // SAFETY: the fence is the display's own, and its submit is complete.
            unsafe { self.device.below.destroy_fence(fence, None) };
        }
    }
}
