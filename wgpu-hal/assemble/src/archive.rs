//! Finds upstream's archive and checks it.

use std::{
    env, fmt, fs,
    path::{Path, PathBuf},
    process::Command,
    str::FromStr,
};

use sha2::{Digest, Sha256};

use crate::{ARCHIVE_DIR_VARIABLE, Error, SyntaxError, Tree, Version};

/// A SHA-256 digest.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Checksum(String);

impl Checksum {
    fn of(bytes: &[u8]) -> Self {
        Self(format!("{:x}", Sha256::digest(bytes)))
    }
}

impl fmt::Display for Checksum {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// The exact archive that a fork package is built from, written as a line of `sha256sum` output.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pin {
    /// Upstream's release.
    pub version: Version,
    /// The checksum of its archive.
    pub checksum: Checksum,
}

impl Pin {
    /// Pins the archive of `version` that is at `path`.
    pub fn of(version: Version, path: &Path) -> Result<Self, Error> {
        let bytes = fs::read(path).map_err(Error::io(path))?;
        Ok(Self {
            version,
            checksum: Checksum::of(&bytes),
        })
    }

    /// Upstream's unedited files, from the archive at `path`, which must be the pinned one.
    pub fn unpack(&self, path: &Path) -> Result<Tree, Error> {
        let bytes = fs::read(path).map_err(Error::io(path))?;
        let found = Checksum::of(&bytes);
        if found != self.checksum {
            return Err(Error::Corrupt {
                path: path.to_owned(),
                expected: self.checksum.to_string(),
                found: found.to_string(),
            });
        }
        Tree::from_crate(&bytes).map_err(Error::io(path))
    }
}

impl FromStr for Pin {
    type Err = SyntaxError;

    fn from_str(line: &str) -> Result<Self, SyntaxError> {
        let (checksum, version) = line
            .trim()
            .strip_suffix(".crate")
            .and_then(|line| line.split_once("  "))
            .ok_or_else(|| {
                SyntaxError::new(line, "a checksum, two spaces and an archive's name")
            })?;
        Ok(Self {
            version: version.parse()?,
            checksum: Checksum(checksum.to_owned()),
        })
    }
}

impl fmt::Display for Pin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}  {}", self.checksum, self.version.archive_name())
    }
}

/// The path of upstream's archive: in the folder named by [`ARCHIVE_DIR_VARIABLE`], or else in
/// cargo's cache, where cargo is asked to download it if need be.
///
/// Cargo runs in `directory`, so the registry and proxy settings that apply there are used.
pub fn fetch(version: Version, directory: &Path) -> Result<PathBuf, Error> {
    let name = version.archive_name();
    let named = env::var_os(ARCHIVE_DIR_VARIABLE).filter(|folder| !folder.is_empty());
    let named = named.map(|folder| Path::new(&folder).join(&name));
    if let Some(path) = named
        .clone()
        .filter(|path| path.is_file())
        .or_else(|| cached(&name))
    {
        return Ok(path);
    }
    download(version, directory)
        .and_then(|()| cached(&name).ok_or_else(|| "cargo did not put it in its cache".to_owned()))
        .map_err(|mut reason| {
            if let Some(path) = named {
                reason += &format!(
                    "\n{ARCHIVE_DIR_VARIABLE} is set, but there is no {}",
                    path.display()
                );
            }
            Error::Unavailable { version, reason }
        })
}

fn cached(name: &str) -> Option<PathBuf> {
    let home = env::var_os("CARGO_HOME")
        .map(PathBuf::from)
        .or_else(|| Some(env::home_dir()?.join(".cargo")))?;
    let registries = fs::read_dir(home.join("registry/cache")).ok()?;
    registries
        .flatten()
        .map(|registry| registry.path().join(name))
        .find(|path| path.is_file())
}

fn download(version: Version, directory: &Path) -> Result<(), String> {
    if env::var("CARGO_NET_OFFLINE").is_ok_and(|value| value == "true") {
        return Err("CARGO_NET_OFFLINE forbids a download".to_owned());
    }
    // Without `--registry`, cargo answers with the fork itself.
    let output = Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()))
        .args([
            "info",
            &format!("wgpu-hal@{version}"),
            "--registry",
            "crates-io",
        ])
        .current_dir(directory)
        .output()
        .map_err(|error| format!("cargo could not be started: {error}"))?;
    if output.status.success() {
        Ok(())
    } else {
        Err(String::from_utf8_lossy(&output.stderr).trim().to_owned())
    }
}
