//! Keeps a device and its swapchains from being destroyed during one of our calls.

use std::sync::Arc;

use ash::vk;
use wgpu_hal_pacing::{Reason, SwapchainId};

use crate::driver::IdVersion;
use crate::sync::{Mutex, RwLock};

/// A handle that can be taken away. Its users never wait for it.
struct Revocable<T>(RwLock<Option<T>>);

impl<T: Copy> Revocable<T> {
    fn new(handle: T) -> Self {
        Self(RwLock::new(Some(handle)))
    }

    /// Runs `call` with the handle, unless it is revoked or about to be. `call` must be brief.
    fn with<R>(&self, call: impl FnOnce(T) -> R) -> Option<R> {
        let handle = self.0.try_read()?;
        handle.map(call)
    }

    /// Waits for the calls in progress, and allows no more.
    fn revoke(&self) -> Option<T> {
        self.0.write().take()
    }
}

#[derive(Clone)]
struct Swapchain {
    id: SwapchainId,
    ids: Option<IdVersion>,
    handle: Arc<Revocable<vk::SwapchainKHR>>,
}

/// A device and its swapchains. Each is alive during a call that is given its handle.
pub(crate) struct Handles {
    device: Revocable<vk::Device>,
    swapchains: Mutex<Vec<Swapchain>>,
}

impl Handles {
    /// # Safety
    /// `device` must live until [`Self::revoke_device`] returns.
    pub unsafe fn new(device: vk::Device) -> Arc<Self> {
        Arc::new(Self {
            device: Revocable::new(device),
            swapchains: Mutex::default(),
        })
    }

    /// # Safety
    /// `raw` must be this device's, and both must live until [`Self::revoke_swapchain`] returns.
    pub unsafe fn add_swapchain(
        &self,
        id: SwapchainId,
        raw: vk::SwapchainKHR,
        ids: Option<IdVersion>,
    ) {
        let handle = Arc::new(Revocable::new(raw));
        self.swapchains.lock().push(Swapchain { id, ids, handle });
    }

    pub fn with_device<R>(
        &self,
        call: impl FnOnce(vk::Device) -> Result<R, Reason>,
    ) -> Result<R, Reason> {
        self.device.with(call).unwrap_or(Err(Reason::DeviceGone))
    }

    pub fn with_swapchain<R>(
        &self,
        id: SwapchainId,
        call: impl FnOnce(vk::SwapchainKHR) -> R,
    ) -> Option<R> {
        self.swapchain(id)?.handle.with(call)
    }

    /// The kind of id that a swapchain's presents carry.
    pub fn id_version(&self, id: SwapchainId) -> Option<IdVersion> {
        self.swapchain(id)?.ids
    }

    fn swapchain(&self, id: SwapchainId) -> Option<Swapchain> {
        self.swapchains
            .lock()
            .iter()
            .find(|it| it.id == id)
            .cloned()
    }

    pub fn revoke_swapchain(&self, id: SwapchainId) {
        if let Some(swapchain) = self.swapchain(id) {
            swapchain.handle.revoke();
            self.swapchains.lock().retain(|it| it.id != id);
        }
    }

    /// Only the first call gets the handle.
    pub fn revoke_device(&self) -> Option<vk::Device> {
        self.device.revoke()
    }
}
