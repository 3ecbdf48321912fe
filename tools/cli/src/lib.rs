//! The commands of `wgpu-latency`. `cargo xtask` runs the same code.

#[cfg(feature = "gpu")]
pub mod bench;
pub mod capture;
#[cfg(feature = "gpu")]
pub mod device;
#[cfg(feature = "gpu")]
pub mod doctor;
mod plot;
mod replay;
mod trace;
#[cfg(target_os = "linux")]
pub mod verify;
#[path = "verify/command.rs"]
mod verify_command;

use std::path::Path;
use std::process::ExitCode;

pub use plot::plot;

/// The commands that need no GPU code.
#[derive(clap::Subcommand)]
#[allow(missing_docs, reason = "each command's arguments carry its help")]
pub enum Command {
    Replay(replay::Args),
    Plot(plot::Args),
    Verify(verify_command::Args),
}

impl Command {
    /// Runs it, and prints its results.
    pub fn run(self) -> anyhow::Result<()> {
        match self {
            Self::Replay(args) => replay::run(args),
            Self::Plot(args) => plot::run(args),
            Self::Verify(args) => verify_command::run(args),
        }
    }
}

/// Runs a command as a program should: an error is one message with no backtrace, and a reader that
/// has left, as `head` does, ends the program quietly.
pub fn to_the_end(command: impl FnOnce() -> anyhow::Result<()>) -> ExitCode {
    sigpipe::reset();
    match command() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("Error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

/// Says that `path` is being read, if that will take some seconds.
fn announce_if_large(path: &Path) {
    if let Ok(mebibytes @ 100..) = path.metadata().map(|file| file.len() >> 20) {
        eprintln!("Reading {} ({mebibytes} MiB)", path.display());
    }
}
