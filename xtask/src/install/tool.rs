//! `wgpu-latency`, installed from git and run in an empty folder.

use std::fs;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use super::Repository;
use crate::process::{Run, cargo};

/// Each command's arguments, and a phrase that it must print.
const COMMANDS: [(&str, &str); 5] = [
    // The figures that release 0.1.1 gave for its own log.
    ("plot old.csv", "40      29.4      11.84 ms      44.70 ms"),
    ("replay old.csv --budget 1", "Modelled, not measured"),
    (
        "bench --loads vsync-60 --strategies pacer --frames 20",
        "Wrote results.csv",
    ),
    ("doctor --frames 20", "| Fifo, virtual"),
    (
        "verify -- wgpu-latency bench --window --loads heavy --strategies nvidia --frames 20",
        "PASS",
    ),
];

pub fn installed(repository: &Repository) -> Result<()> {
    let home = tempfile::tempdir()?;
    let home = home.path();
    cargo()
        .args([
            "install",
            "--locked",
            "--git",
            &repository.url(),
            "wgpu-latency",
        ])
        // Optimising wgpu would take minutes, and show nothing more.
        .args(["--config", "profile.release.opt-level=0", "--root", "."])
        // `cargo install --git` takes an earlier commit's build for current, so it gets none.
        .env("CARGO_TARGET_DIR", home.join("target"))
        .current_dir(home)
        .succeeds()?;
    let log = repository.files.text("tools/cli/tests/logs/version-1.csv");
    fs::write(home.join("old.csv"), log.context("the old log is missing")?)?;

    let path = std::env::var_os("PATH").unwrap_or_default();
    let path = [home.join("bin")]
        .into_iter()
        .chain(std::env::split_paths(&path));
    let path = std::env::join_paths(path)?;
    for (arguments, phrase) in COMMANDS {
        let printed = Command::new(home.join("bin/wgpu-latency"))
            .args(arguments.split(' '))
            .current_dir(home)
            .env("PATH", &path)
            .env("XDG_CACHE_HOME", home.join("cache"))
            // It must bring its own layer, and build none.
            .env("CARGO", "no-cargo-here")
            .env_remove("LATENCY_LAYER_LIBRARY")
            .env_remove("DISPLAY")
            .env_remove("WAYLAND_DISPLAY")
            .succeeds()?;
        ensure!(
            printed.contains(phrase),
            "`{arguments}` did not say `{phrase}`:\n{printed}"
        );
    }
    Ok(())
}
