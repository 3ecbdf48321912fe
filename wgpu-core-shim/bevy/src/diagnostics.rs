//! The plugin's entries in Bevy's `DiagnosticsStore`.
//!
//! Each gets one measurement, in milliseconds, for every finished frame that has that timing.
//! `LogDiagnosticsPlugin` prints them with the rest.

use std::time::Duration;

use bevy::app::App;
use bevy::diagnostic::{
    Diagnostic, DiagnosticMeasurement, DiagnosticPath, DiagnosticsStore, RegisterDiagnostic,
};
use bevy::ecs::system::{Res, ResMut};
use bevy::platform::time::Instant;

use crate::{FrameReport, LowLatencyState};

/// From reading input to the flip or, where that is unknown, to the end of the GPU's work.
pub const LATENCY: DiagnosticPath = DiagnosticPath::const_new("low_latency/latency");
/// The sleep before the frame. It is not part of the latency.
pub const SLEEP: DiagnosticPath = DiagnosticPath::const_new("low_latency/sleep");
/// Collecting input and updating the main world.
pub const SIMULATION: DiagnosticPath = DiagnosticPath::const_new("low_latency/simulation");
/// Extracting and updating the render world, without the time blocked in the driver.
pub const RENDER_SUBMIT: DiagnosticPath = DiagnosticPath::const_new("low_latency/render_submit");
/// Waiting for the render thread, for a swapchain image and for the GPU.
pub const QUEUE_WAIT: DiagnosticPath = DiagnosticPath::const_new("low_latency/queue_wait");
/// The GPU's time on the frame.
pub const GPU: DiagnosticPath = DiagnosticPath::const_new("low_latency/gpu");
/// From the end of the GPU's work to the flip. It needs vsync and a device that times its flips.
pub const FLIP: DiagnosticPath = DiagnosticPath::const_new("low_latency/flip");
/// From the start of the frame before to the start of this one.
pub const FRAME_TIME: DiagnosticPath = DiagnosticPath::const_new("low_latency/frame_time");

type Timing = fn(&FrameReport) -> Option<Duration>;

static TIMINGS: [(DiagnosticPath, Timing); 8] = [
    (LATENCY, |report| report.latency),
    (SLEEP, |report| report.sleep),
    (SIMULATION, |report| report.simulation),
    (RENDER_SUBMIT, |report| report.render_submit),
    (QUEUE_WAIT, |report| report.queue_wait),
    (GPU, |report| report.gpu),
    (FLIP, |report| report.flip),
    (FRAME_TIME, |report| report.interval),
];

pub(crate) fn register(app: &mut App) {
    for (path, _) in &TIMINGS {
        app.register_diagnostic(Diagnostic::new(path.clone()).with_suffix("ms"));
    }
}

/// Bevy's `Diagnostics` parameter keeps one value an update, and two frames can finish in one.
pub(crate) fn measure(state: Res<LowLatencyState>, mut store: ResMut<DiagnosticsStore>) {
    let (reports, time) = (state.new_reports(), Instant::now());
    for (path, timing) in &TIMINGS {
        let Some(diagnostic) = store.get_mut(path).filter(|found| found.is_enabled) else {
            continue;
        };
        for duration in reports.iter().filter_map(timing) {
            let value = duration.as_secs_f64() * 1e3;
            diagnostic.add_measurement(DiagnosticMeasurement { time, value });
        }
    }
}
