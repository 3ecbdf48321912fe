//! A device's swapchains, and which of them paces.

use crate::graphics::SleepMode;
use crate::ids::{SurfaceId, SwapchainId};

/// A window takes over when it presents this often while the pacing one does not.
const PRESENTS_TO_TAKE_OVER: u32 = 2;

/// How presents reach the screen.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PresentMode {
    /// At once.
    Immediate,
    /// The newest at each refresh.
    Mailbox,
    /// One at each refresh, in order.
    Fifo,
    /// As `Fifo`, but a late one at once.
    FifoRelaxed,
}

impl PresentMode {
    /// Whether presents queue for the display.
    pub(super) fn queues(self) -> bool {
        matches!(self, Self::Fifo | Self::FifoRelaxed)
    }
}

/// What pacing needs to know about a swapchain.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Swapchain {
    /// Its name.
    pub id: SwapchainId,
    /// Its window's.
    pub surface: SurfaceId,
    /// What its display does with a present.
    pub mode: PresentMode,
    /// Whether the driver's pacer may be used on it.
    pub opted_in: bool,
    /// How many images it has.
    pub images: u32,
}

struct Window {
    swapchain: Swapchain,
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
    pub fn pacing(&self) -> Option<Swapchain> {
        let find = |id| self.list.iter().find(|w| Some(w.swapchain.surface) == id);
        let window = find(self.pinned).or_else(|| find(self.elected));
        window.or(self.list.first()).map(|window| window.swapchain)
    }

    pub fn is_pacing(&self, id: SwapchainId) -> bool {
        self.pacing().is_some_and(|pacing| pacing.id == id)
    }

    pub fn add(&mut self, swapchain: Swapchain) {
        self.elected.get_or_insert(swapchain.surface);
        self.list.push(Window {
            swapchain,
            mode: None,
            presents_alone: 0,
            holds_image: false,
        });
    }

    pub fn remove(&mut self, id: SwapchainId) {
        self.list.retain(|window| window.swapchain.id != id);
    }

    fn get(&mut self, id: SwapchainId) -> Option<&mut Window> {
        self.list.iter_mut().find(|w| w.swapchain.id == id)
    }

    pub fn acquired(&mut self, id: SwapchainId) {
        if let Some(window) = self.get(id) {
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
    pub fn presenting(&mut self, id: SwapchainId) -> bool {
        let was_pacing = self.is_pacing(id);
        let Some(window) = self.get(id) else {
            return false;
        };
        window.holds_image = false;
        window.presents_alone = window.presents_alone.saturating_add(1);
        if window.presents_alone >= PRESENTS_TO_TAKE_OVER || was_pacing {
            self.elected = Some(window.swapchain.surface);
            self.list.iter_mut().for_each(|w| w.presents_alone = 0);
        }
        self.is_pacing(id)
    }

    /// A swapchain whose mode must change so that `paced` has its mode and all others are off.
    /// The change counts as made.
    pub fn next_mode_change(
        &mut self,
        paced: Option<(SwapchainId, SleepMode)>,
    ) -> Option<(SwapchainId, SleepMode)> {
        self.list.iter_mut().find_map(|window| {
            let wanted = match paced {
                Some((id, mode)) if id == window.swapchain.id => mode,
                _ => window.mode.map(|_| SleepMode::default())?,
            };
            let changes = window.mode.replace(wanted) != Some(wanted);
            changes.then_some((window.swapchain.id, wanted))
        })
    }
}
