//! Each Vulkan call that the fork makes, failing with each error that it may return.

use wgpu_core_shim::HookError;

use super::*;

const MEMORY: [VkResult; 2] = [
    VkResult::ERROR_OUT_OF_HOST_MEMORY,
    VkResult::ERROR_OUT_OF_DEVICE_MEMORY,
];
const LOST: VkResult = VkResult::ERROR_DEVICE_LOST;
const WINDOW: [VkResult; 3] = [
    VkResult::ERROR_OUT_OF_DATE_KHR,
    VkResult::ERROR_SURFACE_LOST_KHR,
    VkResult(vk::Result::ERROR_FULL_SCREEN_EXCLUSIVE_MODE_LOST_EXT.as_raw()),
];

/// Runs `case` for each error, and checks that the fault hit and that nothing is left afterwards.
/// `ERROR_UNKNOWN` is added, since any call may return it.
fn sweep(function: Function, errors: &[&[VkResult]], case: impl Fn(Fault, VkResult)) {
    let layer = Layer::get();
    for error in errors.concat().into_iter().chain([VkResult::ERROR_UNKNOWN]) {
        if (error == LOST) != std::env::var_os(LOSING_VARIABLE).is_some() {
            continue;
        }
        println!("{} returns {error:?}", function.name());
        let hits = layer.totals().fault_hits;
        let fault = match error {
            LOST => Fault::lose_device(function),
            _ => Fault::fail(function, error).times(1),
        };
        case(fault, error);
        assert!(layer.totals().fault_hits > hits, "the call was never made");
        layer.clear_faults();
        layer.take_events();
        assert_nothing_left(0);
    }
}

const BOTH: &[Backend] = &[Backend::Nvidia, Backend::Software];

/// For a sweep that has `LOST` among its errors, which gets a process of its own.
fn with_losses(backends: &[Backend], case: impl Fn(Backend)) {
    for &backend in backends {
        let options = Options::new(machine(backend)).case(backend);
        isolated(options.clone(), || case(backend));
        isolated(losing(options), || case(backend));
    }
}

/// Runs the frame that `fault` hits, and two more. Says whether the last had an image.
fn run_into(app: &App, fault: Fault) -> bool {
    let layer = Layer::get();
    let hits = layer.totals().fault_hits;
    layer.inject(fault);
    app.try_frame();
    eventually("the fault hits", || layer.totals().fault_hits > hits);
    app.try_frame();
    app.try_frame()
}

/// Waits for the status to name `function`'s `error`, and returns the back end.
fn backend_after(app: &App, function: &str, error: VkResult) -> Option<Backend> {
    let cause = match error {
        LOST => "the device was lost".to_owned(),
        _ => format!("{function} failed with {error:?}"),
    };
    eventually(&format!("the status says: {cause}"), || {
        app.latency.status().to_string().contains(&cause)
    });
    app.latency.status().backend
}

#[test]
fn listing_extensions_fails() {
    on_nvidia(|| {
        let function = Function::EnumerateDeviceExtensionProperties;
        sweep(function, &[&MEMORY], |fault, _| {
            let instance = instance(wgpu::Backends::VULKAN);
            let adapter = adapter(&instance);
            Layer::get().inject(fault);
            let gpu = Gpu::request(adapter, instance).unwrap();
            let app = App::on(gpu, wgpu::PresentMode::Fifo);
            app.frames(3);
            assert_eq!(app.latency.status().backend, Some(Backend::Software));
        });
    });
}

#[test]
fn creating_a_semaphore_fails() {
    on_both(|backend| {
        for succeeding in 0..if backend == Backend::Nvidia { 2 } else { 1 } {
            sweep(Function::CreateSemaphore, &[&MEMORY], |fault, error| {
                let app = App::with_vsync();
                assert!(run_into(&app, fault.after(succeeding)));
                // The second is Reflex's, which the software pacer does not need.
                let left = (succeeding == 1).then_some(Backend::Software);
                assert_eq!(backend_after(&app, "vkCreateSemaphore", error), left);
                let left_on = Calls::take().modes().pop().is_some_and(|m| m.low_latency);
                assert!(!left_on);
            });
        }
    });
}

