//! Builds `bin/plain.rs` in a workspace of its own, where the patch can be left out.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

/// Which `wgpu-hal` a build has. Both are the same upstream release.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hal {
    /// The one from crates.io.
    Stock,
    /// Ours, with the shim.
    Fork,
}

/// What is not on a submit's path stays unoptimised, which halves the build.
const PROFILES: &str = r#"
[profile.dev]
debug = false
incremental = false

[profile.release]
opt-level = 2
codegen-units = 1
package.naga.opt-level = 0
package.clap_builder.opt-level = 0
package.serde_json.opt-level = 0
package.latency-rig.opt-level = 0
package.latency-test-protocol.opt-level = 0
"#;

fn manifest(root: &Path, hal: Hal, name: &str) -> Result<String> {
    let fork = std::fs::read_to_string(root.join("wgpu-hal/v30/Cargo.toml"))?;
    let version = (fork.lines())
        .find_map(|line| line.strip_prefix("version = "))
        .context("the fork's manifest has no version")?
        .trim_matches('"');
    let [main, rig, shim, fork] = [
        "tests/src/bin/plain.rs",
        "tools/rig",
        "wgpu-core-shim",
        "wgpu-hal/v30",
    ]
    .map(|path| root.join(path));
    let rest = match hal {
        Hal::Stock => "[features]\nwgpu-30 = []".to_owned(),
        Hal::Fork => format!(
            "wgpu-core-shim.path = {shim:?}\n\
             [features]\ndefault = [\"wgpu-30\"]\nwgpu-30 = [\"wgpu-core-shim/wgpu-30\"]\n\
             [patch.crates-io]\nwgpu-hal.path = {fork:?}"
        ),
    };
    Ok(format!(
        r#"package = {{ name = "{name}", version = "0.0.0", edition = "2024" }}
bin = [{{ name = "{name}", path = {main:?} }}]
[workspace]
{PROFILES}
[dependencies]
clap = {{ version = "4", features = ["derive"] }}
latency-rig.path = {rig:?}
pollster = "1"
wgpu-hal = {{ version = "={version}", default-features = false }}
wgpu30 = {{ package = "wgpu", version = "30", default-features = false, features = ["std", "parking_lot", "gles", "vulkan", "wgsl"] }}
{rest}
"#
    ))
}

/// Builds the program, and returns its path.
pub fn build(hal: Hal, optimised: bool) -> Result<PathBuf> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).parent();
    let root = root.context("the package is in a checkout")?;
    let target = std::env::var_os("CARGO_TARGET_DIR").unwrap_or("target".into());
    let home = root.join(target).join("plain");
    let name = format!("{hal:?}").to_lowercase();
    let folder = home.join(&name);
    std::fs::create_dir_all(&folder)?;
    std::fs::write(folder.join("Cargo.toml"), manifest(root, hal, &name)?)?;
    // The checkout's lockfile keeps every other dependency the same in both builds.
    std::fs::copy(root.join("Cargo.lock"), folder.join("Cargo.lock"))?;

    let mut cargo = Command::new(std::env::var_os("CARGO").unwrap_or("cargo".into()));
    cargo.current_dir(&folder).args(["build", "--target-dir"]);
    cargo.arg(&home).args(optimised.then_some("--release"));
    let output = cargo.output().context("cannot run cargo")?;
    let errors = String::from_utf8_lossy(&output.stderr);
    ensure!(
        output.status.success(),
        "the {name} build failed:\n{errors}"
    );
    let profile = if optimised { "release" } else { "debug" };
    Ok(home.join(profile).join(name))
}
