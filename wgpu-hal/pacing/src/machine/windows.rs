//! A device's swapchains, and which of them paces.

use crate::capabilities::FlipClock;
use crate::graphics::SleepMode;
use crate::ids::{Caller, SurfaceId, SwapchainId};
use crate::time::{Span, Time};

/// A window takes over when it presents this often while the pacing one does not.
const PRESENTS_TO_TAKE_OVER: u32 = 2;
/// One that has a thread of its own must also wait until the pacing one has been silent this long.
const SILENCE: Span = Span::millis(250);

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
    pub fn queues(self) -> bool {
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
    /// Whether it was made without that, because the driver refused it.
    pub refused: bool,
    /// How many images it has.
    pub images: u32,
    /// How its flips are timed.
    pub clock: FlipClock,
}

struct Window {
    swapchain: Swapchain,
    /// What the driver was last told. Nothing carries over from an earlier swapchain.
    mode: Option<SleepMode>,
    /// Its presents since the pacing window's last.
    presents_alone: u32,
    holds_image: bool,
    /// The thread that last presented it, unless that has since presented the pacing window.
    presenter: Option<Caller>,
}

#[derive(Default)]
pub(super) struct Windows {
    list: Vec<Window>,
    /// The user's choice, which holds while that window has a swapchain.
    pub pinned: Option<SurfaceId>,
    /// Ours.
    elected: Option<SurfaceId>,
    /// The thread that last presented the pacing window, and when.
    presented: Option<(Caller, Time)>,
    /// The threads that last asked for a frame, and that last began to render one.
    pub requester: Option<Caller>,
    pub renderer: Option<Caller>,
}

impl Windows {
    pub fn pacing(&self) -> Option<Swapchain> {
        let find = |id| self.list.iter().find(|w| Some(w.swapchain.surface) == id);
        let window = find(self.pinned).or_else(|| find(self.elected));
        window.or(self.list.first()).map(|window| window.swapchain)
    }

    /// What times the pacing window's flips, if it has vsync.
    pub fn display_clock(&self) -> Option<FlipClock> {
        let pacing = self.pacing()?;
        pacing.mode.queues().then_some(pacing.clock)
    }

    pub fn is_pacing(&self, id: SwapchainId) -> bool {
        self.pacing().is_some_and(|pacing| pacing.id == id)
    }

    /// Whether that window is open, with that present mode.
    pub fn has(&self, surface: SurfaceId, mode: PresentMode) -> bool {
        let mut swapchains = self.list.iter().map(|window| window.swapchain);
        swapchains.any(|swapchain| swapchain.surface == surface && swapchain.mode == mode)
    }

    pub fn add(&mut self, swapchain: Swapchain) {
        self.elected.get_or_insert(swapchain.surface);
        self.list.push(Window {
            swapchain,
            mode: None,
            presents_alone: 0,
            holds_image: false,
            presenter: None,
        });
    }

    pub fn remove(&mut self, id: SwapchainId) {
        self.list.retain(|window| window.swapchain.id != id);
    }

    pub fn change_clock(&mut self, id: SwapchainId, clock: FlipClock) {
        if let Some(window) = self.get(id) {
            window.swapchain.clock = clock;
        }
    }

    fn get(&mut self, id: SwapchainId) -> Option<&mut Window> {
        self.list.iter_mut().find(|w| w.swapchain.id == id)
    }

    pub fn swapchain(&self, id: SwapchainId) -> Option<Swapchain> {
        self.list.iter().map(|w| w.swapchain).find(|s| s.id == id)
    }

    fn runs_frames(&self, caller: Option<Caller>) -> bool {
        caller.is_some() && [self.requester, self.renderer].contains(&caller)
    }

    /// Whether a thread draws another window by itself. Its calls then belong to no frame.
    pub fn is_apart(&self, caller: Caller) -> bool {
        let draws_apart = self.list.iter().any(|w| w.presenter == Some(caller));
        draws_apart && !self.runs_frames(Some(caller))
    }

    /// Whether a thread neither asks for frames, nor renders or presents them.
    pub fn is_guest(&self, caller: Caller) -> bool {
        let presenter = self.presented.map(|(presenter, _)| presenter);
        !self.runs_frames(Some(caller)) && presenter != Some(caller)
    }

    pub fn acquired(&mut self, id: SwapchainId, caller: Caller) {
        let is_apart = self.is_apart(caller);
        if let Some(window) = self.get(id) {
            window.holds_image = !is_apart;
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
    pub fn presenting(&mut self, id: SwapchainId, caller: Caller, now: Time) -> bool {
        let was_pacing = self.is_pacing(id);
        let (pacer, since) = self.presented.unwrap_or((caller, now));
        let is_rival = self.runs_frames(Some(caller)) || caller == pacer || now - since > SILENCE;
        let Some(window) = self.get(id) else {
            return false;
        };
        window.holds_image = false;
        window.presenter = (caller != pacer).then_some(caller);
        window.presents_alone = window.presents_alone.saturating_add(is_rival.into());
        let surface = window.swapchain.surface;
        if was_pacing || window.presents_alone >= PRESENTS_TO_TAKE_OVER {
            self.elected = Some(surface);
        }
        let is_pacing = self.is_pacing(id);
        if is_pacing {
            self.presented = Some((caller, now));
            for index in 0..self.list.len() {
                self.list[index].presenter.take_if(|other| *other == caller);
                // The window that the frames' own thread draws wins over one with a thread apart.
                let wins =
                    self.runs_frames(self.list[index].presenter) && !self.runs_frames(Some(caller));
                self.list[index].presents_alone *= u32::from(wins);
            }
        }
        is_pacing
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::time::at;

    const MAIN: Caller = Caller(1);
    const OTHER: Caller = Caller(2);

    fn two() -> (Windows, [SwapchainId; 2]) {
        let mut windows = Windows {
            requester: Some(MAIN),
            ..Windows::default()
        };
        let ids = [(); 2].map(|()| {
            let (id, surface, mode) = (SwapchainId::fresh(), SurfaceId::fresh(), PresentMode::Fifo);
            windows.add(Swapchain {
                id,
                surface,
                mode,
                opted_in: false,
                refused: false,
                images: 3,
                clock: FlipClock::BlockedCalls,
            });
            id
        });
        (windows, ids)
    }

    #[test]
    fn a_faster_window_on_its_own_thread_takes_over_only_from_a_silent_one() {
        let (mut windows, [first, second]) = two();
        assert!(windows.presenting(first, MAIN, at(0.0)));
        let paces =
            [10.0, 20.0, 30.0, 300.0, 310.0].map(|t| windows.presenting(second, OTHER, at(t)));
        assert_eq!(paces, [false, false, false, false, true]);
    }

    #[test]
    fn the_window_of_the_frames_thread_wins_and_the_other_thread_is_apart() {
        let (mut windows, [first, second]) = two();
        for _ in 0..3 {
            windows.presenting(first, OTHER, at(0.0));
            windows.presenting(second, MAIN, at(0.0));
        }
        assert!(windows.is_pacing(second));
        assert_eq!(
            [MAIN, OTHER].map(|caller| windows.is_apart(caller)),
            [false, true]
        );
    }

    #[test]
    fn pool_threads_that_draw_both_windows_are_never_apart() {
        let (mut windows, [first, second]) = two();
        for caller in [3, 4, 4, 5, 3].map(Caller) {
            windows.presenting(second, caller, at(0.0));
            assert!(windows.presenting(first, caller, at(0.0)) && !windows.is_apart(caller));
        }
    }
}
