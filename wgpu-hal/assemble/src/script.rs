//! The build script of a fork package.

use std::{env, io, path::PathBuf, process::ExitCode};

use crate::{Error, Pin, Tree, Version, cargo_output, edit, fetch, root::Root};
use crate::{dx12_metal_gl_edits, vulkan_edits};

/// Writes the fork's source to `OUT_DIR/src` and its crate documentation to `OUT_DIR/docs.md`.
///
/// `pin` is the package's `upstream.sha256`.
///
/// # Panics
///
/// When not called from a build script.
pub fn build_script(pin: &str) -> ExitCode {
    // The edits and the pin are compiled into the script, and the checksum fixes the rest. So the
    // place where the archive was found, and the variable that names it, are no reason to rerun.
    cargo_output::print();
    match assemble(pin) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

/// Upstream's files with our edits applied. The error names every edit that does not fit.
pub fn apply_edits(upstream: &Tree, version: Version) -> Result<Tree, Error> {
    let edits = vulkan_edits::EDITS.iter().chain(dx12_metal_gl_edits::EDITS);
    edit::apply(edits, upstream, version.major())
        .map_err(|failures| Error::Edits { version, failures })
}

fn assemble(pin: &str) -> Result<(), Error> {
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    let pin: Pin = pin.parse()?;
    let upstream = pin.unpack(&fetch(pin.version, &out)?)?;
    let fork = apply_edits(&upstream, pin.version)?;

    let mut output = Tree::default();
    for (path, contents) in fork.files().filter(|(path, _)| path.starts_with("src/")) {
        output.insert(path, contents);
    }
    let root = fork
        .text("src/lib.rs")
        .ok_or(io::ErrorKind::NotFound.into());
    let root = Root::split(root.map_err(Error::io("src/lib.rs"))?);
    output.insert("src/lib.rs", root.items);
    output.insert("docs.md", root.docs);
    output.write(&out)
}
