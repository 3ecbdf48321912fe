//! What the cases share.

use std::process::Command;

use anyhow::{Result, ensure};
use wgpu_hal_assemble::Major;

use crate::process::Run;

/// The major for cases that do not depend on it. Sharing one lets them share a build.
pub const MAJOR: Major = Major(30);

/// Runs a `cargo run` of the sketch. It must build without a warning, and be paced.
pub fn expect_paced(cargo_run: &mut Command) -> Result<()> {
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

/// The arguments of the command starting with `cargo <verb>` that a message or a page says to run.
pub fn suggested<'a>(message: &'a str, verb: &str) -> Result<Vec<&'a str>> {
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
