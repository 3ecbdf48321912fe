//! A device's swapchains, and which of them paces.

use std::sync::Arc;

use ash::vk;

use crate::sync::Gate;
use crate::vulkan::SleepMode;
use crate::{NewSwapchain, SurfaceId};

/// A window takes over when it presents this often while the pacing one does not.
const PRESENTS_TO_TAKE_OVER: u32 = 2;

pub(crate) struct Swapchain {
    /// While this is open, the swapchain and its device are alive.
    pub(super) gate: Gate<vk::SwapchainKHR>,
    surface: SurfaceId,
    pub(super) fifo: bool,
    pub(super) opted_in: bool,
    pub(super) images: u32,
}

impl Swapchain {
    pub(super) fn new(new: NewSwapchain, images: u32) -> Self {
        Self {
            gate: Gate::new(new.raw),
            surface: new.surface,
            fifo: new.fifo,
            opted_in: new.opted_in,
            images,
        }
    }
}

struct Window {
    swapchain: Arc<Swapchain>,
    /// What the driver was last told. Nothing carries over from an earlier swapchain.
    mode: Option<SleepMode>,
    /// Its presents since the pacing window's last.
    presents_alone: u32,
    holds_image: bool,
}

#[derive(Default)]
pub(super) struct Windows {
    list: Vec<Window>,
    /// The user's choice, which holds while that window has a swapchain.
    pub pinned: Option<SurfaceId>,
    /// Ours.
    elected: Option<SurfaceId>,
}

impl Windows {
    pub fn pacing(&self) -> Option<&Arc<Swapchain>> {
        let find = |id| self.list.iter().find(|w| Some(w.swapchain.surface) == id);
        let window = find(self.pinned).or_else(|| find(self.elected));
        window.or(self.list.first()).map(|window| &window.swapchain)
    }

    pub fn is_pacing(&self, swapchain: &Arc<Swapchain>) -> bool {
        self.pacing()
            .is_some_and(|pacing| Arc::ptr_eq(pacing, swapchain))
    }

    pub fn add(&mut self, swapchain: Arc<Swapchain>) {
        self.elected.get_or_insert(swapchain.surface);
        self.list.push(Window {
            swapchain,
            mode: None,
            presents_alone: 0,
            holds_image: false,
        });
    }

    pub fn remove(&mut self, swapchain: &Arc<Swapchain>) {
        self.list
            .retain(|window| !Arc::ptr_eq(&window.swapchain, swapchain));
    }

    fn get(&mut self, swapchain: &Arc<Swapchain>) -> Option<&mut Window> {
        self.list
            .iter_mut()
            .find(|w| Arc::ptr_eq(&w.swapchain, swapchain))
    }

    pub fn acquired(&mut self, swapchain: &Arc<Swapchain>) {
        if let Some(window) = self.get(swapchain) {
            window.holds_image = true;
        }
    }

    /// Whether any window has acquired an image that it has yet to present.
    pub fn any_holds_image(&self) -> bool {
        self.list.iter().any(|window| window.holds_image)
    }

    /// Stops waiting for the images that are held now: they may have been discarded.
    pub fn forget_images(&mut self) {
        self.list.iter_mut().for_each(|w| w.holds_image = false);
    }

    /// Counts a present, and says whether it is the pacing window's.
    pub fn presenting(&mut self, swapchain: &Arc<Swapchain>) -> bool {
        let Some(window) = self.get(swapchain) else {
            return false;
        };
        window.holds_image = false;
        window.presents_alone = window.presents_alone.saturating_add(1);
        if window.presents_alone >= PRESENTS_TO_TAKE_OVER || self.is_pacing(swapchain) {
            self.elected = Some(swapchain.surface);
            self.list.iter_mut().for_each(|w| w.presents_alone = 0);
        }
        self.is_pacing(swapchain)
    }

    /// A swapchain whose mode must change so that `paced` has its mode and all others are off.
    /// The change counts as made.
    pub fn next_mode_change(
        &mut self,
        paced: Option<(Arc<Swapchain>, SleepMode)>,
    ) -> Option<(Arc<Swapchain>, SleepMode)> {
        self.list.iter_mut().find_map(|window| {
            let wanted = match &paced {
                Some((swapchain, mode)) if Arc::ptr_eq(swapchain, &window.swapchain) => *mode,
                _ => window.mode.map(|_| SleepMode::default())?,
            };
            let changes = window.mode.replace(wanted) != Some(wanted);
            changes.then(|| (Arc::clone(&window.swapchain), wanted))
        })
    }
}
