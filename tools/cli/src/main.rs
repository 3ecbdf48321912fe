//! `wgpu-latency --help` lists the commands.

use std::process::ExitCode;

use clap::Parser;

/// Replays, plots, measures and checks a wgpu game's frame latency.
#[derive(Parser)]
#[command(name = "wgpu-latency", version)]
enum Command {
    Replay(wgpu_latency::replay::Args),
    Plot(wgpu_latency::plot::Args),
    Verify(wgpu_latency::verify_command::Args),
    #[cfg(feature = "gpu")]
    Bench(wgpu_latency::bench::Args),
    #[cfg(feature = "gpu")]
    Doctor(wgpu_latency::doctor::Args),
}

fn main() -> ExitCode {
    #[cfg(carries_layer)]
    latency_rig::carry(include_bytes!(env!("CARRIED_LAYER")));
    // A reader that has left, as `head` does, ends the program quietly.
    sigpipe::reset();
    let outcome = match Command::parse() {
        Command::Replay(args) => wgpu_latency::replay::run(args),
        Command::Plot(args) => wgpu_latency::plot::run(args),
        Command::Verify(args) => wgpu_latency::verify_command::run(args),
        #[cfg(feature = "gpu")]
        Command::Bench(args) => wgpu_latency::bench::run(args),
        #[cfg(feature = "gpu")]
        Command::Doctor(args) => wgpu_latency::doctor::run(args),
    };
    // One message, with no backtrace.
    if let Err(error) = outcome {
        eprintln!("Error: {error:#}");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}
