//! The DX12, Metal and GL side of the `wgpu-hal` fork: hooks that tell [`pacing`] of submits,
//! acquires and presents, and a GPU clock made of fences. It knows nothing of wgpu. The fork
//! supplies the [`Fence`]s, or on GL the context to make them in.
//!
//! This crate is the private ground between the fork and `wgpu-core-shim`, and changes freely.
//! Applications use the shim.

#![deny(unsafe_code)]

mod clock;
mod fence;
#[cfg(not(target_family = "wasm"))]
pub mod gl;
mod queue;
mod registry;
pub mod surface;

pub use fence::{Buffers, Fence, Fences, poll};
pub use queue::{QueueHooks, device_dropped};
pub use registry::{Address, Engine, engine_of_queue};
pub use wgpu_hal_pacing as pacing;
