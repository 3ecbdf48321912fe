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

#[cfg(not(portable))]
impl crate::DynOpenDevice {
    pub(crate) fn paced(self) -> Self {
        self
    }
}
