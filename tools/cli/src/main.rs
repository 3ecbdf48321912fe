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
    Bench(latency_bench::bench::Args),
    #[cfg(feature = "gpu")]
    Doctor(latency_bench::doctor::Args),
}

fn main() -> ExitCode {
    #[cfg(carries_layer)]
    latency_rig::carry(include_bytes!(env!("CARRIED_LAYER")));
    wgpu_latency::to_the_end(|| match Command::parse() {
        Command::Plain(command) => command.run(),
        #[cfg(feature = "gpu")]
        Command::Bench(args) => latency_bench::bench::run(args),
        #[cfg(feature = "gpu")]
        Command::Doctor(args) => latency_bench::doctor::run(args),
    })
}
