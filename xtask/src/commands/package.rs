//! `cargo xtask package`

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use flate2::{Compression, write::GzEncoder};
use wgpu_hal_assemble::Major;

use crate::{fork, standalone, workspace};

/// The time of every entry, so that the same source gives the same archive. Some tools reject 0.
const TIMESTAMP: u64 = 1_000_000_000;

/// Write what `vendor` writes as one .tar.gz per wgpu major.
#[derive(clap::Args)]
pub struct Args {
    /// Where to put the archives [default: target/dist]
    #[arg(value_name = "DIR")]
    directory: Option<PathBuf>,
}

pub fn run(args: Args) -> Result<()> {
    let directory = args
        .directory
        .unwrap_or_else(|| workspace::target().join("dist"));
    for major in fork::majors()? {
        println!("{}", write(major, &directory)?.display());
    }
    Ok(())
}

/// The archive's name without its extension, which is also its one top-level directory.
pub fn name(major: Major) -> String {
    format!("wgpu-core-shim-{}-wgpu-{major}", env!("CARGO_PKG_VERSION"))
}

/// Writes the archive for `major` into `directory` and returns its path.
pub fn write(major: Major, directory: &Path) -> Result<PathBuf> {
    let top = name(major);
    let mut archive = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::default()));
    for (package, files) in standalone::crates(major)? {
        for (path, contents) in files.files() {
            let mut header = tar::Header::new_gnu();
            header.set_size(contents.len() as u64);
            header.set_mode(0o644);
            header.set_mtime(TIMESTAMP);
            archive.append_data(&mut header, format!("{top}/{package}/{path}"), contents)?;
        }
    }
    let bytes = archive.into_inner()?.finish()?;
    let path = directory.join(format!("{top}.tar.gz"));
    fs::create_dir_all(directory)
        .and_then(|()| fs::write(&path, bytes))
        .with_context(|| format!("writing {}", path.display()))?;
    Ok(path)
}
