//! One module per command, each with its `Args` and its `run`.

pub mod bump;
pub mod diff;
