//! Creates and destroys instances.

use std::ffi::CStr;
use std::sync::Arc;

use ash::{ext, khr, vk};
use latency_test_protocol::{Call, Function};

use crate::base::chain::{Chain, array, extension_names};
use crate::base::instance::{INSTANCES, Instance};
use crate::base::journal::{COUNTS, TOTALS};
use crate::base::loader::{Key, take_link, with_aliases};
use crate::device::witness::Witness;

const VALIDATION_LIBRARY: &str = "libVkLayer_khronos_validation";

pub unsafe extern "system" fn create(
    info: *const vk::InstanceCreateInfo<'_>,
    allocator: *const vk::AllocationCallbacks<'_>,
    out: *mut vk::Instance,
) -> vk::Result {
    let function = Function::CreateInstance;
    let witness = Witness::begin(function, None);
    // SAFETY: Vulkan's contract.
    let (chain, extensions) = unsafe {
        let names = array(
            (*info).pp_enabled_extension_names,
            (*info).enabled_extension_count,
        );
        (
            Chain::read(function, (*info).p_next),
            extension_names(function, names),
        )
    };
    let lookup = take_link(&chain, vk::StructureType::LOADER_INSTANCE_CREATE_INFO).instance_lookup;
    // SAFETY: the arguments are the caller's, and global functions load without an instance.
    let result = witness.run(|| unsafe {
        let global =
            ash::EntryFnV1_0::load(with_aliases(|name| match CStr::from_ptr(name).to_bytes() {
                b"vkCreateInstance" => lookup(vk::Instance::null(), name),
                _ => None,
            }));
        (global.create_instance)(info, allocator, out)
    });
    if result == vk::Result::SUCCESS {
        // SAFETY: the call succeeded, so `out` holds a live instance that `lookup` serves.
        unsafe {
            let handle = *out;
            let load = with_aliases(|name| lookup(handle, name));
            let instance = Instance {
                lookup,
                below: ash::Instance::load_with(&load, handle),
                surface: khr::surface::InstanceFn::load(&load),
                surface2: khr::get_surface_capabilities2::InstanceFn::load(&load),
                xlib: khr::xlib_surface::InstanceFn::load(&load),
                xcb: khr::xcb_surface::InstanceFn::load(&load),
                clocks: ext::calibrated_timestamps::InstanceFn::load(&load),
                extensions: extensions.clone(),
            };
            INSTANCES.insert(Key::of(handle), Arc::new(instance));
        }
        COUNTS.lock().instances += 1;
        let validated = validation_is_above(lookup);
        let mut totals = TOTALS.lock();
        totals.instances += 1;
        totals.validated_instances += u64::from(validated);
    }
    witness.end(result, || Call::CreateInstance {
        extensions,
        chain: chain.types(),
    })
}

/// Whether the validation layer is loaded, and is not what `below` leads to.
fn validation_is_above(below: vk::PFN_vkGetInstanceProcAddr) -> bool {
    let maps = std::fs::read_to_string("/proc/self/maps").unwrap_or_default();
    let ranges: Vec<_> = maps
        .lines()
        .filter(|line| line.contains(VALIDATION_LIBRARY))
        .filter_map(|line| {
            let (start, end) = line.split(' ').next()?.split_once('-')?;
            Some(usize::from_str_radix(start, 16).ok()?..usize::from_str_radix(end, 16).ok()?)
        })
        .collect();
    !ranges.is_empty() && !ranges.iter().any(|range| range.contains(&(below as usize)))
}

pub unsafe extern "system" fn destroy(
    handle: vk::Instance,
    allocator: *const vk::AllocationCallbacks<'_>,
) {
    let witness = Witness::begin(Function::DestroyInstance, None);
    // SAFETY: Vulkan's contract; the loader does not pass a null instance down.
    unsafe {
        if let Some(instance) = INSTANCES.remove(Key::of(handle)) {
            (instance.below.fp_v1_0().destroy_instance)(handle, allocator);
            COUNTS.lock().instances -= 1;
        }
    }
    witness.end_void(|| Call::DestroyInstance);
}
