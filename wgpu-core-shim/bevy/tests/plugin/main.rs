//! Runs scripted applications on lavapipe, under the test layer, pipelined and not.

#![cfg(target_os = "linux")]

mod monitor;
mod time;

use std::collections::{HashMap, HashSet};
use std::time::{Duration, Instant};

use bevy::camera::RenderTarget;
use bevy::diagnostic::DiagnosticsStore;
use bevy::input::ButtonState;
use bevy::input::keyboard::{Key, KeyboardInput};
use bevy::input::mouse::MouseButtonInput;
use bevy::prelude::*;
use bevy::render::error_handler::{RenderErrorHandler, RenderErrorPolicy};
use bevy::render::pipelined_rendering::PipelinedRenderingPlugin;
use bevy::render::render_resource::PollType;
use bevy::render::renderer::{RenderDevice, RenderQueue};
use bevy::render::view::screenshot::{Screenshot, ScreenshotCaptured};
use bevy::render::{Render, RenderApp, RenderPlugin, RenderSystems};
use bevy::window::{PrimaryWindow, WindowRef};
use bevy::winit::{UpdateMode, WinitPlugin, WinitSettings};
use bevy_low_latency::{
    Backend, FlashTrigger, LowLatencyOverlay, LowLatencyOverlayPlugin, LowLatencyPlugin,
    LowLatencySettings, LowLatencyState, Mode, diagnostics,
};
use latency_rig::{
    Call, Config, Display, Event, Handle, Layer, Marker, Options, SleepMode, Timestamp, isolated,
};
use wgpu_core_shim::{LowLatency, QueueExt};
use wgpu_latency::verify;

const LIMIT: Duration = Duration::from_millis(10);

/// Runs `case` in two processes, on an application with no window yet.
fn both_ways(variables: &[(&str, &str)], case: impl Fn(App)) {
    both_ways_with(&LowLatencyPlugin::default(), variables, case);
}

fn both_ways_with(plugin: &LowLatencyPlugin, variables: &[(&str, &str)], case: impl Fn(App)) {
    let mut options = Options::new(Config {
        display: Display::PassThrough,
        ..Config::default()
    });
    for (name, value) in variables {
        options = options.env(name, value);
    }
    both_ways_on(&options, plugin, case);
}

fn both_ways_on(options: &Options, plugin: &LowLatencyPlugin, case: impl Fn(App)) {
    for pipelined in [true, false] {
        let options = options.clone().xvfb().validation(false);
        isolated(options.case(format!("pipelined: {pipelined}")), || {
            case(new_app(plugin, pipelined));
        });
    }
}

