//! Runs programs and tests under the test layer. `docs/test-layer.md` is the manual.
//!
//! - [`isolated`] runs a test in a process of its own, under the layer and Khronos validation.
//! - [`Launch`] puts any other process under the layer.
//! - [`Layer`] controls the layer from inside such a process, and [`VirtualWindow`] gives that
//!   process something to present to.
//! - [`system`] finds what all this needs.

#![cfg(target_os = "linux")]

mod compare;
mod files;
mod harness;
mod launch;
mod layer;
mod running;
pub mod system;
mod terminal;
mod validation;
mod weston;
mod window;
mod xvfb;

pub use compare::{first_difference, normalised};
pub use files::{carry, layer_library};
pub use harness::{Options, isolated, try_isolated};
pub use latency_test_protocol::*;
pub use launch::{Driver, Launch};
pub use layer::Layer;
pub use running::Running;
pub use weston::Weston;
pub use window::VirtualWindow;
pub use xvfb::Xvfb;
