//! `cargo xtask check-cross`

use anyhow::{Context, Result, ensure};
use wgpu_hal_assemble::Major;

use super::toolchain::{CROSS_TARGETS, Toolchain, WINDOWS};
use crate::{
    app::{App, Source},
    fork,
    process::Run,
    workspace,
};

const LINUX: &str = "x86_64-unknown-linux-gnu";

/// Type-check the fork, the shim and the Bevy plugin for Windows, macOS and the web, and the first
/// two with the oldest Rust.
///
/// It gets the toolchains with micromamba, and fails without that.
#[derive(clap::Args)]
pub struct Args {
    /// Check every major of wgpu, not only the oldest and the newest.
    #[arg(long)]
    full: bool,
    /// Leave out the plugin, the oldest Rust, and Windows, for which `test --windows` builds.
    #[arg(long, conflicts_with = "full")]
    quick: bool,
}

pub fn run(args: Args) -> Result<()> {
    let all = fork::majors()?;
    let (oldest, newest) = (all[0], all[all.len() - 1]);
    let (cross_majors, old_rust_majors) = match args.full {
        true => (all.clone(), all),
        false => (vec![oldest, newest], vec![newest]),
    };
    let manifest = workspace::manifest(workspace::root())?;
    let old_rust = manifest["workspace"]["package"]["rust-version"].as_str();
    let old_rust = old_rust.context("the workspace has no rust-version")?;
    let cross = Toolchain::cross()?;
    let old_rust = (!args.quick).then(|| Toolchain::install(old_rust, &[LINUX]));
    let old_rust = old_rust.transpose()?;

    let cases = (CROSS_TARGETS.into_iter())
        .filter(|&target| !args.quick || target != WINDOWS)
        .map(|target| (&cross, target, &cross_majors, !args.quick))
        .chain((old_rust.iter()).map(|rust| (rust, LINUX, &old_rust_majors, false)));
    let mut failed = Vec::new();
    for (toolchain, target, majors, bevy) in cases {
        let case = format!("{target} with Rust {}", toolchain.version);
        match check(toolchain, target, majors, bevy) {
            Ok(()) => {
                let names = Vec::from_iter(majors.iter().map(Major::to_string)).join(", ");
                let plugin = if bevy { " and the Bevy plugin" } else { "" };
                println!("{case}: wgpu {names}{plugin} compiled");
            }
            Err(error) => {
                eprintln!("{error:#}");
                failed.push(case);
            }
        }
    }
    ensure!(
        failed.is_empty(),
        "the check failed for {}",
        failed.join(", ")
    );
    Ok(())
}

fn check(toolchain: &Toolchain, target: &str, majors: &[Major], bevy: bool) -> Result<()> {
    let source = Source::Checkout(workspace::root().to_owned());
    let mut dependencies = format!("[dependencies]\n{}", source.shim(majors));
    if bevy {
        let plugin = workspace::root().join("wgpu-core-shim/bevy");
        // Manifests that were written for 0.1.1 may turn the default features off.
        dependencies +=
            &format!("bevy-low-latency = {{ path = {plugin:?}, default-features = false }}\n");
        // Otherwise this dependency of Bevy's needs the target's C compiler.
        dependencies += "blake3 = { version = \"1\", features = [\"pure\"] }\n";
    }
    let mut patches = "[patch.crates-io]\n".to_owned();
    for major in majors {
        // Without `webgl`, wgpu does not use hal on the web.
        dependencies += &format!(
            "wgpu{major} = {{ package = \"wgpu\", version = \"{major}\", features = [\"webgl\"] }}\n"
        );
        patches += &format!(
            "wgpu-hal-{major} = {{ package = \"wgpu-hal\", {} }}\n",
            source.fork(*major)
        );
    }
    let app = App::empty(&(dependencies + &patches))?;
    let output = (toolchain.cargo()?)
        .args(["check", "--target", target])
        .current_dir(app.path())
        .env("RUSTFLAGS", "--deny warnings")
        .succeeds()?;
    ensure!(
        !output.contains("was not used"),
        "cargo did not use the fork:\n{output}"
    );
    Ok(())
}
