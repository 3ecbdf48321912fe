//! Creates and destroys devices.

use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Once};

use ash::{khr, nv, vk};
use latency_test_protocol::{Call, Config, Features, Function, Handle, Sleep};
use parking_lot::Mutex;

use crate::base::chain::{Chain, array, extension_names, lists};
use crate::base::instance::Instance;
use crate::base::journal::COUNTS;
use crate::base::loader::{Key, take_link, with_aliases};
use crate::base::newer;
use crate::base::settings::config;
use crate::device::gpu::ModelledGpu;
use crate::device::queue::Queues;
use crate::device::witness::Witness;
use crate::device::{DEVICES, Device};
use crate::entry::adapter::EMULATED;
use crate::window::swapchain::Swapchain;

fn enabled_features(chain: &Chain) -> Features {
    let on = |flag: Option<vk::Bool32>| flag == Some(vk::TRUE);
    Features {
        timeline_semaphore: on(chain
            .get::<vk::PhysicalDeviceTimelineSemaphoreFeatures>()
            .map(|f| f.timeline_semaphore))
            || on(chain
                .get::<vk::PhysicalDeviceVulkan12Features>()
                .map(|f| f.timeline_semaphore)),
        present_id: on(chain
            .get::<vk::PhysicalDevicePresentIdFeaturesKHR>()
            .map(|f| f.present_id)),
        present_wait: on(chain
            .get::<vk::PhysicalDevicePresentWaitFeaturesKHR>()
            .map(|f| f.present_wait)),
    }
}

fn check_prerequisites(
    witness: &Witness,
    extensions: &[String],
    features: Features,
    config: &Config,
) {
    let latency = lists(extensions, nv::low_latency2::NAME);
    let id = lists(extensions, khr::present_id::NAME);
    let wait = lists(extensions, khr::present_wait::NAME);
    let rules = [
        (
            latency,
            id && features.present_id,
            "VK_NV_low_latency2 needs VK_KHR_present_id and its feature",
        ),
        (
            latency,
            features.timeline_semaphore,
            "VK_NV_low_latency2 needs timeline semaphores",
        ),
        (wait, id, "VK_KHR_present_wait needs VK_KHR_present_id"),
        (
            id,
            lists(extensions, khr::swapchain::NAME),
            "VK_KHR_present_id needs VK_KHR_swapchain",
        ),
        (
            features.present_id,
            id,
            "the presentId feature needs VK_KHR_present_id",
        ),
        (
            features.present_wait,
            wait,
            "the presentWait feature needs VK_KHR_present_wait",
        ),
        (
            features.timeline_semaphore,
            config.timeline_semaphores,
            "timeline semaphores are enabled and not offered",
        ),
    ];
    for (applies, met, rule) in rules {
        witness.require(!applies || met, rule);
    }
}

