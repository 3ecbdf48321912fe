//! Makes instances and devices with our extensions. Those are chosen before the application can
//! say whether it wants low latency, so a driver that refuses one is asked again without it.

use std::cell::Cell;
use std::ffi::{CStr, c_char};

use ash::prelude::VkResult;
use ash::{khr, vk};
use wgpu_hal_pacing::{Env, Reason};

use super::chain::Chain;
use super::newer;
use super::support::{Adapter, Support, revision};

thread_local! {
    /// What this thread's latest device got. Hal makes the device's hooks straight afterwards, in a
    /// function whose signature is public.
    static GRANTED: Cell<Option<(vk::Device, Support)>> = const { Cell::new(None) };
}

/// `vkCreateInstance`, with what the query for a surface's low-latency present modes needs.
///
/// # Safety
/// `info` must be valid, and `extensions` the ones that it enables. Ours is added to them.
pub unsafe fn create_instance(
    entry: &ash::Entry,
    extensions: &mut Vec<&'static CStr>,
    info: &vk::InstanceCreateInfo<'_>,
) -> VkResult<ash::Instance> {
    let name = khr::get_surface_capabilities2::NAME;
    let is_wanted = !Env::get().disabled
        && extensions.contains(&khr::surface::NAME)
        && !extensions.contains(&name);
    // SAFETY: an `Entry` keeps its library loaded, the caller vouches for `info`, and the extension
    // is offered and needs only `VK_KHR_surface`.
    unsafe {
        let offered = || entry.enumerate_instance_extension_properties(None);
        if is_wanted && revision(&offered().unwrap_or_default(), name) > 0 {
            let names = pointers(&[extensions, &[name][..]].concat());
            if let Ok(made) = entry.create_instance(&info.enabled_extension_names(&names), None) {
                extensions.push(name);
                return Ok(made);
            }
        }
        entry.create_instance(info, None)
    }
}

/// `vkCreateDevice`, with our extensions and features besides those that hal and the user's callback
/// chose. If that fails it leaves out the newest, then Reflex, and then all of ours, which is stock
/// hal's call.
///
/// # Safety
/// The adapter's handles must be alive, `info` valid with a writable chain, and `extensions` the
/// ones that it enables. Ours are added to them.
pub unsafe fn create_device(
    adapter: &Adapter<'_>,
    extensions: &mut Vec<&'static CStr>,
    info: &vk::DeviceCreateInfo<'_>,
) -> VkResult<ash::Device> {
    // SAFETY: passed on to the caller.
    let all = unsafe { wanted(adapter, extensions) };
    let mut attempt = |support: Support| {
        // SAFETY: passed on to the caller, and `support` is no more than the adapter offers.
        let device = unsafe { create_with(adapter, extensions, info, &support) }?;
        GRANTED.set(Some((device.handle(), support)));
        Ok(device)
    };
    let mut tried = all;
    let mut result = attempt(all);
    let (older, reflex) = (all.without_newer(), Err(Reason::Refused));
    for less in [
        older,
        Support { reflex, ..older },
        Support::none(Reason::Refused),
    ] {
        if result.is_err() && !less.extensions().eq(tried.extensions()) {
            (tried, result) = (less, attempt(less));
        }
    }
    result
}

/// What `device` got, if [`create_device`] has just made it.
pub(super) fn granted(device: vk::Device) -> Option<Support> {
    let (made, support) = GRANTED.take()?;
    (made == device).then_some(support)
}

/// # Safety
/// The adapter's handles must be alive.
unsafe fn wanted(adapter: &Adapter<'_>, extensions: &[&CStr]) -> Support {
    let nothing = Support::none(Reason::NoExtension);
    if Env::get().disabled || !adapter.timeline_semaphores {
        return nothing;
    }
    // SAFETY: passed on to the caller.
    let offered = unsafe { Support::query(adapter) };
    let presents = extensions.contains(&khr::swapchain::NAME)
        && adapter.instance_extensions.contains(&khr::surface::NAME);
    // An application that enables one of these itself is left alone with them.
    let newer = [
        newer::PRESENT_TIMING,
        newer::PRESENT_ID_2,
        newer::PRESENT_WAIT_2,
    ];
    match presents {
        true if newer.iter().any(|name| extensions.contains(name)) => offered.without_newer(),
        true => offered,
        false => Support {
            timestamps: offered.timestamps,
            ..nothing
        },
    }
}

/// A feature struct that the user has chained already is switched on where it is, and put back as
/// it was if the call fails.
///
/// # Safety
/// As for [`create_device`], and the adapter must offer `support`.
unsafe fn create_with(
    adapter: &Adapter<'_>,
    extensions: &mut Vec<&'static CStr>,
    info: &vk::DeviceCreateInfo<'_>,
    support: &Support,
) -> VkResult<ash::Device> {
    let mut enabled = extensions.clone();
    for name in support.extensions() {
        if !enabled.contains(&name) {
            enabled.push(name);
        }
    }
    let names = pointers(&enabled);
    let mut id = vk::PhysicalDevicePresentIdFeaturesKHR::default().present_id(true);
    let mut wait = vk::PhysicalDevicePresentWaitFeaturesKHR::default().present_wait(true);
    let theirs = Chain::new(info.p_next);
    let mut info = info.enabled_extension_names(&names);
    let (mut id_2, mut wait_2) = <(newer::Id2Features, newer::Wait2Features)>::default();
    let mut timing = newer::TimingFeatures::default();
    (id_2.enabled, wait_2.enabled, timing.enabled) = (vk::TRUE, vk::TRUE, vk::TRUE);
    let ours_alone: [(_, &mut dyn vk::ExtendsDeviceCreateInfo); 3] = [
        (support.present_id_2, &mut id_2),
        (support.present_wait_2, &mut wait_2),
        (support.present_timing, &mut timing),
    ];
    for (_, feature) in ours_alone.into_iter().filter(|feature| feature.0) {
        info = info.push_next(feature);
    }
    let mut flags = Vec::new();
    // SAFETY: the caller vouches for the adapter and `info`, whose chain is writable. `find` checks
    // each struct's type, and `push_next` writes only to the struct that it is given.
    unsafe {
        if support.present_id {
            match theirs.find::<vk::PhysicalDevicePresentIdFeaturesKHR<'_>>() {
                Some(found) => flags.push(&raw mut (*found.as_ptr()).present_id),
                None => info = info.push_next(&mut id),
            }
        }
        if support.present_wait {
            match theirs.find::<vk::PhysicalDevicePresentWaitFeaturesKHR<'_>>() {
                Some(found) => flags.push(&raw mut (*found.as_ptr()).present_wait),
                None => info = info.push_next(&mut wait),
            }
        }
        let before = Vec::from_iter(flags.into_iter().map(|flag| (flag, flag.replace(vk::TRUE))));
        let result = adapter.instance.create_device(adapter.raw, &info, None);
        match result {
            Ok(_) => *extensions = enabled,
            Err(_) => before.into_iter().for_each(|(flag, was)| flag.write(was)),
        }
        result
    }
}

fn pointers(names: &[&'static CStr]) -> Vec<*const c_char> {
    names.iter().map(|name| name.as_ptr()).collect()
}
