//! What the game and the player choose.

use std::time::Duration;

use bevy::ecs::resource::Resource;
use wgpu_core_shim::{Backend, LowLatency, Mode, Reason, Status};

/// The plugin's settings. A change applies from the next frame, and outlives device recovery.
///
/// At the first frame, each `WGPU_LOW_LATENCY*` variable that the player has set replaces its field
/// here. After that the resource decides.
///
/// ```
/// use bevy::prelude::*;
/// use bevy_low_latency::{LowLatencySettings, Mode, frame_limit_below};
///
/// fn competitive(mut settings: ResMut<LowLatencySettings>) {
///     settings.mode = Mode::Boost;
///     settings.frame_limit = frame_limit_below(144.0);
/// }
/// ```
#[derive(Resource, Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct LowLatencySettings {
    /// How hard to work for low latency. The default is [`Mode::On`].
    pub mode: Mode,
    /// The shortest interval between frames, in any mode. The default is no limit.
    pub frame_limit: Option<Duration>,
    /// The back end to prefer. The default is NVIDIA Reflex where it runs, and otherwise the
    /// software pacer.
    pub backend: Option<Backend>,
}

impl Default for LowLatencySettings {
    fn default() -> Self {
        Self {
            mode: Mode::On,
            frame_limit: None,
            backend: None,
        }
    }
}

impl LowLatencySettings {
    /// Takes over what the variables have set on a device that nobody has configured yet.
    pub(crate) fn adopt_variables(&mut self, device: &Status) {
        // A device that is off, or on its default back end, looks the same with no variable.
        let is_set = |name| std::env::var_os(name).is_some_and(|value| !value.is_empty());
        if is_set("WGPU_LOW_LATENCY") {
            self.mode = device.mode;
        }
        if is_set("WGPU_LOW_LATENCY_BACKEND") {
            let software = device.reason == Some(Reason::SoftwareChosen);
            self.backend = software.then_some(Backend::Software);
        }
        self.frame_limit = device.frame_limit.or(self.frame_limit);
    }

    pub(crate) fn apply(&self, latency: &LowLatency) {
        latency.set_mode(self.mode);
        latency.set_frame_limit(self.frame_limit);
        latency.set_backend(self.backend);
    }
}
