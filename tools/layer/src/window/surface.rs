//! Surfaces. A virtual one never reaches the driver, and its window is never looked at.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering};

use ash::vk::Handle as _;
use ash::{khr, vk};
use latency_test_protocol::{Call, Display, Function, Handle, VIRTUAL_WINDOW_BIT};
use parking_lot::Mutex;

use crate::base::chain::{Chain, enumerate, enumerate_with, lists};
use crate::base::instance::Instance;
use crate::base::journal::COUNTS;
use crate::base::newer;
use crate::base::settings::config;
use crate::device::witness::Witness;

const FORMATS: [vk::Format; 4] = [
    vk::Format::B8G8R8A8_SRGB,
    vk::Format::B8G8R8A8_UNORM,
    vk::Format::R8G8B8A8_SRGB,
    vk::Format::R8G8B8A8_UNORM,
];
const PRESENT_MODES: [vk::PresentModeKHR; 3] = [
    vk::PresentModeKHR::FIFO,
    vk::PresentModeKHR::MAILBOX,
    vk::PresentModeKHR::IMMEDIATE,
];

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Real,
    Virtual,
}

/// The live X11 surfaces.
static SURFACES: Mutex<BTreeMap<vk::SurfaceKHR, Kind>> = Mutex::new(BTreeMap::new());

pub fn is_virtual(surface: vk::SurfaceKHR) -> bool {
    SURFACES.lock().get(&surface) == Some(&Kind::Virtual)
}

/// A handle that is never used again, and is no address that a driver could hand out.
pub fn virtual_handle<T: vk::Handle>() -> T {
    static NEXT: AtomicU64 = AtomicU64::new(0x7e57_0000_0000_0001);
    T::from_raw(NEXT.fetch_add(1, Ordering::Relaxed))
}

fn virtual_capabilities() -> vk::SurfaceCapabilitiesKHR {
    let square = |side| vk::Extent2D {
        width: side,
        height: side,
    };
    use vk::ImageUsageFlags as Usage;
    vk::SurfaceCapabilitiesKHR {
        min_image_count: 2,
        max_image_count: 8,
        // The swapchain decides the size.
        current_extent: square(u32::MAX),
        min_image_extent: square(1),
        max_image_extent: square(16384),
        max_image_array_layers: 1,
        supported_transforms: vk::SurfaceTransformFlagsKHR::IDENTITY,
        current_transform: vk::SurfaceTransformFlagsKHR::IDENTITY,
        supported_composite_alpha: vk::CompositeAlphaFlagsKHR::OPAQUE,
        supported_usage_flags: Usage::COLOR_ATTACHMENT
            | Usage::SAMPLED
            | Usage::TRANSFER_SRC
            | Usage::TRANSFER_DST,
    }
}

fn virtual_formats() -> [vk::SurfaceFormatKHR; 4] {
    FORMATS.map(|format| vk::SurfaceFormatKHR {
        format,
        color_space: vk::ColorSpaceKHR::SRGB_NONLINEAR,
    })
}

/// # Safety
/// `out` is valid, and `real` fills it in when it succeeds.
unsafe fn create(
    window: u32,
    out: *mut vk::SurfaceKHR,
    real: impl FnOnce() -> vk::Result,
) -> vk::Result {
    let is_real = window & VIRTUAL_WINDOW_BIT == 0 && config().display == Display::PassThrough;
    let result = if is_real { real() } else { vk::Result::SUCCESS };
    if result == vk::Result::SUCCESS {
        // SAFETY: the caller's promise.
        let surface = unsafe {
            if !is_real {
                *out = virtual_handle();
            }
            *out
        };
        SURFACES
            .lock()
            .insert(surface, if is_real { Kind::Real } else { Kind::Virtual });
        COUNTS.lock().surfaces += 1;
    }
    result
}

pub unsafe extern "system" fn create_xlib(
    instance: vk::Instance,
    info: *const vk::XlibSurfaceCreateInfoKHR<'_>,
    allocator: *const vk::AllocationCallbacks<'_>,
    out: *mut vk::SurfaceKHR,
) -> vk::Result {
    // SAFETY: Vulkan's contract.
    unsafe {
        create((*info).window as u32, out, || {
            (Instance::of(instance).xlib.create_xlib_surface_khr)(instance, info, allocator, out)
        })
    }
}

pub unsafe extern "system" fn create_xcb(
    instance: vk::Instance,
    info: *const vk::XcbSurfaceCreateInfoKHR<'_>,
    allocator: *const vk::AllocationCallbacks<'_>,
    out: *mut vk::SurfaceKHR,
) -> vk::Result {
    // SAFETY: Vulkan's contract.
    unsafe {
        create((*info).window, out, || {
            (Instance::of(instance).xcb.create_xcb_surface_khr)(instance, info, allocator, out)
        })
    }
}

pub unsafe extern "system" fn destroy(
    instance: vk::Instance,
    surface: vk::SurfaceKHR,
    allocator: *const vk::AllocationCallbacks<'_>,
) {
    let kind = SURFACES.lock().remove(&surface);
    COUNTS.lock().surfaces -= i64::from(kind.is_some());
    if kind != Some(Kind::Virtual) && !surface.is_null() {
        // SAFETY: the caller's arguments, unchanged.
        unsafe {
            (Instance::of(instance).surface.destroy_surface_khr)(instance, surface, allocator)
        };
    }
}

