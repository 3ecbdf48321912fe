//! Runs scripted applications on lavapipe, under the test layer, pipelined and not.

#![cfg(target_os = "linux")]

use std::collections::HashSet;
use std::time::Duration;

use bevy::camera::RenderTarget;
use bevy::diagnostic::DiagnosticsStore;
use bevy::prelude::*;
use bevy::render::error_handler::{RenderErrorHandler, RenderErrorPolicy};
use bevy::render::pipelined_rendering::PipelinedRenderingPlugin;
use bevy::render::render_resource::PollType;
use bevy::render::renderer::RenderDevice;
use bevy::render::{Render, RenderApp, RenderSystems};
use bevy::window::WindowRef;
use bevy::winit::{WinitPlugin, WinitSettings};
use bevy_low_latency::{
    Backend, LowLatencyPlugin, LowLatencySettings, LowLatencyState, Mode, diagnostics,
};
use latency_rig::{
    Call, Config, Display, Event, Handle, Layer, Marker, Options, SleepMode, isolated, verify,
};

const LIMIT: Duration = Duration::from_millis(10);

/// Runs `case` in two processes, on an application with no window yet.
fn both_ways(variables: &[(&str, &str)], case: impl Fn(App)) {
    for pipelined in [true, false] {
        let config = Config {
            display: Display::PassThrough,
            ..Config::default()
        };
        let mut options = Options::new(config).xvfb().validation(false);
        for (name, value) in variables {
            options = options.env(name, value);
        }
        isolated(options.case(format!("pipelined: {pipelined}")), || {
            let run_on_any_thread = true;
            let mut plugins = DefaultPlugins.set(WinitPlugin { run_on_any_thread });
            plugins = plugins.set(WindowPlugin {
                primary_window: None,
                ..default()
            });
            if !pipelined {
                plugins = plugins.disable::<PipelinedRenderingPlugin>();
            }
            let mut app = App::new();
            // The examples add it after Bevy's own.
            app.add_plugins((LowLatencyPlugin::default(), plugins));
            app.insert_resource(WinitSettings::continuous());
            case(app);
        });
    }
}

fn open_window(world: &mut World) -> [Entity; 2] {
    let window = world.spawn(Window {
        resolution: (200, 150).into(),
        ..default()
    });
    let window = window.id();
    let target = RenderTarget::Window(WindowRef::Entity(window));
    [window, world.spawn((Camera2d, Msaa::Off, target)).id()]
}

/// Calls `script` in each update, with the frame's id, until it returns `true`. Returns the log.
fn run(
    mut app: App,
    mut script: impl FnMut(&mut World, u64) -> bool + Send + Sync + 'static,
) -> Vec<Event> {
    app.add_systems(Update, move |world: &mut World| {
        let frame = world.resource::<LowLatencyState>().frame_id().unwrap();
        if script(world, frame.get()) {
            world.write_message(AppExit::Success);
        }
    });
    assert_eq!(app.run(), AppExit::Success);
    Layer::get().events()
}

#[track_caller]
fn assert_passes_verify(events: &[Event]) {
    let report = verify::check(events);
    assert!(report.passed(), "{report}");
}

/// The swapchains and frames that have `wanted`.
fn marked(events: &[Event], wanted: Marker) -> Vec<(Handle, u64)> {
    Vec::from_iter(events.iter().filter_map(|event| match event.call {
        Call::Marker {
            swapchain,
            frame,
            marker,
        } if marker == wanted => Some((swapchain, frame.0)),
        _ => None,
    }))
}

/// The mode that the driver had when `frame` last started.
fn mode_at(events: &[Event], frame: u64) -> (bool, bool, Duration) {
    let start = events.iter().rposition(|event| {
        matches!(event.call, Call::Marker { frame: id, marker: Marker::SIMULATION_START, .. } if id.0 == frame)
    });
    let mut earlier = events[..start.unwrap()].iter().rev();
    let mode = earlier.find_map(|event| match event.call {
        Call::SetSleepMode { mode, .. } => mode,
        _ => None,
    });
    let mode: SleepMode = mode.unwrap();
    (mode.low_latency, mode.boost, mode.minimum_interval)
}

fn settings(world: &mut World) -> Mut<'_, LowLatencySettings> {
    world.resource_mut()
}

fn backend(world: &World) -> Option<Backend> {
    world.resource::<LowLatencyState>().status().backend
}

fn latencies(world: &World) -> Vec<f64> {
    let store = world.resource::<DiagnosticsStore>();
    Vec::from_iter(store.get(&diagnostics::LATENCY).unwrap().values().copied())
}

#[test]
fn a_change_to_the_resource_applies_from_the_next_frame() {
    both_ways(&[], |mut app| {
        open_window(app.world_mut());
        let events = run(app, |world, frame| {
            match frame {
                10 => settings(world).mode = Mode::Boost,
                12 => settings(world).frame_limit = Some(LIMIT),
                14 => settings(world).mode = Mode::Off,
                16 => {
                    assert_eq!(backend(world), Some(Backend::Nvidia));
                    settings(world).backend = Some(Backend::Software);
                }
                17 => assert_eq!(backend(world), Some(Backend::Software)),
                _ => {}
            }
            frame == 20
        });
        assert_eq!(mode_at(&events, 10), (true, false, Duration::ZERO));
        assert_eq!(mode_at(&events, 11), (true, true, Duration::ZERO));
        assert_eq!(mode_at(&events, 13), (true, true, LIMIT));
        assert_eq!(mode_at(&events, 15), (false, false, LIMIT));
    });
}

