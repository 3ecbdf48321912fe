//! One device's latency state: its frames, its windows, and the back end that paces them.
//!
//! Locks are taken in this order: wgpu-core's, hal's `Surface.swapchain`, the queue's, `threads`,
//! `driver_order`, a gate, `state`. Nothing blocks, logs or calls the driver under `state`.

mod automatic;
mod finishes;
mod flips;
mod frames;
mod lifetime;
mod presents;
mod reflex;
mod state;
mod submits;
mod windows;

use std::sync::Arc;
use std::sync::atomic::Ordering;

use ash::prelude::VkResult;
use ash::vk;

pub(crate) use presents::{PresentId, PresentPlan};
pub(crate) use windows::Swapchain;

use crate::env::Env;
use crate::pacer::Time;
use crate::sync::{AtomicBool, Clock, Condvar, Gate, JoinHandle, Mutex};
use crate::vulkan::Functions;
use crate::{FrameReport, Reason, Settings, Status, Summary, SurfaceId};
use state::State;

/// One device's latency state. Every method is safe at any time, also after the device is gone.
pub struct Engine {
    device: Gate<vk::Device>,
    functions: Functions,
    env: &'static Env,
    clock: Clock,
    /// Whether the hooks have anything to do. Until then each costs this one load.
    active: AtomicBool,
    /// Whether the fork runs the frames itself.
    automatic: AtomicBool,
    /// The observers. `None` until the first frame.
    threads: Mutex<Option<Vec<JoinHandle>>>,
    /// Keeps mode changes and sleeps in order on their way to the driver, and counts the sleeps.
    driver_order: Mutex<u64>,
    state: Mutex<State>,
    /// Wakes `begin_frame`, the GPU observer and the flip observer.
    changed: Condvar,
    submitted: Condvar,
    presented: Condvar,
}

impl Engine {
    /// # Safety
    /// `functions` must be `device`'s, and the device must live until [`Self::shut_down`] returns.
    pub(crate) unsafe fn new(
        device: vk::Device,
        functions: Functions,
        env: &'static Env,
    ) -> Arc<Self> {
        Arc::new(Self {
            device: Gate::new(device),
            env,
            clock: Clock::start(),
            active: AtomicBool::new(false),
            automatic: AtomicBool::new(env.automatic),
            threads: Mutex::default(),
            driver_order: Mutex::default(),
            state: Mutex::new(State::new(env.settings, &functions)),
            functions,
            changed: Condvar::default(),
            submitted: Condvar::default(),
            presented: Condvar::default(),
        })
    }

    pub(crate) fn functions(&self) -> &Functions {
        &self.functions
    }

    #[inline]
    pub(crate) fn is_active(&self) -> bool {
        self.active.load(Ordering::Acquire)
    }

    /// Changes the settings. A frame that is asleep takes notice.
    pub fn configure(&self, change: impl FnOnce(&mut Settings)) {
        self.update(|state, _| {
            let backend = state.settings.backend;
            change(&mut state.settings);
            state.in_use = true;
            // Choosing another back end gives a driver that has failed a new chance.
            if state.settings.backend != backend {
                state.reflex_trouble = self.functions.nvidia.err();
                state.sleep_timeouts = 0;
            }
        });
        self.apply_modes();
    }

    /// Chooses the window that paces. With `None`, the one that keeps presenting does.
    pub fn pace_window(&self, surface: Option<SurfaceId>) {
        self.update(|state, _| state.change_windows(|windows| windows.pinned = surface));
        self.apply_modes();
    }

    /// Which back end runs, or why none does.
    pub fn status(&self) -> Status {
        self.state.lock().status()
    }

    /// The newest finished frames, oldest first.
    pub fn reports(&self) -> Vec<FrameReport> {
        self.state.lock().history.to_vec()
    }

    /// Their means.
    pub fn summary(&self) -> Summary {
        self.state.lock().history.summary()
    }

    /// Passes a driver's result through, and stands down if it says that the device is lost.
    pub(crate) fn notice<T>(&self, result: VkResult<T>) -> VkResult<T> {
        if matches!(result, Err(vk::Result::ERROR_DEVICE_LOST)) {
            self.stand_down(Reason::DeviceGone);
        }
        result
    }

    /// Runs `change` under the state lock, files finished frames and wakes a sleeping frame.
    fn update<R>(&self, change: impl FnOnce(&mut State, Time) -> R) -> R {
        let mut state = self.state.lock();
        let result = change(&mut state, self.clock.now());
        state.file_reports();
        drop(state);
        self.changed.notify();
        result
    }
}
