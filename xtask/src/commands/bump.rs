//! `cargo xtask bump`

use anyhow::{Context, Result, bail};
use wgpu_hal_assemble::{Error, Pin, Version, fetch};

use crate::{
    aliases,
    fork::{self, Fork},
    process::{Run, cargo},
    workspace,
};

/// Move a fork package to another upstream release, or create the one for a new major.
///
/// Nothing is written unless every edit applies.
#[derive(clap::Args)]
pub struct Args {
    /// The release of wgpu-hal, such as 30.0.2.
    version: Version,
}

pub fn run(Args { version }: Args) -> Result<()> {
    let archive = match fetch(version, workspace::root()) {
        Err(Error::Unavailable { reason, .. }) => {
            bail!("could not get wgpu-hal {version}:\n{reason}")
        }
        archive => archive?,
    };
    let pin = Pin::of(version, &archive)?;
    let fork = Fork {
        upstream: pin.unpack(&archive)?,
        pin,
    };
    fork.edited()?;
    aliases::check(&fork)?;

    let major = version.major();
    let directory = fork::directory(major);
    let is_new = !directory.exists();
    fork.generated()?.write(&directory)?;
    println!("wgpu-hal/v{major} builds on wgpu-hal {version}, and every edit applies.");
    if is_new {
        println!("This major is new. docs/maintaining.md says where else to add it.");
        return Ok(());
    }
    // The shim asks for exactly the release that the fork stands in for.
    let shim = workspace::root().join("wgpu-core-shim/Cargo.toml");
    let key = format!(r#"wgpu-hal{major} = {{ package = "wgpu-hal", version = "="#);
    let manifest = std::fs::read_to_string(&shim)?;
    let (before, old) = (manifest.split_once(&key)).context("the shim does not name this major")?;
    let after = old.trim_start_matches(|letter| letter != '"');
    std::fs::write(&shim, format!("{before}{key}{version}{after}"))?;
    // Otherwise Cargo.lock would name the old release, or go over to the registry's copy of it.
    cargo()
        .args(["update", "--workspace"])
        .current_dir(workspace::root())
        .succeeds()
        .context("updating Cargo.lock")?;
    Ok(())
}
