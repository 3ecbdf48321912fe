//! The benchmark runs to its end and writes its files. Its figures are not judged here.

#![cfg(all(target_os = "linux", feature = "gpu"))]

use std::path::Path;
use std::process::Command;

fn bench(folder: &Path, arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_wgpu-latency"));
    command.current_dir(folder).env_remove("WGPU_BACKEND");
    command.arg("bench").args(arguments.split(' '));
    command
}

fn succeeds(command: &mut Command) -> String {
    let output = command.output().expect("the benchmark starts");
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

fn read(folder: &Path, name: &str) -> String {
    std::fs::read_to_string(folder.join(name)).unwrap()
}

#[test]
fn it_writes_a_row_for_each_run_and_each_frame() {
    let folder = tempfile::tempdir().unwrap();
    let arguments = "--strategies limiter,Pacer --frames 40 --out . --loads";
    let printed = succeeds(bench(folder.path(), arguments).arg("Pipelined, split,vsync-144"));
    assert!(printed.contains("1% low"), "{printed}");

    let read = |name| read(folder.path(), name);
    let results = read("results.csv");
    // The limiter needs the rate with three frames in flight, so that runs too.
    assert_eq!(results.lines().count(), 1 + 3 * 3);
    assert!(results.contains("\nvsync-144,software pacer,"), "{results}");
    assert_eq!(read("frames.csv").lines().count(), 1 + 3 * 3 * 40);
    assert_eq!(read("results.svg").matches("<circle").count(), 3 + 3 * 3);
    assert!(!folder.path().join("budgets.svg").exists());
}

#[test]
fn a_busy_machine_late_wake_ups_and_a_second_window_each_deliver_every_frame() {
    let folder = tempfile::tempdir().unwrap();
    let arguments = "--loads busy,vsync-late,two-windows --strategies pacer --frames 20 --out .";
    succeeds(&mut bench(folder.path(), arguments));
    let frames = read(folder.path(), "frames.csv");
    assert_eq!(frames.lines().count(), 1 + 3 * 20);
    // Flips of both windows would come two to a refresh.
    let flips = frames.lines().filter(|row| row.starts_with("two-windows"));
    let flips = flips.map(|row| row.split(',').nth(4).unwrap().parse().unwrap());
    let flips: Vec<u64> = flips.collect();
    assert!(flips.is_sorted_by(|a, b| b - a > 33_000), "{flips:?}");
}

#[test]
fn a_capture_runs_with_each_budget_and_is_drawn_again_from_the_results() {
    let folder = tempfile::tempdir().unwrap();
    let capture = "MsBetweenPresents,MsCPUBusy,MsGPUBusy\n3,1,3\n5,2,5\n";
    std::fs::write(folder.path().join("game.csv"), capture).unwrap();
    let arguments = "--trace game.csv --strategies pacer --budget 0,5% --budgets 10,3 --frames 20";
    let printed = succeeds(&mut bench(folder.path(), arguments));
    let verdicts = printed.lines().filter(|line| line.contains(" target "));
    let budgets = verdicts.clone().filter_map(|line| line.split(' ').nth(1));
    assert_eq!(Vec::from_iter(budgets), ["0.5%", "3%", "10%"]);

    let arguments = "--draw target/bench/results.csv --out again";
    let again = succeeds(&mut bench(folder.path(), arguments));
    assert!(verdicts.into_iter().all(|line| again.contains(line)));
    let plot = read(folder.path(), "again/budgets.svg");
    assert_eq!(plot, read(folder.path(), "target/bench/budgets.svg"));
    // Three runs, and the legend.
    assert_eq!(plot.matches("<circle").count(), 3 + 3);
}

#[test]
fn it_takes_its_own_times_on_gl_with_no_display() {
    let folder = tempfile::tempdir().unwrap();
    let arguments = "--loads high-rate,vsync-60 --strategies three,idle --frames 20 --out .";
    let mut command = bench(folder.path(), arguments);
    command.env_remove("DISPLAY").env_remove("WAYLAND_DISPLAY");
    // NVIDIA's EGL gives wgpu this version, which has no compute shaders.
    command.env("MESA_GL_VERSION_OVERRIDE", "3.3");
    command.env("MESA_GLSL_VERSION_OVERRIDE", "330");
    // llvmpipe 22.3 can free a polled fence that one of its own threads still holds.
    command.env("LP_NUM_THREADS", "0");
    let printed = succeeds(command.env("WGPU_BACKEND", "GL"));
    assert!(printed.contains("(Gl, driver 3.3"), "{printed}");
    assert!(printed.contains("vsync-60 is left out"), "{printed}");
    let frames = read(folder.path(), "frames.csv");
    assert_eq!(frames.lines().count(), 1 + 2 * 20);
}

#[test]
fn it_names_what_it_cannot_run() {
    let folder = tempfile::tempdir().unwrap();
    for (arguments, backend, phrase) in [
        ("--loads gpu_bound", "", "the loads are gpu-bound, heavy"),
        ("--strategies nvidia", "", "needs --window"),
        ("--budget -1", "", "from 0 to 50"),
        ("--budgets 3,51", "", "from 0 to 50"),
        ("--trace none.csv", "", "none.csv"),
        ("--draw none.csv", "", "none.csv"),
        ("--loads heavy", "glide", "WGPU_BACKEND must be"),
    ] {
        let mut command = bench(folder.path(), arguments);
        let output = command.env("WGPU_BACKEND", backend).output().unwrap();
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(
            !output.status.success() && message.contains(phrase),
            "{message}"
        );
    }
}
