//! Which functions the layer stands in for.

use std::ffi::{CStr, c_char};

use ash::vk;

use crate::base::instance::Instance;
use crate::device::Device;
use crate::entry::{adapter, devices, fences, instances, modelled_work, queues, semaphores};
use crate::window::{latency, present, surface, swapchain, timing};

/// Looks `$name` up in a table, having the compiler check each hook against Vulkan's signature.
macro_rules! table {
    ($name:expr; $($pattern:pat => $hook:path as $signature:ident,)*) => {
        match $name {
            $($pattern => {
                // SAFETY: whoever looks a function up casts it back to this signature.
                unsafe { std::mem::transmute::<vk::$signature, vk::PFN_vkVoidFunction>($hook) }
            })*
            _ => None,
        }
    };
}

fn instance_hook(name: &str) -> vk::PFN_vkVoidFunction {
    table! { name;
        "vkDestroyInstance" => instances::destroy as PFN_vkDestroyInstance,
        "vkCreateDevice" => devices::create as PFN_vkCreateDevice,
        "vkEnumerateDeviceExtensionProperties" => adapter::extensions as PFN_vkEnumerateDeviceExtensionProperties,
        "vkGetPhysicalDeviceFeatures2" | "vkGetPhysicalDeviceFeatures2KHR"
            => adapter::features as PFN_vkGetPhysicalDeviceFeatures2,
        "vkGetPhysicalDeviceProperties2" | "vkGetPhysicalDeviceProperties2KHR"
            => adapter::properties as PFN_vkGetPhysicalDeviceProperties2,
        "vkGetPhysicalDeviceQueueFamilyProperties"
            => adapter::queue_families as PFN_vkGetPhysicalDeviceQueueFamilyProperties,
        "vkGetPhysicalDeviceQueueFamilyProperties2" | "vkGetPhysicalDeviceQueueFamilyProperties2KHR"
            => adapter::queue_families2 as PFN_vkGetPhysicalDeviceQueueFamilyProperties2,
        "vkGetPhysicalDeviceCalibrateableTimeDomainsEXT" | "vkGetPhysicalDeviceCalibrateableTimeDomainsKHR"
            => adapter::time_domains as PFN_vkGetPhysicalDeviceCalibrateableTimeDomainsKHR,
        "vkCreateXlibSurfaceKHR" => surface::create_xlib as PFN_vkCreateXlibSurfaceKHR,
        "vkCreateXcbSurfaceKHR" => surface::create_xcb as PFN_vkCreateXcbSurfaceKHR,
        "vkDestroySurfaceKHR" => surface::destroy as PFN_vkDestroySurfaceKHR,
        "vkGetPhysicalDeviceSurfaceSupportKHR" => surface::support as PFN_vkGetPhysicalDeviceSurfaceSupportKHR,
        "vkGetPhysicalDeviceSurfaceCapabilitiesKHR"
            => surface::capabilities as PFN_vkGetPhysicalDeviceSurfaceCapabilitiesKHR,
        "vkGetPhysicalDeviceSurfaceCapabilities2KHR"
            => surface::capabilities2 as PFN_vkGetPhysicalDeviceSurfaceCapabilities2KHR,
        "vkGetPhysicalDeviceSurfaceFormatsKHR" => surface::formats as PFN_vkGetPhysicalDeviceSurfaceFormatsKHR,
        "vkGetPhysicalDeviceSurfaceFormats2KHR" => surface::formats2 as PFN_vkGetPhysicalDeviceSurfaceFormats2KHR,
        "vkGetPhysicalDeviceSurfacePresentModesKHR"
            => surface::present_modes as PFN_vkGetPhysicalDeviceSurfacePresentModesKHR,
    }
}

