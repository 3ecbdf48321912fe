//! Where things are in the checkout.

use std::{
    env, fs,
    path::{Path, PathBuf},
    sync::LazyLock,
};

use anyhow::{Context, Result};
use toml_edit::DocumentMut;
use walkdir::WalkDir;
use wgpu_hal_assemble::Tree;

/// The checkout that the current directory is in, or else the one that this program was built from.
pub fn root() -> &'static Path {
    static ROOT: LazyLock<PathBuf> = LazyLock::new(|| {
        let here = env::current_dir().unwrap_or_default();
        let mut candidates = here
            .ancestors()
            .chain(Path::new(env!("CARGO_MANIFEST_DIR")).parent());
        candidates
            .find(|directory| directory.join("wgpu-hal/assemble").is_dir())
            .unwrap_or(&here)
            .to_owned()
    });
    &ROOT
}

/// Where build outputs go.
pub fn target() -> PathBuf {
    root().join(env::var_os("CARGO_TARGET_DIR").unwrap_or_else(|| "target".into()))
}

/// A text file, with LF line endings whatever the checkout has.
pub fn read(path: &Path) -> Result<String> {
    let text = fs::read_to_string(path).with_context(|| format!("reading {}", path.display()))?;
    Ok(text.replace("\r\n", "\n"))
}

/// The `Cargo.toml` in `directory`.
pub fn manifest(directory: &Path) -> Result<DocumentMut> {
    let path = directory.join("Cargo.toml");
    read(&path)?
        .parse()
        .with_context(|| format!("parsing {}", path.display()))
}

/// The files under `directory`, but for build outputs and version control's own.
pub fn files(directory: &Path) -> Result<Tree> {
    let mut tree = Tree::default();
    let is_source = |entry: &walkdir::DirEntry| {
        entry.depth() == 0
            || !(entry.file_name() == ".git"
                || entry.file_name() == "target"
                || entry.path().join("CACHEDIR.TAG").exists())
    };
    for entry in WalkDir::new(directory).into_iter().filter_entry(is_source) {
        let entry = entry?;
        if entry.file_type().is_file() {
            let path = entry
                .path()
                .strip_prefix(directory)?
                .to_string_lossy()
                .replace('\\', "/");
            tree.insert(path, fs::read(entry.path())?);
        }
    }
    Ok(tree)
}
