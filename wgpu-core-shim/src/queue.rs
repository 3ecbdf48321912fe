//! The raw hooks on `wgpu::Queue`.

use std::ffi::c_void;
use std::fmt;

use wgpu_hal_vulkan::DeviceHooks;
use wgpu_hal_vulkan::ash::{self, vk};

use crate::sealed::{HookedQueue, Key};
use crate::{OutOfBand, SubmitExtras};

/// Why a hook did nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum HookError {
    /// The queue or surface does not belong to wgpu's Vulkan back end.
    NotVulkan,
    /// The surface is not configured, so it has no swapchain.
    NoSwapchain,
    /// The driver returned this error.
    Driver(vk::Result),
}

impl fmt::Display for HookError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NotVulkan => write!(f, "this needs wgpu's Vulkan back end"),
            Self::NoSwapchain => write!(f, "the surface is not configured"),
            Self::Driver(error) => write!(f, "the Vulkan driver returned {error:?}"),
        }
    }
}

impl std::error::Error for HookError {}

/// The outcome of [`QueueExt::submit_with`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Submission<Index> {
    /// What `Queue::submit` returned.
    pub index: Index,
    /// Whether the driver got the extras. If not, none of their semaphores is waited for or
    /// signalled: wgpu rejected the submit, the driver failed it, or the queue is not Vulkan's.
    pub consumed: bool,
}

/// Vulkan interop on `wgpu::Queue`.
///
/// "The next submit" is whichever reaches the driver first: another thread's, or one that wgpu
/// makes for itself. [`Self::submit_with`] has no such race.
///
/// ```no_run
/// # use wgpu30 as wgpu;
/// use wgpu_core_shim::{QueueExt, SubmitExtras, ash::vk};
///
/// # fn draw(queue: wgpu::Queue, commands: wgpu::CommandBuffer, decoded: vk::Semaphore) {
/// let extras = SubmitExtras::new().wait(decoded, Some(7), vk::PipelineStageFlags::ALL_COMMANDS);
/// // SAFETY: `decoded` is a timeline semaphore of this device, whose signal has been submitted.
/// let submission = unsafe { queue.submit_with([commands], &extras) };
/// assert!(submission.consumed);
/// # }
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a `wgpu::Queue` of a version that wgpu-core-shim was built for",
    note = "the shim's wgpu-* feature and the wgpu-hal patch must have your wgpu's major version",
    note = "pass the `wgpu::Queue` itself, not a wrapper round it"
)]
pub trait QueueExt: HookedQueue {
    /// `wgpu::CommandBuffer`.
    type CommandBuffer;
    /// What `wgpu::Queue::submit` returns.
    type SubmissionIndex: fmt::Debug;

    #[doc(hidden)]
    fn plain_submit(&self, buffers: Vec<Self::CommandBuffer>) -> Self::SubmissionIndex;

    /// The `VkQueue`. Use it only inside [`Self::with_raw_queue`].
    fn as_raw(&self) -> Option<vk::Queue> {
        self.with_hooks(Key, DeviceHooks::raw_queue)
    }

    /// The queue's device. It is valid for as long as the queue lives.
    fn raw_device(&self) -> Option<ash::Device> {
        self.with_hooks(Key, |hooks| hooks.raw_device().clone())
    }

    /// Runs `work` under the lock that wgpu's submits, presents and waits for idle take.
    ///
    /// # Safety
    ///
    /// `work` must not call wgpu or this crate for the same device: that can deadlock.
    unsafe fn with_raw_queue<R>(&self, work: impl FnOnce(vk::Queue) -> R) -> Result<R, HookError> {
        (self.with_hooks(Key, |hooks| hooks.with_queue(work))).ok_or(HookError::NotVulkan)
    }

    /// Returns when all earlier submits and presents are through. Other threads' submits wait
    /// meanwhile. It runs none of wgpu's callbacks; `Device::poll` does that.
    fn wait_for_idle(&self) -> Result<(), HookError> {
        let result = self.with_hooks(Key, DeviceHooks::wait_for_idle);
        result
            .ok_or(HookError::NotVulkan)?
            .map_err(HookError::Driver)
    }

