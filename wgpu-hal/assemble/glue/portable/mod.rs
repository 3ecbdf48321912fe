//! Joins hal's dynamic layer to `wgpu-hal-portable`, which paces DX12, Metal and GL.
//!
//! The public names are for `wgpu-core-shim` only. Each is that back end or, in a build without it,
//! the no-op one.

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

#[cfg(portable)]
pub(crate) mod fence;
#[cfg(portable)]
mod queue;
pub(crate) mod surface;

/// Ends pacing on a device that is being dropped.
#[cfg(any(dx12, gles, metal))]
pub(crate) fn device_dropped(_device: &impl crate::Device) {
    #[cfg(portable)]
    wgpu_hal_portable::device_dropped(wgpu_hal_portable::Address::of(_device));
}

#[cfg(metal)]
impl Drop for crate::metal::Device {
    fn drop(&mut self) {
        device_dropped(self);
    }
}

#[cfg(not(portable))]
impl crate::DynOpenDevice {
    pub(crate) fn paced(self) -> Self {
        self
    }
}
