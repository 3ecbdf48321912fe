//! `cargo xtask demo`: low latency off and on, in a window or on the virtual display.

#![forbid(unsafe_code)]

mod app;
mod headless;
mod hud;
mod renderer;

use clap::Parser;
use winit::event_loop::EventLoop;

/// Shows what low latency does: in a window, or with no display as figures side by side.
#[derive(Parser)]
#[command(bin_name = "cargo xtask demo")]
struct Args {
    /// Use the virtual display even if there is a real one
    #[arg(long)]
    headless: bool,
}

fn main() -> anyhow::Result<()> {
    // The headless demo starts itself again, so it must be decided on before anything is printed.
    match (!Args::parse().headless).then(EventLoop::new) {
        Some(Ok(event_loop)) => app::run(event_loop),
        Some(Err(_)) | None => headless::run(),
    }
}
