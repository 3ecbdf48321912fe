//! Installs the system packages that the demo and the tests need.

use std::process::Command;

use anyhow::{Context, Result};
use latency_rig::system::{CONDA_STAMP, Task, conda_folder, has_program};

use crate::{process::Run, workspace};

const CONDA_PACKAGES: [&str; 2] = ["vulkan-validation-layers", "mesa-lavapipe"];

/// Says what is missing, and then installs it if that takes no password.
pub fn install(task: Task) -> Result<()> {
    let _lock = installation_lock()?;
    let packages = task.missing();
    if !packages.is_empty() {
        eprintln!("Installing with apt, as root: {}", packages.join(" "));
        if let Err(error) = apt_install(&packages) {
            eprintln!("{error:#}");
        }
    }
    task.check()?;
    if task == Task::Tests
        && let Err(error) = install_conda_pair()
    {
        eprintln!("Going on with the system's lavapipe and validation layer: {error:#}");
    }
    Ok(())
}

/// Keeps other processes from installing at the same time.
fn installation_lock() -> Result<std::fs::File> {
    std::fs::create_dir_all(workspace::target())?;
    let file = std::fs::File::create(workspace::target().join("install.lock"))?;
    file.lock()?;
    Ok(file)
}

fn apt_install(packages: &[&str]) -> Result<()> {
    let apt = apt_command().context("apt cannot be run here without a password")?;
    let apt = |arguments: &[&str]| {
        Command::new(apt[0])
            .args(&apt[1..])
            .args(arguments)
            .succeeds()
            .map(drop)
    };
    // One unreachable source fails the update, and need not fail the installation.
    if let Err(error) = apt(&["update"]) {
        eprintln!("{error:#}");
    }
    apt(&[&["install", "-y", "--no-install-recommends"], packages].concat())
}

/// How to run apt without being asked for a password, if that can be done.
fn apt_command() -> Option<&'static [&'static str]> {
    const WITH_SUDO: &[&str] = &[
        "sudo",
        "-n",
        "env",
        "DEBIAN_FRONTEND=noninteractive",
        "apt-get",
        "-qq",
    ];
    if !has_program("apt-get") {
        return None;
    }
    if rustix::process::geteuid().is_root() {
        return Some(&WITH_SUDO[2..]);
    }
    Command::new("sudo")
        .args(["-n", "true"])
        .succeeds()
        .is_ok()
        .then_some(WITH_SUDO)
}

fn install_conda_pair() -> Result<()> {
    let Some(folder) = conda_folder().filter(|_| has_program("micromamba")) else {
        return Ok(());
    };
    if folder.join(CONDA_STAMP).exists() {
        return Ok(());
    }
    eprintln!(
        "Installing {} from conda-forge into {}",
        CONDA_PACKAGES.join(" and "),
        folder.display()
    );
    if folder.exists() {
        std::fs::remove_dir_all(&folder)?;
    }
    Command::new("micromamba")
        .args([
            "create",
            "--yes",
            "--quiet",
            "--override-channels",
            "--channel",
            "conda-forge",
            "--prefix",
        ])
        .arg(&folder)
        .args(CONDA_PACKAGES)
        .succeeds()?;
    Ok(std::fs::write(folder.join(CONDA_STAMP), "")?)
}
