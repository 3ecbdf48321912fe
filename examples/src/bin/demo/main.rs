//! `cargo xtask demo`: low latency off and on, in a window or offscreen.

#![forbid(unsafe_code)]

mod app;
mod headless;
mod hud;
mod renderer;
mod screen;

use winit::event_loop::EventLoop;

const HELP: &str = "\
Shows what low latency does: in a window, or with no display as figures side by side.

Usage: cargo xtask demo [--headless]

  --headless  Open no window, even if there is a display";

fn main() -> anyhow::Result<()> {
    match std::env::args().nth(1).as_deref() {
        None => EventLoop::new().map_or_else(|_| headless::run(), app::run),
        Some("--headless") => headless::run(),
        Some("--help" | "-h") => {
            println!("{HELP}");
            Ok(())
        }
        Some(other) => anyhow::bail!("there is no option {other}\n\n{HELP}"),
    }
}
