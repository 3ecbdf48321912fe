//! `cargo xtask check-generated`

use anyhow::{Result, ensure};

use crate::{
    aliases,
    fork::{self, Fork},
    workspace,
};

/// Fail if a fork package is not what `bump` generates, or its edits or cfg aliases do not fit.
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: Args) -> Result<()> {
    let mut drifted = String::new();
    for major in fork::majors()? {
        let fork = Fork::open(major)?;
        fork.edited()?;
        aliases::check(&fork)?;
        for (path, expected) in fork.generated()?.files() {
            let found = workspace::read(&fork::directory(major).join(path));
            if !found.is_ok_and(|found| found.as_bytes() == expected) {
                drifted += &format!(
                    "\n  wgpu-hal/v{major}/{path}: run `cargo xtask bump {}`",
                    fork.pin.version
                );
            }
        }
    }
    ensure!(drifted.is_empty(), "generated files have drifted:{drifted}");
    println!("The generated files, the edits and the cfg aliases match upstream.");
    Ok(())
}
