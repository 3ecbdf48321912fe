//! The hooks of a surface. They do nothing unless it is configured with a device that has hooks.

use std::sync::Arc;

use wgpu_hal_pacing::{FlipClock, PresentMode, SurfaceId, Swapchain, SwapchainId};

use crate::registry::{self, Address, SURFACES};

/// A surface has been made, perhaps where an earlier one lay. Hal does not say when one is dropped.
pub fn created(surface: Address) {
    SURFACES.lock().retain(|entry| entry.address != surface);
}

/// The window's name, which outlasts its swapchains.
pub fn id(surface: Address) -> SurfaceId {
    registry::with_surface(surface, |entry| entry.id)
}

/// The surface has a new swapchain of `device`.
pub fn configured(surface: Address, device: Address, mode: PresentMode, images: u32) {
    let Some(engine) = registry::engine_of_device(device) else {
        return;
    };
    let id = SwapchainId::fresh();
    let surface = registry::with_surface(surface, |entry| {
        entry.swapchain = Some((Arc::clone(&engine), id));
        entry.id
    });
    engine.add_swapchain(Swapchain {
        id,
        surface,
        mode,
        opted_in: false,
        refused: false,
        images,
        clock: FlipClock::BlockedCalls,
    });
}

/// The surface's swapchain, if it has one, is about to go.
pub fn retire(surface: Address) {
    if let Some((engine, id)) = registry::swapchain(surface) {
        registry::with_surface(surface, |entry| entry.swapchain = None);
        engine.remove_swapchain(id);
    }
}

/// Times `acquire`. Where the fork runs the frames itself, this may sleep first.
pub fn acquire<R>(surface: Address, acquire: impl FnOnce() -> R) -> R {
    let timed = registry::swapchain(surface)
        .and_then(|(engine, id)| Some((engine.before_acquire(id)?, engine, id)));
    let result = acquire();
    if let Some((start, engine, id)) = timed {
        engine.acquired(id, start);
    }
    result
}
