//! Devices that are made in other ways, or lack something.

use std::ffi::CStr;

use wgpu_core_shim::{HookError, SubmitExtras};

use super::*;
use wgpu::PresentMode::Fifo;

fn count(names: &[String], name: &CStr) -> usize {
    let is_it = |each: &&String| each.as_bytes() == name.to_bytes();
    names.iter().filter(is_it).count()
}

#[test]
fn open_with_callback_keeps_the_callbacks_choices_and_doubles_none() {
    on_nvidia(|| {
        let theirs = [
            ash::khr::present_id::NAME,
            ash::nv::low_latency2::NAME,
            ash::khr::push_descriptor::NAME,
        ];
        let mut feature = vk::PhysicalDevicePresentIdFeaturesKHR::default().present_id(true);
        let feature = &raw mut feature;
        let gpu = with_callback(|arguments| {
            arguments.extensions.extend(theirs);
            arguments.create_info.p_next = feature.cast();
        });
        let calls = Calls::take();
        for name in theirs.into_iter().chain([ash::khr::present_wait::NAME]) {
            assert_eq!(count(calls.device_extensions(), name), 1, "{name:?}");
        }
        App::on(gpu, Fifo).frame();
        assert_eq!(Calls::take().steps(), Step::frame(1, None));
    });
}

#[test]
fn init_with_callback_keeps_the_callbacks_choices_and_doubles_none() {
    on_nvidia(|| {
        let theirs = [
            ash::khr::get_surface_capabilities2::NAME,
            ash::khr::external_fence_capabilities::NAME,
        ];
        let descriptor = wgpu::hal::InstanceDescriptor {
            name: "test",
            flags: wgpu::InstanceFlags::empty(),
            memory_budget_thresholds: Default::default(),
            backend_options: Default::default(),
            telemetry: None,
            display: None,
        };
        // SAFETY: the loader offers both extensions, and the instance goes straight to wgpu.
        let instance = unsafe {
            let hal = wgpu::hal::vulkan::Instance::init_with_callback(
                &descriptor,
                Some(Box::new(|arguments| {
                    arguments.extensions.retain(|name| !theirs.contains(name));
                    arguments.extensions.extend(theirs);
                })),
            );
            wgpu::Instance::from_hal::<Vulkan>(hal.unwrap())
        };
        // The loader passes a layer only the extensions that it was given, so ask hal as well.
        // SAFETY: nothing is destroyed.
        let hal = unsafe { instance.as_hal::<Vulkan>() }.unwrap();
        for name in theirs {
            let extensions = hal.shared_instance().extensions().iter();
            assert_eq!(extensions.filter(|&&each| each == name).count(), 1);
        }
        App::on(Gpu::on(instance), Fifo).frame();
        assert_eq!(Calls::take().steps(), Step::frame(1, None));
    });
}

/// A device made with plain Vulkan, with what hal needs and, if `reflex`, what Reflex does.
fn from_raw(reflex: bool) -> Gpu {
    from_hal(instance(wgpu::Backends::VULKAN), |hal| {
        let (features, limits, hints) = Default::default();
        let mut names = hal.required_device_extensions(features);
        let mut enabled = hal.physical_device_features(&names, features);
        let mut id = vk::PhysicalDevicePresentIdFeaturesKHR::default().present_id(true);
        let families = [vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0])];
        let mut info = vk::DeviceCreateInfo::default().queue_create_infos(&families);
        if reflex {
            names.extend([ash::khr::present_id::NAME, ash::nv::low_latency2::NAME]);
            info = info.push_next(&mut id);
        }
        let pointers: Vec<_> = names.iter().map(|name| name.as_ptr()).collect();
        let info = enabled.add_to_device_create(info.enabled_extension_names(&pointers));
        // SAFETY: the device is made as hal asks, and hal gets to own it.
        unsafe {
            let instance = hal.shared_instance().raw_instance();
            let raw = instance.create_device(hal.raw_physical_device(), &info, None);
            hal.device_from_raw(raw.unwrap(), None, &names, features, &limits, &hints, 0, 0)
        }
        .unwrap()
    })
}

#[test]
fn device_from_raw_uses_only_the_extensions_that_its_caller_enabled() {
    on_nvidia(|| {
        let app = App::on(from_raw(false), Fifo);
        let calls = Calls::during(|| app.frames(3));
        assert_eq!(
            (calls.sleeps(), calls.present_ids()),
            (vec![], vec![None; 3])
        );
        let status = app.latency.status();
        assert_eq!(
            (status.backend, status.frames),
            (Some(Backend::Software), 3)
        );

        let app = App::on(from_raw(true), Fifo);
        let calls = Calls::during(|| app.frames(3));
        assert_eq!((calls.sleeps().len(), calls.awaited()), (3, vec![]));
    });
}

#[test]
fn the_gl_back_end_works_as_before_and_has_no_raw_hooks() {
    let options = Options::default().without_vulkan();
    let options = options.env("EGL_PLATFORM", "surfaceless");
    isolated(options.env("WGPU_LOW_LATENCY", "on"), || {
        let gpu = Gpu::on(instance(wgpu::Backends::GL));
        let latency = LowLatency::new(&gpu.queue);
        for id in 1..=3 {
            let render = latency.begin_frame().begin_render();
            // SAFETY: there are no extras.
            let submission = unsafe { gpu.queue.submit_with([gpu.work()], &SubmitExtras::new()) };
            assert_eq!((render.id().get(), submission.consumed), (id, false));
        }
        let buffer = gpu.buffer();
        gpu.queue.write_buffer(&buffer, 0, &[7; 16]);
        assert_eq!(gpu.read(&buffer), [7; 16]);

        latency.set_mode(Mode::Boost);
        let status = latency.status();
        assert_eq!(
            (status.backend, status.reason),
            (Some(Backend::Software), Some(Reason::NotVulkan))
        );
        assert_eq!(status.mode, Mode::Boost);
        assert_eq!(gpu.queue.as_raw(), None);
        assert_eq!(gpu.queue.wait_for_idle(), Err(HookError::NotVulkan));
    });
}
