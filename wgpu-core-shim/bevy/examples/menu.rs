//! A settings menu with one entry, which is saved. M changes the mode, and the title shows it.
//!
//! `cargo run --example menu`

use std::fs;

use bevy::input::common_conditions::input_just_pressed;
use bevy::prelude::*;
use bevy_low_latency::{LowLatencyPlugin, LowLatencySettings, LowLatencyState, Mode, Variables};

const FILE: &str = "low-latency.txt";

fn main() -> AppExit {
    App::new()
        .add_plugins((DefaultPlugins, LowLatencyPlugin::new(load())))
        .add_systems(Startup, spawn_camera)
        .add_systems(Update, next_mode.run_if(input_just_pressed(KeyCode::KeyM)))
        .add_systems(Update, show.run_if(resource_changed::<LowLatencySettings>))
        .run()
}

fn load() -> LowLatencySettings {
    let bytes = fs::read(FILE).unwrap_or_default();
    let saved = String::from_utf8_lossy(&bytes).parse();
    saved.unwrap_or_else(|error| {
        eprintln!("{FILE}: {error}. Moving it to {FILE}.bad");
        let _ = fs::rename(FILE, format!("{FILE}.bad"));
        default()
    })
}

fn next_mode(mut settings: ResMut<LowLatencySettings>, state: Res<LowLatencyState>) {
    settings.mode = match settings.mode {
        Mode::Off => Mode::On,
        Mode::On if state.capabilities().reflex.is_ok() => Mode::Boost,
        _ => Mode::Off,
    };
    let mut saved = load();
    saved.mode = settings.mode;
    if let Err(error) = fs::write(FILE, saved.to_string()) {
        eprintln!("{FILE}: {error}");
    }
}

fn show(settings: Res<LowLatencySettings>, mut window: Single<&mut Window>) {
    window.title = format!("Low latency (M): {}", settings.mode);
    if Variables::get().mode == Some(settings.mode) {
        window.title += ", set by WGPU_LOW_LATENCY";
    }
}

fn spawn_camera(mut commands: Commands) {
    commands.spawn((Camera2d, Msaa::Off));
}