#[test]
fn waiting_for_the_gpu_fails() {
    with_losses(BOTH, |_| {
        sweep(
            Function::WaitSemaphores,
            &[&MEMORY, &[LOST]],
            |fault, error| {
                let app = App::with_vsync();
                let _errors = app.gpu.count_errors();
                app.frame();
                // With no image acquired: wgpu 30 panics on drop if it loses a device while it has one.
                Layer::get().inject(fault.on_threads(OUR_THREADS));
                app.gpu.submit();
                assert_eq!(backend_after(&app, "vkWaitSemaphores", error), None);
                assert_eq!(app.try_frame(), error != LOST);
                eventually("our threads end", || our_threads() == 0);
            },
        );
    });
}

#[test]
fn a_call_of_the_drivers_sleep_fails() {
    with_losses(&[Backend::Nvidia], |_| {
        let refused = [VkResult::ERROR_INITIALIZATION_FAILED, LOST];
        use Function::{LatencySleepNV, SetLatencySleepModeNV, WaitSemaphores};
        for function in [SetLatencySleepModeNV, LatencySleepNV, WaitSemaphores] {
            sweep(function, &[&MEMORY, &refused], |fault, error| {
                let app = App::with_vsync();
                let _errors = app.gpu.count_errors();
                Layer::get().inject(fault);
                app.latency.set_mode(Mode::Boost);
                assert!((0..3).all(|_| app.try_frame() == (error != LOST)));
                let expected = (error != LOST).then_some(Backend::Software);
                assert_eq!(backend_after(&app, function.name(), error), expected);
            });
        }
    });
}

#[test]
fn waiting_for_a_present_fails() {
    with_losses(BOTH, |backend| {
        let others = [LOST, VkResult::SUBOPTIMAL_KHR, VkResult::TIMEOUT];
        let errors: [&[_]; 3] = [&MEMORY, &WINDOW, &others];
        sweep(Function::WaitForPresentKHR, &errors, |fault, error| {
            let app = App::with_vsync();
            let _errors = app.gpu.count_errors();
            if error == LOST {
                // That answer alone ends only this clock, since Mesa gives it for a time-out.
                let wrong = Fault::fail(Function::WaitForPresentKHR, LOST).times(1);
                assert!(run_into(&app, wrong));
                assert_eq!(app.latency.status().backend, Some(backend));
                drop(app);

                let app = App::with_vsync();
                let _errors = app.gpu.count_errors();
                Layer::get().inject(fault);
                // The loss shows in the next submit or wait for the GPU.
                let (layer, is_lost) = (Layer::get(), || app.latency.status().backend.is_none());
                let hits = layer.totals().fault_hits;
                app.frame();
                eventually("the fault hits", || layer.totals().fault_hits > hits);
                eventually("the loss shows", || {
                    app.gpu.submit();
                    is_lost()
                });
                assert_eq!(backend_after(&app, "", error), None);
            } else {
                assert!(run_into(&app, fault));
                assert_eq!(app.latency.status().backend, Some(backend));
            }
        });
    });
}

#[test]
fn a_submit_fails() {
    with_losses(BOTH, |_| {
        sweep(
            Function::QueueSubmit,
            &[&MEMORY, &[LOST]],
            |fault, error| {
                let app = App::with_vsync();
                let errors = app.gpu.count_errors();
                app.frame();
                let render = app.latency.begin_frame().begin_render();
                Layer::get().inject(fault);
                // SAFETY: there are no extras.
                let submission = unsafe { app.gpu.queue.submit_with([], &Default::default()) };
                assert!(!submission.consumed);
                drop(render);
                // wgpu gives a device up after any failed submit, and reports only a lack of memory.
                assert_eq!(errors() > 0, MEMORY.contains(&error));
                assert!(!app.try_frame());
            },
        );
    });
}

#[test]
fn an_acquire_or_a_present_fails() {
    with_losses(BOTH, |backend| {
        for function in [Function::AcquireNextImageKHR, Function::QueuePresentKHR] {
            let others = [LOST, VkResult::SUBOPTIMAL_KHR];
            sweep(
                function,
                &[&MEMORY, &WINDOW[..2], &others],
                |fault, error| {
                    let app = App::with_vsync();
                    let _errors = app.gpu.count_errors();
                    app.frame();
                    let survives = WINDOW.contains(&error) || error == VkResult::SUBOPTIMAL_KHR;
                    assert_eq!(run_into(&app, fault), survives);
                    assert!(!survives || app.latency.status().backend == Some(backend));
                },
            );
        }
    });
}

