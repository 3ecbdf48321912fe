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

use bevy::app::{MainScheduleOrder, SubApp};
use bevy::ecs::schedule::{ScheduleLabel, SingleThreadedExecutor};
use bevy::input::mouse::MouseButtonInput;
use bevy::prelude::*;
use bevy::render::renderer::RenderQueue;
use bevy::render::{RenderApp, RenderScheduleOrder};
use wgpu_core_shim::{Frame, LowLatency, Render};

use crate::{LowLatencySettings, LowLatencyState, diagnostics};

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
struct NextFrame(Arc<Mutex<Option<Frame>>>);

impl NextFrame {
    fn replace(&self, frame: Option<Frame>) -> Option<Frame> {
        let mut slot = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        std::mem::replace(&mut slot, frame)
    }

    fn sleep(&self, latency: Option<&LowLatency>) {
        self.replace(latency.map(LowLatency::begin_frame));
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

    app.insert_resource(next)
        .add_message::<MouseButtonInput>()
        .add_schedule(serial(SimulationStart))
        .add_schedule(serial(SimulationEnd))
        .add_systems(
            SimulationStart,
            (start_simulation, flash_on_click, diagnostics::measure).chain(),
        )
        .add_systems(SimulationEnd, end_simulation);
    let mut order = app.world_mut().resource_mut::<MainScheduleOrder>();
    order.labels.insert(0, SimulationStart.intern());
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

fn start_simulation(
    queue: Res<RenderQueue>,
    next: Res<NextFrame>,
    mut settings: ResMut<LowLatencySettings>,
    mut state: ResMut<LowLatencyState>,
) {
    let mut frame = next.replace(None);
    if !state.is_attached_to(&queue) {
        frame = None;
        state.attach(&queue, &mut settings);
    }
    // Nothing has slept before a device's first frame, or while Bevy has stopped rendering.
    state.frame = frame.or_else(|| state.latency().map(LowLatency::begin_frame));
}

fn flash_on_click(
    mut buttons: MessageReader<MouseButtonInput>,
    mut state: ResMut<LowLatencyState>,
) {
    for input in buttons.read() {
        if input.button == MouseButton::Left
            && input.state.is_pressed()
            && let Some(frame) = &mut state.frame
        {
            frame.trigger_flash();
        }
    }
}

fn end_simulation(settings: Res<LowLatencySettings>, mut state: ResMut<LowLatencyState>) {
    if let Some(frame) = &mut state.frame {
        frame.end_simulation();
    }
    if let Some(latency) = state.latency().filter(|_| settings.is_changed()) {
        settings.apply(latency);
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
