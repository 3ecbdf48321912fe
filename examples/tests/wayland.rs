//! Runs every example that has a frame loop under Weston.

#![cfg(target_os = "linux")]

use std::process::Command;
use std::time::Duration;

use latency_rig::{Running, Weston};

#[test]
fn each_example_draws_on_wayland() {
    let weston = Weston::start().unwrap();
    for program in [
        env!("CARGO_BIN_EXE_winit-loop"),
        env!("CARGO_BIN_EXE_pipelined"),
        env!("CARGO_BIN_EXE_eframe-paced"),
        env!("CARGO_BIN_EXE_eframe-stock"),
    ] {
        let folder = tempfile::tempdir().unwrap();
        let log = folder.path().join("log.csv");
        let mut command = Command::new(program);
        weston
            .apply(command.env("WGPU_LOW_LATENCY_LOG", &log))
            .unwrap();
        let rows = || std::fs::read_to_string(&log).map_or(0, |text| text.lines().count());
        (Running::start(&mut command).unwrap())
            .wait_until(Some(Duration::from_secs(120)), || rows() >= 10);
        assert!(rows() >= 10, "{program} drew no frames");
    }
}
