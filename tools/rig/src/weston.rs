//! A Wayland compositor of one's own.

use std::os::unix::net::UnixStream;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;

use crate::system;

const SOCKET: &str = "wayland";
/// With this the headless output refreshes about every 17 ms, and without it every 25 ms.
const SETTINGS: &str = "[core]\nrepaint-window=16\n[shell]\npanel-position=none\n";
/// Only a hang takes this long.
const PATIENCE: Duration = Duration::from_secs(60);

/// A running headless Weston. Dropping it stops the compositor.
#[derive(Debug)]
pub struct Weston {
    server: Child,
    folder: TempDir,
}

impl Weston {
    /// Starts it, and returns once it accepts clients.
    pub fn start() -> Result<Self> {
        let folder = TempDir::new()?;
        let [settings, log] = ["weston.ini", "log"].map(|name| folder.path().join(name));
        std::fs::write(&settings, SETTINGS)?;
        let server = Command::new("weston")
            .args(["--backend=headless-backend.so", "--use-pixman"])
            .args(["--idle-time=0", &format!("--socket={SOCKET}")])
            .arg(format!("--config={}", settings.display()))
            .env("XDG_RUNTIME_DIR", folder.path())
            .stdin(Stdio::null())
            .stderr(std::fs::File::create(&log)?)
            .spawn()
            .context("cannot run weston: install weston")?;
        let mut this = Self { server, folder };
        let start = Instant::now();
        while UnixStream::connect(this.folder.path().join(SOCKET)).is_err() {
            ensure!(
                this.server.try_wait()?.is_none() && start.elapsed() < PATIENCE,
                "Weston did not start:\n{}",
                std::fs::read_to_string(&log)?
            );
            std::thread::sleep(Duration::from_millis(10));
        }
        Ok(this)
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

impl Drop for Weston {
    fn drop(&mut self) {
        // Both fail only for a compositor that has ended already. Its clients end with it.
        let _ = self.server.kill();
        let _ = self.server.wait();
    }
}
