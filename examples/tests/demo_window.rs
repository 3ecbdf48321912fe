//! The demo's window, on each back end and window system.

#![cfg(target_os = "linux")]

use std::process::Command;
use std::time::Duration;

use latency_rig::{Running, Weston, Xvfb, system};

/// Runs the demo until its log shows that it draws, and checks that it took `backend`.
fn draws(backend: &str, show: impl Fn(&mut Command)) {
    let folder = tempfile::tempdir().unwrap();
    let [log, output] = ["log.csv", "output"].map(|name| folder.path().join(name));
    let mut demo = Command::new(env!("CARGO_BIN_EXE_demo"));
    demo.env("WGPU_BACKEND", backend)
        .env("WGPU_LOW_LATENCY_LOG", &log)
        .stdout(std::fs::File::create(&output).unwrap());
    system::use_software_drivers(&mut demo).unwrap();
    show(&mut demo);
    let rows = || std::fs::read_to_string(&log).map_or(0, |text| text.lines().count());
    (Running::start(&mut demo).unwrap())
        .wait_until(Some(Duration::from_secs(120)), || rows() >= 10);
    let output = std::fs::read_to_string(output).unwrap();
    assert!(rows() >= 10, "on {backend}: {output}");
    assert!(
        output.contains(&format!("({backend})\nlow latency on: software pacer")),
        "{output}"
    );
}

#[test]
fn it_draws_on_x11() {
    let xvfb = Xvfb::start().unwrap();
    for backend in ["vulkan", "gl"] {
        draws(backend, |demo| xvfb.apply(demo));
    }
}

#[test]
fn it_draws_on_wayland() {
    let weston = Weston::start().unwrap();
    for backend in ["vulkan", "gl"] {
        draws(backend, |demo| weston.apply(demo).unwrap());
    }
}
