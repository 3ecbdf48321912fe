//! What the test layer and the programs that drive it say to each other.
//!
//! The layer is a shared library with its own copy of the standard library, so everything crosses
//! as JSON: [`Config`] through the environment, [`Request`]s through one exported function, and
//! [`Record`]s through log files.

mod config;
mod control;
mod event;
mod fault;
pub mod model;
mod time;
mod values;

pub use config::*;
pub use control::*;
pub use event::*;
pub use fault::*;
pub use time::*;
pub use values::*;
