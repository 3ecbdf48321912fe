//! A driver that lists an extension and refuses it. The fork gets whatever stock wgpu would.

use super::*;
use wgpu::PresentMode::Fifo;

const REFUSED: (Option<Backend>, Option<Reason>) = (Some(Backend::Software), Some(Reason::Refused));

fn outcome(app: &App) -> (Option<Backend>, Option<Reason>) {
    app.frames(3);
    let status = app.latency.status();
    (status.backend, status.reason)
}

/// The extensions and the chain of each `vkCreateDevice`.
fn attempts(calls: &Calls) -> Vec<(Vec<String>, Vec<StructureType>)> {
    calls.pick(|call| match call {
        Call::CreateDevice {
            extensions, chain, ..
        } => Some((extensions.clone(), chain.clone())),
        _ => None,
    })
}

#[test]
fn a_device_that_refuses_reflex_is_made_without_it_and_keeps_the_rest() {
    let config = Config {
        sleep: Sleep::Refused,
        ..machine(Backend::Nvidia)
    };
    isolated(Options::new(config), || {
        let app = App::with_vsync();
        assert_eq!(outcome(&app), REFUSED);
        let offered = app.latency.capabilities();
        assert_eq!(offered.reflex, Err(Reason::Refused));
        assert!(offered.flip_timing && offered.gpu_timestamps, "{offered}");
        let calls = Calls::take();
        assert_eq!((attempts(&calls).len(), calls.sleeps()), (2, vec![]));
        assert!(!calls.swapchains()[0].opted_in);
    });
}

#[test]
fn a_device_that_refuses_every_addition_is_asked_for_as_stock_wgpu_asks() {
    let options = || Options::new(machine(Backend::Nvidia));
    let stock = isolated(options().env("WGPU_LOW_LATENCY", "disabled"), || {
        Gpu::open();
        attempts(&Calls::take())
    });
    isolated(options(), || {
        let refusal = Fault::fail(
            Function::CreateDevice,
            vk::Result::ERROR_INITIALIZATION_FAILED,
        );
        Layer::get().inject(refusal.clone().times(2));
        let app = App::with_vsync();
        assert_eq!(outcome(&app), REFUSED);
        let calls = Calls::take();
        assert_eq!(attempts(&calls)[2..], stock);
        assert_eq!(calls.present_ids(), [None; 3]);

        // The next device starts afresh, and a failure that is not about us reaches wgpu.
        assert_eq!(outcome(&App::with_vsync()), (Some(Backend::Nvidia), None));
        let memory = VkResult::ERROR_OUT_OF_HOST_MEMORY;
        Layer::get().inject(Fault::fail(Function::CreateDevice, memory));
        let adapter = adapter(&app.gpu.instance);
        assert!(Gpu::request(adapter, app.gpu.instance.clone()).is_err());

        // A feature struct of the application's own goes to the last attempt as it was given.
        Layer::get().clear_faults();
        Layer::get().inject(refusal.times(2));
        let mut feature = vk::PhysicalDevicePresentIdFeaturesKHR::default();
        let chain = &raw mut feature;
        let gpu = with_callback(|arguments| {
            arguments.extensions.push(ash::khr::present_id::NAME);
            arguments.create_info.p_next = chain.cast();
        });
        assert_eq!(feature.present_id, vk::FALSE);
        assert_eq!(outcome(&App::on(gpu, Fifo)), REFUSED);
    });
}

#[test]
fn a_swapchain_that_refuses_the_opt_in_is_made_without_it() {
    on_nvidia(|| {
        let mut app = App::with_vsync();
        app.frame();
        let error = VkResult::ERROR_INITIALIZATION_FAILED;
        Layer::get().inject(Fault::fail(Function::CreateSwapchainKHR, error).times(1));
        let calls = Calls::during(|| {
            app.window.resize();
            assert_eq!(outcome(&app), REFUSED);
        });
        let made = calls.swapchains().into_iter();
        let made = made.map(|creation| (creation.opted_in, creation.old.is_some()));
        // wgpu 31 names no old swapchain in the first call either.
        assert_eq!(Vec::from_iter(made), [(true, MAJOR < 31), (false, false)]);
        assert_eq!((calls.sleeps(), calls.presents().len()), (vec![], 3));

        app.window.resize();
        assert_eq!(outcome(&app), (Some(Backend::Nvidia), None));
        drop(app);
        assert_nothing_left(0);
    });
}

#[test]
fn an_instance_that_refuses_our_extension_is_made_without_it() {
    on_nvidia(|| {
        let error = vk::Result::ERROR_EXTENSION_NOT_PRESENT;
        Layer::get().inject(Fault::fail(Function::CreateInstance, error).times(1));
        let app = App::with_vsync();
        let has_ours = Calls::take().pick(|call| match call {
            Call::CreateInstance { extensions, .. } => {
                Some((extensions.iter()).any(|name| name == "VK_KHR_get_surface_capabilities2"))
            }
            _ => None,
        });
        assert_eq!(has_ours, [true, false]);
        // It serves only the query for optimised present modes.
        assert_eq!(outcome(&app), (Some(Backend::Nvidia), None));
        assert_eq!(
            app.window.surface.optimized_present_modes(&app.gpu.queue),
            []
        );
    });
}
