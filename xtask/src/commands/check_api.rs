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
const RELEASED: &str = "8594e6f";
const SHIM: &str = "wgpu-core-shim";
/// Where the types that the shim re-exports are defined, in that commit and today.
const RELEASED_PRIVATE: [&str; 2] = ["wgpu-hal/ext", "wgpu-hal/pacing"];
const PRIVATE: [&str; 2] = ["wgpu-hal/vulkan", "wgpu-hal/pacing"];
/// Added to that commit's items, and no harm to a caller: a type parameter that has a default or is
/// inferred, a bound on a sealed trait's type, and private fields.
const HARMLESS: &str = r"<Borrowed(: \w+)?>|: Debug$| where Borrowed: \w+$|\(_, _\)$";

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
    let then = public_items(&released, RELEASED_PRIVATE)?;
    let harmless = Regex::new(HARMLESS)?;
    let now = public_items(workspace::root(), PRIVATE)?;
    let plain = |item: &String| [item.clone(), harmless.replace_all(item, "").into_owned()];
    let now = BTreeSet::from_iter(now.iter().flat_map(plain));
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
fn public_items(root: &Path, private: [&str; 2]) -> Result<BTreeSet<String>> {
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
    for folder in private {
        for item in list(&folder.replace('/', "-"), &[])? {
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

/// Takes today's fork and shim in place of the release's.
fn upgrade(workspace: &Path, package: &Path, majors: &[u32]) -> Result<()> {
    edit(workspace, |manifest| {
        for major in majors {
            let patch = &mut manifest["patch"]["crates-io"][format!("wgpu-hal-{major}")];
            patch["path"] = today(&format!("wgpu-hal/v{major}"));
        }
    })?;
    edit(package, |manifest| {
        manifest["dependencies"][SHIM]["path"] = today(SHIM);
        manifest["dependencies"][SHIM]["version"] = value("*");
        // The rest are the release's own tools, and its tests' dependencies.
        for private in ["latency-bench", "latency-sim", "wgpu-hal-pacing"] {
            manifest["dependencies"][private] = Item::None;
        }
        manifest["target"] = Item::None;
    })
}

fn build_examples(released: &Path) -> Result<()> {
    let examples = ["examples/demo", "examples/small"];
    edit(released, |root| {
        root["workspace"]["members"] = value(Array::from_iter(examples));
    })?;
    for example in examples {
        upgrade(released, &released.join(example), &[29, 30, 31])?;
    }
    // This part of the demo calls the benchmark's private parts, and not the shim.
    fs::write(
        released.join("examples/demo/src/headless.rs"),
        "pub fn run() -> anyhow::Result<()> { Ok(()) }",
    )?;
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
    upgrade(&package, &package, &[29, 30])?;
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
