//! Finds our state from hal's objects, which have no field for it.

use std::sync::Arc;

use parking_lot::Mutex;
use wgpu_hal_pacing::{SurfaceId, SwapchainId};

/// One device's latency state.
pub type Engine = wgpu_hal_pacing::Engine<wgpu_hal_pacing::System>;

/// Names one of hal's objects while it lives. wgpu keeps each in a box, so it never moves.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Address(usize);

impl Address {
    /// That of `object`.
    pub fn of<T: ?Sized>(object: &T) -> Self {
        Self(std::ptr::from_ref(object).addr())
    }
}

pub(crate) struct Device {
    pub device: Address,
    pub queue: Address,
    pub engine: Arc<Engine>,
}

pub(crate) struct Surface {
    pub address: Address,
    pub id: SurfaceId,
    pub swapchain: Option<(Arc<Engine>, SwapchainId)>,
}

/// No engine is called under either lock.
pub(crate) static DEVICES: Mutex<Vec<Device>> = Mutex::new(Vec::new());
pub(crate) static SURFACES: Mutex<Vec<Surface>> = Mutex::new(Vec::new());

fn engine(is_wanted: impl Fn(&Device) -> bool) -> Option<Arc<Engine>> {
    let devices = DEVICES.lock();
    let found = devices.iter().find(|device| is_wanted(device));
    found.map(|device| Arc::clone(&device.engine))
}

/// The latency state of a queue that has hooks.
pub fn engine_of_queue(queue: Address) -> Option<Arc<Engine>> {
    engine(|entry| entry.queue == queue)
}

pub(crate) fn engine_of_device(device: Address) -> Option<Arc<Engine>> {
    engine(|entry| entry.device == device)
}

/// Runs `work` on a surface's entry, which it makes if there is none.
pub(crate) fn with_surface<R>(address: Address, work: impl FnOnce(&mut Surface) -> R) -> R {
    let mut surfaces = SURFACES.lock();
    let place = surfaces.iter().position(|entry| entry.address == address);
    let place = place.unwrap_or_else(|| {
        surfaces.push(Surface {
            address,
            id: SurfaceId::fresh(),
            swapchain: None,
        });
        surfaces.len() - 1
    });
    work(&mut surfaces[place])
}

/// The swapchain of a surface that is configured with a device that has hooks.
pub(crate) fn swapchain(surface: Address) -> Option<(Arc<Engine>, SwapchainId)> {
    let surfaces = SURFACES.lock();
    let found = surfaces.iter().find(|entry| entry.address == surface);
    found?.swapchain.clone()
}
