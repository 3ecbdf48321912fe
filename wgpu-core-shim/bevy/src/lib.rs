//! Low latency for Bevy: NVIDIA Reflex where it helps, and a software pacer everywhere else. It
//! needs the `wgpu-hal` fork in `[patch.crates-io]`.
//!
//! The package is `bevy-low-latency` for Bevy 0.19, and `bevy-low-latency-0-20` for Bevy 0.20.
//!
//! ```no_run
//! use bevy::prelude::*;
//! use bevy_low_latency::LowLatencyPlugin;
//!
//! App::new()
//!     .add_plugins((DefaultPlugins, LowLatencyPlugin::default()))
//!     .run();
//! ```
//!
//! [`LowLatencySettings`] changes what it does, and [`LowLatencyState`] and
//! [the diagnostics](diagnostics) show the result.
//!
//! | Feature | Effect |
//! |---|---|
//! | `overlay` | `LowLatencyOverlayPlugin`, a graph of each frame's latency. |
//! | `serde` | `Serialize` and `Deserialize` for the settings. |
//! | `optional-patch` | Builds on stock `wgpu-hal` too, for libraries. Only the limit and CPU timings work there. |

#![forbid(unsafe_code)]

pub mod diagnostics;
mod flash;
mod frames;
mod monitor;
#[cfg(feature = "overlay")]
mod overlay;
mod reflected;
mod refresh;
mod settings;
mod state;
mod time;

use bevy::app::{App, Plugin};

pub use flash::FlashTrigger;
pub use monitor::MonitorLimit;
#[cfg(feature = "overlay")]
pub use overlay::{LowLatencyOverlay, LowLatencyOverlayPlugin};
pub use settings::LowLatencySettings;
pub use state::LowLatencyState;
pub use time::TimeSource;
pub use wgpu_core_shim::{
    Activity, Backend, Bottleneck, Budget, BudgetError, Capabilities, FlipClock, FrameId,
    FrameReport, Harm, Mode, NoGain, Reason, RefreshSource, SettingsError, Status, Summary,
    Variables, frame_limit_below,
};

/// Sleeps before Bevy collects each frame's input, so that the frame does not wait in a queue
/// afterwards.
///
/// It may come before or after `DefaultPlugins`. Without a renderer it is inert.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct LowLatencyPlugin {
    settings: Option<LowLatencySettings>,
}

impl LowLatencyPlugin {
    /// The plugin with its first settings, such as those that the player has saved.
    pub fn new(settings: LowLatencySettings) -> Self {
        let settings = Some(settings);
        Self { settings }
    }
}

impl Plugin for LowLatencyPlugin {
    fn build(&self, app: &mut App) {
        if let Some(settings) = &self.settings {
            app.insert_resource(settings.clone());
        }
        app.init_resource::<LowLatencySettings>()
            .init_resource::<LowLatencyState>()
            .init_resource::<FlashTrigger>()
            .init_resource::<TimeSource>()
            .register_type::<TimeSource>()
            .register_type::<LowLatencySettings>();
        diagnostics::register(app);
    }

    // Only now is it known whether there is a renderer, and whether it is pipelined.
    fn finish(&self, app: &mut App) {
        frames::install(app);
    }
}
