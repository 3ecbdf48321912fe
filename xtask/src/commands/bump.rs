//! `cargo xtask bump`

use anyhow::Result;
use wgpu_hal_assemble::{Pin, Version, fetch};

use crate::{
    fork::{self, Fork},
    workspace,
};

/// Move a fork package to another upstream release.
#[derive(clap::Args)]
pub struct Args {
    /// The release of wgpu-hal, such as 30.0.2.
    version: Version,
}

pub fn run(Args { version }: Args) -> Result<()> {
    let archive = fetch(version, workspace::root())?;
    let pin = Pin::of(version, &archive)?;
    let fork = Fork {
        upstream: pin.unpack(&archive)?,
        pin,
    };
    fork.edited()?;
    fork.generated()?.write(&fork::directory(version.major()))?;
    Ok(())
}
