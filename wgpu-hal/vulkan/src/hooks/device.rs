//! The hooks of a device and its one queue.

use std::ffi::{CStr, c_void};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use ash::prelude::VkResult;
use ash::{khr, vk};
use wgpu_hal_pacing::{Clocks, Env, OutOfBand, Reason};

use super::attachment::Attachment;
use super::extras::{Extras, SubmitExtras};
use super::submit::Batch;
use crate::clocks::{Handles, PresentWait, Reflex, Timeline};
use crate::driver::{Adapter, Chain, Functions};
use crate::sync::{AtomicBool, Engine, Mutex};

/// The fork's part of hal's `DeviceShared`.
///
/// Its owner keeps the Vulkan device alive until it has called [`Self::shut_down`], and calls
/// nothing after that.
pub struct DeviceHooks {
    device: ash::Device,
    queue: vk::Queue,
    pub(super) instance: vk::Instance,
    pub(super) physical_device: vk::PhysicalDevice,
    /// Loaded only where a surface has capabilities that matter to us.
    pub(super) surface_queries: Option<(
        khr::surface::Instance,
        khr::get_surface_capabilities2::Instance,
    )>,
    /// The `VkQueue`'s lock. It also guards the arrays that submits are built in.
    batch: Mutex<Batch>,
    staged: Mutex<Extras>,
    /// These two let a plain submit skip `staged` and the thread-local.
    has_staged: AtomicBool,
    attached: AtomicUsize,
    engine: Arc<Engine>,
    pub(super) functions: Functions,
    pub(super) handles: Arc<Handles>,
    timeline: Option<Arc<Timeline>>,
    reflex: Option<Arc<Reflex>>,
    /// The application has chained present ids of its own, so ours stay out.
    pub(super) user_present_ids: AtomicBool,
}

impl DeviceHooks {
    /// # Safety
    /// `device` must be a device of `adapter` with the extensions in `enabled` and their features,
    /// `queue` must be its queue, of `family`, and the owner must keep the rule on
    /// [`DeviceHooks`].
    pub unsafe fn new(
        adapter: &Adapter<'_>,
        device: &ash::Device,
        (queue, family): (vk::Queue, u32),
        enabled: &[&CStr],
    ) -> Self {
        // SAFETY: passed on to the caller.
        unsafe { Self::with_env(adapter, device, (queue, family), enabled, Env::get()) }
    }

    /// # Safety
    /// As for [`Self::new`].
    pub(crate) unsafe fn with_env(
        adapter: &Adapter<'_>,
        device: &ash::Device,
        (queue, family): (vk::Queue, u32),
        enabled: &[&CStr],
        env: &'static Env,
    ) -> Self {
        let functions = match env.disabled {
            true => Functions::none(Reason::Disabled),
            // SAFETY: passed on to the caller.
            false => unsafe { Functions::load(adapter, device, enabled, family) },
        };
        let capabilities2 = khr::get_surface_capabilities2::NAME;
        let can_query = (functions.nvidia.is_ok() || functions.present_ids_2)
            && adapter.instance_extensions.contains(&capabilities2);
        // SAFETY: the functions are this device's, and `shut_down` precedes its destruction.
        let (handles, timeline, present_wait, reflex) = unsafe {
            let handles = Handles::new(device.handle());
            let timeline = (functions.timelines)
                .map(|t| Arc::new(Timeline::new(&handles, t, functions.timestamps.clone())));
            let present_wait = PresentWait::new(&handles, functions.wait_for_present);
            let reflex = (functions.nvidia)
                .and_then(|n| Ok(Arc::new(Reflex::new(&handles, n, functions.timelines?))));
            (handles, timeline, present_wait, reflex)
        };
        let clocks = Clocks {
            gpu: timeline.clone().map(|clock| clock as _),
            display: present_wait.map(|clock| Arc::new(clock) as _),
            present_timing: functions.present_timing.is_some(),
            driver: reflex.clone().map(|pacer| pacer as _),
        };
        Self {
            device: device.clone(),
            queue,
            instance: adapter.instance.handle(),
            physical_device: adapter.raw,
            surface_queries: can_query.then(|| {
                let (entry, instance) = (adapter.entry, adapter.instance);
                let capabilities2 = khr::get_surface_capabilities2::Instance::new(entry, instance);
                (khr::surface::Instance::new(entry, instance), capabilities2)
            }),
            batch: Mutex::default(),
            staged: Mutex::default(),
            has_staged: AtomicBool::new(false),
            attached: AtomicUsize::new(0),
            engine: Engine::new(clocks, env),
            functions,
            handles,
            timeline: timeline.ok(),
            reflex: reflex.ok(),
            user_present_ids: AtomicBool::new(false),
        }
    }

