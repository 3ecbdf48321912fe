//! Extensions and features. They are chosen before the application can say whether it wants low
//! latency, so they are enabled wherever they are supported.

use std::ffi::CStr;

use ash::{khr, nv, vk};
use wgpu_hal_pacing::Env;

use super::chain::Chain;
use super::timestamps;

/// A physical device, as hal sees it.
pub struct Adapter<'a> {
    /// The Vulkan loader.
    pub entry: &'a ash::Entry,
    /// The device's instance.
    pub instance: &'a ash::Instance,
    /// That instance's extensions.
    pub instance_extensions: &'a [&'static CStr],
    /// The instance's feature query, if it has one.
    pub properties2: Option<&'a khr::get_physical_device_properties2::Instance>,
    /// The physical device.
    pub raw: vk::PhysicalDevice,
    /// Whether hal enables timeline semaphores on it.
    pub timeline_semaphores: bool,
}

/// Adds what the query for a surface's low-latency present modes needs.
pub fn request_instance_extensions(entry: &ash::Entry, extensions: &mut Vec<&'static CStr>) {
    let name = khr::get_surface_capabilities2::NAME;
    if Env::get().disabled || !extensions.contains(&khr::surface::NAME) {
        return;
    }
    // SAFETY: an `Entry` keeps its library loaded, and this call takes no handle.
    let offered = unsafe { entry.enumerate_instance_extension_properties(None) };
    if revision(&offered.unwrap_or_default(), name) > 0 {
        add(extensions, name);
    }
}

/// What a physical device offers. A failed query counts as nothing offered.
#[derive(Default)]
pub(super) struct Support {
    pub low_latency_revision: u32,
    pub present_id: bool,
    pub present_wait: bool,
    /// The extension for calibrated timestamps.
    pub timestamps: Option<&'static CStr>,
}

impl Support {
    /// # Safety
    /// The adapter's handles must be alive.
    pub unsafe fn query(adapter: &Adapter<'_>) -> Self {
        // SAFETY: passed on to the caller.
        let offered = unsafe {
            adapter
                .instance
                .enumerate_device_extension_properties(adapter.raw)
        };
        let offered = offered.unwrap_or_default();
        let mut id = vk::PhysicalDevicePresentIdFeaturesKHR::default();
        let mut wait = vk::PhysicalDevicePresentWaitFeaturesKHR::default();
        let has_id = revision(&offered, khr::present_id::NAME) > 0;
        if let Some(properties2) = adapter.properties2.filter(|_| has_id) {
            let mut features = vk::PhysicalDeviceFeatures2::default().push_next(&mut id);
            if revision(&offered, khr::present_wait::NAME) > 0 {
                features = features.push_next(&mut wait);
            }
            // SAFETY: the handle is alive, and the chain has only structs that the device knows.
            unsafe { properties2.get_physical_device_features2(adapter.raw, &mut features) };
        }
        Self {
            low_latency_revision: revision(&offered, nv::low_latency2::NAME),
            present_id: id.present_id == vk::TRUE,
            present_wait: wait.present_wait == vk::TRUE,
            timestamps: (timestamps::EXTENSIONS.iter().map(|names| names.0))
                .find(|name| adapter.properties2.is_some() && revision(&offered, name) > 0),
        }
    }
}

/// Room for the feature structs that the fork adds to `VkDeviceCreateInfo`.
#[derive(Default)]
pub struct DeviceFeatures {
    id: vk::PhysicalDevicePresentIdFeaturesKHR<'static>,
    wait: vk::PhysicalDevicePresentWaitFeaturesKHR<'static>,
}

impl DeviceFeatures {
    /// Adds our extensions and features to those that hal and the user's callback chose. A feature
    /// struct that the user has chained already is switched on where it is.
    ///
    /// # Safety
    /// The adapter's handles must be alive, and `info`'s chain valid and writable.
    pub unsafe fn request<'a>(
        &'a mut self,
        adapter: &Adapter<'_>,
        extensions: &mut Vec<&'static CStr>,
        mut info: vk::DeviceCreateInfo<'a>,
    ) -> vk::DeviceCreateInfo<'a> {
        let presents = extensions.contains(&khr::swapchain::NAME)
            && adapter.instance_extensions.contains(&khr::surface::NAME);
        if Env::get().disabled || !adapter.timeline_semaphores {
            return info;
        }
        // SAFETY: passed on to the caller.
        let support = unsafe { Support::query(adapter) };
        if let Some(name) = support.timestamps {
            add(extensions, name);
        }
        if !presents || !support.present_id {
            return info;
        }
        let theirs = Chain::new(info.p_next);
        add(extensions, khr::present_id::NAME);
        self.id.present_id = vk::TRUE;
        // SAFETY: the chain is valid and writable, and `find` checks the struct's type.
        unsafe {
            match theirs.find::<vk::PhysicalDevicePresentIdFeaturesKHR<'_>>() {
                Some(id) => (*id.as_ptr()).present_id = vk::TRUE,
                None => info = info.push_next(&mut self.id),
            }
        }
        if support.present_wait {
            add(extensions, khr::present_wait::NAME);
            self.wait.present_wait = vk::TRUE;
            // SAFETY: as above.
            unsafe {
                match theirs.find::<vk::PhysicalDevicePresentWaitFeaturesKHR<'_>>() {
                    Some(wait) => (*wait.as_ptr()).present_wait = vk::TRUE,
                    None => info = info.push_next(&mut self.wait),
                }
            }
        }
        // Revision 1's timings call has another signature.
        if support.low_latency_revision >= 2 {
            add(extensions, nv::low_latency2::NAME);
        }
        info
    }
}

fn revision(offered: &[vk::ExtensionProperties], name: &CStr) -> u32 {
    let extension = offered
        .iter()
        .find(|e| e.extension_name_as_c_str() == Ok(name));
    extension.map_or(0, |extension| extension.spec_version)
}

fn add(extensions: &mut Vec<&'static CStr>, name: &'static CStr) {
    if !extensions.contains(&name) {
        extensions.push(name);
    }
}
