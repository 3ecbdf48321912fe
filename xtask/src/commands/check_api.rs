//! `cargo xtask check-api`

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};
use regex::Regex;
use toml_edit::{Array, Item, value};

use crate::process::{Run, cargo};
use crate::workspace;

/// Programs written against this commit must go on building.
const RELEASED: &str = "83ff977";
const SHIM: &str = "wgpu-core-shim";
/// Where the types that the shim re-exports are defined.
const PRIVATE: [&str; 2] = ["wgpu-hal-vulkan", "wgpu-hal-pacing"];

/// Check that the last release's public API is all still there, and that its examples build.
#[derive(clap::Args)]
pub struct Args {
    /// Build the release's Bevy examples instead
    #[arg(long)]
    bevy: bool,
}

pub fn run(args: Args) -> Result<()> {
    let released = unpack_release()?;
    if args.bevy {
        return build_bevy_examples(&released);
    }
    let (then, now) = (public_items(&released)?, public_items(workspace::root())?);
    let gone = Vec::from_iter(then.difference(&now).map(String::as_str));
    ensure!(
        gone.is_empty(),
        "these items of {RELEASED} are gone or have changed:\n{}",
        gone.join("\n")
    );
    println!("All {} public items of {RELEASED} are there.", then.len());
    build_examples(&released)
}

fn unpack_release() -> Result<PathBuf> {
    let folder = workspace::target().join("released");
    if folder.exists() {
        fs::remove_dir_all(&folder)?;
    }
    let mut git = Command::new("git");
    let archive = (git
        .current_dir(workspace::root())
        .args(["archive", RELEASED]))
    .output()?;
    ensure!(
        archive.status.success(),
        "this needs a git checkout whose history has {RELEASED}"
    );
    tar::Archive::new(&archive.stdout[..]).unpack(&folder)?;
    Ok(folder)
}

/// The shim's items as `public-api` lists them, without the modules that they stand in.
///
/// That tool does not follow a re-export into another crate, so those crates are listed too.
fn public_items(root: &Path) -> Result<BTreeSet<String>> {
    let modules = Regex::new(r"\b[a-z][a-z0-9_]*::")?;
    let subject = Regex::new(r"^(?:.*impl.* for |.*?)&?\b([A-Z]\w*)")?;
    let list = |package: &str, features: &[&str]| {
        let target = workspace::target().join("api");
        cargo()
            .current_dir(root)
            .args(["rustdoc", "--quiet", "--lib", "--package", package])
            .args(features)
            .args(["--", "-Zunstable-options", "--output-format=json"])
            .env("RUSTC_BOOTSTRAP", "1")
            .env("CARGO_TARGET_DIR", &target)
            .succeeds()?;
        let json = target.join(format!("doc/{}.json", package.replace('-', "_")));
        let api = public_api::Builder::from_rustdoc_json(&json).omit_blanket_impls(true);
        let items = (api.build()?.into_items())
            .map(|item| modules.replace_all(&item.to_string(), "").into_owned());
        let items = Vec::from_iter(items);
        fs::remove_file(json)?;
        anyhow::Ok(items)
    };
    let mut items = BTreeSet::from_iter(list(SHIM, &["--features", "wgpu-30"])?);
    for package in PRIVATE {
        for item in list(package, &[])? {
            let name = subject.captures(&item).map(|found| found[1].to_owned());
            if let Some(name) = name.filter(|name| items.contains(&format!("pub use {name}"))) {
                items.insert(item.replace("-> Self", &format!("-> {name}")));
            }
        }
    }
    Ok(items)
}

/// Changes the manifest in `directory`.
fn edit(directory: &Path, change: impl FnOnce(&mut toml_edit::DocumentMut)) -> Result<()> {
    let mut manifest = workspace::manifest(directory)?;
    change(&mut manifest);
    Ok(fs::write(
        directory.join("Cargo.toml"),
        manifest.to_string(),
    )?)
}

fn today(path: &str) -> Item {
    value(workspace::root().join(path).display().to_string())
}

/// Has a workspace of the release take today's forks.
fn upgrade_forks(workspace: &Path, majors: &[u32]) -> Result<()> {
    edit(workspace, |manifest| {
        for major in majors {
            let patch = &mut manifest["patch"]["crates-io"][format!("wgpu-hal-{major}")];
            patch["path"] = today(&format!("wgpu-hal/v{major}"));
        }
    })
}

/// Has the release's package in `folder` take today's copy of each crate that it names by path.
fn upgrade_dependencies(released: &Path, folder: &str) -> Result<()> {
    edit(&released.join(folder), |manifest| {
        // These serve only its tests.
        manifest.remove("target");
        for (kind, table) in manifest.iter_mut() {
            let Some(table) = table
                .as_table_mut()
                .filter(|_| kind.ends_with("dependencies"))
            else {
                continue;
            };
            for (_, dependency) in table.iter_mut() {
                if let Some(path) = dependency.get("path").and_then(Item::as_str) {
                    dependency["path"] = today(&format!("{folder}/{path}"));
                    dependency["version"] = value("*");
                }
            }
        }
    })
}

fn build_examples(released: &Path) -> Result<()> {
    edit(released, |root| {
        root["workspace"]["members"] = value(Array::from_iter(["examples"]));
    })?;
    upgrade_forks(released, &[29, 30, 31])?;
    upgrade_dependencies(released, "examples")?;
    cargo()
        .current_dir(released)
        .args(["check", "--quiet", "--workspace", "--target-dir"])
        .arg(workspace::target())
        .succeeds()?;
    println!("The examples of {RELEASED} build unchanged.");
    Ok(())
}

fn build_bevy_examples(released: &Path) -> Result<()> {
    const PLUGIN: &str = "wgpu-core-shim/bevy";
    let package = released.join(PLUGIN);
    fs::write(
        package.join("src/lib.rs"),
        "//! Only the examples are used.",
    )?;
    fs::copy(
        workspace::root().join(PLUGIN).join("Cargo.lock"),
        package.join("Cargo.lock"),
    )?;
    upgrade_forks(&package, &[29, 30])?;
    upgrade_dependencies(released, PLUGIN)?;
    edit(&package, |manifest| {
        manifest["package"]["name"] = value("released-examples");
        manifest["workspace"]["members"] = Item::None;
        let plugin = &mut manifest["dependencies"]["bevy-low-latency"];
        plugin["path"] = today(PLUGIN);
        plugin["features"] = value(Array::from_iter(["overlay"]));
    })?;
    cargo()
        .current_dir(package)
        .args([
            "check",
            "--quiet",
            "--examples",
            "--features",
            "overlay",
            "--target-dir",
        ])
        .arg(workspace::root().join(PLUGIN).join("target"))
        .succeeds()?;
    println!("The Bevy examples of {RELEASED} build unchanged.");
    Ok(())
}
