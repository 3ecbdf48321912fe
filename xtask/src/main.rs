//! Project commands. `cargo xtask --help` lists them.

mod aliases;
mod app;
mod commands;
mod fork;
mod install;
mod manifest;
mod process;
mod standalone;
mod workspace;

use clap::Parser;

use commands::{
    bump, check_cross, check_generated, check_install, diff, package, test_upstream, vendor,
};

/// Commands for working on the wgpu-hal fork and its shim.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Command {
    Diff(diff::Args),
    Vendor(vendor::Args),
    Package(package::Args),
    Bump(bump::Args),
    CheckGenerated(check_generated::Args),
    CheckInstall(check_install::Args),
    CheckCross(check_cross::Args),
    TestUpstream(test_upstream::Args),
}

fn main() -> anyhow::Result<()> {
    match Command::parse() {
        Command::Diff(args) => diff::run(args),
        Command::Vendor(args) => vendor::run(args),
        Command::Package(args) => package::run(args),
        Command::Bump(args) => bump::run(args),
        Command::CheckGenerated(args) => check_generated::run(args),
        Command::CheckInstall(args) => check_install::run(args),
        Command::CheckCross(args) => check_cross::run(args),
        Command::TestUpstream(args) => test_upstream::run(args),
    }
}
