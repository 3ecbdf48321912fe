//! The main world's hold on the device and on the frame that it is simulating.

use std::sync::Arc;

use bevy::ecs::resource::Resource;
use bevy::render::renderer::RenderQueue;
use wgpu_core_shim::{Frame, FrameId, FrameReport, LowLatency, Status, Summary};

use crate::LowLatencySettings;

/// What the plugin is doing, for a HUD or a settings screen.
#[derive(Resource, Default)]
pub struct LowLatencyState {
    device: Option<Device>,
    pub(crate) frame: Option<Frame>,
}

struct Device {
    queue: RenderQueue,
    latency: LowLatency,
    /// The newest frame that the diagnostics have had.
    reported: FrameId,
}

impl LowLatencyState {
    /// Which back end runs, or why none does. It prints as one line.
    pub fn status(&self) -> Status {
        self.latency().map(LowLatency::status).unwrap_or_default()
    }

    /// The means of the last 120 finished frames.
    pub fn summary(&self) -> Summary {
        self.latency().map(LowLatency::summary).unwrap_or_default()
    }

    /// The frame that the main world is simulating, as numbered in markers and logs. The numbers
    /// start again after device recovery. `None` during start-up and without a renderer.
    pub fn frame_id(&self) -> Option<FrameId> {
        self.frame.as_ref().map(Frame::id)
    }

    pub(crate) fn latency(&self) -> Option<&LowLatency> {
        self.device.as_ref().map(|device| &device.latency)
    }

    pub(crate) fn is_attached_to(&self, queue: &RenderQueue) -> bool {
        (self.device.as_ref()).is_some_and(|device| Arc::ptr_eq(&device.queue, queue))
    }

    /// Moves to `queue`'s device: the first one, or the one that replaces a lost one.
    pub(crate) fn attach(&mut self, queue: &RenderQueue, settings: &mut LowLatencySettings) {
        let latency = LowLatency::new(&****queue);
        if self.device.is_none() {
            settings.adopt_variables(&latency.status());
        }
        settings.apply(&latency);
        self.device = Some(Device {
            queue: queue.clone(),
            latency,
            reported: FrameId::default(),
        });
    }

    /// The frames that have finished since the last call, oldest first.
    pub(crate) fn take_reports(&mut self) -> Vec<FrameReport> {
        let Some(device) = &mut self.device else {
            return Vec::new();
        };
        let mut reports = device.latency.reports();
        reports.retain(|report| report.id > device.reported);
        device.reported = reports.last().map_or(device.reported, |newest| newest.id);
        reports
    }
}
