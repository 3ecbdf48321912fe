//! The hooks of a swapchain: acquire, present and retirement.

use std::ffi::c_void;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use ash::prelude::VkResult;
use ash::vk;
use wgpu_hal_pacing::{FlipClock, PresentId, PresentPlan, Swapchain, SwapchainId, Time};

use super::device::DeviceHooks;
use super::surface::NewSwapchain;
use crate::clocks::{Handles, News, PresentTiming, WaitFunction};
use crate::driver::{Chain, Splice, newer};
use crate::sync::Engine;

/// The fork's part of hal's swapchain.
pub struct SwapchainHooks {
    engine: Arc<Engine>,
    handles: Arc<Handles>,
    swapchain: SwapchainId,
    present_chain: Chain,
    last_id: PresentId,
    takes_id_2: bool,
    /// Present timing while it is in use, and the clock that takes over if it fails.
    timing: Option<PresentTiming>,
    next_best: FlipClock,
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
        let next_best = match device.functions.wait_for_present {
            Some(WaitFunction::First(_)) => FlipClock::PresentWait,
            Some(_) if new.flags.contains(newer::CREATE_PRESENT_WAIT_2) => FlipClock::PresentWait,
            _ => FlipClock::BlockedCalls,
        };
        let timing = (device.functions.present_timing)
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
            takes_id_2: new.flags.contains(newer::CREATE_PRESENT_ID_2),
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
        mut present: impl FnMut(&vk::PresentInfoKHR<'_>) -> VkResult<bool>,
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
        let mut send = |info: &vk::PresentInfoKHR<'_>| device.with_queue(|_| present(info));
        let mut presenting = self.presenting();
        let takes_ids = device.functions.present_ids || self.takes_id_2;
        let ours = takes_ids && !device.user_present_ids.load(Ordering::Relaxed);
        let result = match presenting.as_mut().filter(|_| ours) {
            // SAFETY: passed on to the caller.
            Some(presenting) => unsafe { self.present_with_id(device, presenting, info, send) },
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
        device: &DeviceHooks,
        presenting: &mut Presenting,
        info: vk::PresentInfoKHR<'_>,
        mut send: impl FnMut(&vk::PresentInfoKHR<'_>) -> VkResult<bool>,
    ) -> VkResult<bool> {
        self.last_id = presenting.plan.id_after(self.last_id);
        let ids = [self.last_id.0];
        let mut id = vk::PresentIdKHR::default().present_ids(&ids);
        let mut id_2 = newer::PresentId2::default();
        (id_2.count, id_2.ids) = (1, ids.as_ptr());
        let mut info = info;
        if device.functions.present_ids {
            info = info.push_next(&mut id);
        }
        if self.takes_id_2 {
            info = info.push_next(&mut id_2);
        }
        // SAFETY: hal gives a present the swapchain to itself.
        let mut request = (self.timing.as_mut()).and_then(|timing| unsafe { timing.request() });
        let timed = request.as_ref().map(|request| {
            let mut timings = newer::TimingsInfo::default();
            (timings.count, timings.infos) = (1, request);
            send(&info.push_next(&mut timings))
        });
        // A present that finds no room for its answer has had no effect.
        let result = timed.filter(|result| *result != Err(newer::QUEUE_FULL));
        request = request.filter(|_| result.is_some());
        let result = result.unwrap_or_else(|| send(&info));
        if result.is_ok() {
            let timing = self.timing.as_mut();
            presenting.id = (timing.is_none() || request.is_some()).then_some(self.last_id);
            if let Some(timing) = timing.filter(|_| request.is_some()) {
                timing.asked(presenting.plan.start);
            }
            // SAFETY: as above.
            unsafe { self.fetch_flips() };
        }
        if (self.timing.as_ref()).is_some_and(|timing| timing.is_useless(presenting.plan.start)) {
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
