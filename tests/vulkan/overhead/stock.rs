//! The fork against stock `wgpu-hal`, with one program built on each.

use std::path::Path;
use std::process::Command;

use latency_rig::{Event, Launch, first_difference};
use latency_tests::plain_build::{Hal, build};
use wgpu_latency::verify::read_logs;

/// The pixels of each frame, and the layer's log.
fn draw(program: &Path, mode: &str) -> (String, Vec<Event>) {
    let folder = tempfile::tempdir().unwrap();
    let mut command = Command::new(program);
    let launch = Launch {
        log_folder: Some(folder.path().into()),
        ..Launch::default()
    };
    launch.apply(command.arg("draw")).unwrap();
    for suffix in ["_FPS", "_BACKEND", "_LOG"] {
        command.env_remove(format!("WGPU_LOW_LATENCY{suffix}"));
    }
    let output = command.env("WGPU_LOW_LATENCY", mode).output().unwrap();
    let errors = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{errors}");

    let (events, violations) = read_logs(folder.path()).unwrap();
    assert!(violations.is_empty(), "{violations:?}");
    (String::from_utf8(output.stdout).unwrap(), events)
}

#[test]
fn the_fork_draws_stocks_pixels_and_when_disabled_makes_stocks_calls() {
    latency_rig::system::Task::Tests.check().unwrap();
    let (pixels, calls) = draw(&build(Hal::Stock, false).unwrap(), "");
    let frames = std::collections::HashSet::<_>::from_iter(pixels.lines());
    assert_eq!(frames.len(), 6, "every frame has a picture of its own");

    for mode in ["", "disabled", "on"] {
        let fork = draw(env!("CARGO_BIN_EXE_plain").as_ref(), mode);
        assert!(fork.0 == pixels, "the pixels differ with {mode:?}");
        // Otherwise the fork enables its extensions, which also shows that the other is stock.
        let difference = first_difference(&calls, &fork.1);
        assert_eq!(difference.is_none(), mode == "disabled", "{difference:?}");
    }
}
