//! Users keep their logs, so every format must always open. When the format grows, add a file that
//! the release wrote.

use std::path::Path;

use wgpu_latency::capture::{Capture, Frame};

type Field = fn(&Frame) -> Option<f64>;

/// The columns that every format has, and where each must arrive.
const COMMON: [(&str, Field); 7] = [
    ("MsBetweenSimulationStart", |frame| frame.interval.get()),
    ("MsSleep", |frame| frame.sleep.get()),
    ("MsSimulation", Frame::simulation),
    ("MsRenderSubmit", Frame::render),
    ("MsQueueWait", |frame| frame.stages[2].get()),
    ("MsFlipWait", |frame| frame.stages[4].get()),
    ("MsLatency", |frame| frame.latency.get()),
];

/// Checks that each row is a frame, with its cells in the common columns and in `more`.
fn assert_opens_whole(name: &str, more: &[(&str, Field)]) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/logs");
    let path = path.join(name);
    let capture = Capture::read(&path).unwrap();
    assert_eq!((&capture.warning, capture.missing_for_work), (&None, None));
    let frames = Vec::from_iter(capture.runs.iter().flat_map(|run| &run.frames));

    let text = std::fs::read_to_string(path).unwrap();
    let mut rows = Vec::from_iter(text.lines().map(|line| Vec::from_iter(line.split(','))));
    let header = rows.remove(0);
    assert_eq!(frames.len(), rows.len());
    for (column, field) in COMMON.iter().chain(more) {
        let index = header.iter().position(|name| name == column).unwrap();
        // The reader keeps only the size of an animation error.
        let written = rows.iter().map(|row| row[index].parse().ok().map(f32::abs));
        let read = frames.iter().map(|it| field(it).map(|time| time as f32));
        assert_eq!(Vec::from_iter(read), Vec::from_iter(written), "{column}");
    }
}

#[test]
fn format_1_opens_whole() {
    assert_opens_whole("version-1.csv", &[("MsGPUTime", Frame::gpu)]);
}

#[test]
fn format_2_opens_whole() {
    assert_opens_whole("version-2.csv", &[("MsGPUBusy", Frame::gpu)]);
}

#[test]
fn format_3_opens_whole() {
    let more: [(&str, Field); 3] = [
        ("MsGPUBusy", Frame::gpu),
        ("MsAnimationError", |frame| frame.animation_error.get()),
        ("Stutters", |frame| frame.stutters.get()),
    ];
    assert_opens_whole("version-3.csv", &more);
}
