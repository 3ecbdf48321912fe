//! What can go wrong, each with its fix.

use std::{fmt, io, path::PathBuf};

use crate::{SyntaxError, Version};

/// Names a folder that holds upstream's archive, for builds without a network.
pub const ARCHIVE_DIR_VARIABLE: &str = "WGPU_HAL_UPSTREAM_DIR";

/// Why the fork could not be assembled. The message says what to do about it.
#[derive(Debug)]
pub enum Error {
    /// A version or a pin is not written as expected.
    Syntax(SyntaxError),
    /// Upstream's archive is not on this machine and could not be downloaded.
    Unavailable {
        /// The release that is needed.
        version: Version,
        /// Why there was no download.
        reason: String,
    },
    /// The archive is not the pinned one.
    Corrupt {
        /// Where it was found.
        path: PathBuf,
        /// The pinned checksum.
        expected: String,
        /// The file's checksum.
        found: String,
    },
    /// Some edits do not fit this release.
    Edits {
        /// The release they were tried on.
        version: Version,
        /// Every edit that failed.
        failures: Vec<EditFailure>,
    },
    /// A file could not be read or written.
    Io {
        /// The file.
        path: PathBuf,
        /// The system's error.
        source: io::Error,
    },
}

impl Error {
    pub(crate) fn io(path: impl Into<PathBuf>) -> impl FnOnce(io::Error) -> Self {
        |source| Self::Io {
            path: path.into(),
            source,
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Syntax(error) => error.fmt(f),
            Self::Unavailable { version, reason } => write!(
                f,
                "the fork is built from upstream's {archive}, which is not on this machine:\n\
                 {reason}\n\n\
                 With a network, run this outside your project to put it in cargo's cache:\n\n    \
                 cargo info wgpu-hal@{version} --registry crates-io\n\n\
                 Without one, copy {archive} from another machine's ~/.cargo/registry/cache/*/\n\
                 into a folder, and set {ARCHIVE_DIR_VARIABLE} to that folder's absolute path.",
                archive = version.archive_name(),
            ),
            Self::Corrupt {
                path,
                expected,
                found,
            } => write!(
                f,
                "{} is damaged, or is not upstream's archive.\n\
                 Its SHA-256 is {found},\n     and not {expected}.\n\n\
                 Delete that file and build again, or replace it with a good copy.",
                path.display(),
            ),
            Self::Edits { version, failures } => {
                write!(f, "these edits do not apply to wgpu-hal {version}:")?;
                failures
                    .iter()
                    .try_for_each(|failure| write!(f, "\n  {failure}"))?;
                write!(f, "\nFix them in wgpu-hal/assemble/src/*_edits.rs.")
            }
            Self::Io { path, source } => write!(f, "{}: {source}", path.display()),
        }
    }
}

impl std::error::Error for Error {}

impl From<SyntaxError> for Error {
    fn from(error: SyntaxError) -> Self {
        Self::Syntax(error)
    }
}

/// An edit that does not fit a release, and why.
#[derive(Debug, PartialEq, Eq)]
pub struct EditFailure {
    pub(crate) name: &'static str,
    pub(crate) file: &'static str,
    pub(crate) problem: Problem,
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Problem {
    NoFile,
    FileExists,
    Matches { anchor: &'static str, count: usize },
    Overlaps(&'static str),
}

impl fmt::Display for EditFailure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "\"{}\" in src/{}: ", self.name, self.file)?;
        match self.problem {
            Problem::NoFile => write!(f, "upstream has no such file"),
            Problem::FileExists => write!(f, "the file to create already exists"),
            Problem::Matches { anchor, count } => {
                write!(f, "{anchor:?} matches {count} times, not once")
            }
            Problem::Overlaps(other) => write!(f, "it lies in text that \"{other}\" replaces"),
        }
    }
}
