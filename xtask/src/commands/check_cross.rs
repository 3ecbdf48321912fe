//! `cargo xtask check-cross`

use std::{
    env,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result, ensure};
use wgpu_hal_assemble::Major;

use crate::{
    app::{App, Source},
    fork,
    process::Run,
    workspace,
};

/// A release for which conda-forge has the standard library of all of [`CROSS_TARGETS`].
const CROSS_RUST: &str = "1.96.0";

const CROSS_TARGETS: &[&str] = &[
    "x86_64-pc-windows-msvc",
    "aarch64-apple-darwin",
    "wasm32-unknown-unknown",
];

const LINUX: &[&str] = &["x86_64-unknown-linux-gnu"];

/// Type-check the fork and the shim for Windows, macOS and the web, and with the oldest Rust.
///
/// It gets the toolchains with micromamba, and fails without that.
#[derive(clap::Args)]
pub struct Args {
    /// Check every major, not only the newest. This takes more than twice as long.
    #[arg(long)]
    full: bool,
}

pub fn run(args: Args) -> Result<()> {
    let all = fork::majors()?;
    let majors = if args.full {
        &all[..]
    } else {
        &all[all.len() - 1..]
    };
    let names: Vec<_> = majors.iter().map(Major::to_string).collect();
    let manifest = workspace::manifest(workspace::root())?;
    let oldest = manifest["workspace"]["package"]["rust-version"]
        .as_str()
        .context("the workspace has no rust-version")?;
    let mut failed = Vec::new();
    for (rust, targets) in [(CROSS_RUST, CROSS_TARGETS), (oldest, LINUX)] {
        let programs = install(rust, targets)?;
        for target in targets {
            let case = format!("{target} with Rust {rust}");
            match check(&programs, target, majors) {
                Ok(()) => println!("{case}: wgpu {} compiled", names.join(", ")),
                Err(error) => {
                    eprintln!("{error:#}");
                    failed.push(case);
                }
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

/// The directory of the toolchain's programs.
fn install(rust: &str, targets: &[&str]) -> Result<PathBuf> {
    let prefix = workspace::target().join(format!("cross/rust-{rust}"));
    if !targets
        .iter()
        .all(|target| prefix.join("lib/rustlib").join(target).exists())
    {
        ensure!(
            Command::new("micromamba").arg("--version").output().is_ok(),
            "Rust {rust} for {} is missing, and installing it needs micromamba on PATH",
            targets.join(", "),
        );
        eprintln!(
            "Installing Rust {rust} from conda-forge into {}",
            prefix.display()
        );
        Command::new("micromamba")
            .args([
                "create",
                "--yes",
                "--quiet",
                "--override-channels",
                "--channel",
                "conda-forge",
                "--prefix",
            ])
            .arg(&prefix)
            .arg(format!("rust={rust}"))
            .args(
                targets
                    .iter()
                    .map(|target| format!("rust-std-{target}={rust}")),
            )
            .shown()?;
    }
    Ok(prefix.join("bin"))
}

fn check(toolchain: &Path, target: &str, majors: &[Major]) -> Result<()> {
    let source = Source::Checkout(workspace::root().to_owned());
    let mut dependencies = format!("[dependencies]\n{}", source.shim(majors));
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

    let path = env::var_os("PATH").context("PATH is not set")?;
    let path = env::join_paths(
        [toolchain.to_owned()]
            .into_iter()
            .chain(env::split_paths(&path)),
    )?;
    let output = Command::new(toolchain.join("cargo"))
        .args(["check", "--target", target])
        .current_dir(app.path())
        .env("PATH", path)
        .env("RUSTC", toolchain.join("rustc"))
        .env("RUSTFLAGS", "--deny warnings")
        .env("CARGO_TARGET_DIR", workspace::target().join("cross/build"))
        .succeeds()?;
    ensure!(
        !output.contains("was not used"),
        "cargo did not use the fork:\n{output}"
    );
    Ok(())
}