pub unsafe extern "system" fn support(
    adapter: vk::PhysicalDevice,
    family: u32,
    surface: vk::SurfaceKHR,
    out: *mut vk::Bool32,
) -> vk::Result {
    // SAFETY: Vulkan's contract.
    unsafe {
        if !is_virtual(surface) {
            return (Instance::of(adapter)
                .surface
                .get_physical_device_surface_support_khr)(
                adapter, family, surface, out
            );
        }
        *out = vk::TRUE;
    }
    vk::Result::SUCCESS
}

pub unsafe extern "system" fn capabilities(
    adapter: vk::PhysicalDevice,
    surface: vk::SurfaceKHR,
    out: *mut vk::SurfaceCapabilitiesKHR,
) -> vk::Result {
    let witness = Witness::begin(Function::GetPhysicalDeviceSurfaceCapabilitiesKHR, None);
    // SAFETY: Vulkan's contract.
    let result = witness.run(|| unsafe {
        if !is_virtual(surface) {
            return (Instance::of(adapter)
                .surface
                .get_physical_device_surface_capabilities_khr)(
                adapter, surface, out
            );
        }
        *out = virtual_capabilities();
        vk::Result::SUCCESS
    });
    witness.end(result, || Call::GetSurfaceCapabilities {
        surface: Handle::of(surface),
    })
}

pub unsafe extern "system" fn capabilities2(
    adapter: vk::PhysicalDevice,
    info: *const vk::PhysicalDeviceSurfaceInfo2KHR<'_>,
    out: *mut vk::SurfaceCapabilities2KHR<'_>,
) -> vk::Result {
    let function = Function::GetPhysicalDeviceSurfaceCapabilities2KHR;
    let witness = Witness::begin(function, None);
    // SAFETY: Vulkan's contract.
    let (instance, surface, out) = unsafe { (Instance::of(adapter), (*info).surface, &mut *out) };
    // SAFETY: Vulkan's contract.
    let mut chain = unsafe { Chain::read(function, out.p_next) };
    let enabled = lists(&instance.extensions, khr::get_surface_capabilities2::NAME);
    witness.require(
        enabled,
        "VK_KHR_get_surface_capabilities2 is used and not enabled",
    );
    let result = witness.run(|| {
        if is_virtual(surface) {
            out.surface_capabilities = virtual_capabilities();
            return vk::Result::SUCCESS;
        }
        chain.without(
            &[vk::StructureType::LATENCY_SURFACE_CAPABILITIES_NV],
            |p_next| {
                let mut drivers = vk::SurfaceCapabilities2KHR {
                    p_next: p_next.cast_mut(),
                    ..*out
                };
                // SAFETY: the caller's query, less what the layer answers itself.
                let result = unsafe {
                    (instance
                        .surface2
                        .get_physical_device_surface_capabilities2_khr)(
                        adapter, info, &mut drivers
                    )
                };
                out.surface_capabilities = drivers.surface_capabilities;
                result
            },
        )
    });
    let has_timing = config().present_timing && is_virtual(surface);
    newer::answer(&chain, has_timing, config().present_wait);
    if result == vk::Result::SUCCESS
        && let Some(latency) = chain.get_mut::<vk::LatencySurfaceCapabilitiesNV>()
    {
        let config = config();
        witness.require(
            config.low_latency.revision().is_some(),
            "VK_NV_low_latency2 is used and not offered",
        );
        let modes: Vec<_> = config
            .optimised_present_modes
            .into_iter()
            .map(Into::into)
            .collect();
        // SAFETY: Vulkan's contract.
        let _ = unsafe {
            enumerate(
                &modes,
                &mut latency.present_mode_count,
                latency.p_present_modes,
            )
        };
    }
    witness.end(result, || Call::GetSurfaceCapabilities2 {
        surface: Handle::of(surface),
        chain: chain.types(),
    })
}

pub unsafe extern "system" fn formats(
    adapter: vk::PhysicalDevice,
    surface: vk::SurfaceKHR,
    count: *mut u32,
    out: *mut vk::SurfaceFormatKHR,
) -> vk::Result {
    // SAFETY: Vulkan's contract.
    unsafe {
        if is_virtual(surface) {
            return enumerate(&virtual_formats(), count, out);
        }
        (Instance::of(adapter)
            .surface
            .get_physical_device_surface_formats_khr)(adapter, surface, count, out)
    }
}

pub unsafe extern "system" fn formats2(
    adapter: vk::PhysicalDevice,
    info: *const vk::PhysicalDeviceSurfaceInfo2KHR<'_>,
    count: *mut u32,
    out: *mut vk::SurfaceFormat2KHR<'_>,
) -> vk::Result {
    // SAFETY: Vulkan's contract.
    unsafe {
        if is_virtual((*info).surface) {
            return enumerate_with(&virtual_formats(), count, out, |slot, format| {
                (*slot).surface_format = format
            });
        }
        (Instance::of(adapter)
            .surface2
            .get_physical_device_surface_formats2_khr)(adapter, info, count, out)
    }
}

pub unsafe extern "system" fn present_modes(
    adapter: vk::PhysicalDevice,
    surface: vk::SurfaceKHR,
    count: *mut u32,
    out: *mut vk::PresentModeKHR,
) -> vk::Result {
    // SAFETY: Vulkan's contract.
    unsafe {
        if is_virtual(surface) {
            return enumerate(&PRESENT_MODES, count, out);
        }
        (Instance::of(adapter)
            .surface
            .get_physical_device_surface_present_modes_khr)(adapter, surface, count, out)
    }
}
