//! The interface between the Vulkan loader and a layer, which ash does not describe.

use std::collections::BTreeMap;
use std::ffi::{CStr, CString, c_char, c_void};
use std::sync::Arc;

use ash::vk;
use parking_lot::RwLock;

use crate::base::chain::Chain;

/// `VK_LAYER_LINK_INFO`.
const LINK_INFO: u32 = 0;

/// The start of `VkLayerInstanceCreateInfo` and `VkLayerDeviceCreateInfo`.
#[repr(C)]
struct CreateInfo {
    kind: vk::StructureType,
    next: *const c_void,
    function: u32,
    link: *const Link,
}

/// `VkLayerInstanceLink` or `VkLayerDeviceLink`: how to reach the layer or driver below.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Link {
    next: *const Link,
    pub instance_lookup: vk::PFN_vkGetInstanceProcAddr,
    /// An instance's link has another function here.
    pub device_lookup: Option<vk::PFN_vkGetDeviceProcAddr>,
}

/// Takes this layer's link from a creation chain, and leaves the next for the layer below.
pub fn take_link(chain: &Chain, kind: vk::StructureType) -> Link {
    // SAFETY: the loader made these structures, and expects each layer to advance the list.
    unsafe {
        let info = chain
            .all::<CreateInfo>(kind)
            .find(|&info| (*info).function == LINK_INFO);
        let info = info.expect("the loader links every layer");
        let link = *(*info).link;
        (*info).link = link.next;
        link
    }
}

/// Makes a lookup for ash's tables that also finds a core function under its extension's name.
pub fn with_aliases(
    lookup: impl Fn(*const c_char) -> vk::PFN_vkVoidFunction,
) -> impl Fn(&CStr) -> *const c_void {
    move |name| {
        let alias = || {
            lookup(
                CString::new([name.to_bytes(), b"KHR"].concat())
                    .ok()?
                    .as_ptr(),
            )
        };
        lookup(name.as_ptr())
            .or_else(alias)
            .map_or(std::ptr::null(), |function| function as _)
    }
}

/// The loader's dispatch pointer, which an instance or a device shares with its children.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[repr(transparent)]
pub struct Key(usize);

impl Key {
    /// # Safety
    /// `object` is a live dispatchable handle.
    pub unsafe fn of(object: impl vk::Handle) -> Self {
        // SAFETY: a dispatchable object starts with that pointer.
        unsafe { *(object.as_raw() as *const Self) }
    }

    pub fn address(self) -> u64 {
        self.0 as u64
    }
}

/// The layer's state for each live object of one kind.
pub struct Registry<K, V>(RwLock<BTreeMap<K, Arc<V>>>);

impl<K: Ord, V> Registry<K, V> {
    pub const fn new() -> Self {
        Self(RwLock::new(BTreeMap::new()))
    }

    pub fn insert(&self, key: K, value: Arc<V>) {
        self.0.write().insert(key, value);
    }

    pub fn get(&self, key: K) -> Option<Arc<V>> {
        self.0.read().get(&key).cloned()
    }

    pub fn remove(&self, key: K) -> Option<Arc<V>> {
        self.0.write().remove(&key)
    }

    pub fn all(&self) -> Vec<Arc<V>> {
        self.0.read().values().cloned().collect()
    }
}
