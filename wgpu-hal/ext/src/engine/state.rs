//! What the state lock guards.

use std::sync::Arc;
use std::time::Duration;

use ash::vk;

use super::automatic::Automatic;
use super::flips::Flips;
use super::submits::Tags;
use super::windows::{Swapchain, Windows};
use crate::csv_log::CsvLog;
use crate::pacer::{Pacer, Rules, Serial};
use crate::report::History;
use crate::vulkan::Functions;
use crate::{Backend, Mode, Reason, Settings, Status};

#[derive(Default)]
pub(super) struct State {
    pub settings: Settings,
    /// Whether anybody has asked for anything. Until then the driver's mode is left alone.
    pub in_use: bool,
    /// Why nothing runs. Once set, it stays.
    pub inert: Option<Reason>,
    /// Why Reflex cannot run, whatever the windows do.
    pub reflex_trouble: Option<Reason>,
    /// Driver sleeps in a row that timed out.
    pub sleep_timeouts: u32,
    /// Our timeline semaphores, for submits and for the driver's sleep. Null until the first frame.
    pub gpu_semaphore: vk::Semaphore,
    pub sleep_semaphore: vk::Semaphore,
    pub serial: Serial,
    pub tags: Tags,
    /// The application has chained present ids of its own, so ours stay out.
    pub user_present_ids: bool,
    pub pacer: Pacer,
    pub windows: Windows,
    pub flips: Flips,
    pub automatic: Automatic,
    pub paced_frames: u64,
    pub slept: Duration,
    pub history: History,
    pub log: Option<Arc<CsvLog>>,
}

impl State {
    pub fn new(settings: Settings, functions: &Functions) -> Self {
        Self {
            settings,
            inert: functions.timelines.err(),
            reflex_trouble: functions.nvidia.err(),
            ..Self::default()
        }
    }

    /// The swapchain that Reflex paces, or why it does not.
    pub fn reflex(&self) -> Result<&Arc<Swapchain>, Reason> {
        let chosen = self.settings.backend == Some(Backend::Software);
        let obstacle = self.inert.or(chosen.then_some(Reason::SoftwareChosen));
        match obstacle.or(self.reflex_trouble) {
            Some(reason) => Err(reason),
            None => (self.windows.pacing())
                .filter(|swapchain| swapchain.opted_in)
                .ok_or(Reason::NoSwapchain),
        }
    }

    /// What the software pacer does when it is the one that paces.
    pub fn rules(&self) -> Rules {
        Rules {
            drain: self.settings.mode != Mode::Off,
            interval: self.settings.frame_limit.unwrap_or_default().into(),
        }
    }

    pub fn status(&self) -> Status {
        let reason = self.reflex().err();
        let backend = reason.map_or(Backend::Nvidia, |_| Backend::Software);
        Status {
            backend: self.inert.is_none().then_some(backend),
            reason,
            mode: self.settings.mode,
            frame_limit: self.settings.frame_limit,
            frames: self.paced_frames,
            slept: self.slept,
        }
    }

    /// Changes the windows, and forgets the display if another swapchain paces afterwards.
    pub fn change_windows<R>(&mut self, change: impl FnOnce(&mut Windows) -> R) -> R {
        let before = self.windows.pacing().map(Arc::as_ptr);
        let result = change(&mut self.windows);
        if self.windows.pacing().map(Arc::as_ptr) != before {
            self.flips.forget();
            self.pacer.display_changed();
        }
        result
    }

    pub fn file_reports(&mut self) {
        while let Some(report) = self.pacer.take_report() {
            self.history.push(report);
            if let Some(log) = &self.log {
                log.push(report);
            }
        }
    }
}