#[test]
fn the_players_variables_come_before_the_defaults_and_the_resource_after() {
    let variables = [
        ("WGPU_LOW_LATENCY", "off"),
        ("WGPU_LOW_LATENCY_FPS", "100"),
        ("WGPU_LOW_LATENCY_BACKEND", "auto"),
    ];
    both_ways(&variables, |mut app| {
        open_window(app.world_mut());
        settings(app.world_mut()).backend = Some(Backend::Software);
        let events = run(app, |world, frame| {
            if frame == 10 {
                settings(world).mode = Mode::On;
            }
            frame == 12
        });
        assert_passes_verify(&events);
        assert_eq!(mode_at(&events, 10), (false, false, LIMIT));
        assert_eq!(mode_at(&events, 11), (true, false, LIMIT));
    });
}

#[test]
fn each_finished_frame_is_in_the_diagnostics_once() {
    both_ways(&[], |mut app| {
        open_window(app.world_mut());
        run(app, |world, frame| {
            let summary = world.resource::<LowLatencyState>().summary();
            let latencies = latencies(world);
            assert!(latencies.len() <= summary.frames);
            assert!(latencies.iter().all(|&latency| latency > 0.0));
            assert!(frame < 100, "only {latencies:?} were measured");
            latencies.len() >= 15
        });
    });
}

#[test]
fn several_windows_share_one_sleep_and_the_last_one_left_paces() {
    both_ways(&[], |mut app| {
        let first = open_window(app.world_mut());
        let events = run(app, move |world, frame| {
            match frame {
                10 => drop([open_window(world), open_window(world)]),
                25 => first
                    .iter()
                    .for_each(|&entity| assert!(world.despawn(entity))),
                _ => {}
            }
            frame == 40
        });
        assert_passes_verify(&events);
        let windows = events.iter().filter_map(|event| match &event.call {
            Call::Present(present) => Some(present.swapchain),
            _ => None,
        });
        assert_eq!(HashSet::<Handle>::from_iter(windows).len(), 3);
        let presented = marked(&events, Marker::PRESENT_END);
        let pacing = |frames: std::ops::Range<u64>| {
            let found = presented.iter().filter(|(_, id)| frames.contains(id));
            let found = Vec::from_iter(found.map(|(swapchain, _)| *swapchain));
            assert_eq!(found, vec![found[0]; frames.count()]);
            found[0]
        };
        assert_ne!(pacing(5..24), pacing(30..39));
    });
}

/// Between frames, since wgpu 29 panics if a swapchain goes while an image is not presented.
fn lose_device_after_15_frames(device: Res<RenderDevice>, mut frames: Local<u32>) {
    *frames += 1;
    if *frames == 15 {
        device.wgpu_device().destroy();
        // wgpu reports the loss once it sees that the queue is empty.
        device.poll(PollType::wait_indefinitely()).unwrap();
    }
}

#[test]
fn a_recovered_device_gets_the_settings_the_frames_and_the_diagnostics() {
    both_ways(&[("WGPU_LOW_LATENCY", "on")], |mut app| {
        open_window(app.world_mut());
        let recover = RenderErrorHandler(|_, _, _| RenderErrorPolicy::Recover(default()));
        app.insert_resource(recover);
        let lose = lose_device_after_15_frames.in_set(RenderSystems::Cleanup);
        app.sub_app_mut(RenderApp).add_systems(Render, lose);
        let (mut last, mut measured_before) = (0, None);
        let events = run(app, move |world, frame| {
            if frame < std::mem::replace(&mut last, frame) {
                measured_before = Some(latencies(world).len());
            }
            match (measured_before, frame) {
                (None, 10) => {
                    settings(world).mode = Mode::Boost;
                    settings(world).frame_limit = Some(LIMIT);
                }
                (None, 100) => panic!("the frames never moved to a new device"),
                (Some(before), 14) => assert!(latencies(world).len() > before),
                _ => {}
            }
            measured_before.is_some() && frame == 14
        });
        assert_passes_verify(&events);
        let is_device = |event: &Event| matches!(event.call, Call::CreateDevice { .. });
        assert_eq!(events.iter().filter(|event| is_device(event)).count(), 2);
        let recovered = &events[events.iter().rposition(is_device).unwrap()..];
        assert_eq!(mode_at(recovered, 10), (true, true, LIMIT));
        assert!(marked(recovered, Marker::PRESENT_END).len() >= 10);
    });
}

#[test]
fn without_a_renderer_it_is_inert() {
    let mut app = App::new();
    app.add_plugins((MinimalPlugins, LowLatencyPlugin::default()));
    app.finish();
    app.update();
    let state = app.world().resource::<LowLatencyState>();
    assert_eq!((state.status().backend, state.frame_id()), (None, None));
}
