//! Carries each frame from its sleep through the main world to the render world.
//!
//! winit hands Bevy its input just before `App::update`, so the sleep for a frame is the last thing
//! in the update before it:
//!
//! ```text
//! not pipelined   input, simulate, extract, render, SLEEP
//! pipelined       input, simulate, wait for the render thread, extract, SLEEP
//!                                                                       render (on its thread)
//! ```

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use bevy::app::{MainScheduleOrder, SubApp};
use bevy::ecs::schedule::{ScheduleLabel, SingleThreadedExecutor};
use bevy::input::keyboard::KeyboardInput;
use bevy::input::mouse::MouseButtonInput;
use bevy::platform::time::Instant;
use bevy::prelude::*;
use bevy::render::renderer::RenderQueue;
use bevy::render::{RenderApp, RenderScheduleOrder};
use wgpu_core_shim::{Frame, LowLatency, Render};

use crate::monitor::{self, Screens};
use crate::settings::adopt_variables;
use crate::{LowLatencySettings, LowLatencyState, diagnostics, flash, time};

/// An update that starts this long after the sleep has waited for input or for a timer. Bevy's
/// runner does not say when it idles, and collecting events takes it far less time than this.
const IDLE: Duration = Duration::from_millis(4);

/// Before `Startup`, and before each update.
#[derive(ScheduleLabel, Clone, Debug, PartialEq, Eq, Hash)]
struct FindDevice;

/// Before and after the game's start-up schedules, which may both read and replace the settings.
#[derive(ScheduleLabel, Clone, Debug, PartialEq, Eq, Hash)]
struct FirstSettings;

/// Before all of the main world's other schedules.
#[derive(ScheduleLabel, Clone, Debug, PartialEq, Eq, Hash)]
struct SimulationStart;

/// After all of the main world's other schedules.
#[derive(ScheduleLabel, Clone, Debug, PartialEq, Eq, Hash)]
struct SimulationEnd;

/// After all of the render world's other schedules.
#[derive(ScheduleLabel, Clone, Debug, PartialEq, Eq, Hash)]
struct RenderEnd;

/// The frame that has slept and waits for its update. Both worlds hold this, as either may sleep.
#[derive(Resource, Clone, Default)]
struct NextFrame(Arc<Mutex<Option<(Frame, Instant)>>>);

impl NextFrame {
    fn sleep(&self, latency: Option<&LowLatency>) {
        let woken = latency.map(|latency| (latency.begin_frame(), Instant::now()));
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = woken;
    }

    fn take(&self) -> Option<Frame> {
        let mut slot = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let (mut frame, woke) = slot.take()?;
        if woke.elapsed() >= IDLE {
            frame.resume();
        }
        Some(frame)
    }
}

/// The render world's frame, and that frame's device.
#[derive(Resource, Default)]
struct Drawing {
    frame: Option<Render>,
    latency: Option<LowLatency>,
}

pub(crate) fn install(app: &mut App) {
    let pipelined = hand_off_app(app).map(sleep_after_hand_off).is_some();
    let Some(render_app) = app.get_sub_app_mut(RenderApp) else {
        return;
    };
    let next = NextFrame::default();

    begin_render_before_extract(render_app);
    render_app
        .insert_resource(next.clone())
        .init_resource::<Drawing>()
        .add_schedule(serial(RenderEnd))
        .add_systems(RenderEnd, end_render);
    if !pipelined {
        render_app.add_systems(RenderEnd, sleep_after_render.after(end_render));
    }
    let mut order = render_app.world_mut().resource_mut::<RenderScheduleOrder>();
    order.labels.push(RenderEnd.intern());

    time::install(app);
    app.insert_resource(next)
        .add_message::<MouseButtonInput>()
        .add_message::<KeyboardInput>()
        .add_schedule(serial(FindDevice))
        .add_schedule(serial(FirstSettings))
        .add_schedule(serial(SimulationStart))
        .add_schedule(serial(SimulationEnd))
        .add_systems(
            FindDevice,
            (attach, apply_settings)
                .chain()
                .run_if(resource_exists_and_changed::<RenderQueue>),
        )
        .add_systems(FirstSettings, (adopt_variables, apply_settings).chain())
        .add_systems(
            SimulationStart,
            (
                start_simulation,
                monitor::look_again,
                flash::on_press,
                diagnostics::measure,
            )
                .chain(),
        )
        .add_systems(SimulationEnd, (end_simulation, apply_settings).chain());
    let mut order = app.world_mut().resource_mut::<MainScheduleOrder>();
    let first = [FirstSettings.intern(), FindDevice.intern()];
    order.startup_labels.splice(..0, first);
    order.startup_labels.push(FirstSettings.intern());
    let first = [FindDevice.intern(), SimulationStart.intern()];
    order.labels.splice(..0, first);
    order.labels.push(SimulationEnd.intern());
}