pub unsafe extern "system" fn create(
    adapter: vk::PhysicalDevice,
    info: *const vk::DeviceCreateInfo<'_>,
    allocator: *const vk::AllocationCallbacks<'_>,
    out: *mut vk::Device,
) -> vk::Result {
    let function = Function::CreateDevice;
    let witness = Witness::begin(function, None);
    // SAFETY: Vulkan's contract.
    let (instance, info) = unsafe { (Instance::of(adapter), *info) };
    // SAFETY: Vulkan's contract.
    let (chain, names, mut queues, families) = unsafe {
        (
            Chain::read(function, info.p_next),
            array(
                info.pp_enabled_extension_names,
                info.enabled_extension_count,
            ),
            array(info.p_queue_create_infos, info.queue_create_info_count).to_vec(),
            instance
                .below
                .get_physical_device_queue_family_properties(adapter),
        )
    };
    // SAFETY: Vulkan's contract.
    let extensions = unsafe { extension_names(function, names) };
    let (config, features) = (config(), enabled_features(&chain));
    check_prerequisites(&witness, &extensions, features, &config);

    let is_emulated = |name: &str| {
        (EMULATED.iter())
            .chain(
                config
                    .present_timing
                    .then_some(&khr::calibrated_timestamps::NAME),
            )
            .any(|ours| ours.to_bytes() == name.as_bytes())
    };
    let named = names.iter().zip(&extensions);
    let drivers: Vec<_> = named
        .filter(|(_, name)| !is_emulated(name))
        .map(|(&pointer, _)| pointer)
        .collect();
    let shares_queue = config.second_queue && families[0].queue_count == 1;
    for queue in queues
        .iter_mut()
        .filter(|queue| shares_queue && queue.queue_family_index == 0)
    {
        queue.queue_count = 1;
    }
    let link = take_link(&chain, vk::StructureType::LOADER_DEVICE_CREATE_INFO);
    let emulated_features = [
        vk::StructureType::PHYSICAL_DEVICE_PRESENT_ID_FEATURES_KHR,
        vk::StructureType::PHYSICAL_DEVICE_PRESENT_WAIT_FEATURES_KHR,
        newer::TIMING_FEATURES,
        newer::ID_2_FEATURES,
        newer::WAIT_2_FEATURES,
    ];
    let result = witness.run(|| {
        if config.sleep == Sleep::Refused && lists(&extensions, nv::low_latency2::NAME) {
            return vk::Result::ERROR_EXTENSION_NOT_PRESENT;
        }
        chain.without(&emulated_features, |p_next| {
            let info = vk::DeviceCreateInfo { p_next, ..info }
                .enabled_extension_names(&drivers)
                .queue_create_infos(&queues);
            // SAFETY: the caller's request, less what the layer supplies itself.
            unsafe { (instance.below.fp_v1_0().create_device)(adapter, &info, allocator, out) }
        })
    });

    let mut handle = vk::Device::null();
    if result == vk::Result::SUCCESS {
        let lookup = link.device_lookup.expect("the loader links every layer");
        // SAFETY: the call succeeded, so `out` holds a live device that `lookup` serves.
        unsafe {
            handle = *out;
            let load = with_aliases(|name| lookup(handle, name));
            let kind = instance
                .below
                .get_physical_device_properties(adapter)
                .device_type;
            let device = Device {
                lookup,
                below: ash::Device::load_with(&load, handle),
                swapchain: khr::swapchain::DeviceFn::load(&load),
                features,
                memory: instance
                    .below
                    .get_physical_device_memory_properties(adapter),
                submits_block: kind == vk::PhysicalDeviceType::CPU,
                queues: Queues::new(shares_queue),
                semaphores: Mutex::default(),
                acquire_fences: Mutex::default(),
                gpu: config.modelled_gpu.map(|_| ModelledGpu::start()),
                sleeper: Arc::default(),
                work: Mutex::default(),
                extensions: extensions.clone(),
                config,
                lost: AtomicBool::new(false),
                settled: Once::new(),
            };
            DEVICES.insert(Key::of(handle), Arc::new(device));
        }
        COUNTS.lock().devices += 1;
    }
    witness.end(result, || Call::CreateDevice {
        device: Handle::of(handle),
        extensions,
        chain: chain.types(),
        features,
    })
}

pub unsafe extern "system" fn destroy(
    handle: vk::Device,
    allocator: *const vk::AllocationCallbacks<'_>,
) {
    let witness = Witness::begin(Function::DestroyDevice, None);
    // SAFETY: Vulkan's contract; the loader does not pass a null device down.
    let (key, device) = unsafe { (Key::of(handle), Device::of(handle)) };
    device.sleeper.stop();
    device.finish_work();
    if let Some(gpu) = &device.gpu {
        gpu.stop();
    }
    for leaked in Swapchain::all()
        .iter()
        .filter(|swapchain| Arc::ptr_eq(&swapchain.device, &device))
    {
        witness.require(false, "the device still has a swapchain");
        leaked.dismantle();
    }
    // A racing `lose_all` must not reach the driver after this.
    device.settled.call_once(|| ());
    DEVICES.remove(key);
    witness.end_void(|| Call::DestroyDevice {
        device: Handle::of(handle),
    });
    // SAFETY: Vulkan's contract, and the layer's threads have ended.
    unsafe { (device.below.fp_v1_0().destroy_device)(handle, allocator) };
    COUNTS.lock().devices -= 1;
}
