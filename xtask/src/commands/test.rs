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
    /// Instead build the tests that need no test layer for Windows, and run them under Wine
    #[arg(long, conflicts_with = "bevy")]
    windows: bool,
    /// Passed on to `cargo test`, such as part of a test's name
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    arguments: Vec<OsString>,
}

pub fn run(args: Args) -> Result<()> {
    if args.windows {
        return super::wine::test(args.arguments);
    }
    latency_rig::system::Task::Tests.install()?;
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
    let plugin = "wgpu-core-shim/bevy";
    let features = "--features=overlay,serde";
    test(plugin, &[features])?;
    let newer = "--package=bevy-low-latency-0-20";
    test(plugin, &[newer, features, "--ignore-rust-version"])
}
