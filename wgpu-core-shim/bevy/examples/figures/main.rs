//! Shows the plugin's figures in a window, with a crosshair that follows the mouse.
//!
//! `cargo run --example figures`, and add `-- --no-pipelining` to render on the main thread.

mod screen;

use std::time::Duration;

use bevy::diagnostic::DiagnosticsStore;
use bevy::prelude::*;
use bevy::render::pipelined_rendering::PipelinedRenderingPlugin;
use bevy::render::renderer::RenderAdapterInfo;
use bevy::winit::WinitSettings;
use bevy_low_latency::{
    Backend, LowLatencyPlugin, LowLatencySettings, LowLatencyState, Mode, diagnostics,
};

use screen::Screen;

fn main() -> AppExit {
    let mut plugins = DefaultPlugins.set(WindowPlugin {
        primary_window: Some(Window {
            title: "Low latency in Bevy".into(),
            resolution: (800, 440).into(),
            ..default()
        }),
        ..default()
    });
    if std::env::args().any(|argument| argument == "--no-pipelining") {
        plugins = plugins.disable::<PipelinedRenderingPlugin>();
    }
    App::new()
        .add_plugins((plugins, screen::plugin))
        .add_plugins(LowLatencyPlugin::default())
        .insert_resource(WinitSettings::continuous())
        .add_systems(Update, (change_settings, show_figures).chain())
        .run()
}

fn change_settings(
    keys: Res<ButtonInput<KeyCode>>,
    mut settings: ResMut<LowLatencySettings>,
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
            KeyCode::Escape => drop(exit.write(AppExit::Success)),
            _ => {}
        }
    }
}

fn show_figures(
    state: Res<LowLatencyState>,
    store: Res<DiagnosticsStore>,
    adapter: Res<RenderAdapterInfo>,
    mut screen: Single<&mut Screen>,
) {
    let status = state.status();
    let mut lines = vec![
        adapter.name.clone(),
        match status.backend {
            Some(backend) => format!("low latency {}: {backend}", status.mode),
            None => "low latency is inert".into(),
        },
        (status.reason).map_or_else(String::new, |reason| format!("({reason})")),
        String::new(),
    ];

    let figure = |value: Option<f64>| value.map_or("-".into(), |value| format!("{value:.1}"));
    let rate = figure(state.summary().frame_rate);
    let limit = figure(status.frame_limit.map(|limit| 1.0 / limit.as_secs_f64()));
    lines.push(format!("frame limit  {limit:>7} fps"));
    lines.push(format!("frame rate   {rate:>7} fps"));
    for (name, path) in [
        ("sleep", diagnostics::SLEEP),
        ("latency", diagnostics::LATENCY),
        ("  simulation", diagnostics::SIMULATION),
        ("  rendering", diagnostics::RENDER_SUBMIT),
        ("  queued", diagnostics::QUEUE_WAIT),
        ("  GPU", diagnostics::GPU),
    ] {
        let mean = figure(store.get(&path).and_then(|timing| timing.average()));
        lines.push(format!("{name:<13}{mean:>7} ms"));
    }

    lines.push(String::new());
    lines.push("1 off  2 on  3 boost  L limit  S software".into());
    lines.push("click to flash, Esc to quit".into());
    screen.print(&lines);
}
