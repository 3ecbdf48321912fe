//! What `DynSurface` calls in place of a surface's own methods.

use core::time::Duration;

#[cfg(dx12_metal_gl)]
use wgpu_hal_dx12_metal_gl::{pacing::PresentMode, surface as hooks, Address};

use crate::{AcquiredSurfaceTexture, Api, Surface, SurfaceConfiguration, SurfaceError};

type Device<S> = <<S as Surface>::A as Api>::Device;
type Fence<S> = <<S as Surface>::A as Api>::Fence;

/// # Safety
/// As for [`Surface::configure`].
pub(crate) unsafe fn configure<S: Surface>(
    surface: &S,
    device: &Device<S>,
    config: &SurfaceConfiguration,
) -> Result<(), SurfaceError> {
    #[cfg(dx12_metal_gl)]
    hooks::retire(Address::of(surface));
    // SAFETY: passed on to the caller.
    unsafe { surface.configure(device, config) }?;
    #[cfg(dx12_metal_gl)]
    {
        let mode = match config.present_mode {
            wgt::PresentMode::Fifo => PresentMode::Fifo,
            wgt::PresentMode::FifoRelaxed => PresentMode::FifoRelaxed,
            wgt::PresentMode::Immediate => PresentMode::Immediate,
            _ => PresentMode::Mailbox,
        };
        let images = config.maximum_frame_latency + 1;
        hooks::configured(Address::of(surface), Address::of(device), mode, images);
    }
    Ok(())
}

/// # Safety
/// As for [`Surface::unconfigure`].
pub(crate) unsafe fn unconfigure<S: Surface>(surface: &S, device: &Device<S>) {
    #[cfg(dx12_metal_gl)]
    hooks::retire(Address::of(surface));
    // SAFETY: passed on to the caller.
    unsafe { surface.unconfigure(device) }
}

/// # Safety
/// As for [`Surface::acquire_texture`].
pub(crate) unsafe fn acquire<S: Surface>(
    surface: &S,
    timeout: Option<Duration>,
    fence: &Fence<S>,
) -> Result<AcquiredSurfaceTexture<S::A>, SurfaceError> {
    // SAFETY: passed on to the caller.
    let acquire = || unsafe { surface.acquire_texture(timeout, fence) };
    #[cfg(dx12_metal_gl)]
    let acquire = || hooks::acquire(Address::of(surface), acquire);
    acquire()
}
