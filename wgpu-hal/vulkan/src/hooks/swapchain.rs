//! The hooks of a swapchain: acquire, present and retirement.

use std::ffi::c_void;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use ash::prelude::VkResult;
use ash::vk;
use wgpu_hal_pacing::{FlipClock, PresentId, PresentPlan, Swapchain, SwapchainId, Time};

use super::device::DeviceHooks;
use super::surface::NewSwapchain;
use crate::clocks::{Handles, News, PresentTiming};
use crate::driver::{Chain, IdVersion, Splice, newer};
use crate::sync::Engine;

/// The fork's part of hal's swapchain.
pub struct SwapchainHooks {
    engine: Arc<Engine>,
    handles: Arc<Handles>,
    swapchain: SwapchainId,
    present_chain: Chain,
    last_id: PresentId,
    ids: Option<IdVersion>,
    /// Present timing while it is in use, and the clock that takes over if it fails.
    timing: Option<PresentTiming>,
    next_best: FlipClock,
}

impl SwapchainHooks {
    /// # Safety
    /// The swapchain must be `device`'s, and both must stay alive until [`Self::retire`] or drop.
    pub unsafe fn new(device: &DeviceHooks, new: NewSwapchain, images: u32) -> Self {
        let id = SwapchainId::fresh();
        let functions = &device.functions;
        let (ids, can_wait) = if new.flags.contains(newer::CREATE_PRESENT_ID_2) {
            let can_wait = new.flags.contains(newer::CREATE_PRESENT_WAIT_2);
            (Some(IdVersion::Second), can_wait)
        } else {
            let ids = functions.present_ids.then_some(IdVersion::First);
            (ids, functions.wait_for_present.first.is_some())
        };
        let is_vulkans = new.raw != vk::SwapchainKHR::null();
        if is_vulkans {
            // SAFETY: passed on to the caller.
            unsafe { device.handles.add_swapchain(id, new.raw, ids) };
        }
        let next_best = match is_vulkans && can_wait && new.mode.queues() {
            true => FlipClock::PresentWait,
            false => FlipClock::BlockedCalls,
        };
        let timing = (functions.present_timing.clone())
            .filter(|_| new.flags.contains(newer::CREATE_PRESENT_TIMING))
            // SAFETY: the swapchain was made with that flag, for that stage.
            .map(|functions| unsafe { PresentTiming::new(functions, new.raw, new.timed_stage) });
        device.engine().add_swapchain(Swapchain {
            id,
            surface: new.surface,
            mode: new.mode,
            opted_in: new.opted_in,
            refused: new.refused,
            images,
            clock: timing
                .as_ref()
                .map_or(next_best, |_| FlipClock::PresentTiming),
        });
        Self {
            engine: Arc::clone(device.engine()),
            handles: Arc::clone(&device.handles),
            swapchain: id,
            present_chain: Chain::default(),
            last_id: PresentId::default(),
            ids,
            timing,
            next_best,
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

    /// Calls `present` under the queue's lock, with `info`, the staged chain, a present id and a
    /// request for the flip's time.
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
            if !theirs.is_empty() {
                self.make_way(device, theirs);
            }
            Splice::new(Chain::new(info.p_next), theirs)
        };
        info.p_next = chain.whole().as_ptr();
        let send = |info: &vk::PresentInfoKHR<'_>| device.with_queue(|_| present(info));
        let mut presenting = self.presenting();
        let ours = (self.ids).filter(|_| !device.user_present_ids.load(Ordering::Relaxed));
        let result = match presenting.as_mut().zip(ours) {
            // SAFETY: passed on to the caller.
            Some((presenting, ids)) => unsafe { self.present_with_id(presenting, ids, info, send) },
            None => send(&info),
        };
        result.inspect_err(|&error| device.swapchain_failed(error))
    }

    /// Stops adding what the application's own chain has.
    ///
    /// # Safety
    /// The chain must be valid, and the swapchain in no other use.
    unsafe fn make_way(&mut self, device: &DeviceHooks, theirs: Chain) {
        // SAFETY: passed on to the caller.
        unsafe {
            let has_ids = theirs.find::<vk::PresentIdKHR<'_>>().is_some()
                || theirs.find::<newer::PresentId2>().is_some();
            if has_ids {
                device.user_present_ids.store(true, Ordering::Relaxed);
            }
            if has_ids || theirs.find::<newer::TimingsInfo>().is_some() {
                // The answers from here on are the application's.
                self.fetch_flips();
                self.stop_timing();
            }
        }
    }

    /// # Safety
    /// As for [`Self::present`].
    unsafe fn present_with_id(
        &mut self,
        presenting: &mut Presenting,
        version: IdVersion,
        info: vk::PresentInfoKHR<'_>,
        send: impl FnOnce(&vk::PresentInfoKHR<'_>) -> VkResult<bool>,
    ) -> VkResult<bool> {
        let plan = presenting.plan;
        self.last_id = plan.id_after(self.last_id);
        let ids = [self.last_id.0];
        let mut id = vk::PresentIdKHR::default().present_ids(&ids);
        let mut id_2 = newer::PresentId2::default();
        (id_2.count, id_2.ids) = (1, ids.as_ptr());
        let mut info = match version {
            IdVersion::First => info.push_next(&mut id),
            IdVersion::Second => info.push_next(&mut id_2),
        };
        let request = self.timing.as_mut().and_then(|timing| {
            if !plan.wants_flip() {
                timing.pass();
                return None;
            }
            // SAFETY: hal gives a present the swapchain to itself.
            unsafe { timing.request(self.last_id, plan.start) }
        });
        let mut timings = newer::TimingsInfo::default();
        if let Some(request) = &request {
            (timings.count, timings.infos) = (1, request);
            info = info.push_next(&mut timings);
        }
        let result = send(&info);
        if result == Err(newer::QUEUE_FULL) && request.is_some() {
            // The driver has less room than it promised. It has used the semaphores up and shown
            // nothing, as with a swapchain that is out of date, which wgpu survives.
            self.stop_timing();
            return Err(vk::Result::ERROR_OUT_OF_DATE_KHR);
        }
        if result.is_ok() {
            let can_be_timed = self.timing.is_none() || request.is_some();
            presenting.id = can_be_timed.then_some(self.last_id);
            // SAFETY: as above.
            unsafe { self.fetch_flips() };
        }
        if (self.timing.as_ref()).is_some_and(|timing| timing.has_failed(plan.start)) {
            self.stop_timing();
        }
        result
    }

    /// # Safety
    /// The swapchain must be in no other use.
    unsafe fn fetch_flips(&mut self) {
        let Some(timing) = &mut self.timing else {
            return;
        };
        let tell = |news| match news {
            News::Flip(id, at) => self.engine.flip_timed(self.swapchain, id, at),
            News::Refresh(period) => self.engine.refresh_told(self.swapchain, period),
        };
        // SAFETY: passed on to the caller, and our owner keeps the swapchain alive.
        unsafe { timing.fetch(tell) };
    }

    fn stop_timing(&mut self) {
        if self.timing.take().is_some() {
            self.engine.change_clock(self.swapchain, self.next_best);
        }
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