fn new_app(plugin: &LowLatencyPlugin, pipelined: bool) -> App {
    let run_on_any_thread = true;
    let mut plugins = DefaultPlugins.set(WinitPlugin { run_on_any_thread });
    plugins = plugins.set(WindowPlugin {
        primary_window: None,
        ..default()
    });
    // A process that exits while lavapipe compiles on another thread can crash.
    plugins = plugins.set(RenderPlugin {
        synchronous_pipeline_compilation: true,
        ..default()
    });
    if !pipelined {
        plugins = plugins.disable::<PipelinedRenderingPlugin>();
    }
    let mut app = App::new();
    // The examples add it after Bevy's own.
    app.add_plugins((plugin.clone(), plugins));
    app.insert_resource(WinitSettings::continuous());
    app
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

/// Runs `script`, and returns the layer's log.
fn run(
    app: App,
    script: impl FnMut(&mut World, u64) -> bool + Send + Sync + 'static,
) -> Vec<Event> {
    play(app, script);
    Layer::get().events()
}

/// Calls `script` in each update, with the frame's id, until it returns `true`.
fn play(mut app: App, mut script: impl FnMut(&mut World, u64) -> bool + Send + Sync + 'static) {
    app.add_systems(Update, move |world: &mut World| {
        let frame = world.resource::<LowLatencyState>().frame_id().unwrap();
        if script(world, frame.get()) {
            world.write_message(AppExit::Success);
        }
    });
    assert_eq!(app.run(), AppExit::Success);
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
fn a_variable_that_is_ignored_changes_nothing() {
    let variables = [
        ("WGPU_LOW_LATENCY", "fast"),
        ("WGPU_LOW_LATENCY_FPS", "lots"),
        ("WGPU_LOW_LATENCY_BACKEND", "amd"),
        ("WGPU_LOW_LATENCY_BUDGET", "7"),
    ];
    let saved = "mode=on fps=100 backend=nvidia budget=1";
    let plugin = LowLatencyPlugin::new(saved.parse().unwrap());
    both_ways_with(&plugin, &variables, |mut app| {
        open_window(app.world_mut());
        let events = run(app, move |world, frame| {
            assert_eq!(
                *settings(world),
                format!("{saved} budget=7").parse().unwrap()
            );
            frame == 6
        });
        assert_eq!(mode_at(&events, 5), (true, false, LIMIT));
    });
}

#[test]
fn startup_knows_the_capabilities_and_its_settings_reach_the_device() {
    both_ways(&[("WGPU_LOW_LATENCY", "boost")], |mut app| {
        open_window(app.world_mut());
        app.add_systems(Startup, |world: &mut World| {
            let offered = world.resource::<LowLatencyState>().capabilities();
            assert!(
                offered.reflex.is_ok() && offered.software_pacer.is_ok(),
                "{offered}"
            );
            assert_eq!(settings(world).mode, Mode::Boost);
            *settings(world) = "mode=off budget=0.5 tags=on".parse().unwrap();
        });
        run(app, |world, _| {
            let expected = "mode=boost budget=0.5 tags=on".parse().unwrap();
            assert_eq!(device(world).settings(), expected);
            true
        });
    });
}

fn device(world: &World) -> LowLatency {
    let queue = world.resource::<RenderQueue>();
    // Bevy's versions wrap the queue to different depths, and a method call sees through them all.
    trait Open: QueueExt + Sized {
        fn open(&self) -> LowLatency {
            LowLatency::new(self)
        }
    }
    impl<Queue: QueueExt> Open for Queue {}
    queue.open()
}

#[test]
fn only_the_chosen_trigger_flashes() {
    both_ways(&[], |mut app| {
        let [window, _] = open_window(app.world_mut());
        let state = ButtonState::Pressed;
        let click = MouseButtonInput {
            button: MouseButton::Left,
            state,
            window,
        };
        let space = KeyboardInput {
            key_code: KeyCode::Space,
            logical_key: Key::Space,
            state,
            text: None,
            repeat: false,
            window,
        };
        let events = run(app, move |world, frame| {
            match frame {
                10 | 14 | 18 => drop(world.write_message(click)),
                12 | 16 | 20 => drop(world.write_message(space.clone())),
                13 => world.insert_resource(FlashTrigger::Key(KeyCode::Space)),
                17 => world.insert_resource(FlashTrigger::Manual),
                22 => world.resource_mut::<LowLatencyState>().trigger_flash(),
                _ => {}
            }
            frame == 24
        });
        let flashes = marked(&events, Marker::TRIGGER_FLASH).into_iter();
        assert_eq!(Vec::from_iter(flashes.map(|(_, id)| id)), [11, 17, 22]);
    });
}

fn since_the_last_sleep() -> Duration {
    let mut events = Layer::get().events().into_iter();
    let sleep = events.rfind(|event| matches!(event.call, Call::Sleep { .. }));
    sleep.map_or(Duration::ZERO, |sleep| Timestamp::now() - sleep.began)
}

#[test]
fn a_reactive_programs_idling_is_in_the_step_and_no_part_of_the_frame() {
    const WAIT: Duration = Duration::from_secs(1);
    both_ways(&[], |mut app| {
        open_window(app.world_mut());
        let on_a_timer = UpdateMode::Reactive {
            wait: WAIT,
            react_to_device_events: false,
            react_to_user_events: false,
            react_to_window_events: false,
        };
        app.insert_resource(WinitSettings {
            focused_mode: on_a_timer,
            unfocused_mode: on_a_timer,
        });
        app.insert_resource(Time::<Virtual>::from_max_delta(Duration::MAX));
        let (mut last, mut idled, mut quick) = (Instant::now(), HashMap::new(), 0);
        run(app, move |world, frame| {
            if std::mem::replace(&mut last, Instant::now()).elapsed() > WAIT * 9 / 10 {
                let step = world.resource::<Time>().delta();
                idled.insert(frame, (step, since_the_last_sleep()));
            }
            // A frame that a busy machine has held up proves nothing, so the good ones are counted.
            for report in world.resource::<LowLatencyState>().new_reports() {
                if let Some(&(step, since_sleep)) = idled.get(&report.id.get()) {
                    let is_short = report.simulation.is_some_and(|time| time < WAIT / 4);
                    quick += u32::from(is_short && step > WAIT / 2 && since_sleep > WAIT / 2);
                }
            }
            assert!(idled.len() < 20, "steps and times since sleep: {idled:?}");
            quick >= 4
        });
    });
}

#[test]
fn the_overlay_is_drawn_where_it_is_put_until_it_is_hidden() {
    /// Whether the pixels on either side of the overlay's left edge are dark.
    #[derive(Resource, Default)]
    struct Shots(Vec<[bool; 2]>);

    fn keep(shot: On<ScreenshotCaptured>, mut shots: ResMut<Shots>) {
        let is_dark = |x| shot.image.get_color_at(x, 42).unwrap().luminance() < 0.2;
        shots.0.push([is_dark(29), is_dark(30)]);
    }

    both_ways(&[], |mut app| {
        let [window, _] = open_window(app.world_mut());
        app.world_mut().entity_mut(window).insert(PrimaryWindow);
        app.add_plugins(LowLatencyOverlayPlugin::default())
            .insert_resource(ClearColor(Color::WHITE))
            .init_resource::<Shots>();
        app.world_mut().resource_mut::<LowLatencyOverlay>().position = vec2(30.0, 40.0);
        let mut asked = 0;
        run(app, move |world, frame| {
            let shots = &world.resource::<Shots>().0;
            let (taken, newest) = (shots.len(), shots.last().copied());
            let mut overlay = world.resource_mut::<LowLatencyOverlay>();
            // The first shots may come before Bevy's own pipelines have compiled.
            overlay.visible &= newest != Some([false, true]);
            let done = !overlay.visible && newest == Some([false, false]);
            if frame > 5 && asked == taken {
                asked += 1;
                world.spawn(Screenshot::primary_window()).observe(keep);
            }
            assert!(taken < 200, "the last shot was {newest:?}");
            done
        });
    });
}

#[test]
fn each_finished_frame_is_in_the_diagnostics_once() {
    both_ways(&[], |mut app| {
        open_window(app.world_mut());
        let mut seen = Vec::new();
        run(app, move |world, frame| {
            let state = world.resource::<LowLatencyState>();
            seen.extend_from_slice(state.new_reports());
            assert_eq!(seen, state.reports()[..seen.len()]);
            let store = world.resource::<DiagnosticsStore>();
            let count = |path| store.get(&path).unwrap().history_len();
            let timed = seen.iter().filter(|report| report.interval.is_some());
            assert_eq!(count(diagnostics::FRAME_TIME), timed.count());
            let flipped = seen.iter().filter(|report| report.flip.is_some());
            assert_eq!(count(diagnostics::FLIP), flipped.count());
            let summary = state.summary();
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
        let window = open_window(app.world_mut());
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
                // Bevy 0.20.1 keeps the lost device's surface, so its window cannot present again.
                (Some(_), 6) if cfg!(bevy_0_20) => {
                    assert_eq!(window.map(|entity| world.despawn(entity)), [true; 2]);
                    open_window(world);
                }
                (None, 100) => panic!("the frames never moved to a new device"),
                (Some(before), 25) => assert!(latencies(world).len() > before),
                _ => {}
            }
            measured_before.is_some() && frame == 25
        });
        assert_passes_verify(&events);
        let is_device = |event: &Event| matches!(event.call, Call::CreateDevice { .. });
        assert_eq!(events.iter().filter(|event| is_device(event)).count(), 2);
        let recovered = &events[events.iter().rposition(is_device).unwrap()..];
        assert_eq!(mode_at(recovered, 20), (true, true, LIMIT));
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
