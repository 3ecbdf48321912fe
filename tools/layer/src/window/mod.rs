//! Surfaces and swapchains, and all that is done with them.

pub mod display;
pub mod images;
pub mod latency;
pub mod present;
pub mod reports;
pub mod surface;
pub mod swapchain;
pub mod timing;
