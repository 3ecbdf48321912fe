//! What can go wrong, each with its fix.

use std::{fmt, io, path::PathBuf};

use crate::{ARCHIVE_DIR_VARIABLE, Checksum, EditFailure, Version};

/// Why the fork could not be assembled. The message says what to do about it.
#[derive(Debug)]
pub enum Error {
    /// A version or a pin is not written as expected.
    Syntax {
        /// What was given.
        text: String,
        /// What would be accepted.
        expected: &'static str,
    },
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
        expected: Checksum,
        /// The file's checksum.
        found: Checksum,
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
    pub(crate) fn syntax(text: &str, expected: &'static str) -> Self {
        Self::Syntax {
            text: text.to_owned(),
            expected,
        }
    }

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
            Self::Syntax { text, expected } => write!(f, "`{text}` is not {expected}"),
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
                write!(f, "\nFix them in wgpu-hal/assemble/src/edits.rs.")
            }
            Self::Io { path, source } => write!(f, "{}: {source}", path.display()),
        }
    }
}

impl std::error::Error for Error {}
