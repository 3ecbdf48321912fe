//! Project commands. `cargo xtask --help` lists them.

mod aliases;
mod app;
mod commands;
#[cfg(target_os = "linux")]
mod compositors;
mod fork;
mod install;
mod manifest;
#[cfg(target_os = "linux")]
mod packages;
mod process;
mod standalone;
mod workspace;

use clap::Parser;

use commands::{
    bump, check_api, check_cross, check_generated, check_install, check_publish, diff, launch,
    package, test_upstream, vendor,
};

/// Commands for working on the wgpu-hal fork and its shim.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Command {
    /// Show low latency off and on, in a window or with --headless.
    Demo(launch::Args),
    #[cfg(target_os = "linux")]
    Test(commands::test::Args),
    /// Measure latency and frame rate on the device at hand, or with --compositors under those.
    Bench(launch::Args),
    /// Measure off, NVIDIA Reflex and the software pacer in a window, and print a bug report.
    Doctor(launch::Args),
    /// Check in the simulator that pacing is never worse than off, over many random set-ups.
    Sweep(launch::Args),
    /// Run recorded frame times through the pacer, off and on, in a model.
    Replay(launch::Args),
    /// Draw and compare the logs that WGPU_LOW_LATENCY_LOG or PresentMon writes.
    Plot(launch::Args),
    /// Run a program on lavapipe under the test layer, and judge its Reflex integration.
    Verify(launch::Args),
    /// Run 100,000 frames, and fail unless memory, threads and Vulkan objects stay flat.
    Soak(launch::Args),
    Diff(diff::Args),
    Vendor(vendor::Args),
    Package(package::Args),
    Bump(bump::Args),
    CheckApi(check_api::Args),
    CheckGenerated(check_generated::Args),
    CheckInstall(check_install::Args),
    CheckCross(check_cross::Args),
    CheckPublish(check_publish::Args),
    TestUpstream(test_upstream::Args),
}

fn main() -> anyhow::Result<()> {
    match Command::parse() {
        Command::Demo(args) => launch::demo(args),
        #[cfg(target_os = "linux")]
        Command::Test(args) => commands::test::run(args),
        Command::Bench(args) => launch::bench(args),
        Command::Doctor(args) => launch::tool("doctor", args),
        Command::Sweep(args) => launch::sweep(args),
        Command::Replay(args) => launch::tool_without_wgpu("replay", args),
        Command::Plot(args) => launch::tool_without_wgpu("plot", args),
        Command::Verify(args) => launch::tool_without_wgpu("verify", args),
        Command::Soak(args) => launch::soak(args),
        Command::Diff(args) => diff::run(args),
        Command::Vendor(args) => vendor::run(args),
        Command::Package(args) => package::run(args),
        Command::Bump(args) => bump::run(args),
        Command::CheckApi(args) => check_api::run(args),
        Command::CheckGenerated(args) => check_generated::run(args),
        Command::CheckInstall(args) => check_install::run(args),
        Command::CheckCross(args) => check_cross::run(args),
        Command::CheckPublish(args) => check_publish::run(args),
        Command::TestUpstream(args) => test_upstream::run(args),
    }
}
