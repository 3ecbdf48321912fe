//! The commands that are programs of their own, so that each builds only what it needs.

use std::ffi::OsString;

use anyhow::Result;

use crate::{process::cargo, workspace};

#[derive(clap::Args)]
#[command(disable_help_flag = true)]
pub struct Args {
    /// Passed on to the program
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    arguments: Vec<OsString>,
}

pub fn demo(args: Args) -> Result<()> {
    #[cfg(target_os = "linux")]
    crate::packages::install(latency_rig::system::Task::Demo)?;
    let demo = "--package latency-examples --bin demo --no-default-features";
    run(&format!("--profile demo {demo}"), args)
}

pub fn bench(args: Args) -> Result<()> {
    if !args.arguments.iter().any(|word| word == "--compositors") {
        return tool("bench", args);
    }
    #[cfg(target_os = "linux")]
    {
        let words = [OsString::new()].into_iter().chain(args.arguments);
        crate::compositors::bench::run(clap::Parser::parse_from(words))
    }
    #[cfg(not(target_os = "linux"))]
    anyhow::bail!("the compositors need Linux")
}

/// A command of `wgpu-latency` that opens a device.
pub fn tool(command: &str, mut args: Args) -> Result<()> {
    args.arguments.insert(0, command.into());
    run("--release --package wgpu-latency", args)
}

/// One that does not.
pub fn tool_without_wgpu(command: &str, mut args: Args) -> Result<()> {
    args.arguments.insert(0, command.into());
    run("--quiet --package wgpu-latency --no-default-features", args)
}

pub fn sweep(args: Args) -> Result<()> {
    run("--release --package latency-sim --bin sweep", args)
}

pub fn soak(args: Args) -> Result<()> {
    let soak = "--package latency-tests --bin soak --no-default-features --features programs";
    run(&format!("--release {soak}"), args)
}

fn run(cargo_flags: &str, args: Args) -> Result<()> {
    let status = cargo()
        .args(["run", "--manifest-path"])
        .arg(workspace::root().join("Cargo.toml"))
        .args(cargo_flags.split(' '))
        .arg("--")
        .args(args.arguments)
        .status()?;
    // The program has said what went wrong.
    std::process::exit(status.code().unwrap_or(1))
}
