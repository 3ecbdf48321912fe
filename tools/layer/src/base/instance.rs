//! Instances.

use std::sync::Arc;

use ash::{ext, khr, vk};

use crate::base::loader::{Key, Registry};

pub static INSTANCES: Registry<Key, Instance> = Registry::new();

/// An instance, and the functions of whatever is below the layer.
pub struct Instance {
    pub lookup: vk::PFN_vkGetInstanceProcAddr,
    pub below: ash::Instance,
    pub surface: khr::surface::InstanceFn,
    pub surface2: khr::get_surface_capabilities2::InstanceFn,
    pub xlib: khr::xlib_surface::InstanceFn,
    pub xcb: khr::xcb_surface::InstanceFn,
    pub clocks: ext::calibrated_timestamps::InstanceFn,
    pub extensions: Vec<String>,
}

impl Instance {
    /// # Safety
    /// `object` is a live instance or physical device.
    pub unsafe fn of(object: impl vk::Handle) -> Arc<Self> {
        // SAFETY: the caller's promise.
        INSTANCES
            .get(unsafe { Key::of(object) })
            .expect("the instance was made through the layer")
    }
}
