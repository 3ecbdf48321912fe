//! `cargo xtask check-publish`

use std::process::Command;

use anyhow::{Context, Result};

use crate::process::{Run, cargo};
use crate::workspace;

const PLUGIN: &str = "wgpu-core-shim/bevy";

/// Package every crate that goes to crates.io, and build each from its package with no patch.
///
/// It publishes nothing.
#[derive(clap::Args)]
pub struct Args {
    /// Only make the packages, which takes seconds. Building them includes all of Bevy.
    #[arg(long)]
    no_verify: bool,
}

pub fn run(args: Args) -> Result<()> {
    let package = || -> Command {
        let mut cargo = cargo();
        cargo.args(["package", "--allow-dirty", "--target-dir"]);
        cargo.arg(workspace::target().join("publish"));
        cargo.args(args.no_verify.then_some("--no-verify"));
        cargo
    };
    let (mut members, mut plugin) = (package(), package());

    let root = workspace::manifest(workspace::root())?;
    let folders = root["workspace"]["members"].as_array();
    for folder in folders.context("the workspace has no members")? {
        let folder = workspace::root().join(folder.as_str().unwrap_or_default());
        let manifest = workspace::manifest(&folder)?;
        let name = manifest["package"]["name"].as_str().unwrap_or_default();
        if manifest["package"].get("publish").is_none() {
            members.args(["--package", name]);
            // The plugin is a workspace of its own, so cargo would look for these in the registry.
            plugin.arg(format!("--config=patch.crates-io.{name}.path={folder:?}"));
        }
    }
    members
        .current_dir(workspace::root())
        .arg("--features=wgpu-core-shim/wgpu-30,wgpu-core-shim/optional-patch")
        .shown()?;
    plugin
        .current_dir(workspace::root().join(PLUGIN))
        .args(["--package=bevy-low-latency", "--features=optional-patch"])
        .shown()
}