/// Device functions that exist only where the driver has them.
fn device_hook(name: &str) -> vk::PFN_vkVoidFunction {
    table! { name;
        "vkGetDeviceProcAddr" => get_device_proc_addr as PFN_vkGetDeviceProcAddr,
        "vkDestroyDevice" => devices::destroy as PFN_vkDestroyDevice,
        "vkDeviceWaitIdle" => queues::device_wait_idle as PFN_vkDeviceWaitIdle,
        "vkGetDeviceQueue" => queues::get as PFN_vkGetDeviceQueue,
        "vkGetDeviceQueue2" => queues::get2 as PFN_vkGetDeviceQueue2,
        "vkQueueSubmit" => queues::submit as PFN_vkQueueSubmit,
        "vkQueueSubmit2" | "vkQueueSubmit2KHR" => queues::submit2 as PFN_vkQueueSubmit2,
        "vkQueueWaitIdle" => queues::wait_idle as PFN_vkQueueWaitIdle,
        "vkBeginCommandBuffer" => modelled_work::begin_commands as PFN_vkBeginCommandBuffer,
        "vkCmdWriteTimestamp" => modelled_work::write_timestamp as PFN_vkCmdWriteTimestamp,
        "vkCreateSemaphore" => semaphores::create as PFN_vkCreateSemaphore,
        "vkDestroySemaphore" => semaphores::destroy as PFN_vkDestroySemaphore,
        "vkWaitSemaphores" | "vkWaitSemaphoresKHR" => semaphores::wait as PFN_vkWaitSemaphores,
        "vkSignalSemaphore" | "vkSignalSemaphoreKHR" => semaphores::signal as PFN_vkSignalSemaphore,
        "vkGetSemaphoreCounterValue" | "vkGetSemaphoreCounterValueKHR"
            => semaphores::counter as PFN_vkGetSemaphoreCounterValue,
        "vkCreateFence" => fences::create as PFN_vkCreateFence,
        "vkDestroyFence" => fences::destroy as PFN_vkDestroyFence,
        "vkResetFences" => fences::reset as PFN_vkResetFences,
        "vkGetFenceStatus" => fences::status as PFN_vkGetFenceStatus,
        "vkWaitForFences" => fences::wait as PFN_vkWaitForFences,
    }
}

fn swapchain_hook(name: &str) -> vk::PFN_vkVoidFunction {
    table! { name;
        "vkCreateSwapchainKHR" => swapchain::create as PFN_vkCreateSwapchainKHR,
        "vkDestroySwapchainKHR" => swapchain::destroy as PFN_vkDestroySwapchainKHR,
        "vkGetSwapchainImagesKHR" => swapchain::images as PFN_vkGetSwapchainImagesKHR,
        "vkAcquireNextImageKHR" => present::acquire as PFN_vkAcquireNextImageKHR,
        "vkAcquireNextImage2KHR" => present::acquire2 as PFN_vkAcquireNextImage2KHR,
        "vkQueuePresentKHR" => present::present as PFN_vkQueuePresentKHR,
    }
}

fn present_wait_hook(name: &str) -> vk::PFN_vkVoidFunction {
    table! { name;
        "vkWaitForPresentKHR" => present::wait as PFN_vkWaitForPresentKHR,
    }
}

/// Ash has no signatures to check these against.
fn timing_hook(name: &str) -> vk::PFN_vkVoidFunction {
    let hook: *const () = match name {
        "vkSetSwapchainPresentTimingQueueSizeEXT" => timing::set_queue_size as _,
        "vkGetSwapchainTimingPropertiesEXT" => timing::properties as _,
        "vkGetSwapchainTimeDomainPropertiesEXT" => timing::domains as _,
        "vkGetPastPresentationTimingEXT" => timing::past as _,
        "vkGetCalibratedTimestampsKHR" => timing::read_clocks as _,
        "vkWaitForPresent2KHR" => present::wait_2 as _,
        _ => return None,
    };
    // SAFETY: whoever looks a function up casts it back to its signature.
    unsafe { std::mem::transmute::<*const (), vk::PFN_vkVoidFunction>(hook) }
}

