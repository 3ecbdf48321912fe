//! What a physical device appears to offer.

use std::ffi::{CStr, c_char};

use ash::{ext, khr, nv, vk};
use latency_test_protocol::{Call, Config, Function};

use crate::base::chain::{Chain, enumerate};
use crate::base::instance::Instance;
use crate::base::newer;
use crate::base::settings::config;
use crate::device::witness::Witness;

/// The layer's own extensions, which never reach the driver.
pub const EMULATED: [&CStr; 6] = [
    newer::TIMING_NAME,
    newer::ID_2_NAME,
    newer::WAIT_2_NAME,
    nv::low_latency2::NAME,
    khr::present_id::NAME,
    khr::present_wait::NAME,
];

/// Extensions that would hand the driver a virtual swapchain, or a second way to do the above.
const WITHHELD: [&CStr; 6] = [
    c"VK_KHR_swapchain_maintenance1",
    c"VK_KHR_shared_presentable_image",
    c"VK_EXT_swapchain_maintenance1",
    c"VK_EXT_display_control",
    c"VK_EXT_hdr_metadata",
    c"VK_GOOGLE_display_timing",
];

const TIMESTAMPS: [&CStr; 2] = [
    ext::calibrated_timestamps::NAME,
    khr::calibrated_timestamps::NAME,
];

fn offers_present_wait(config: &Config) -> bool {
    config.present_id && config.present_wait
}

fn offered(
    mut drivers: Vec<vk::ExtensionProperties>,
    config: &Config,
) -> Vec<vk::ExtensionProperties> {
    drivers.retain(|extension| {
        let name = extension.extension_name_as_c_str().unwrap_or_default();
        let hidden_timeline = name == khr::timeline_semaphore::NAME && !config.timeline_semaphores;
        let hidden_stamps = TIMESTAMPS.contains(&name) && !config.timestamps;
        !(EMULATED.contains(&name) || WITHHELD.contains(&name) || hidden_timeline || hidden_stamps)
    });
    let has_swapchain = drivers
        .iter()
        .any(|found| found.extension_name_as_c_str() == Ok(khr::swapchain::NAME));
    // Present timing needs this name for calibration, which an older driver lacks.
    let calibration = khr::calibrated_timestamps::NAME;
    drivers.retain(|it| !config.present_timing || it.extension_name_as_c_str() != Ok(calibration));
    let timed = config.present_timing.then_some(1);
    let added = [
        (newer::TIMING_NAME, timed),
        (newer::ID_2_NAME, timed),
        (newer::WAIT_2_NAME, timed.filter(|_| config.present_wait)),
        (calibration, timed),
        (
            khr::swapchain::NAME,
            (!has_swapchain).then_some(khr::swapchain::SPEC_VERSION),
        ),
        (nv::low_latency2::NAME, config.low_latency.revision()),
        (khr::present_id::NAME, config.present_id.then_some(1)),
        (
            khr::present_wait::NAME,
            offers_present_wait(config).then_some(1),
        ),
    ];
    drivers.extend(added.into_iter().filter_map(|(name, revision)| {
        vk::ExtensionProperties::default()
            .spec_version(revision?)
            .extension_name(name)
            .ok()
    }));
    drivers
}

pub unsafe extern "system" fn extensions(
    adapter: vk::PhysicalDevice,
    layer: *const c_char,
    count: *mut u32,
    out: *mut vk::ExtensionProperties,
) -> vk::Result {
    // SAFETY: Vulkan's contract.
    let below = unsafe { &Instance::of(adapter).below };
    if !layer.is_null() {
        // SAFETY: the caller's arguments, unchanged.
        return unsafe {
            (below.fp_v1_0().enumerate_device_extension_properties)(adapter, layer, count, out)
        };
    }
    let witness = Witness::begin(Function::EnumerateDeviceExtensionProperties, None);
    // SAFETY: Vulkan's contract.
    let result = witness.run(|| unsafe {
        match below.enumerate_device_extension_properties(adapter) {
            Ok(drivers) => enumerate(&offered(drivers, &config()), count, out),
            Err(error) => error,
        }
    });
    witness.end(result, || Call::EnumerateDeviceExtensions)
}

