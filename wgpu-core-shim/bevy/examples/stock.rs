//! An application that knows nothing of the plugin or the shim. The patch and the variables are all
//! that it needs:
//!
//! `WGPU_LOW_LATENCY_FPS=30 WGPU_LOW_LATENCY_LOG=frames.csv cargo run --example stock`

use bevy::prelude::*;

fn main() -> AppExit {
    App::new()
        .add_plugins(DefaultPlugins)
        .add_systems(Startup, |mut commands: Commands| {
            commands.spawn((Camera2d, Msaa::Off));
        })
        .run()
}
