//! One module per command, each with its `Args` and its `run`.

pub mod bump;
pub mod check_api;
pub mod check_cross;
pub mod check_generated;
pub mod check_install;
pub mod check_publish;
pub mod diff;
pub mod launch;
pub mod package;
#[cfg(target_os = "linux")]
pub mod test;
pub mod test_upstream;
mod toolchain;
pub mod vendor;
#[cfg(target_os = "linux")]
mod wine;
