//! A program to run under a compositor.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use tempfile::TempDir;

use crate::process::{Run, cargo};
use crate::workspace;

/// The example that stands in for a game.
pub const GAME: &str = "frame-times";

#[derive(Clone)]
pub struct Program {
    pub path: PathBuf,
    pub arguments: Vec<OsString>,
}

/// Copies of built examples, which a later build cannot replace between two runs.
pub struct Examples(TempDir);

impl Examples {
    pub fn build(names: &[&str], is_optimised: bool) -> Result<Self> {
        let copies = tempfile::tempdir_in(workspace::target())?;
        if names.is_empty() {
            return Ok(Self(copies));
        }
        let needs_eframe = names.iter().any(|name| name.starts_with("eframe"));
        (cargo().current_dir(workspace::root()))
            .args(["build", "--package", "latency-examples"])
            .args(names.iter().flat_map(|name| ["--bin", name]))
            .args((!needs_eframe).then_some("--no-default-features"))
            .args(is_optimised.then_some("--release"))
            .shown()?;
        let built = workspace::target().join(if is_optimised { "release" } else { "debug" });
        for name in names {
            fs::copy(built.join(name), copies.path().join(name))?;
        }
        Ok(Self(copies))
    }

    pub fn program(&self, name: impl AsRef<Path>, arguments: &str) -> Program {
        Program {
            path: self.0.path().join(name),
            arguments: arguments.split_whitespace().map(Into::into).collect(),
        }
    }
}
