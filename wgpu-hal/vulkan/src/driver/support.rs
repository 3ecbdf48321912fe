//! What a physical device offers us, less what is known not to work.

use std::ffi::CStr;

use ash::{ext, khr, nv, vk};
use wgpu_hal_pacing::Reason;

use super::newer;
use super::quirks::{Avoid, Host};

/// This extension's two names, each with its query for time domains and its read. EXT is first
/// because older layers and capture tools know only that one.
pub(super) const CALIBRATED_TIMESTAMPS: [(&CStr, &CStr, &CStr); 2] = [
    (
        ext::calibrated_timestamps::NAME,
        c"vkGetPhysicalDeviceCalibrateableTimeDomainsEXT",
        c"vkGetCalibratedTimestampsEXT",
    ),
    (
        khr::calibrated_timestamps::NAME,
        c"vkGetPhysicalDeviceCalibrateableTimeDomainsKHR",
        c"vkGetCalibratedTimestampsKHR",
    ),
];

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
    /// The width of this process's pointers.
    pub pointer_bits: u32,
}

/// The extensions to use. A failed query counts as nothing offered.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Support {
    /// The revision of `VK_NV_low_latency2`.
    pub reflex: Result<u32, Reason>,
    pub present_id: bool,
    pub present_wait: bool,
    /// These three need a flag on each swapchain. The second versions are used only for present
    /// timing, or where the first present wait is missing.
    pub present_id_2: bool,
    pub present_wait_2: bool,
    pub present_timing: bool,
    /// The extension for calibrated timestamps.
    pub timestamps: Option<&'static CStr>,
}

impl Support {
    pub fn none(reason: Reason) -> Self {
        Self {
            reflex: Err(reason),
            present_id: false,
            present_wait: false,
            present_id_2: false,
            present_wait_2: false,
            present_timing: false,
            timestamps: None,
        }
    }

    /// # Safety
    /// The adapter's handles must be alive.
    pub unsafe fn query(adapter: &Adapter<'_>) -> Self {
        // SAFETY: passed on to the caller.
        let offered =
            unsafe { (adapter.instance).enumerate_device_extension_properties(adapter.raw) };
        let offered = offered.unwrap_or_default();
        let has = |name: &CStr| revision(&offered, name) > 0;
        let mut id = vk::PhysicalDevicePresentIdFeaturesKHR::default();
        let mut wait = vk::PhysicalDevicePresentWaitFeaturesKHR::default();
        let (mut id_2, mut wait_2) = <(newer::Id2Features, newer::Wait2Features)>::default();
        let mut timing = newer::TimingFeatures::default();
        let all: [(_, &mut dyn vk::ExtendsPhysicalDeviceFeatures2); 5] = [
            (khr::present_id::NAME, &mut id),
            (khr::present_wait::NAME, &mut wait),
            (newer::PRESENT_ID_2, &mut id_2),
            (newer::PRESENT_WAIT_2, &mut wait_2),
            (newer::PRESENT_TIMING, &mut timing),
        ];
        let known = all.into_iter().filter(|(name, _)| has(name));
        let mut features = known.fold(vk::PhysicalDeviceFeatures2::default(), |all, (_, one)| {
            all.push_next(one)
        });
        if let Some(properties2) = adapter.properties2.filter(|_| !features.p_next.is_null()) {
            // SAFETY: the handle is alive, and the chain has only structs that the device knows.
            unsafe { properties2.get_physical_device_features2(adapter.raw, &mut features) };
        }
        // SAFETY: passed on to the caller.
        let host = unsafe { host(adapter, has(khr::driver_properties::NAME)) };
        let takes_ids = host.quirks().all(|quirk| quirk != Avoid::PresentIds);
        let present_id = id.present_id == vk::TRUE && takes_ids;
        let present_wait = present_id && wait.present_wait == vk::TRUE;
        let asks_surfaces =
            (adapter.instance_extensions).contains(&khr::get_surface_capabilities2::NAME);
        let takes_newer = host.quirks().all(|quirk| quirk != Avoid::NewerPresents);
        let has_id_2 = id_2.enabled == vk::TRUE && takes_newer && asks_surfaces;
        let present_timing =
            has_id_2 && timing.enabled == vk::TRUE && has(khr::calibrated_timestamps::NAME);
        let present_wait_2 =
            has_id_2 && wait_2.enabled == vk::TRUE && (present_timing || !present_wait);
        let avoided = host.quirks().find_map(|quirk| match quirk {
            Avoid::Reflex(reason) => Some(reason),
            Avoid::PresentIds | Avoid::NewerPresents => None,
        });
        let mut timestamps = CALIBRATED_TIMESTAMPS.iter().map(|names| names.0);
        Self {
            reflex: match revision(&offered, nv::low_latency2::NAME) {
                0 => Err(Reason::NoExtension),
                // Its timings call has another signature.
                1 => Err(Reason::OldExtension),
                _ if !present_id => Err(Reason::NoPresentId),
                revision => avoided.map_or(Ok(revision), Err),
            },
            present_id,
            present_wait,
            present_id_2: present_wait_2 || present_timing,
            present_wait_2,
            present_timing,
            timestamps: timestamps.find(|name| adapter.properties2.is_some() && has(name)),
        }
    }

