//! An X server of one's own.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

use crate::Running;

/// A running Xvfb on a free display. Dropping it stops the server.
#[derive(Debug)]
pub struct Xvfb {
    _server: Running,
    display: String,
}

impl Xvfb {
    /// Starts a 1280×800 server, and returns once it accepts clients.
    pub fn start() -> Result<Self> {
        let mut server = Running::start(
            Command::new("Xvfb")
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
                .stdout(Stdio::piped())
                .stderr(Stdio::null()),
        )
        .context("cannot run Xvfb: install xvfb")?;
        let output = server.stdout().expect("the output is piped");
        let mut number = String::new();
        BufReader::new(output).read_line(&mut number)?;
        ensure!(
            !number.trim().is_empty(),
            "Xvfb ended without opening a display"
        );
        Ok(Self {
            _server: server,
            display: format!(":{}", number.trim()),
        })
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
