//! An X server of one's own.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use crate::child;

/// A running Xvfb on a free display. Dropping it stops the server.
#[derive(Debug)]
pub struct Xvfb {
    server: Child,
    display: String,
}

impl Xvfb {
    /// Starts a 1280×800 server, and returns once it accepts clients.
    pub fn start() -> Result<Self> {
        let mut server = Command::new("Xvfb")
            .args([
                "-displayfd",
                "1",
                "-screen",
                "0",
                "1280x800x24",
                "-nolisten",
                "tcp",
                "-noreset",
            ])
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .context("cannot run Xvfb: install xvfb")?;
        let output = server.stdout.take().expect("the output is piped");
        let mut this = Self {
            server,
            display: String::new(),
        };
        let mut number = String::new();
        BufReader::new(output).read_line(&mut number)?;
        ensure!(
            !number.trim().is_empty(),
            "Xvfb ended without opening a display"
        );
        this.display = format!(":{}", number.trim());
        Ok(this)
    }

    /// The value for `DISPLAY`.
    pub fn display(&self) -> &str {
        &self.display
    }

    /// Makes `command` open its windows here.
    pub fn apply(&self, command: &mut Command) {
        command
            .env("DISPLAY", &self.display)
            .env_remove("WAYLAND_DISPLAY")
            .env_remove("WAYLAND_SOCKET");
    }
}

impl Drop for Xvfb {
    fn drop(&mut self) {
        // Asked first, so that it removes its socket.
        // SAFETY: the child has not been waited for, so the id is still its own.
        unsafe { libc::kill(self.server.id() as i32, libc::SIGTERM) };
        child::wait_without_reaping(&self.server, Some(Duration::from_secs(2)));
        let _ = self.server.kill();
        let _ = self.server.wait();
    }
}