    /// Without the extensions that need a flag on each swapchain.
    pub fn without_newer(self) -> Self {
        Self {
            present_id_2: false,
            present_wait_2: false,
            present_timing: false,
            ..self
        }
    }

    pub fn extensions(&self) -> impl Iterator<Item = &'static CStr> {
        let names = [
            self.timestamps,
            self.present_id.then_some(khr::present_id::NAME),
            self.present_wait.then_some(khr::present_wait::NAME),
            self.present_id_2.then_some(newer::PRESENT_ID_2),
            self.present_wait_2.then_some(newer::PRESENT_WAIT_2),
            self.present_timing.then_some(newer::PRESENT_TIMING),
            self.present_timing
                .then_some(khr::calibrated_timestamps::NAME),
            self.reflex.is_ok().then_some(nv::low_latency2::NAME),
        ];
        names.into_iter().flatten()
    }
}

/// # Safety
/// The adapter's handles must be alive, and `names_itself` true only with `VK_KHR_driver_properties`.
unsafe fn host(adapter: &Adapter<'_>, names_itself: bool) -> Host {
    let mut host = Host {
        driver: None,
        version: 0,
        pointer_bits: adapter.pointer_bits,
    };
    if let Some(properties2) = adapter.properties2.filter(|_| names_itself) {
        let mut driver = vk::PhysicalDeviceDriverProperties::default();
        let mut all = vk::PhysicalDeviceProperties2::default().push_next(&mut driver);
        // SAFETY: the handle is alive, and the device knows the struct.
        unsafe { properties2.get_physical_device_properties2(adapter.raw, &mut all) };
        host.version = all.properties.driver_version;
        host.driver = Some(driver.driver_id);
    }
    host
}

/// The time domains that a device with the extensions in `enabled` can read.
///
/// # Safety
/// The adapter's handles must be alive, and it must offer those extensions.
pub(super) unsafe fn time_domains(
    adapter: &Adapter<'_>,
    enabled: &[&CStr],
) -> Vec<vk::TimeDomainKHR> {
    type Query = Option<vk::PFN_vkGetPhysicalDeviceCalibrateableTimeDomainsKHR>;
    let names = (CALIBRATED_TIMESTAMPS.iter()).find(|names| enabled.contains(&names.0));
    let mut domains = vec![vk::TimeDomainKHR::DEVICE; 16];
    let mut count = domains.len() as u32;
    // SAFETY: the name is that of a function of that type, and the array has `count` elements.
    let result = names.and_then(|(_, name, _)| unsafe {
        let address =
            (adapter.entry).get_instance_proc_addr(adapter.instance.handle(), name.as_ptr());
        let query = std::mem::transmute::<vk::PFN_vkVoidFunction, Query>(address)?;
        Some(query(adapter.raw, &mut count, domains.as_mut_ptr()))
    });
    domains.truncate(match result {
        Some(vk::Result::SUCCESS) => count as usize,
        _ => 0,
    });
    domains
}

/// Zero if it is not offered.
pub(super) fn revision(offered: &[vk::ExtensionProperties], name: &CStr) -> u32 {
    let extension = offered
        .iter()
        .find(|e| e.extension_name_as_c_str() == Ok(name));
    extension.map_or(0, |extension| extension.spec_version)
}
