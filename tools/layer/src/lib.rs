//! A Vulkan layer that emulates, witnesses and breaks the calls of a low-latency integration.
//!
//! It supplies VK_NV_low_latency2, present ids, present wait and a display on any driver, logs what
//! the application does with them, and injects faults. `latency-rig` loads and controls it, and
//! `docs/test-layer.md` is its manual.
//!
//! # Safety
//!
//! Each `extern "system"` function here stands in for the Vulkan command of the same name, and its
//! caller promises what that command's valid-usage rules require. The safety comments call this
//! "Vulkan's contract".

#![cfg(target_os = "linux")]

mod adapter;
mod announce;
mod batch;
mod chain;
mod clock;
mod control;
mod device;
mod dispatch;
mod display;
mod faults;
mod fence;
mod gpu;
mod images;
mod instance;
mod journal;
mod latency;
mod loader;
mod present;
mod queue;
mod reports;
mod semaphore;
mod sleeper;
mod surface;
mod swapchain;
mod witness;
