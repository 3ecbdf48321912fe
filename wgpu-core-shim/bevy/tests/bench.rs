//! Runs the benchmark for a few frames, on lavapipe.

#![cfg(target_os = "linux")]

use std::process::Command;

#[test]
fn the_benchmark_draws_both_scenes_and_prints_every_run() {
    let this = std::env::current_exe().unwrap();
    let mut command = Command::new(this.ancestors().nth(2).unwrap().join("examples/bench"));
    let output = command.arg("3").env_remove("WGPU_LOW_LATENCY").output();
    let output = output.expect("run `cargo build --examples` first");
    assert!(output.status.success(), "{output:?}");

    let text = String::from_utf8(output.stdout).unwrap();
    let figures = |line: &str| Vec::from_iter(line.split(' ').flat_map(str::parse::<f64>));
    let runs = Vec::from_iter(text.lines().map(figures).filter(|row| row.len() == 8));
    assert_eq!(runs.len(), 8, "{text}");
    for run in runs {
        let [latency, _, queued, rate, low, main, render, gpu] = run[..].try_into().unwrap();
        let unexplained: f64 = latency - (queued + main + render + gpu);
        assert!(
            unexplained.abs() < 0.05 && gpu > 0.0 && low <= rate,
            "{text}"
        );
    }
}
