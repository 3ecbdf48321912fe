//! `wgpu-latency --help` lists the commands.

use clap::Parser;

/// Replays, plots, measures and checks a wgpu game's frame latency.
#[derive(Parser)]
#[command(version)]
enum Command {
    #[command(flatten)]
    Plain(wgpu_latency::Command),
}

fn main() -> anyhow::Result<()> {
    match Command::parse() {
        Command::Plain(command) => command.run(),
    }
}
