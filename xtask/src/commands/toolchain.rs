//! Rust releases from conda-forge, for other targets and for the oldest Rust.

use std::{env, path::PathBuf, process::Command};

use anyhow::{Context, Result, ensure};

use crate::{process::Run, workspace};

pub const WINDOWS: &str = "x86_64-pc-windows-msvc";
pub const CROSS_TARGETS: [&str; 3] = [WINDOWS, "aarch64-apple-darwin", "wasm32-unknown-unknown"];
/// A release for which conda-forge has the standard library of all of [`CROSS_TARGETS`].
const CROSS_RUST: &str = "1.96.0";

/// A Rust release, installed in the target directory.
pub struct Toolchain {
    pub version: String,
    pub prefix: PathBuf,
}

impl Toolchain {
    /// One that builds for [`CROSS_TARGETS`].
    pub fn cross() -> Result<Self> {
        Self::install(CROSS_RUST, &CROSS_TARGETS)
    }

    /// Installs it with micromamba, unless it is there.
    pub fn install(version: &str, targets: &[&str]) -> Result<Self> {
        let prefix = workspace::target().join(format!("cross/rust-{version}"));
        let has = |target: &&str| prefix.join("lib/rustlib").join(target).exists();
        if !targets.iter().all(has) {
            ensure!(
                Command::new("micromamba").arg("--version").output().is_ok(),
                "Rust {version} for {} is missing, and installing it needs micromamba on PATH",
                targets.join(", "),
            );
            eprintln!(
                "Installing Rust {version} from conda-forge into {}",
                prefix.display()
            );
            Command::new("micromamba")
                .args(["create", "--yes", "--quiet", "--override-channels"])
                .args(["--channel", "conda-forge", "--prefix"])
                .arg(&prefix)
                .arg(format!("rust={version}"))
                .args((targets.iter()).map(|target| format!("rust-std-{target}={version}")))
                .shown()?;
        }
        let version = version.to_owned();
        Ok(Self { version, prefix })
    }

    /// Its cargo, with a target directory apart from the usual one.
    pub fn cargo(&self) -> Result<Command> {
        let programs = self.prefix.join("bin");
        let path = env::var_os("PATH").context("PATH is not set")?;
        let path = [programs.clone()]
            .into_iter()
            .chain(env::split_paths(&path));
        let mut cargo = Command::new(programs.join("cargo"));
        cargo
            .env("PATH", env::join_paths(path)?)
            .env("RUSTC", programs.join("rustc"))
            .env("CARGO_TARGET_DIR", workspace::target().join("cross/build"))
            .env("CARGO_PROFILE_DEV_DEBUG", "false")
            .env("CARGO_INCREMENTAL", "0");
        Ok(cargo)
    }
}