    /// Submits `buffers` with `extras`, in one `vkQueueSubmit`. Pending `write_buffer` and
    /// `write_texture` calls are part of it, so a wait at the transfer stage holds them back too. No
    /// other thread takes the extras, and nothing stays staged afterwards, also if wgpu rejects the
    /// submit or panics.
    ///
    /// If wgpu rejects the commands and an error handler or another callback then submits, that
    /// submit takes the extras.
    ///
    /// # Safety
    ///
    /// The semaphores must be this device's, valid to wait for or signal, and alive until the
    /// submit has finished. The chain must be as for [`Self::set_next_submit_chain`], and writable.
    /// It comes back unchanged. Each wait must be as for [`Self::add_wait_semaphore`].
    unsafe fn submit_with<Borrowed>(
        &self,
        buffers: impl IntoIterator<Item = Self::CommandBuffer>,
        extras: &SubmitExtras<Borrowed>,
    ) -> Submission<Self::SubmissionIndex> {
        // The iterator is the caller's code, and may itself submit.
        let (mut buffers, mut index) = (Vec::from_iter(buffers), None);
        let submit = || index = Some(self.plain_submit(std::mem::take(&mut buffers)));
        // SAFETY: the caller vouches for the extras.
        let consumed = self.with_hooks(Key, |hooks| unsafe { hooks.attach(extras, submit) });
        let index = index.unwrap_or_else(|| self.plain_submit(buffers));
        let consumed = consumed == Some(true);
        Submission { index, consumed }
    }

    /// Has the next submit signal `semaphore`. `Some` is a timeline value, `None` is binary.
    ///
    /// # Safety
    ///
    /// The semaphore must be this device's and valid to signal. Keep it alive until it is removed
    /// or that submit has finished.
    unsafe fn add_signal_semaphore(
        &self,
        semaphore: vk::Semaphore,
        value: Option<u64>,
    ) -> Result<(), HookError> {
        // SAFETY: passed on to the caller.
        let staged = self.with_hooks(Key, |hooks| unsafe { hooks.add_signal(semaphore, value) });
        staged.ok_or(HookError::NotVulkan)
    }

    /// Has the next submit wait for `semaphore` at `stage`. `Some` is a timeline value, `None` is
    /// binary.
    ///
    /// # Safety
    ///
    /// The semaphore must be this device's and valid to wait for. Keep it alive until it is removed
    /// or that submit has finished.
    ///
    /// A binary semaphore's signal must have been submitted before that submit, and so must all that
    /// the signal depends on. The same goes for a timeline value: wgpu's later submits wait on a binary
    /// semaphore that this one signals. If the signal comes from the host or is submitted later,
    /// wait for it on the CPU before you submit.
    unsafe fn add_wait_semaphore(
        &self,
        semaphore: vk::Semaphore,
        value: Option<u64>,
        stage: vk::PipelineStageFlags,
    ) -> Result<(), HookError> {
        // SAFETY: passed on to the caller.
        let staged = self.with_hooks(Key, |hooks| unsafe {
            hooks.add_wait(semaphore, value, stage)
        });
        staged.ok_or(HookError::NotVulkan)
    }

    /// Unstages a signal. `false` once a submit has taken it.
    ///
    /// # Safety
    ///
    /// Nothing may count on the signal, such as a wait that is staged or submitted.
    unsafe fn remove_signal_semaphore(&self, semaphore: vk::Semaphore) -> bool {
        self.with_hooks(Key, |hooks| hooks.remove_signal(semaphore)) == Some(true)
    }

    /// Unstages a wait. `false` once a submit has taken it.
    ///
    /// # Safety
    ///
    /// The next submit must be valid without the wait.
    unsafe fn remove_wait_semaphore(&self, semaphore: vk::Semaphore) -> bool {
        self.with_hooks(Key, |hooks| hooks.remove_wait(semaphore)) == Some(true)
    }

    /// Has the next submit carry `chain` on its `VkSubmitInfo`. A later call replaces it, and null
    /// cancels it. The chain is never written to, so it can be used again.
    ///
    /// # Safety
    ///
    /// `chain` must be null or a valid chain for `VkSubmitInfo` with no
    /// `VkTimelineSemaphoreSubmitInfo`. Keep it alive and untouched until it is used or replaced.
    /// A submit that wgpu rejects does not use it.
    unsafe fn set_next_submit_chain(&self, chain: *mut c_void) -> Result<(), HookError> {
        // SAFETY: passed on to the caller.
        let staged = self.with_hooks(Key, |hooks| unsafe { hooks.set_submit_chain(chain) });
        staged.ok_or(HookError::NotVulkan)
    }

    /// Tells NVIDIA's driver to leave `other`, a second queue of this device, out of pacing for
    /// good. `false` if there is no such driver, or if `other` is wgpu's own queue.
    ///
    /// # Safety
    ///
    /// `other` must be a queue of this queue's device.
    unsafe fn notify_out_of_band(&self, other: vk::Queue, kind: OutOfBand) -> bool {
        // SAFETY: passed on to the caller.
        self.with_hooks(Key, |hooks| unsafe {
            hooks.notify_out_of_band(other, kind)
        }) == Some(true)
    }
}
