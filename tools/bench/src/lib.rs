//! Runs a load on the device at hand, through the public API, and times it from outside.

pub mod bench;
mod busy;
mod busy_cores;
pub mod doctor;
mod frame_loop;
mod gpu;
mod neighbours;
mod second_window;
mod stopwatch;
mod strategy;
mod timestamps;
#[cfg_attr(not(target_os = "linux"), path = "no_virtual_display.rs")]
mod virtual_display;
mod window;

pub use frame_loop::run;
pub use gpu::{Gpu, Output};
pub use strategy::Strategy;
pub use virtual_display::VirtualDisplay;
pub use window::Window;
