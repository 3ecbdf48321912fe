//! Machines on which the fork's build script does not find a good copy of upstream's archive.

use std::{env, fs, path::PathBuf, process::Command};

use anyhow::{Context, Result, ensure};
use wgpu_hal_assemble::{ARCHIVE_DIR_VARIABLE, fetch};

use super::Repository;
use super::common::{MAJOR, suggested};
use crate::{app::App, fork, process::Run, workspace};

/// Offline, then online, then with a damaged download. They share one home, which starts empty.
pub fn cold_home(repository: &Repository) -> Result<()> {
    let app = hal_only(repository)?;
    app.isolated_cargo(&["fetch", "--target", "host-tuple"])
        .succeeds()?;
    let reassemble = || {
        app.isolated_cargo(&["clean", "--package", "wgpu-hal"])
            .succeeds()
    };

    let message =
        offline_check(&app).fails_with(&["CARGO_NET_OFFLINE forbids", ARCHIVE_DIR_VARIABLE])?;
    let folder = copy_archive(&app)?;
    offline_check(&app)
        .env(ARCHIVE_DIR_VARIABLE, &folder)
        .succeeds()
        .context("offline, with the variable")?;
    ensure!(
        cached_archive(&app)?.is_none(),
        "an offline build downloaded the archive"
    );

    reassemble()?;
    app.isolated_cargo(&["check"])
        .succeeds()
        .context("online")?;
    let cached = cached_archive(&app)?.context("the build did not download the archive")?;
    let again = app.isolated_cargo(&["check"]).succeeds()?;
    ensure!(
        !again.contains("wgpu-hal"),
        "a second build did the work again:\n{again}"
    );

    reassemble()?;
    fs::write(&cached, b"half a download")?;
    app.isolated_cargo(&["check"]).fails_with(&[
        &cached.to_string_lossy(),
        "is damaged",
        "Delete that file",
    ])?;
    fs::remove_file(&cached)?;

    app.isolated_cargo(&suggested(&message, "info")?)
        .current_dir(env::temp_dir())
        .succeeds()?;
    offline_check(&app)
        .succeeds()
        .context("offline, after the suggested download")?;
    Ok(())
}

/// `cargo vendor` copies the fork, but not the archive, which is not a dependency.
pub fn cargo_vendor(repository: &Repository) -> Result<()> {
    let app = hal_only(repository)?;
    let output = app.cargo(&["vendor"]).output()?;
    ensure!(
        output.status.success(),
        "`cargo vendor` failed:\n{}",
        String::from_utf8_lossy(&output.stderr)
    );
    let sources = String::from_utf8(output.stdout)?;
    app.write(".cargo/config.toml", &sources)?;
    offline_check(&app).fails_with(&["is not on this machine", ARCHIVE_DIR_VARIABLE])?;

    copy_archive(&app)?;
    let variable =
        format!("[env]\n{ARCHIVE_DIR_VARIABLE} = {{ value = \"upstream\", relative = true }}\n");
    app.write(".cargo/config.toml", sources + &variable)?;
    offline_check(&app).succeeds()?;
    Ok(())
}

/// The least that runs the fork's build script, since an isolated cargo builds everything anew.
fn hal_only(repository: &Repository) -> Result<App> {
    let app = App::empty(&format!(
        "[dependencies]\nwgpu-hal = \"{MAJOR}\"\n{}",
        repository.source().patch(MAJOR)
    ))?;
    // The user's mirror and proxy settings, without which there may be no registry.
    let settings = env::var_os("CARGO_HOME").map(|home| PathBuf::from(home).join("config.toml"));
    fs::create_dir_all(app.cargo_home())?;
    if let Some(settings) = settings.filter(|path| path.exists()) {
        fs::copy(settings, app.cargo_home().join("config.toml"))?;
    }
    Ok(app)
}

fn offline_check(app: &App) -> Command {
    let mut command = app.isolated_cargo(&["check"]);
    command.env("CARGO_NET_OFFLINE", "true");
    command
}

/// Puts a good archive in the application's folder `upstream`, and returns that folder.
fn copy_archive(app: &App) -> Result<PathBuf> {
    let version = fork::pin(MAJOR)?.version;
    app.write(
        &format!("upstream/{}", version.archive_name()),
        fs::read(fetch(version, workspace::root())?)?,
    )?;
    Ok(app.path().join("upstream"))
}

fn cached_archive(app: &App) -> Result<Option<PathBuf>> {
    let name = fork::pin(MAJOR)?.version.archive_name();
    let registries = fs::read_dir(app.cargo_home().join("registry/cache"))?;
    Ok(registries
        .flatten()
        .map(|registry| registry.path().join(&name))
        .find(|path| path.exists()))
}
