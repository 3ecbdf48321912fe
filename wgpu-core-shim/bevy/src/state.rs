//! The main world's hold on the device and on the frame that it is simulating.

use std::time::Duration;

use bevy::ecs::resource::Resource;
use bevy::render::renderer::RenderQueue;
use wgpu_core_shim::{
    Capabilities, Frame, FrameId, FrameReport, LowLatency, Reason, Settings, Status, Summary,
};

use crate::refresh::RefreshRate;

/// What the plugin is doing, for a HUD or a settings screen.
#[derive(Resource, Default)]
pub struct LowLatencyState {
    device: Option<Device>,
    pub(crate) frame: Option<Frame>,
    new_reports: Vec<FrameReport>,
}

struct Device {
    latency: LowLatency,
    /// What the plugin last asked for.
    applied: Settings,
    /// The newest frame that has been in `new_reports`.
    reported: FrameId,
    refresh_rate: RefreshRate,
}

impl LowLatencyState {
    /// Which back end runs, or why none does. It prints as one line.
    pub fn status(&self) -> Status {
        self.latency().map(LowLatency::status).unwrap_or_default()
    }

    /// What the device offers, whatever the settings are. It is known in `Startup`.
    pub fn capabilities(&self) -> Capabilities {
        let none = Capabilities::none(Reason::NotVulkan);
        self.latency().map_or(none, LowLatency::capabilities)
    }

    /// The last 120 finished frames at a glance.
    pub fn summary(&self) -> Summary {
        self.latency().map(LowLatency::summary).unwrap_or_default()
    }

    /// The last 120 finished frames, oldest first.
    pub fn reports(&self) -> Vec<FrameReport> {
        self.latency().map(LowLatency::reports).unwrap_or_default()
    }

    /// The frames that finished between the last update's start and this one's, oldest first. A
    /// system that runs in every update sees each frame once.
    pub fn new_reports(&self) -> &[FrameReport] {
        &self.new_reports
    }

    /// The reports that NVIDIA's driver keeps, oldest first. Empty unless Reflex is running.
    pub fn driver_reports(&self) -> Vec<FrameReport> {
        (self.latency().map(LowLatency::driver_reports)).unwrap_or_default()
    }

    /// The frame that the main world is simulating, as numbered in markers and logs. The numbers
    /// start again after device recovery. `None` during start-up and without a renderer.
    pub fn frame_id(&self) -> Option<FrameId> {
        self.frame.as_ref().map(Frame::id)
    }

    /// Sends the flash marker in this frame, for NVIDIA's latency analyser. See
    /// [`FlashTrigger`](crate::FlashTrigger).
    pub fn trigger_flash(&mut self) {
        if let Some(frame) = &mut self.frame {
            frame.trigger_flash();
        }
    }

    pub(crate) fn latency(&self) -> Option<&LowLatency> {
        self.device.as_ref().map(|device| &device.latency)
    }

    /// The frame's step. A device's first frame has no frame before it, so its step is a guess.
    pub(crate) fn step(&self) -> Option<Duration> {
        let frame = self.frame.as_ref().filter(|frame| frame.id().get() > 1)?;
        Some(frame.delta())
    }

    /// Passes on the refresh rate that Bevy reports, and returns the one for a limit to follow.
    pub(crate) fn follow_monitor(&mut self, reported_hz: Option<f64>) -> Option<f64> {
        let device = self.device.as_mut()?;
        device.latency.set_refresh_rate(reported_hz);
        device.refresh_rate.report(reported_hz);
        device.refresh_rate.count_frame(|| device.latency.summary());
        device.refresh_rate.hertz()
    }

    /// Moves to `queue`'s device: the first one, or the one that replaces a lost one.
    pub(crate) fn attach(&mut self, queue: &RenderQueue) {
        let latency = LowLatency::new(cfg_select! {
            bevy_0_20 => &**queue,
            _ => &****queue,
        });
        self.device = Some(Device {
            applied: latency.settings(),
            latency,
            reported: FrameId::default(),
            refresh_rate: RefreshRate::default(),
        });
    }

    pub(crate) fn apply(&mut self, wanted: Settings) {
        let Some(device) = self.device.as_mut().filter(|it| it.applied != wanted) else {
            return;
        };
        let mut settings = wanted;
        // A game may have turned the tags on through a `LowLatency` of its own.
        if wanted.explicit_attribution == device.applied.explicit_attribution {
            settings.explicit_attribution = device.latency.settings().explicit_attribution;
        }
        device.latency.set_settings(settings);
        device.applied = wanted;
    }

    pub(crate) fn collect_reports(&mut self) {
        if let Some(device) = &mut self.device {
            self.new_reports = device.latency.reports_after(device.reported);
            device.reported = (self.new_reports.last()).map_or(device.reported, |last| last.id);
        }
    }
}
