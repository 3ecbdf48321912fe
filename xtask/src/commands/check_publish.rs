//! `cargo xtask check-publish`

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use toml_edit::value;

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
    let cargo_in = |folder: &Path, verb: &str| {
        let mut cargo = cargo();
        cargo.current_dir(folder).args([verb, "--target-dir"]);
        cargo.arg(workspace::target().join("publish"));
        cargo
    };
    let package = |folder: &Path, no_verify: bool| {
        let mut cargo = cargo_in(folder, "package");
        cargo.arg("--allow-dirty");
        cargo.args(no_verify.then_some("--no-verify"));
        cargo
    };
    let (mut members, mut for_plugins) = (Vec::new(), vec!["--features=optional-patch".to_owned()]);

    let root = workspace::manifest(workspace::root())?;
    let folders = root["workspace"]["members"].as_array();
    for folder in folders.context("the workspace has no members")? {
        let folder = workspace::root().join(folder.as_str().unwrap_or_default());
        let manifest = workspace::manifest(&folder)?;
        let name = manifest["package"]["name"].as_str().unwrap_or_default();
        if manifest["package"].get("publish").is_none() {
            members.push(format!("--package={name}"));
            // The plugins are a workspace of their own, so cargo would look for these in the registry.
            for_plugins.push(format!("--config=patch.crates-io.{name}.path={folder:?}"));
        }
    }
    package(workspace::root(), args.no_verify)
        .args(members)
        .arg("--features=wgpu-core-shim/wgpu-30,wgpu-core-shim/optional-patch")
        .shown()?;
    let (older, newer) = (workspace::root().join(PLUGIN), gather_plugin_for_0_20()?);
    package(&older, args.no_verify).args(&for_plugins).shown()?;
    // Bevy 0.20 asks for a newer Rust than ours, and `cargo package` cannot ignore that.
    package(&newer, true).args(&for_plugins).shown()?;
    if args.no_verify {
        return Ok(());
    }
    (cargo_in(&newer, "check").arg("--ignore-rust-version"))
        .args(&for_plugins)
        .shown()
}

/// Gives that package a folder with the shared source in it, as cargo packages nothing from outside.
fn gather_plugin_for_0_20() -> Result<PathBuf> {
    let (plugin, folder) = (
        workspace::root().join(PLUGIN),
        workspace::target().join("publish/bevy-0-20"),
    );
    if folder.exists() {
        fs::remove_dir_all(&folder)?;
    }
    workspace::files(&plugin.join("src"))?.write(&folder.join("src"))?;
    fs::copy(plugin.join("v0.20/build.rs"), folder.join("build.rs"))?;

    let mut manifest = workspace::manifest(&plugin.join("v0.20"))?;
    manifest.retain(|key, _| ["package", "lib", "features", "dependencies"].contains(&key));
    manifest["lib"]["path"] = value("src/lib.rs");
    manifest["lints"] = workspace::manifest(&plugin)?["workspace"]["lints"].clone();
    manifest["workspace"] = toml_edit::table();
    for name in ["wgpu-core-shim", "wgpu-hal-pacing"] {
        let dependency = manifest["dependencies"][name].as_inline_table_mut();
        dependency.context(name)?.remove("path");
    }
    fs::write(folder.join("Cargo.toml"), manifest.to_string())?;
    Ok(folder)
}