fn latency_hook(name: &str) -> vk::PFN_vkVoidFunction {
    table! { name;
        "vkSetLatencySleepModeNV" => latency::set_sleep_mode as PFN_vkSetLatencySleepModeNV,
        "vkLatencySleepNV" => latency::sleep as PFN_vkLatencySleepNV,
        "vkSetLatencyMarkerNV" => latency::set_marker as PFN_vkSetLatencyMarkerNV,
        "vkGetLatencyTimingsNV" => latency::timings as PFN_vkGetLatencyTimingsNV,
        "vkQueueNotifyOutOfBandNV" => latency::out_of_band as PFN_vkQueueNotifyOutOfBandNV,
    }
}

pub unsafe extern "system" fn get_instance_proc_addr(
    handle: vk::Instance,
    raw_name: *const c_char,
) -> vk::PFN_vkVoidFunction {
    // SAFETY: Vulkan's contract.
    let name = unsafe { CStr::from_ptr(raw_name) }.to_str().ok()?;
    let always = table! { name;
        "vkGetInstanceProcAddr" => get_instance_proc_addr as PFN_vkGetInstanceProcAddr,
        "vkCreateInstance" => instances::create as PFN_vkCreateInstance,
    };
    let always = always
        .or(swapchain_hook(name))
        .or(present_wait_hook(name))
        .or(latency_hook(name));
    if always.is_some() || handle == vk::Instance::null() {
        return always;
    }
    // SAFETY: Vulkan's contract.
    let below = unsafe { (Instance::of(handle).lookup)(handle, raw_name) }?;
    instance_hook(name).or(device_hook(name)).or(Some(below))
}

pub unsafe extern "system" fn get_device_proc_addr(
    handle: vk::Device,
    raw_name: *const c_char,
) -> vk::PFN_vkVoidFunction {
    // SAFETY: Vulkan's contract.
    let (device, name) = unsafe { (Device::of(handle), CStr::from_ptr(raw_name).to_str().ok()?) };
    let config = &device.config;
    let is_missing = |function: &latency_test_protocol::Function| {
        matches!(name.strip_prefix(function.name()), Some("" | "KHR"))
    };
    if config.missing_functions.iter().any(is_missing) {
        return None;
    }
    // An extension that is offered and not enabled still loads, so that its use can be reported.
    if let Some(hook) = latency_hook(name) {
        return config.low_latency.revision().map(|_| hook);
    }
    if let Some(hook) = present_wait_hook(name) {
        return config.present_wait.then_some(hook);
    }
    if let Some(hook) = timing_hook(name).filter(|_| config.present_timing) {
        return Some(hook);
    }
    if let Some(hook) = swapchain_hook(name) {
        return device.has(ash::khr::swapchain::NAME).then_some(hook);
    }
    // SAFETY: Vulkan's contract.
    let below = unsafe { (device.lookup)(handle, raw_name) }?;
    device_hook(name).or(Some(below))
}

const INTERFACE_VERSION: u32 = 2;

/// `VkNegotiateLayerInterface`.
#[repr(C)]
struct Negotiation {
    kind: u32,
    next: *mut std::ffi::c_void,
    version: u32,
    instance_lookup: vk::PFN_vkGetInstanceProcAddr,
    device_lookup: vk::PFN_vkGetDeviceProcAddr,
    physical_device_lookup: *const std::ffi::c_void,
}

#[unsafe(export_name = "vkNegotiateLoaderLayerInterfaceVersion")]
unsafe extern "system" fn negotiate(negotiation: *mut Negotiation) -> vk::Result {
    // SAFETY: the loader passes a structure for the layer to fill in.
    unsafe {
        if (*negotiation).version < INTERFACE_VERSION {
            return vk::Result::ERROR_INITIALIZATION_FAILED;
        }
        (*negotiation).version = INTERFACE_VERSION;
        (*negotiation).instance_lookup = get_instance_proc_addr;
        (*negotiation).device_lookup = get_device_proc_addr;
        (*negotiation).physical_device_lookup = std::ptr::null();
    }
    vk::Result::SUCCESS
}
