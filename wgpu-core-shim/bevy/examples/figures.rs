//! Shows the overlay. The window's title lists the keys that change the settings.
//!
//! `cargo run --example figures --features overlay`, and add `-- --no-pipelining` to render on the
//! main thread. `--print-input` hides the overlay, and prints the times that
//! `cargo xtask bench --compositors` needs.

use std::time::{Duration, UNIX_EPOCH};

use bevy::prelude::*;
use bevy::render::pipelined_rendering::PipelinedRenderingPlugin;
use bevy::render::{Extract, RenderApp};
use bevy::winit::WinitSettings;
use bevy_low_latency::{
    Backend, LowLatencyOverlay, LowLatencyOverlayPlugin, LowLatencyPlugin, LowLatencySettings, Mode,
};

const KEYS: &str = "1 off, 2 on, 3 boost, L limit, S software, O overlay, Esc quit";

fn main() -> AppExit {
    let mut plugins = DefaultPlugins.set(WindowPlugin {
        primary_window: Some(Window {
            title: KEYS.into(),
            resolution: (634, 220).into(),
            ..default()
        }),
        ..default()
    });
    if has_flag("--no-pipelining") {
        plugins = plugins.disable::<PipelinedRenderingPlugin>();
    }
    let mut app = App::new();
    app.add_plugins(plugins).add_plugins((
        LowLatencyPlugin::default(),
        LowLatencyOverlayPlugin::default(),
    ));
    if has_flag("--print-input") {
        app.init_resource::<InputTime>()
            .add_systems(PreUpdate, note_input_time)
            .sub_app_mut(RenderApp)
            .add_systems(ExtractSchedule, print_times);
    }
    app.insert_resource(WinitSettings::continuous())
        .add_systems(Startup, |mut commands: Commands| {
            commands.spawn((Camera2d, Msaa::Off));
        })
        .add_systems(Update, change_settings)
        .run()
}

fn has_flag(flag: &str) -> bool {
    std::env::args().any(|argument| argument == flag)
}

/// When the frame read its input, in seconds since 1970.
#[derive(Resource, Default)]
struct InputTime(f64);

fn now() -> f64 {
    UNIX_EPOCH.elapsed().unwrap_or_default().as_secs_f64()
}

fn note_input_time(mut input: ResMut<InputTime>, mut overlay: ResMut<LowLatencyOverlay>) {
    if overlay.visible {
        overlay.visible = false;
    }
    input.0 = now();
}

fn print_times(input: Extract<Res<InputTime>>) {
    println!("input {:.6} render {:.6}", input.0, now());
}

fn change_settings(
    keys: Res<ButtonInput<KeyCode>>,
    mut settings: ResMut<LowLatencySettings>,
    mut overlay: ResMut<LowLatencyOverlay>,
    mut exit: MessageWriter<AppExit>,
) {
    for key in keys.get_just_pressed() {
        match key {
            KeyCode::Digit1 => settings.mode = Mode::Off,
            KeyCode::Digit2 => settings.mode = Mode::On,
            KeyCode::Digit3 => settings.mode = Mode::Boost,
            KeyCode::KeyL => {
                settings.frame_limit = settings.frame_limit.xor(Some(Duration::from_secs(1) / 30));
            }
            KeyCode::KeyS => settings.backend = settings.backend.xor(Some(Backend::Software)),
            KeyCode::KeyO => overlay.visible = !overlay.visible,
            KeyCode::Escape => drop(exit.write(AppExit::Success)),
            _ => {}
        }
    }
}