/// A schedule that stays on its caller's thread, so that a sleep takes none from Bevy's pool.
fn serial(label: impl ScheduleLabel) -> Schedule {
    let mut schedule = Schedule::new(label);
    schedule.set_executor(SingleThreadedExecutor::new());
    schedule
}

/// The sub-app that passes the render world to its thread, if rendering is pipelined.
fn hand_off_app(app: &mut App) -> Option<&mut SubApp> {
    cfg_select! {
        target_arch = "wasm32" => {
            let _ = app;
            None
        }
        _ => app.get_sub_app_mut(bevy::render::pipelined_rendering::RenderExtractApp),
    }
}

fn attach(queue: Res<RenderQueue>, next: Res<NextFrame>, mut state: ResMut<LowLatencyState>) {
    drop(next.take());
    state.attach(&queue);
}

fn apply_settings(
    settings: Res<LowLatencySettings>,
    screens: Screens,
    mut state: ResMut<LowLatencyState>,
) {
    let refresh_hz = state.follow_monitor(screens.refresh_hz());
    let monitors_limit = refresh_hz.and_then(|hz| settings.monitor_limit.interval(hz));
    let mut wanted = settings.for_device();
    wanted.frame_limit = wanted.frame_limit.max(monitors_limit);
    state.apply(wanted);
}

fn start_simulation(next: Res<NextFrame>, mut state: ResMut<LowLatencyState>) {
    // Nothing has slept before a device's first frame, or while Bevy has stopped rendering.
    state.frame = (next.take()).or_else(|| state.latency().map(LowLatency::begin_frame));
    state.collect_reports();
}

fn end_simulation(mut state: ResMut<LowLatencyState>) {
    if let Some(frame) = &mut state.frame {
        frame.end_simulation();
    }
}

/// Wraps the extract step, where a system in `ExtractSchedule` would start somewhere inside it.
fn begin_render_before_extract(render_app: &mut SubApp) {
    let mut extract = render_app.take_extract();
    render_app.set_extract(move |main_world, render_world| {
        let mut state = main_world.resource_mut::<LowLatencyState>();
        let mut drawing = render_world.resource_mut::<Drawing>();
        // The frame before is still open if Bevy skipped its rendering.
        drawing.frame = None;
        drawing.frame = state.frame.take().map(Frame::begin_render);
        drawing.latency = state.latency().cloned();
        if let Some(extract) = &mut extract {
            extract(main_world, render_world);
        }
    });
}

fn end_render(mut drawing: ResMut<Drawing>) {
    drawing.frame = None;
}

fn sleep_after_render(drawing: Res<Drawing>, next: Res<NextFrame>) {
    next.sleep(drawing.latency.as_ref());
}

fn sleep_after_hand_off(hand_off_app: &mut SubApp) {
    let mut hand_off = hand_off_app.take_extract();
    hand_off_app.set_extract(move |main_world, own_world| {
        if let Some(hand_off) = &mut hand_off {
            hand_off(main_world, own_world);
        }
        let latency = main_world.resource::<LowLatencyState>().latency();
        main_world.resource::<NextFrame>().sleep(latency);
    });
}
