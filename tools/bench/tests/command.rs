//! The benchmark runs to its end and writes its files. Its figures are not judged here.

#![cfg(target_os = "linux")]

use std::process::{Command, Output};

fn bench(arguments: &[&str]) -> Output {
    let mut command = Command::new(env!("CARGO_BIN_EXE_bench"));
    command
        .args(arguments)
        .output()
        .expect("the benchmark starts")
}

#[test]
fn it_writes_a_row_for_each_run_and_each_frame() {
    let folder = tempfile::tempdir().unwrap();
    let out = folder.path().to_str().unwrap();
    let (loads, strategies) = ("Pipelined, split,vsync-144", "limiter,Pacer");
    let output = bench(&[
        "--loads",
        loads,
        "--strategies",
        strategies,
        "--frames",
        "110",
        "--out",
        out,
    ]);
    assert!(output.status.success(), "{output:?}");

    let read = |name| std::fs::read_to_string(folder.path().join(name)).unwrap();
    let results = read("results.csv");
    // The limiter needs the rate with three frames in flight, so that runs too.
    assert_eq!(results.lines().count(), 1 + 3 * 3);
    assert!(results.contains("\nvsync-144,software pacer,"), "{results}");
    assert_eq!(read("frames.csv").lines().count(), 1 + 3 * 3 * 110);
    assert_eq!(read("results.svg").matches("<circle").count(), 3 + 3 * 3);
}

#[test]
fn it_names_what_it_cannot_run() {
    for (arguments, phrase) in [
        (["--loads", "gpu_bound"], "the loads are gpu-bound, heavy"),
        (["--strategies", "nvidia"], "needs --window"),
    ] {
        let output = bench(&arguments);
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(
            !output.status.success() && message.contains(phrase),
            "{message}"
        );
    }
}