    /// Wakes sleepers, ends our threads and destroys our Vulkan objects.
    ///
    /// # Safety
    /// Every submit must be complete, or the device lost. Hal asks that of whoever drops a queue,
    /// whose own semaphores go then, and the queue goes before the device.
    pub unsafe fn shut_down(&self) {
        self.engine.shut_down();
        let Some(device) = self.handles.revoke_device() else {
            return;
        };
        // SAFETY: the device lives until we return, and the caller vouches for the submits.
        unsafe {
            (self.timeline.iter()).for_each(|timeline| timeline.destroy(device));
            (self.reflex.iter()).for_each(|reflex| reflex.destroy(device));
        }
    }

    /// Passes a driver's result through, and stands down if it says that the device is lost.
    pub(super) fn notice<T>(&self, result: VkResult<T>) -> VkResult<T> {
        if matches!(result, Err(vk::Result::ERROR_DEVICE_LOST)) {
            self.give_up();
        }
        result
    }

    /// Turns the engine inert, because wgpu will submit no more: it has dropped the queue, or is
    /// about to get an error that makes it count the device as lost.
    pub fn give_up(&self) {
        self.engine.stand_down(Reason::DeviceGone);
    }

    /// An acquire or a present has failed. wgpu lives with that only if the window is the cause.
    pub fn swapchain_failed(&self, error: vk::Result) {
        let fatal = [
            vk::Result::ERROR_DEVICE_LOST,
            vk::Result::ERROR_OUT_OF_HOST_MEMORY,
            vk::Result::ERROR_OUT_OF_DEVICE_MEMORY,
            vk::Result::ERROR_UNKNOWN,
        ];
        if fatal.contains(&error) {
            self.give_up();
        }
    }

    pub(crate) fn gpu_clock(&self) -> Option<&Timeline> {
        self.timeline.as_deref()
    }

    /// The device's latency state. It may outlive the device.
    pub fn engine(&self) -> &Arc<Engine> {
        &self.engine
    }

    /// The `VkQueue`.
    pub fn raw_queue(&self) -> vk::Queue {
        self.queue
    }

    /// The `VkDevice`.
    pub fn raw_device(&self) -> &ash::Device {
        &self.device
    }

    /// Runs `work` while nothing else uses the `VkQueue`.
    pub fn with_queue<R>(&self, work: impl FnOnce(vk::Queue) -> R) -> R {
        let _lock = self.batch.lock();
        work(self.queue)
    }

    /// `vkQueueWaitIdle`, under the queue's lock.
    pub fn wait_for_idle(&self) -> VkResult<()> {
        // SAFETY: the owner keeps the device alive, and the lock synchronises the queue.
        let result = self.with_queue(|queue| unsafe { self.device.queue_wait_idle(queue) });
        self.notice(result)
    }

    /// `vkDeviceWaitIdle`, which counts as a use of the queue.
    ///
    /// # Safety
    /// The device's other queues must not be in use.
    pub unsafe fn wait_for_device(&self) -> VkResult<()> {
        // SAFETY: as in `wait_for_idle`, and the caller vouches for the other queues.
        self.with_queue(|_| unsafe { self.device.device_wait_idle() })
    }

    /// Has the next submit wait for `semaphore`.
    ///
    /// # Safety
    /// It must be a valid wait for that submit, and stay so until it is done or removed.
    pub unsafe fn add_wait(
        &self,
        semaphore: vk::Semaphore,
        value: Option<u64>,
        stage: vk::PipelineStageFlags,
    ) {
        self.stage(|staged| staged.waits.push((semaphore, value, stage)));
    }

    /// Has the next submit signal `semaphore`.
    ///
    /// # Safety
    /// It must be a valid signal for that submit, and stay so until it is done or removed.
    pub unsafe fn add_signal(&self, semaphore: vk::Semaphore, value: Option<u64>) {
        self.stage(|staged| staged.signals.push((semaphore, value)));
    }

    /// Unstages a wait, and says whether it was still staged.
    pub fn remove_wait(&self, semaphore: vk::Semaphore) -> bool {
        self.stage(|staged| remove(&mut staged.waits, |wait| wait.0 == semaphore))
    }

    /// Unstages a signal, and says whether it was still staged.
    pub fn remove_signal(&self, semaphore: vk::Semaphore) -> bool {
        self.stage(|staged| remove(&mut staged.signals, |signal| signal.0 == semaphore))
    }

