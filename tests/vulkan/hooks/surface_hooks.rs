//! The present and swapchain-creation chains, on hal's surface and through the shim.

use std::ptr::null_mut;

use super::*;

#[test]
fn a_present_chain_rides_on_exactly_one_present_and_comes_back_unchanged() {
    on_both(|_| {
        let mut app = App::open();
        let mut info = vk::DeviceGroupPresentInfoKHR::default()
            .mode(vk::DeviceGroupPresentModeFlagsKHR::LOCAL);
        let kind = info.s_type.into();
        let chain = (&raw mut info).cast();
        for level in LEVELS {
            let set = |app: &App, chain| {
                // SAFETY: it is null, or valid for a present and outlives the window's use of it.
                unsafe { hook!(level, app.window.surface, set_next_present_chain(chain)) };
            };
            let calls = Calls::during(|| {
                for _use in 0..2 {
                    set(&app, chain);
                    app.frames(2);
                }
                set(&app, chain);
                set(&app, null_mut());
                app.frame();
                set(&app, chain);
                app.window.resize();
                app.frame();
            });
            let presents = calls.presents();
            let carried = presents.iter().map(|p| p.chain.contains(&kind));
            assert!(carried.eq([true, false, true, false, false, false]));
            assert!(calls.present_ids().iter().all(Option::is_some));
        }
        assert!(info.p_next.is_null());
    });
}

#[test]
fn a_creation_chain_rides_on_exactly_one_swapchain_and_comes_back_unchanged() {
    on_both(|backend| {
        let mut window = Gpu::open().window(wgpu::PresentMode::Fifo);
        let mut info = vk::DeviceGroupSwapchainCreateInfoKHR::default()
            .modes(vk::DeviceGroupPresentModeFlagsKHR::LOCAL);
        let kind = info.s_type.into();
        let chain = (&raw mut info).cast();
        for level in LEVELS {
            let calls = Calls::during(|| {
                for chains in [&[chain][..], &[], &[chain], &[chain, null_mut()]] {
                    for &chain in chains {
                        let surface = &window.surface;
                        // SAFETY: it is null, or valid for a swapchain and outlives the resize.
                        unsafe { hook!(level, surface, set_next_swapchain_create_chain(chain)) };
                    }
                    window.resize();
                }
            });
            let swapchains = calls.swapchains();
            let carried = swapchains.iter().map(|s| s.chain.contains(&kind));
            assert!(carried.eq([true, false, true, false]));
            let has_reflex = backend == Backend::Nvidia;
            assert!(swapchains.iter().all(|s| s.opted_in == has_reflex));
        }
        assert!(info.p_next.is_null());
    });
}

#[test]
fn the_applications_own_structs_are_not_doubled() {
    on_nvidia(|| {
        let mut app = App::open();
        app.latency.set_explicit_attribution(true);
        for (opted_in, backend) in [(false, Backend::Software), (true, Backend::Nvidia)] {
            let mut info =
                vk::SwapchainLatencyCreateInfoNV::default().latency_mode_enable(opted_in);
            let (surface, chain) = (&app.window.surface, (&raw mut info).cast());
            // SAFETY: the chain is valid for a swapchain, and outlives the resize.
            unsafe { surface.set_next_swapchain_create_chain(chain) }.unwrap();
            let calls = Calls::during(|| app.window.resize());
            assert_eq!(calls.swapchains()[0].chain, [info.s_type.into()]);
            assert_eq!(app.latency.status().backend, Some(backend));
        }

        let mut tag = vk::LatencySubmissionPresentIdNV::default().present_id(40);
        let mut id = vk::PresentIdKHR::default().present_ids(&[70]);
        // SAFETY: each chain is valid for its call, and outlives the frames.
        unsafe {
            (app.gpu.queue.set_next_submit_chain((&raw mut tag).cast())).unwrap();
            (app.window.surface).set_next_present_chain((&raw mut id).cast())
        }
        .unwrap();
        let calls = Calls::during(|| app.frames(2));
        assert_eq!(
            calls.tags(),
            [Some(40); 2 * DRAW_SUBMITS],
            "ours never go lower"
        );
        assert_eq!(calls.present_ids(), [Some(70), None], "ours stay out");
    });
}
