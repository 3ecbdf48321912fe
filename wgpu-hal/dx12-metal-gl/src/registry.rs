//! Finds our state from hal's objects, which have no field for it.

use std::sync::Arc;

use parking_lot::Mutex;
use wgpu_hal_pacing::{SurfaceId, SwapchainId};

use crate::clock::FenceClock;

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

    /// The name of the window whose surface this is. It outlasts the window's swapchains.
    pub fn window(self) -> SurfaceId {
        SurfaceId::at(self.0)
    }
}

pub(crate) struct Device {
    pub device: Address,
    pub queue: Address,
    pub engine: Arc<Engine>,
    pub clock: Option<Arc<FenceClock>>,
}

/// A surface, for as long as it is configured with a device that has hooks.
pub(crate) struct Surface {
    pub address: Address,
    pub swapchain: (Arc<Engine>, SwapchainId),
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

/// The swapchain of a surface that is configured with a device that has hooks.
pub(crate) fn swapchain(surface: Address) -> Option<(Arc<Engine>, SwapchainId)> {
    let surfaces = SURFACES.lock();
    let found = surfaces.iter().find(|entry| entry.address == surface);
    Some(found?.swapchain.clone())
}
