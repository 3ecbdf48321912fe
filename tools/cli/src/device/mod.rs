//! Runs a load on the device at hand, through the public API, and times it from outside.

pub(crate) mod adapter;
pub(crate) mod busy;
pub(crate) mod busy_cores;
pub(crate) mod frame_loop;
pub(crate) mod gpu;
pub(crate) mod neighbours;
pub(crate) mod second_window;
pub(crate) mod stopwatch;
pub(crate) mod strategy;
pub(crate) mod timestamps;
#[cfg_attr(not(target_os = "linux"), path = "no_virtual_display.rs")]
pub(crate) mod virtual_display;
pub(crate) mod wait;
pub(crate) mod window;

pub use frame_loop::run;
pub use gpu::{Gpu, Output};
pub use strategy::Strategy;
pub use virtual_display::VirtualDisplay;
pub use window::Window;
