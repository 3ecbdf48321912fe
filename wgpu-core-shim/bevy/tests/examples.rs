//! Runs the examples on lavapipe, under the test layer, with real X input.

#![cfg(target_os = "linux")]

#[path = "../../../examples/tests/driver/mod.rs"]
mod driver;

use std::process::Command;

use driver::{Program, checks, launch};
use latency_rig::{Call, Event, SleepMode};

/// Cargo builds the examples for a plain `cargo test`, but not for `cargo test --test examples`.
fn example(name: &str, arguments: &[&str]) -> Command {
    let this = std::env::current_exe().unwrap();
    // Both versions' examples go to one folder, so those for 0.20 have other names.
    let name = match cfg!(bevy_0_20) {
        true => format!("{name}-0-20"),
        false => name.to_owned(),
    };
    let path = this.ancestors().nth(2).unwrap().join("examples").join(name);
    assert!(path.exists(), "run `cargo build --examples` first");
    let mut command = Command::new(path);
    command.args(arguments);
    command
}

#[test]
fn pipelined_it_passes_verify() {
    let events = checks::passes_verify_through_resizes(example("figures", &[]));
    assert!(checks::is_pipelined(&events));
}

#[test]
fn not_pipelined_it_passes_verify() {
    let events = checks::passes_verify_through_resizes(example("figures", &["--no-pipelining"]));
    assert!(!checks::is_pipelined(&events));
}

#[test]
fn pipelined_it_sees_input_from_its_sleep() {
    checks::sees_input_from_its_sleep(example("figures", &[]));
}

#[test]
fn not_pipelined_it_sees_input_from_its_sleep() {
    checks::sees_input_from_its_sleep(example("figures", &["--no-pipelining"]));
}

#[test]
fn stock_bevy_obeys_the_variables() {
    checks::holds_a_limit_and_writes_a_log_that_plots(example("stock", &[]));
}

fn wait_for_mode(program: &mut Program, wanted: impl Fn(SleepMode) -> bool) {
    let is_wanted = |event: &Event| match event.call {
        Call::SetSleepMode { mode, .. } => mode.is_some_and(&wanted),
        _ => false,
    };
    program.wait_for("the mode", |events| {
        events.iter().any(is_wanted).then_some(())
    });
}

#[test]
fn the_menu_loads_its_file_and_saves_the_players_choice_but_not_their_variable() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("low-latency.txt");
    std::fs::write(&file, "Budget = 1%\r\nhdr = on\r\nbackend = nvidia\r\n").unwrap();
    let mut command = example("menu", &[]);
    command
        .current_dir(&folder)
        .env("WGPU_LOW_LATENCY_FPS", "20");
    let mut program = Program::start(command, launch());
    wait_for_mode(&mut program, |mode| mode.low_latency && !mode.boost);
    program.on_window("windowfocus --sync");
    program.xdotool("key m");
    wait_for_mode(&mut program, |mode| {
        mode.boost && !mode.minimum_interval.is_zero()
    });
    assert_eq!(
        std::fs::read_to_string(file).unwrap(),
        "mode=boost, fps=0, budget=1%, backend=nvidia, tags=off, monitor=off"
    );
}
