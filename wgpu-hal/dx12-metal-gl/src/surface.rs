//! The hooks of a surface. They do nothing unless it is configured with a device that has hooks.

use std::sync::Arc;

use wgpu_hal_pacing::{FlipClock, PresentMode, Swapchain, SwapchainId};

use crate::registry::{self, Address, SURFACES};

/// The surface has a new swapchain of `device`.
pub fn configured(surface: Address, device: Address, mode: PresentMode, images: u32) {
    let Some(engine) = registry::engine_of_device(device) else {
        return;
    };
    let id = SwapchainId::fresh();
    retire(surface);
    SURFACES.lock().push(registry::Surface {
        address: surface,
        swapchain: (Arc::clone(&engine), id),
    });
    engine.add_swapchain(Swapchain {
        id,
        surface: surface.window(),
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
        SURFACES.lock().retain(|entry| entry.address != surface);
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

#[cfg(test)]
mod tests {
    use wgpu_hal_pacing::Reason;

    use super::*;
    use crate::QueueHooks;

    #[test]
    fn nothing_is_kept_of_a_surface_that_is_no_longer_configured() {
        let objects = [0_u8; 2];
        let [device, surface] = objects.each_ref().map(Address::of);
        let _hooks = QueueHooks::new(device, device, Err(Reason::NotVulkan));
        let entries = || {
            SURFACES
                .lock()
                .iter()
                .filter(|s| s.address == surface)
                .count()
        };
        (0..2).for_each(|_| configured(surface, device, PresentMode::Fifo, 3));
        assert_eq!(entries(), 1);
        retire(surface);
        assert_eq!(entries(), 0);
    }
}
