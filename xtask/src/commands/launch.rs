//! `cargo xtask demo`, `bench`, `soak` and `sweep`: programs of their own, built with optimisation.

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
    let demo = ["--package", "latency-examples", "--bin", "demo"];
    run(&[&demo[..], &["--no-default-features"]].concat(), args)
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

/// A command of `wgpu-latency` that needs wgpu, which xtask itself does not build.
pub fn tool(command: &str, mut args: Args) -> Result<()> {
    args.arguments.insert(0, command.into());
    run(&["--package", "wgpu-latency"], args)
}

pub fn sweep(args: Args) -> Result<()> {
    run(&["--package", "latency-sim", "--bin", "sweep"], args)
}

pub fn soak(args: Args) -> Result<()> {
    let one_major = ["--no-default-features", "--features", "programs"];
    let soak = ["--package", "latency-tests", "--bin", "soak"];
    run(&[&soak[..], &one_major].concat(), args)
}

fn run(program: &[&str], args: Args) -> Result<()> {
    let status = cargo()
        .args(["run", "--release", "--manifest-path"])
        .arg(workspace::root().join("Cargo.toml"))
        .args(program)
        .arg("--")
        .args(args.arguments)
        .status()?;
    // The program has said what went wrong.
    std::process::exit(status.code().unwrap_or(1))
}
