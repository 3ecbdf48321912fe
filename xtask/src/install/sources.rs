//! The places from which an application can take the fork.

use std::{fs::File, path::Path};

use anyhow::{Context, Result, ensure};
use flate2::read::GzDecoder;
use tempfile::TempDir;
use wgpu_hal_assemble::Tree;

use super::Repository;
use super::common::{MAJOR, expect_paced};
use crate::{
    app::{App, Source},
    commands::{package, vendor},
    fork,
    process::Run,
    workspace,
};

pub fn git(repository: &Repository) -> Result<()> {
    for major in fork::majors()? {
        let app = App::sketch(&repository.source().sections(major))?;
        expect_paced(&mut app.cargo(&["run"])).with_context(|| format!("on wgpu {major}"))?;
    }
    Ok(())
}

pub fn config_patch(repository: &Repository) -> Result<()> {
    let source = repository.source();
    let app = App::sketch(&source.dependencies(MAJOR))?;
    app.write(".cargo/config.toml", source.patch(MAJOR))?;
    expect_paced(&mut app.cargo(&["run"]))
}

/// The crates lie inside the application's workspace, which makes them members of it.
pub fn vendored(_: &Repository) -> Result<()> {
    let directory = Path::new("third party");
    let app = App::sketch(&Source::Standalone(directory.to_owned()).sections(MAJOR))?;
    vendor::write(MAJOR, &app.path().join(directory))?;
    expect_paced_offline(&app)
}

pub fn archive(_: &Repository) -> Result<()> {
    let downloads = TempDir::new()?;
    let archive = package::write(MAJOR, downloads.path())?;
    tar::Archive::new(GzDecoder::new(File::open(archive)?)).unpack(downloads.path())?;
    let source = Source::Standalone(downloads.path().join(package::name(MAJOR)));
    expect_paced_offline(&App::sketch(&source.sections(MAJOR))?)
}

fn expect_paced_offline(app: &App) -> Result<()> {
    app.cargo(&["fetch", "--target", "host-tuple"]).succeeds()?;
    let lockfile = workspace::read(&app.path().join("Cargo.lock"))?;
    ensure!(
        !lockfile.contains("wgpu-hal-assemble"),
        "the crates still assemble the fork when they build"
    );
    expect_paced(
        app.cargo(&["run", "--frozen"])
            .env("CARGO_NET_OFFLINE", "true"),
    )
}

pub fn crlf_and_spaces(repository: &Repository) -> Result<()> {
    let mut converted = Tree::default();
    for (path, _) in repository.files.files() {
        if let Some(text) = repository.files.text(path) {
            converted.insert(path, text.replace("\r\n", "\n").replace('\n', "\r\n"));
        }
    }
    let checkout = TempDir::with_prefix("My Documents ")?;
    converted.write(checkout.path())?;
    let app = App::sketch(&Source::Checkout(checkout.path().to_owned()).sections(MAJOR))?;
    expect_paced(&mut app.cargo(&["run"]))
}
