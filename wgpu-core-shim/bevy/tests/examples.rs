//! Runs the examples on lavapipe, under the test layer, with real X input.

#![cfg(target_os = "linux")]

#[path = "../../../examples/small/tests/driver/mod.rs"]
mod driver;

use std::process::Command;

use driver::checks;

/// Cargo builds the examples for a plain `cargo test`, but not for `cargo test --test examples`.
fn example(name: &str, arguments: &[&str]) -> Command {
    let this = std::env::current_exe().unwrap();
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
