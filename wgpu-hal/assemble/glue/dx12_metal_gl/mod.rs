//! Joins hal's dynamic layer to `wgpu-hal-dx12-metal-gl`, which paces DX12, Metal and GL.
//!
//! The public names are for `wgpu-core-shim` only. Each is that back end or, in a build without it,
//! the no-op one.

#![cfg_attr(clippy, deny(clippy::all, clippy::undocumented_unsafe_blocks))]

#[cfg(dx12)]
pub use crate::api::Dx12;
#[cfg(gles)]
pub use crate::api::Gles;
#[cfg(metal)]
pub use crate::api::Metal;
#[cfg(not(dx12))]
pub use crate::api::Noop as Dx12;
#[cfg(not(gles))]
pub use crate::api::Noop as Gles;
#[cfg(not(metal))]
pub use crate::api::Noop as Metal;

#[cfg(all(dx12_metal_gl, dx12))]
mod dx12;
#[cfg(dx12_metal_gl)]
mod queue;
pub(crate) mod surface;

/// Ends pacing on a device that is being dropped.
#[cfg(any(dx12, gles, metal))]
pub(crate) fn device_dropped(_device: &impl crate::Device) {
    #[cfg(dx12_metal_gl)]
    wgpu_hal_dx12_metal_gl::device_dropped(wgpu_hal_dx12_metal_gl::Address::of(_device));
}

#[cfg(metal)]
impl Drop for crate::metal::Device {
    fn drop(&mut self) {
        device_dropped(self);
    }
}

#[cfg(not(dx12_metal_gl))]
impl crate::DynOpenDevice {
    pub(crate) fn paced(self) -> Self {
        self
    }
}
