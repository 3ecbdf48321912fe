//! The methods that the fork adds to hal's Vulkan types. Each forwards to `wgpu-hal-vulkan`.

#![cfg_attr(clippy, deny(clippy::all, clippy::undocumented_unsafe_blocks))]

use core::ffi::c_void;

use ash::vk;
use wgpu_hal_vulkan::pacing::PresentMode;
use wgpu_hal_vulkan::{DeviceHooks, NewSwapchain, SurfaceHooks, SwapchainHooks};

use super::swapchain::{NativeSurface, NativeSwapchain};
use super::{Adapter, Device, Queue, Surface};

impl Queue {
    /// Has the next submit signal `semaphore`. `Some` is a timeline value, `None` is binary.
    ///
    /// It must be this device's, and stay valid until it is removed or that submit has finished.
    pub fn add_signal_semaphore(&self, semaphore: vk::Semaphore, value: Option<u64>) {
        // SAFETY: the signature is upstream's and must stay safe, though the submit that uses the
        // semaphore may be a safe one of wgpu's. But a hal queue is had only through an unsafe call,
        // `open` or `as_hal`, whose caller answers for what is done with it, this included.
        unsafe { self.hooks().add_signal(semaphore, value) }
    }

    /// Has the next submit wait for `semaphore` at `stage`.
    ///
    /// It must be this device's, and stay valid until it is removed or that submit has finished.
    ///
    /// A binary semaphore's signal must have been submitted before that submit, and so must all that
    /// the signal depends on. The same goes for a timeline value: wgpu's later submits wait on a binary
    /// semaphore that this one signals. If the signal comes from the host or is submitted later,
    /// wait for it on the CPU before you submit.
    pub fn add_wait_semaphore(
        &self,
        semaphore: vk::Semaphore,
        value: Option<u64>,
        stage: vk::PipelineStageFlags,
    ) {
        // SAFETY: as in `add_signal_semaphore`.
        unsafe { self.hooks().add_wait(semaphore, value, stage) }
    }

    /// Unstages a signal. `false` once a submit has taken it.
    pub fn remove_signal_semaphore(&self, semaphore: vk::Semaphore) -> bool {
        self.hooks().remove_signal(semaphore)
    }

    /// Unstages a wait. `false` once a submit has taken it.
    pub fn remove_wait_semaphore(&self, semaphore: vk::Semaphore) -> bool {
        self.hooks().remove_wait(semaphore)
    }

    /// Has the next submit carry `chain` on its `VkSubmitInfo`. A later call replaces it, and null
    /// cancels it. The chain is never written to.
    ///
    /// # Safety
    ///
    /// `chain` must be null or a valid chain for `VkSubmitInfo` with no
    /// `VkTimelineSemaphoreSubmitInfo`. Keep it alive and untouched until it is used or replaced.
    pub unsafe fn set_next_submit_chain(&self, chain: *mut c_void) {
        // SAFETY: passed on to the caller.
        unsafe { self.hooks().set_submit_chain(chain) }
    }

    /// Returns when all earlier submits and presents are through. It takes the queue's lock.
    ///
    /// # Safety
    ///
    /// Code that uses the `VkQueue` directly must do so inside [`Self::with_raw_queue`].
    pub unsafe fn wait_for_idle(&self) -> Result<(), crate::DeviceError> {
        (self.hooks().wait_for_idle()).map_err(super::map_host_device_oom_and_lost_err)
    }

    /// Runs `work` under the lock that every submit, present and wait for idle takes.
    ///
    /// # Safety
    ///
    /// `work` must not call into wgpu or hal for this device: that can deadlock.
    pub unsafe fn with_raw_queue<R>(&self, work: impl FnOnce(vk::Queue) -> R) -> R {
        self.hooks().with_queue(work)
    }

    /// For `wgpu-core-shim` only.
    #[doc(hidden)]
    pub fn hooks(&self) -> &DeviceHooks {
        &self.device.hooks
    }
}

impl Surface {
    /// Has the next present carry `chain` on its `VkPresentInfoKHR`. A later call replaces it. Null
    /// or a reconfiguration cancels it, and with no Vulkan swapchain it is ignored. The chain is
    /// never written to.
    ///
    /// # Safety
    ///
    /// `chain` must be null or a valid chain for `VkPresentInfoKHR`. Keep it alive and untouched
    /// until it is used, replaced or cancelled.
    pub unsafe fn set_next_present_chain(&self, chain: *mut c_void) {
        let mut swapchain = self.swapchain.write();
        let any = swapchain.as_mut().map(|swapchain| swapchain.as_any_mut());
        if let Some(native) = any.and_then(|any| any.downcast_mut::<NativeSwapchain>()) {
            // SAFETY: passed on to the caller.
            unsafe { native.hooks.set_present_chain(chain) }
        }
    }

    /// Has the next configuration carry `chain` on its `VkSwapchainCreateInfoKHR`. A later call
    /// replaces it, null cancels it, and a DXGI surface ignores it. The chain is never written to.
    ///
    /// # Safety
    ///
    /// `chain` must be null or a valid chain for `VkSwapchainCreateInfoKHR`. Keep it alive and
    /// untouched until it is used or replaced, or the surface is dropped.
    pub unsafe fn set_next_swapchain_create_chain(&self, chain: *mut c_void) {
        if let Some(hooks) = self.hooks() {
            // SAFETY: passed on to the caller.
            unsafe { hooks.set_create_chain(chain) }
        }
    }

    /// For `wgpu-core-shim` only.
    #[doc(hidden)]
    pub fn has_vulkan_swapchain(&self) -> bool {
        (self.swapchain.read().as_ref()).is_some_and(|it| it.as_any().is::<NativeSwapchain>())
    }

    /// For `wgpu-core-shim` only.
    #[doc(hidden)]
    pub fn hooks(&self) -> Option<&SurfaceHooks> {
        Some(&self.inner.as_any().downcast_ref::<NativeSurface>()?.hooks)
    }
}

impl Adapter {
    pub(super) fn for_hooks(&self) -> wgpu_hal_vulkan::Adapter<'_> {
        wgpu_hal_vulkan::Adapter {
            entry: &self.instance.entry,
            instance: &self.instance.raw,
            instance_extensions: &self.instance.extensions,
            properties2: self.instance.get_physical_device_properties.as_ref(),
            raw: self.raw,
            timeline_semaphores: self.private_caps.timeline_semaphores,
            pointer_bits: usize::BITS,
        }
    }
}

impl Device {
    #[cfg_attr(not(windows), allow(dead_code))]
    pub(super) fn foreign_swapchain_hooks(
        &self,
        mode: wgt::PresentMode,
        images: u32,
    ) -> SwapchainHooks {
        let mode = match mode {
            wgt::PresentMode::Fifo => PresentMode::Fifo,
            wgt::PresentMode::FifoRelaxed => PresentMode::FifoRelaxed,
            wgt::PresentMode::Immediate => PresentMode::Immediate,
            _ => PresentMode::Mailbox,
        };
        // SAFETY: a foreign swapchain has no handle that we could use too late.
        unsafe { SwapchainHooks::new(&self.shared.hooks, NewSwapchain::foreign(mode), images) }
    }
}