#[test]
fn creating_a_swapchain_fails() {
    with_losses(BOTH, |backend| {
        let window = [
            VkResult::ERROR_SURFACE_LOST_KHR,
            VkResult::ERROR_INITIALIZATION_FAILED,
            vk::Result::ERROR_NATIVE_WINDOW_IN_USE_KHR.into(),
        ];
        let errors: [&[_]; 3] = [&MEMORY, &window, &[LOST]];
        sweep(Function::CreateSwapchainKHR, &errors, |fault, error| {
            let mut app = App::with_vsync();
            let _errors = app.gpu.count_errors();
            app.frame();
            // The fork would try again without its opt-in.
            Layer::get().inject(fault.times(2));
            app.window.resize();
            Layer::get().clear_faults();
            drop(app.latency.begin_frame());
            if window.contains(&error) {
                app.window.resize();
                app.frame();
                assert_eq!(app.latency.status().backend, Some(backend));
            }
        });
    });
}

#[test]
fn waiting_for_idle_fails() {
    with_losses(&[Backend::Nvidia], |_| {
        sweep(
            Function::QueueWaitIdle,
            &[&MEMORY, &[LOST]],
            |fault, error| {
                let app = App::with_vsync();
                app.frame();
                Layer::get().inject(fault);
                let expected = Err(HookError::Driver(error.into()));
                assert_eq!(app.gpu.queue.wait_for_idle(), expected);
                assert_eq!(app.latency.status().backend.is_none(), error == LOST);
            },
        );
        sweep(
            Function::DeviceWaitIdle,
            &[&MEMORY, &[LOST]],
            |fault, error| {
                let mut app = App::with_vsync();
                let _errors = app.gpu.count_errors();
                app.frame();
                // wgpu destroys the swapchain's semaphores even if its wait fails. Validation must
                // already have seen the frame finish, or it reports them as in use.
                app.gpu.queue.wait_for_idle().unwrap();
                Layer::get().inject(fault);
                app.window.resize();
                assert!(error == LOST || app.try_frame());
            },
        );
    });
}

#[test]
fn asking_for_the_optimised_present_modes_fails() {
    on_nvidia(|| {
        let function = Function::GetPhysicalDeviceSurfaceCapabilities2KHR;
        let lost = [VkResult::ERROR_SURFACE_LOST_KHR];
        for succeeding in [0, 1] {
            sweep(function, &[&MEMORY, &lost], |fault, _| {
                let app = App::with_vsync();
                let modes = || app.window.surface.optimized_present_modes(&app.gpu.queue);
                Layer::get().inject(fault.after(succeeding));
                assert_eq!((modes().len(), modes().len()), (0, 3));
            });
        }
    });
}

#[test]
fn a_function_fails_to_load() {
    // Khronos validation would supply a function of its own.
    isolated(Options::default().validation(false), || {
        for function in [
            Function::SetLatencySleepModeNV,
            Function::LatencySleepNV,
            Function::SetLatencyMarkerNV,
            Function::GetLatencyTimingsNV,
            Function::QueueNotifyOutOfBandNV,
            Function::WaitForPresentKHR,
            Function::WaitSemaphores,
        ] {
            Layer::get().set_config(Config {
                missing_functions: vec![function],
                ..machine(Backend::Nvidia)
            });
            let gpu = Gpu::open();
            let missing = Some(Reason::MissingFunction(function.name()));
            if function == Function::WaitSemaphores {
                // wgpu cannot draw to a window without it either.
                let latency = LowLatency::new(&gpu.queue);
                drop(latency.begin_frame());
                let status = latency.status();
                assert_eq!((status.backend, status.reason), (None, missing));
                continue;
            }
            let app = App::on(gpu, wgpu::PresentMode::Fifo);
            app.frames(3);
            app.latency.driver_reports();
            let status = app.latency.status();
            let expected = match function {
                Function::WaitForPresentKHR => (Some(Backend::Nvidia), None),
                _ => (Some(Backend::Software), missing),
            };
            assert_eq!((status.backend, status.reason), expected);
        }
        assert_nothing_left(0);
    });
}
