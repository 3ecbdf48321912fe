//! The commands of `wgpu-latency`. `cargo xtask` runs the same code.

mod plot;
mod replay;
#[cfg(target_os = "linux")]
mod verify;

/// The commands that need no GPU code.
#[derive(clap::Subcommand)]
#[allow(missing_docs, reason = "each command's arguments carry its help")]
pub enum Command {
    Replay(replay::Args),
    Plot(plot::Args),
    #[cfg(target_os = "linux")]
    Verify(verify::Args),
}

impl Command {
    /// Runs it, and prints its results.
    pub fn run(self) -> anyhow::Result<()> {
        match self {
            Self::Replay(args) => replay::run(args),
            Self::Plot(args) => plot::run(args),
            #[cfg(target_os = "linux")]
            Self::Verify(args) => verify::run(args),
        }
    }
}
