//! `cargo xtask test`

use std::ffi::OsString;

use anyhow::Result;

use crate::{
    process::{Run, cargo},
    workspace,
};

/// Run the tests, after installing the system packages that they need.
#[derive(clap::Args)]
pub struct Args {
    /// Run the Bevy plugin's tests instead; the first build takes some minutes
    #[arg(long)]
    bevy: bool,
    /// Run those on one version of Bevy, and not on both
    #[arg(long, requires = "bevy", value_name = "VERSION")]
    only: Option<Bevy>,
    /// Instead build the tests that need no test layer for Windows, and run them under Wine
    #[arg(long, conflicts_with = "bevy")]
    windows: bool,
    /// Instead run a game loop under Weston, KWin, sway and X11; the first run downloads them
    #[arg(long, conflicts_with_all = ["bevy", "windows"])]
    compositors: bool,
    /// Passed on to `cargo test`, such as part of a test's name
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    arguments: Vec<OsString>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Bevy {
    #[value(name = "0.19")]
    Older,
    #[value(name = "0.20")]
    Newer,
}

pub fn run(args: Args) -> Result<()> {
    if args.compositors {
        return crate::compositors::test::run(&args.arguments);
    }
    if args.windows {
        return super::wine::test(args.arguments);
    }
    crate::packages::install(latency_rig::system::Task::Tests)?;
    let test = |folder: &str, selection: &[&str]| {
        cargo()
            .current_dir(workspace::root().join(folder))
            .args(["test", "--no-fail-fast"])
            .args(selection)
            .args(&args.arguments)
            .shown()
    };
    if !args.bevy {
        return test(".", &["--workspace"]);
    }
    // One build cannot hold both versions. Bevy 0.20 asks for a newer Rust than these tests need.
    let versions = [
        (Bevy::Older, "--package=bevy-low-latency"),
        (Bevy::Newer, "--package=bevy-low-latency-0-20"),
    ];
    for (version, package) in versions {
        if args.only.is_none_or(|only| only == version) {
            let selection = [package, "--features=overlay,serde", "--ignore-rust-version"];
            test("wgpu-core-shim/bevy", &selection)?;
        }
    }
    Ok(())
}
