//! The hooks of a swapchain: acquire, present and retirement.

use std::ffi::c_void;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use ash::prelude::VkResult;
use ash::vk;
use wgpu_hal_pacing::{FlipClock, PresentId, PresentPlan, Swapchain, SwapchainId, Time};

use super::device::DeviceHooks;
use super::surface::NewSwapchain;
use crate::clocks::Handles;
use crate::sync::Engine;
use crate::vulkan::{Chain, Splice};

/// `VK_STRUCTURE_TYPE_PRESENT_ID_2_KHR`, which is newer than ash 0.38.
const PRESENT_ID_2: vk::StructureType = vk::StructureType::from_raw(1_000_479_001);

/// The fork's part of hal's swapchain.
pub struct SwapchainHooks {
    engine: Arc<Engine>,
    handles: Arc<Handles>,
    swapchain: SwapchainId,
    present_chain: Chain,
    last_id: PresentId,
}

impl SwapchainHooks {
    /// # Safety
    /// The swapchain must be `device`'s, and both must stay alive until [`Self::retire`] or drop.
    pub unsafe fn new(device: &DeviceHooks, new: NewSwapchain, images: u32) -> Self {
        let id = SwapchainId::fresh();
        if new.raw != vk::SwapchainKHR::null() {
            // SAFETY: passed on to the caller.
            unsafe { device.handles.add_swapchain(id, new.raw) };
        }
        device.engine().add_swapchain(Swapchain {
            id,
            surface: new.surface,
            mode: new.mode,
            opted_in: new.opted_in,
            refused: new.refused,
            images,
            clock: match device.engine().capabilities().flip_timing {
                true => FlipClock::PresentWait,
                false => FlipClock::BlockedCalls,
            },
        });
        Self {
            engine: Arc::clone(device.engine()),
            handles: Arc::clone(&device.handles),
            swapchain: id,
            present_chain: Chain::default(),
            last_id: PresentId::default(),
        }
    }

    /// Waits for our calls on the swapchain, and allows no more.
    pub fn retire(&self) {
        self.engine.remove_swapchain(self.swapchain);
        self.handles.revoke_swapchain(self.swapchain);
    }

    /// Has the next present carry `chain`. Null cancels.
    ///
    /// # Safety
    /// It must be a valid chain for `VkPresentInfoKHR`, alive and untouched until it is used or
    /// replaced, or the swapchain is.
    pub unsafe fn set_present_chain(&mut self, chain: *mut c_void) {
        self.present_chain = Chain::new(chain);
    }

    /// Times an acquire, until the result is dropped.
    pub fn acquiring(&self) -> Option<Acquiring> {
        Some(Acquiring {
            start: self.engine.before_acquire(self.swapchain)?,
            engine: Arc::clone(&self.engine),
            swapchain: self.swapchain,
        })
    }

    /// Marks and times a present, until the result is dropped.
    pub fn presenting(&self) -> Option<Presenting> {
        Some(Presenting {
            plan: self.engine.plan_present(self.swapchain)?,
            engine: Arc::clone(&self.engine),
            id: None,
        })
    }

    /// Calls `present` under the queue's lock, with `info`, the staged chain and a present id.
    ///
    /// # Safety
    /// `info` must present this swapchain alone, and its chain must be valid and writable.
    pub unsafe fn present(
        &mut self,
        device: &DeviceHooks,
        mut info: vk::PresentInfoKHR<'_>,
        present: impl FnOnce(&vk::PresentInfoKHR<'_>) -> VkResult<bool>,
    ) -> VkResult<bool> {
        let theirs = std::mem::take(&mut self.present_chain);
        // SAFETY: the caller vouches for hal's chain, and the stager for theirs.
        let chain = unsafe {
            let mut id_types = [vk::StructureType::PRESENT_ID_KHR, PRESENT_ID_2].into_iter();
            if id_types.any(|kind| theirs.find_type(kind).is_some()) {
                device.user_present_ids.store(true, Ordering::Relaxed);
            }
            Splice::new(Chain::new(info.p_next), theirs)
        };
        info.p_next = chain.whole().as_ptr();

        let mut presenting = self.presenting();
        let ours = device.functions.present_ids && !device.user_present_ids.load(Ordering::Relaxed);
        let id = (presenting.as_ref().filter(|_| ours)).map(|p| p.plan.id_after(self.last_id));
        self.last_id = id.unwrap_or(self.last_id);
        let ids = [self.last_id.0];
        let mut ids = vk::PresentIdKHR::default().present_ids(&ids);
        let info = if id.is_some() {
            info.push_next(&mut ids)
        } else {
            info
        };
        let result = device.with_queue(|_| present(&info));
        let result = result.inspect_err(|&error| device.swapchain_failed(error));
        if let Some(presenting) = &mut presenting {
            presenting.id = id.filter(|_| result.is_ok());
        }
        result
    }
}

impl Drop for SwapchainHooks {
    fn drop(&mut self) {
        self.retire();
    }
}

/// An acquire in progress.
pub struct Acquiring {
    engine: Arc<Engine>,
    swapchain: SwapchainId,
    start: Time,
}

impl Drop for Acquiring {
    fn drop(&mut self) {
        self.engine.acquired(self.swapchain, self.start);
    }
}

/// A present in progress. Where the fork runs the frames itself, dropping it sleeps.
pub struct Presenting {
    engine: Arc<Engine>,
    plan: PresentPlan,
    /// The id that the driver accepted.
    id: Option<PresentId>,
}

impl Drop for Presenting {
    fn drop(&mut self) {
        self.engine.presented(&self.plan, self.id);
    }
}
