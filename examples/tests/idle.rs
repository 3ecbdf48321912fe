//! Programs that draw only after input report the frame's work, and not the wait before it.

#![cfg(target_os = "linux")]

#[expect(dead_code, reason = "tests/examples.rs uses the rest")]
mod driver;

use std::process::Command;
use std::time::Duration;

use driver::{Program, launch};
use latency_rig::{Call, Event, Marker};

/// Far longer than a frame's simulation takes, even on a busy machine.
const IDLE: Duration = Duration::from_secs(3);

fn flashed_frames(events: &[Event]) -> Vec<u64> {
    Vec::from_iter(events.iter().filter_map(|event| match event.call {
        Call::Marker { frame, marker, .. } if marker == Marker::TRIGGER_FLASH => Some(frame.0),
        _ => None,
    }))
}

fn leaves_idle_time_out(program: &str) {
    let folder = tempfile::tempdir().unwrap();
    let log = folder.path().join("frames.csv");
    let mut command = Command::new(program);
    command.arg("--on-demand").env("WGPU_LOW_LATENCY_LOG", &log);
    let mut program = Program::start(command, launch());
    program.wait_for("a frame", |events| {
        (events
            .iter()
            .any(|event| matches!(event.call, Call::Present(_))))
        .then_some(())
    });
    program.xdotool("mousemove 100 100");
    // It is idle once a whole spell has passed with no call to the driver.
    let mut calls = 0;
    while calls != program.events.len() {
        calls = program.events.len();
        std::thread::sleep(IDLE);
        program.wait_for("its log", |_| Some(()));
        assert!(calls < 5000, "it never idles");
    }
    program.xdotool("click 1");
    let clicked = program.wait_for("the click", |events| flashed_frames(events).pop());

    let mut nudged = false;
    let simulation_ms: f64 = loop {
        let text = std::fs::read_to_string(&log).unwrap_or_default();
        let mut rows = text.lines().map(|line| Vec::from_iter(line.split(',')));
        let header = rows.next().unwrap_or_default();
        let column = |name| header.iter().position(|found| *found == name).unwrap();
        let mut whole = rows.filter(|row| row.len() == header.len());
        if let Some(row) = whole.find(|row| row[column("FrameId")] == clicked.to_string()) {
            break row[column("MsSimulation")].parse().unwrap();
        }
        // A frame's row may wait for the frames after it.
        nudged = !nudged;
        program.xdotool(&format!("mousemove 100 {}", 101 + u8::from(nudged)));
        let seen = program.events.len();
        assert!(seen < calls + 5000, "the log has no row for the click");
        program.wait_for("another frame", |events| {
            (events.len() > seen).then_some(())
        });
    };
    assert!(
        simulation_ms < IDLE.as_secs_f64() * 1e3,
        "{simulation_ms} ms"
    );
}

#[test]
fn the_winit_loop_leaves_idle_time_out() {
    leaves_idle_time_out(env!("CARGO_BIN_EXE_winit-loop"));
}

#[test]
fn eframe_leaves_idle_time_out() {
    leaves_idle_time_out(env!("CARGO_BIN_EXE_eframe-paced"));
}
