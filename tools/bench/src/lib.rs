//! Runs a load on the device at hand, through the public API, and times it from outside.

mod busy;
mod frame_loop;
mod gpu;
mod gpu_times;
mod stopwatch;
mod strategy;
#[cfg_attr(not(target_os = "linux"), path = "no_virtual_display.rs")]
mod virtual_display;

pub use frame_loop::run;
pub use gpu::{Gpu, Output};
pub use strategy::Strategy;
pub use virtual_display::VirtualDisplay;
