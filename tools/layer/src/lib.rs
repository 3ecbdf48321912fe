//! A Vulkan layer that emulates, witnesses and breaks the calls of a low-latency integration.
//!
//! It supplies VK_NV_low_latency2, present ids, present wait and a display on any driver, logs what
//! the application does with them, and injects faults. `latency-rig` loads and controls it, and
//! `docs/test-layer.md` is its manual.
//!
//! Each folder uses only those before it: `base`, `device`, `window`, `entry`.
//!
//! # Safety
//!
//! Each `extern "system"` function here stands in for the Vulkan command of the same name, and its
//! caller promises what that command's valid-usage rules require. The safety comments call this
//! "Vulkan's contract".

#![cfg(target_os = "linux")]

mod base;
mod device;
mod entry;
mod window;