pub unsafe extern "system" fn features(
    adapter: vk::PhysicalDevice,
    out: *mut vk::PhysicalDeviceFeatures2<'_>,
) {
    let function = Function::GetPhysicalDeviceFeatures2;
    let witness = Witness::begin(function, None);
    // SAFETY: Vulkan's contract. A driver skips the structures that it does not know.
    let mut chain = unsafe {
        (Instance::of(adapter)
            .below
            .fp_v1_1()
            .get_physical_device_features2)(adapter, out);
        Chain::read(function, (*out).p_next)
    };
    let config = config();
    if let Some(features) = chain.get_mut::<vk::PhysicalDevicePresentIdFeaturesKHR>() {
        features.present_id = config.present_id.into();
    }
    if let Some(features) = chain.get_mut::<vk::PhysicalDevicePresentWaitFeaturesKHR>() {
        features.present_wait = offers_present_wait(&config).into();
    }
    newer::answer(&chain, config.present_timing, config.present_wait);
    if !config.timeline_semaphores {
        if let Some(features) = chain.get_mut::<vk::PhysicalDeviceTimelineSemaphoreFeatures>() {
            features.timeline_semaphore = vk::FALSE;
        }
        if let Some(features) = chain.get_mut::<vk::PhysicalDeviceVulkan12Features>() {
            features.timeline_semaphore = vk::FALSE;
        }
    }
    witness.end_void(|| Call::GetFeatures {
        chain: chain.types(),
    });
}

pub unsafe extern "system" fn properties(
    adapter: vk::PhysicalDevice,
    out: *mut vk::PhysicalDeviceProperties2<'_>,
) {
    let function = Function::GetPhysicalDeviceProperties2;
    let witness = Witness::begin(function, None);
    // SAFETY: Vulkan's contract.
    let mut chain = unsafe {
        (Instance::of(adapter)
            .below
            .fp_v1_1()
            .get_physical_device_properties2)(adapter, out);
        Chain::read(function, (*out).p_next)
    };
    if let Some(identity) = config().identity {
        // SAFETY: Vulkan's contract.
        unsafe { (*out).properties.driver_version = identity.version };
        if let Some(driver) = chain.get_mut::<vk::PhysicalDeviceDriverProperties>() {
            driver.driver_id = vk::DriverId::from_raw(identity.driver);
        }
    }
    witness.end_void(|| Call::GetProperties {
        chain: chain.types(),
    });
}

/// Adds the time domain of a virtual swapchain to those that the driver can read.
pub unsafe extern "system" fn time_domains(
    adapter: vk::PhysicalDevice,
    count: *mut u32,
    out: *mut vk::TimeDomainKHR,
) -> vk::Result {
    // SAFETY: Vulkan's contract. A driver with the KHR name has the older one too.
    unsafe {
        let query =
            (Instance::of(adapter).clocks).get_physical_device_calibrateable_time_domains_ext;
        let (mut domains, mut found) = (vec![vk::TimeDomainKHR::DEVICE; 16], 16);
        if let Err(error) = query(adapter, &mut found, domains.as_mut_ptr()).result() {
            return error;
        }
        domains.truncate(found as usize);
        domains.extend(config().present_timing.then_some(newer::SWAPCHAIN_LOCAL));
        enumerate(&domains, count, out)
    }
}

fn add_second_queue(family: &mut vk::QueueFamilyProperties) {
    if config().second_queue {
        family.queue_count = family.queue_count.max(2);
    }
}

pub unsafe extern "system" fn queue_families(
    adapter: vk::PhysicalDevice,
    count: *mut u32,
    out: *mut vk::QueueFamilyProperties,
) {
    // SAFETY: Vulkan's contract; the driver has written `count` elements.
    unsafe {
        (Instance::of(adapter)
            .below
            .fp_v1_0()
            .get_physical_device_queue_family_properties)(adapter, count, out);
        if !out.is_null() && *count > 0 {
            add_second_queue(&mut *out);
        }
    }
}

pub unsafe extern "system" fn queue_families2(
    adapter: vk::PhysicalDevice,
    count: *mut u32,
    out: *mut vk::QueueFamilyProperties2<'_>,
) {
    // SAFETY: Vulkan's contract; the driver has written `count` elements.
    unsafe {
        (Instance::of(adapter)
            .below
            .fp_v1_1()
            .get_physical_device_queue_family_properties2)(adapter, count, out);
        if !out.is_null() && *count > 0 {
            add_second_queue(&mut (*out).queue_family_properties);
        }
    }
}
