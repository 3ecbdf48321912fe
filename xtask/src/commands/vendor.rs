//! `cargo xtask vendor`

use std::{
    fs,
    path::{self, Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use wgpu_hal_assemble::Major;

use crate::{manifest::STANDALONE_HEADER, standalone, workspace};

/// Write the fork and the shim as plain crates that fetch nothing when they build.
#[derive(clap::Args)]
pub struct Args {
    /// The wgpu major version, such as 30.
    #[arg(long, value_name = "MAJOR")]
    wgpu: Major,
    /// Where to put wgpu-hal, wgpu-core-shim and the three crates beneath them. Earlier copies are replaced.
    #[arg(value_name = "DIR")]
    directory: PathBuf,
}

pub fn run(args: Args) -> Result<()> {
    let directory = path::absolute(args.directory)?;
    write(args.wgpu, &directory)?;
    println!("Put this in your Cargo.toml. The paths may be relative to it.\n");
    print!("{}", standalone::usage(args.wgpu, &directory));
    Ok(())
}

/// Writes the crates under `directory`, and touches nothing else there.
pub fn write(major: Major, directory: &Path) -> Result<()> {
    let crates = standalone::crates(major)?.map(|(name, files)| (directory.join(name), files));
    for (path, _) in &crates {
        let is_ours = workspace::read(&path.join("Cargo.toml"))
            .is_ok_and(|text| text.starts_with(STANDALONE_HEADER));
        ensure!(
            is_ours || !path.exists(),
            "{} exists, and this command did not write it. Move it away, or choose another directory.",
            path.display(),
        );
    }
    for (path, files) in &crates {
        if path.exists() {
            fs::remove_dir_all(path).with_context(|| format!("removing {}", path.display()))?;
        }
        files.write(path)?;
    }
    Ok(())
}
