//! A Wayland compositor of one's own.

use std::os::unix::net::UnixStream;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;

use crate::{Running, system};

const SOCKET: &str = "wayland";
/// With this the headless output refreshes about every 17 ms, and without it every 25 ms.
const SETTINGS: &str = "[core]\nrepaint-window=16\n[shell]\npanel-position=none\n";
/// Only a hang takes this long.
const PATIENCE: Duration = Duration::from_secs(60);

/// A running headless Weston. Dropping it stops the compositor.
#[derive(Debug)]
pub struct Weston {
    _server: Running,
    folder: TempDir,
}

impl Weston {
    /// Starts it, and returns once it accepts clients.
    pub fn start() -> Result<Self> {
        let folder = TempDir::new()?;
        let [settings, log] = ["weston.ini", "log"].map(|name| folder.path().join(name));
        std::fs::write(&settings, SETTINGS)?;
        let mut server = Running::start(
            Command::new("weston")
                .args(["--backend=headless-backend.so", "--use-pixman"])
                .args(["--idle-time=0", &format!("--socket={SOCKET}")])
                .arg(format!("--config={}", settings.display()))
                .env("XDG_RUNTIME_DIR", folder.path())
                .stderr(std::fs::File::create(&log)?),
        )
        .context("cannot run weston: install weston")?;
        let accepts = || UnixStream::connect(folder.path().join(SOCKET)).is_ok();
        ensure!(
            server.wait_until(Some(PATIENCE), accepts),
            "Weston did not start:\n{}",
            std::fs::read_to_string(&log)?
        );
        Ok(Self {
            _server: server,
            folder,
        })
    }

    /// Makes `command` open its windows here, and draw them with the system's lavapipe or llvmpipe.
    /// conda-forge's lavapipe cannot present to Wayland.
    pub fn apply(&self, command: &mut Command) -> Result<()> {
        system::use_software_drivers(command)?;
        command
            .env("XDG_RUNTIME_DIR", self.folder.path())
            .env("WAYLAND_DISPLAY", SOCKET)
            .env_remove("WAYLAND_SOCKET")
            .env_remove("DISPLAY");
        Ok(())
    }
}
