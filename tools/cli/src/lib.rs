//! The commands of `wgpu-latency`.

#[cfg(feature = "gpu")]
pub mod bench;
pub mod capture;
#[cfg(feature = "gpu")]
pub mod device;
#[cfg(feature = "gpu")]
pub mod doctor;
pub mod plot;
pub mod replay;
mod trace;
#[cfg(target_os = "linux")]
pub mod verify;
#[path = "verify/command.rs"]
pub mod verify_command;

pub use plot::plot;
