//! Low latency for Bevy 0.19: NVIDIA Reflex where the driver has it, and a software pacer on every
//! other Vulkan GPU. It needs the `wgpu-hal` fork for wgpu 29 in `[patch.crates-io]`.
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

pub mod diagnostics;
mod frames;
mod settings;
mod state;

use bevy::app::{App, Plugin};

pub use settings::LowLatencySettings;
pub use state::LowLatencyState;
pub use wgpu_core_shim::{
    Backend, FrameId, FrameReport, Mode, Reason, Status, Summary, frame_limit_below,
};

/// Sleeps before Bevy collects each frame's input, so that the frame does not wait in a queue
/// afterwards. A left click sends the flash marker for NVIDIA's latency analyser.
///
/// It may come before or after `DefaultPlugins`. Without a Vulkan renderer it is inert.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct LowLatencyPlugin {}

impl Plugin for LowLatencyPlugin {
    fn build(&self, app: &mut App) {
        app.init_resource::<LowLatencySettings>()
            .init_resource::<LowLatencyState>();
        diagnostics::register(app);
    }

    // Only now is it known whether there is a renderer, and whether it is pipelined.
    fn finish(&self, app: &mut App) {
        frames::install(app);
    }
}
