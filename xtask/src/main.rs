//! Project commands. `cargo xtask --help` lists them.

mod commands;
mod fork;
mod manifest;
mod workspace;

use clap::Parser;

use commands::{bump, diff};

/// Commands for working on the wgpu-hal fork and its shim.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Command {
    Diff(diff::Args),
    Bump(bump::Args),
}

fn main() -> anyhow::Result<()> {
    match Command::parse() {
        Command::Diff(args) => diff::run(args),
        Command::Bump(args) => bump::run(args),
    }
}
