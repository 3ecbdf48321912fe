//! `wgpu-latency verify`

use std::ffi::OsString;

use anyhow::Result;

/// Run a program on lavapipe under the test layer, and judge its Reflex integration.
#[derive(clap::Args)]
pub struct Args {
    /// Stop the program after this many seconds, if it has not ended
    #[arg(long, default_value_t = 30, value_parser = clap::value_parser!(u64).range(1..=86_400))]
    seconds: u64,
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "PROGRAM")]
    command: Vec<OsString>,
}

/// Says that it cannot run here.
#[cfg(not(target_os = "linux"))]
pub fn run(_: Args) -> Result<()> {
    anyhow::bail!("verify needs Linux, where the test layer runs")
}

/// Prints the report, and exits with 0 if it says `PASS`.
#[cfg(target_os = "linux")]
pub fn run(args: Args) -> Result<()> {
    use std::{process::Command, time::Duration};

    let (name, seconds) = (args.command[0].display(), args.seconds);
    eprintln!("Running {name} under the test layer for up to {seconds} s");
    let mut program = Command::new(&args.command[0]);
    program.args(&args.command[1..]);
    let report = crate::verify::run(program, Some(Duration::from_secs(args.seconds)))?;
    println!("{report}");
    std::process::exit(i32::from(!report.passed()))
}
