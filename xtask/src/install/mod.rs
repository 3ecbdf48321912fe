//! The installation matrix: each way to install either works, or fails and gives a fix that works.

mod common;
mod library;
mod mistakes;
mod repository;
mod sources;
mod tool;
mod upstream_archive;

use anyhow::Result;

pub use repository::Repository;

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
    Case { name: "newer-lockfile", run: mistakes::newer_lockfile },
    Case { name: "wrong-major", run: mistakes::wrong_major },
    Case { name: "other-wgpu", run: mistakes::other_wgpu },
    Case { name: "no-feature", run: mistakes::no_feature },
    Case { name: "cold-home", run: upstream_archive::cold_home },
    Case { name: "cargo-vendor", run: upstream_archive::cargo_vendor },
    Case { name: "tool", run: tool::installed },
];
