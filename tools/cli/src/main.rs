//! `wgpu-latency --help` lists the commands.

use std::process::ExitCode;

use clap::Parser;

/// Replays, plots, measures and checks a wgpu game's frame latency.
#[derive(Parser)]
#[command(name = "wgpu-latency", version)]
enum Command {
    #[command(flatten)]
    Plain(wgpu_latency::Command),
    #[cfg(feature = "gpu")]
    Bench(wgpu_latency::bench::Args),
    #[cfg(feature = "gpu")]
    Doctor(wgpu_latency::doctor::Args),
}

fn main() -> ExitCode {
    #[cfg(carries_layer)]
    latency_rig::carry(include_bytes!(env!("CARRIED_LAYER")));
    wgpu_latency::to_the_end(|| match Command::parse() {
        Command::Plain(command) => command.run(),
        #[cfg(feature = "gpu")]
        Command::Bench(args) => wgpu_latency::bench::run(args),
        #[cfg(feature = "gpu")]
        Command::Doctor(args) => wgpu_latency::doctor::run(args),
    })
}