    /// Has the next submit carry `chain`. Null cancels. On return, no submit is still using a chain
    /// that was set before.
    ///
    /// # Safety
    /// It must be a valid chain for `VkSubmitInfo`, alive and untouched until it is used or replaced.
    pub unsafe fn set_submit_chain(&self, chain: *mut c_void) {
        self.stage(|staged| staged.chain = Chain::new(chain));
    }

    fn stage<R>(&self, change: impl FnOnce(&mut Extras) -> R) -> R {
        let mut staged = self.staged.lock();
        self.has_staged.store(true, Ordering::Release);
        change(&mut staged)
    }

    /// Calls `work`, gives `extras` to this thread's first submit inside it, and says whether the
    /// driver accepted that. Afterwards nothing is staged, panic or not.
    ///
    /// # Safety
    /// The extras must be valid for that submit, and their chain writable.
    pub unsafe fn attach<B>(&self, extras: &SubmitExtras<B>, work: impl FnOnce()) -> bool {
        struct Counted<'a>(&'a AtomicUsize);
        impl Drop for Counted<'_> {
            fn drop(&mut self) {
                self.0.fetch_sub(1, Ordering::Relaxed);
            }
        }
        self.attached.fetch_add(1, Ordering::Relaxed);
        let _counted = Counted(&self.attached);
        Attachment::run(self.queue, &extras.0, work)
    }

    /// `vkQueueSubmit`, with everything that is staged and everything that pacing adds.
    ///
    /// # Safety
    /// `info` and `fence` must be valid for the queue. `info`'s chain may only hold a
    /// `VkTimelineSemaphoreSubmitInfo`.
    #[inline]
    pub unsafe fn submit(&self, info: &vk::SubmitInfo<'_>, fence: vk::Fence) -> VkResult<()> {
        let batch = &mut *self.batch.lock();
        let has_extras = self.engine.is_active()
            || self.has_staged.load(Ordering::Acquire)
            || self.attached.load(Ordering::Relaxed) > 0;
        // SAFETY: the caller vouches for the arguments, and the lock synchronises the queue.
        let result = unsafe {
            if has_extras {
                Attachment::with_current(self.queue, |attached| {
                    self.submit_with_extras(batch, attached, info, fence)
                })
            } else {
                (self.device).queue_submit(self.queue, std::slice::from_ref(info), fence)
            }
        };
        result.inspect_err(|_| self.give_up())
    }

    /// # Safety
    /// As for [`Self::submit`], with the queue locked.
    unsafe fn submit_with_extras(
        &self,
        batch: &mut Batch,
        attached: Option<&Attachment<'_>>,
        info: &vk::SubmitInfo<'_>,
        fence: vk::Fence,
    ) -> VkResult<()> {
        // Staging stays locked through the call, so whoever cancels a chain or removes a semaphore
        // may free it straight away.
        let takes_staged = self.has_staged.load(Ordering::Acquire);
        let mut staged = takes_staged.then(|| self.staged.lock());
        let nothing = Extras::default();
        let extras = [attached.map(|it| it.extras), staged.as_deref()];
        let extras = extras.map(|extras| extras.unwrap_or(&nothing));
        // SAFETY: the caller vouches for `info` and `fence`, and each stager for its extras.
        let result = unsafe {
            batch.submit(&self.engine, self.gpu_clock(), info, extras, |infos| {
                self.device.queue_submit(self.queue, infos, fence)
            })
        };
        if let Some(staged) = &mut staged {
            staged.clear();
            self.has_staged.store(false, Ordering::Release);
        }
        if let Some(attached) = attached {
            attached.accepted.set(Some(result.is_ok()));
        }
        result
    }

    /// Tells NVIDIA's driver to leave `queue` out of pacing, and says whether it was told.
    ///
    /// # Safety
    /// `queue` must be a queue of this device.
    pub unsafe fn notify_out_of_band(&self, queue: vk::Queue, kind: OutOfBand) -> bool {
        let nvidia = self.functions.nvidia.ok().filter(|_| queue != self.queue);
        // SAFETY: the owner keeps the device alive, and the caller vouches for the queue.
        (nvidia.map(|nvidia| unsafe { nvidia.notify_out_of_band(queue, kind) })).is_some()
    }
}

fn remove<T>(list: &mut Vec<T>, unwanted: impl Fn(&T) -> bool) -> bool {
    let before = list.len();
    list.retain(|entry| !unwanted(entry));
    list.len() < before
}
