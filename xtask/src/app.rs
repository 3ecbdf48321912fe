//! A throwaway application outside the checkout, set up the way a user would.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::Result;
use tempfile::TempDir;
use wgpu_hal_assemble::{ARCHIVE_DIR_VARIABLE, Major};

use crate::{process::cargo, workspace};

const PACKAGE: &str = r#"[package]
name = "game"
edition = "2024"

[workspace]

[profile.dev]
debug = false
incremental = false
"#;

/// Where an application gets the fork and the shim.
pub enum Source {
    /// A git URL.
    Git(String),
    /// A directory laid out like this repository.
    Checkout(PathBuf),
    /// A directory that `vendor` wrote, or an unpacked archive.
    Standalone(PathBuf),
}

impl Source {
    /// The line for `[dependencies]`, with the feature for each of `majors`.
    pub fn shim(&self, majors: &[Major]) -> String {
        let features: Vec<_> = majors.iter().map(|major| format!("wgpu-{major}")).collect();
        let location = match self {
            Self::Git(url) => format!("git = {url:?}"),
            Self::Checkout(root) | Self::Standalone(root) => {
                format!("path = {:?}", root.join("wgpu-core-shim"))
            }
        };
        format!("wgpu-core-shim = {{ {location}, features = {features:?} }}\n")
    }

    /// The keys of the patch for `major`.
    pub fn fork(&self, major: Major) -> String {
        match self {
            Self::Git(url) => format!("git = {url:?}, version = \"{major}\""),
            Self::Checkout(root) => format!("path = {:?}", root.join(format!("wgpu-hal/v{major}"))),
            Self::Standalone(root) => format!("path = {:?}", root.join("wgpu-hal")),
        }
    }

    /// The `[patch.crates-io]` section.
    pub fn patch(&self, major: Major) -> String {
        format!("[patch.crates-io]\nwgpu-hal = {{ {} }}\n", self.fork(major))
    }

    /// The `[dependencies]` section of the sketch, with wgpu's default features.
    pub fn dependencies(&self, major: Major) -> String {
        format!(
            "[dependencies]\npollster = \"0.4\"\nwgpu = \"{major}\"\n{}",
            self.shim(&[major])
        )
    }

    /// Both sections.
    pub fn sections(&self, major: Major) -> String {
        self.dependencies(major) + &self.patch(major)
    }
}

/// A package in a temporary directory. Its path has a space in it.
pub struct App(TempDir);

impl App {
    /// An application that runs the frame loop and checks that it is paced.
    pub fn sketch(sections: &str) -> Result<Self> {
        Self::new(
            sections,
            "src/main.rs",
            include_str!("../fixtures/sketch.rs"),
        )
    }

    /// A library with no code, for building its dependencies.
    pub fn empty(sections: &str) -> Result<Self> {
        Self::new(sections, "src/lib.rs", "")
    }

    fn new(sections: &str, path: &str, source: &str) -> Result<Self> {
        let app = Self(TempDir::with_prefix("my game ")?);
        app.set_manifest(sections)?;
        app.write(path, source)?;
        Ok(app)
    }

    /// The package's directory.
    pub fn path(&self) -> &Path {
        self.0.path()
    }

    /// Replaces the manifest's dependencies and patches.
    pub fn set_manifest(&self, sections: &str) -> Result<()> {
        self.write("Cargo.toml", format!("{PACKAGE}\n{sections}"))
    }

    /// Writes a file of the package.
    pub fn write(&self, path: &str, contents: impl AsRef<[u8]>) -> Result<()> {
        let path = self.path().join(path);
        fs::create_dir_all(path.parent().unwrap_or(self.path()))?;
        Ok(fs::write(path, contents)?)
    }

    /// Cargo in the package's directory, with a target directory that all applications share.
    pub fn cargo(&self, arguments: &[&str]) -> Command {
        let mut command = cargo();
        command
            .args(arguments)
            .current_dir(self.path())
            .env("CARGO_TARGET_DIR", scratch().join("build"));
        command
    }

    /// Cargo as it is on a machine of the application's own: its home and its target directory lie
    /// in the package, and start empty.
    pub fn isolated_cargo(&self, arguments: &[&str]) -> Command {
        let mut command = self.cargo(arguments);
        command
            .env("CARGO_HOME", self.cargo_home())
            .env_remove("CARGO_TARGET_DIR")
            .env_remove(ARCHIVE_DIR_VARIABLE);
        command
    }

    /// The home of [`Self::isolated_cargo`].
    pub fn cargo_home(&self) -> PathBuf {
        self.path().join("cargo home")
    }
}

/// Keeps what is worth reusing from one run to the next. Its path has a space in it.
pub fn scratch() -> PathBuf {
    workspace::target().join("outside apps")
}
