//! Upstream's version numbers.

use std::{fmt, str::FromStr};

/// A version or a pin that is not written as expected.
#[derive(Debug)]
pub struct SyntaxError {
    text: String,
    expected: &'static str,
}

impl SyntaxError {
    pub(crate) fn new(text: &str, expected: &'static str) -> Self {
        let text = text.to_owned();
        Self { text, expected }
    }
}

impl fmt::Display for SyntaxError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}` is not {}", self.text, self.expected)
    }
}

impl std::error::Error for SyntaxError {}

/// A major version of wgpu.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Major(pub u32);

/// One published release of `wgpu-hal`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Version {
    major: Major,
    minor: u32,
    patch: u32,
}

impl Version {
    /// The major version, which selects the fork package and the edits.
    pub fn major(self) -> Major {
        self.major
    }

    /// The name cargo gives this release's archive.
    pub fn archive_name(self) -> String {
        format!("wgpu-hal-{self}.crate")
    }
}

fn numbers(text: &str) -> Option<Vec<u32>> {
    let text = text.trim();
    let text = text.strip_prefix("wgpu-hal").unwrap_or(text);
    let text = text.strip_prefix("wgpu").unwrap_or(text);
    let text = text.strip_prefix(['-', '@']).unwrap_or(text);
    let text = text.strip_prefix(['v', 'V']).unwrap_or(text);
    text.split('.').map(|part| part.parse().ok()).collect()
}

/// Accepts `30`, `v30`, `wgpu-30`, `30.0` and `30.0.2`.
impl FromStr for Major {
    type Err = SyntaxError;

    fn from_str(text: &str) -> Result<Self, SyntaxError> {
        match numbers(text).as_deref() {
            Some(&[major] | &[major, _] | &[major, _, _]) => Ok(Self(major)),
            _ => Err(SyntaxError::new(text, "a wgpu major version, such as 30")),
        }
    }
}

/// Accepts `30.0.2`, `v30.0.2` and `wgpu-hal@30.0.2`.
impl FromStr for Version {
    type Err = SyntaxError;

    fn from_str(text: &str) -> Result<Self, SyntaxError> {
        match numbers(text).as_deref() {
            Some(&[major, minor, patch]) => Ok(Self {
                major: Major(major),
                minor,
                patch,
            }),
            _ => Err(SyntaxError::new(
                text,
                "a release with all three numbers, such as 30.0.2",
            )),
        }
    }
}

impl fmt::Display for Major {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}.{}", self.major, self.minor, self.patch)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_are_read_as_people_type_them() {
        for text in ["30", "v30", "30.0", "30.0.2", "wgpu-30", " V30 "] {
            assert_eq!(text.parse::<Major>().unwrap(), Major(30), "{text}");
        }
        for text in ["30.0.2", "v30.0.2", "wgpu-hal@30.0.2"] {
            assert_eq!(
                text.parse::<Version>().unwrap().to_string(),
                "30.0.2",
                "{text}"
            );
        }
    }

    #[test]
    fn a_rejected_version_is_quoted_beside_an_example() {
        let message = "30.0".parse::<Version>().unwrap_err().to_string();
        assert_eq!(
            message,
            "`30.0` is not a release with all three numbers, such as 30.0.2"
        );
        for text in ["", "latest", "30.x", "30.0.0.0"] {
            assert!(text.parse::<Major>().is_err(), "{text}");
        }
    }
}
