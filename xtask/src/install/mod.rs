//! The installation matrix: each way to install either works, or fails and gives a fix that works.

mod library;
mod mistakes;
mod repository;
mod sources;
mod tool;
mod upstream_archive;

use std::process::Command;

use anyhow::{Result, ensure};
use wgpu_hal_assemble::Major;

use crate::process::Run;

pub use repository::Repository;

/// The major for cases that do not depend on it. Sharing one lets them share a build.
const MAJOR: Major = Major(30);

/// One way to install.
pub struct Case {
    /// Selects it on the command line.
    pub name: &'static str,
    /// Sets up an application and checks the outcome.
    pub run: fn(&Repository) -> Result<()>,
}

/// Every case, in the order in which they run.
#[rustfmt::skip]
pub const CASES: &[Case] = &[
    Case { name: "git", run: sources::git },
    Case { name: "config-patch", run: sources::config_patch },
    Case { name: "vendored", run: sources::vendored },
    Case { name: "archive", run: sources::archive },
    Case { name: "crlf-and-spaces", run: sources::crlf_and_spaces },
    Case { name: "optional-patch", run: library::optional_patch },
    Case { name: "forgotten-patch", run: mistakes::forgotten_patch },
    Case { name: "older-lockfile", run: mistakes::older_lockfile },
    Case { name: "wrong-major", run: mistakes::wrong_major },
    Case { name: "other-wgpu", run: mistakes::other_wgpu },
    Case { name: "no-feature", run: mistakes::no_feature },
    Case { name: "cold-home", run: upstream_archive::cold_home },
    Case { name: "cargo-vendor", run: upstream_archive::cargo_vendor },
    Case { name: "tool", run: tool::installed },
];

/// Runs a `cargo run` of the sketch. It must build without a warning, and be paced.
fn expect_paced(cargo_run: &mut Command) -> Result<()> {
    let output = cargo_run.succeeds()?;
    ensure!(
        output.contains("paced: "),
        "the sketch did not finish:\n{output}"
    );
    ensure!(
        !output.contains("generated") && !output.contains("was not used"),
        "the build has warnings:\n{output}"
    );
    Ok(())
}

/// The arguments of the command starting with `cargo <verb>` that an error message says to run.
fn suggested<'a>(message: &'a str, verb: &str) -> Result<Vec<&'a str>> {
    let line = message
        .lines()
        .find(|line| line.trim().starts_with(&format!("cargo {verb} ")));
    let arguments: Vec<_> = line
        .unwrap_or_default()
        .split_whitespace()
        .skip(1)
        .collect();
    ensure!(
        !arguments.is_empty(),
        "the message suggests no `cargo {verb}`:\n{message}"
    );
    Ok(arguments)
}
