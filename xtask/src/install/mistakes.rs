//! Manifests and lockfiles with which cargo alone would quietly build stock wgpu, or fail obscurely.

use anyhow::{Context, Result, ensure};
use wgpu_hal_assemble::Major;

use super::Repository;
use super::common::{MAJOR, expect_paced, suggested};
use crate::{app::App, process::Run};

const OTHER_MAJOR: Major = Major(MAJOR.0 + 1);

pub fn forgotten_patch(repository: &Repository) -> Result<()> {
    let source = repository.source();
    let app = App::sketch(&source.dependencies(MAJOR))?;
    let message = app
        .cargo(&["build"])
        .fails_with(&["needs the wgpu-hal fork"])?;
    app.set_manifest(&(source.dependencies(MAJOR) + &suggested_patch(&message, repository)?))?;
    expect_paced(&mut app.cargo(&["run"]))
}

pub fn older_lockfile(repository: &Repository) -> Result<()> {
    let precise = format!("{MAJOR}.0.0");
    install_beside_lockfile(repository, &["update", "wgpu-hal", "--precise", &precise])
}

/// The registry may have no release after the fork's, so the fork goes back to an earlier one.
pub fn newer_lockfile(repository: &Repository) -> Result<()> {
    let older = repository.bumped_to(&format!("{MAJOR}.0.1"))?;
    install_beside_lockfile(&older, &["generate-lockfile"])
}

/// Adds only our lines after cargo has run `locking`. Any other new dependency would make it choose afresh.
fn install_beside_lockfile(repository: &Repository, locking: &[&str]) -> Result<()> {
    let source = repository.source();
    let dependencies = source.dependencies(MAJOR);
    let app = App::sketch(&dependencies.replace(&source.shim(&[MAJOR]), ""))?;
    app.cargo(locking).succeeds()?;
    app.set_manifest(&source.sections(MAJOR))?;
    app.cargo(&["build"])
        .fails_with(&["failed to select a version for `wgpu-hal`"])?;
    let page = repository.files.text("docs/install.md").unwrap_or_default();
    app.cargo(&suggested(page, "update")?).succeeds()?;
    expect_paced(&mut app.cargo(&["run"]))
}

pub fn wrong_major(repository: &Repository) -> Result<()> {
    let source = repository.source();
    let app = App::sketch(&(source.dependencies(MAJOR) + &source.patch(OTHER_MAJOR)))?;
    let message = app
        .cargo(&["build"])
        .fails_with(&["must have the same major version"])?;
    app.set_manifest(&(source.dependencies(MAJOR) + &suggested_patch(&message, repository)?))?;
    expect_paced(&mut app.cargo(&["run"]))
}

pub fn other_wgpu(repository: &Repository) -> Result<()> {
    let sections = repository.source().sections(MAJOR).replace(
        &format!("wgpu = \"{MAJOR}\""),
        &format!("wgpu = \"{OTHER_MAJOR}\""),
    );
    let app = App::sketch(&sections)?;
    app.cargo(&["build"])
        .fails_with(&["must have your wgpu's major version"])?;
    Ok(())
}

pub fn no_feature(repository: &Repository) -> Result<()> {
    let source = repository.source();
    let dependencies = source
        .dependencies(MAJOR)
        .replace(&source.shim(&[MAJOR]), &source.shim(&[]));
    let app = App::sketch(&(dependencies + &source.patch(MAJOR)))?;
    let message = app
        .cargo(&["build"])
        .fails_with(&["does not know which wgpu", "features = [\"wgpu-"])?;
    let version = app.cargo(&suggested(&message, "tree")?).succeeds()?;
    ensure!(
        version.contains(&format!("wgpu v{MAJOR}.")),
        "the suggested command shows no version:\n{version}"
    );
    Ok(())
}

/// The `[patch.crates-io]` section in an error message, completed as a user would.
fn suggested_patch(message: &str, repository: &Repository) -> Result<String> {
    let section = message
        .rfind("[patch.crates-io]")
        .context("the message suggests no patch")?;
    let lines: Vec<_> = message[section..]
        .lines()
        .take_while(|line| !line.trim().is_empty())
        .collect();
    Ok(lines
        .join("\n")
        .replace("<the same URL as wgpu-core-shim>", &repository.url()))
}
