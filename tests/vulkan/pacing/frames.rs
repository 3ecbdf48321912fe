//! The other ways to get a frame, and what a frame knows of its time.

use super::*;

#[test]
fn a_mode_or_a_limit_from_code_paces_a_program_that_begins_no_frames() {
    type Setting = fn(&LowLatency);
    let settings: [Setting; 2] = [
        |it| it.set_mode(Mode::On),
        |it| it.set_frame_limit(Some(ms(5))),
    ];
    on_both(|_| {
        for set in settings {
            let gpu = Gpu::open();
            set(&LowLatency::new(&gpu.queue));
            let window = gpu.window(wgpu::PresentMode::Fifo);
            (0..10).for_each(|_| window.draw());
            assert_eq!(LowLatency::new(&gpu.queue).status().frames, 10);
        }
    });
}

#[test]
fn a_variable_wins_until_the_first_frame_and_the_printed_status_is_the_frames() {
    isolated(
        Options::new(machine(Backend::Software)).env("WGPU_LOW_LATENCY", "off"),
        || {
            let messages = Messages::capture();
            let app = App::with_vsync();
            app.frames(2);
            assert_eq!(app.latency.status().mode, Mode::Off);
            assert!(messages.at(log::Level::Info)[0].starts_with("low latency off"));
            app.latency.set_mode(Mode::On);
            assert_eq!(app.latency.status().mode, Mode::On);
            drop(app);
            assert_eq!(
                App::open().latency.status().mode,
                Mode::On,
                "on a new device too"
            );
        },
    );
}

#[test]
fn try_begin_frame_says_when_to_ask_again_and_sleeps_once_in_the_driver() {
    on_both(|backend| {
        let app = App::open();
        app.latency.set_frame_limit(Some(ms(200)));
        app.frame();
        let (mut refusals, start) = (0, Instant::now());
        let calls = Calls::during(|| {
            for id in 2..=4 {
                let frame = loop {
                    match app.latency.try_begin_frame() {
                        Ok(frame) => break frame,
                        Err(later) => std::thread::sleep(later - Instant::now()),
                    }
                    refusals += 1;
                };
                assert_eq!(frame.id().get(), id);
                let _render = frame.begin_render();
                app.window.draw();
            }
        });
        assert!(refusals > 0 && start.elapsed() >= ms(400));
        assert_eq!(
            calls.sleeps().len(),
            if backend == Backend::Nvidia { 3 } else { 0 }
        );
        // A request that was left waiting becomes the next blocking one.
        if app.latency.try_begin_frame().is_err() {
            assert_eq!(app.frame(), 5);
        }
    });
}

#[test]
fn try_begin_frame_gets_its_turn_beside_a_thread_in_begin_frame() {
    on_both(|_| {
        let app = App::open();
        app.latency.set_frame_limit(Some(ms(100)));
        app.frame();
        let polled = std::thread::scope(|scope| {
            let blocking = scope.spawn(|| (0..8).for_each(|_| drop(app.latency.begin_frame())));
            let mut polled = 0;
            while !blocking.is_finished() {
                match app.latency.try_begin_frame() {
                    Ok(_) => polled += 1,
                    Err(later) => std::thread::sleep(later - Instant::now()),
                }
            }
            polled
        });
        // They take turns, but a busy machine makes the poller miss some.
        assert!(polled >= 3, "{polled}");
    });
}

#[test]
fn steps_are_never_zero_and_a_pause_comes_back_as_one_long_step() {
    on_both(|_| {
        let app = App::with_vsync();
        for _ in 0..20 {
            let frame = app.latency.begin_frame();
            assert!(!frame.delta().is_zero() && frame.display_time() >= app.latency.epoch());
            let _render = frame.begin_render();
            app.window.draw();
        }
        let mut frame = app.latency.begin_frame();
        std::thread::sleep(ms(1000));
        frame.resume();
        assert!(frame.delta() > ms(500), "{:?}", frame.delta());
    });
}

#[test]
fn flips_are_timed_where_each_time_out_says_that_the_device_is_lost() {
    let config = Config {
        display: Display::fixed(60.0),
        ..machine(Backend::Software)
    };
    isolated(Options::new(config).validation(false), || {
        Layer::get().set_quirks(Quirks {
            timeout_says_lost: true,
            ..Quirks::default()
        });
        let app = App::with_vsync();
        app.latency.set_mode(Mode::Off);
        eventually("ten flips in a row are timed", || {
            app.frame();
            let reports = app.latency.reports();
            reports
                .windows(10)
                .any(|ten| ten.iter().all(|it| it.flip.is_some()))
        });
        let events = Layer::get().events();
        assert!(
            events
                .iter()
                .any(|event| event.result == VkResult::ERROR_DEVICE_LOST)
        );
    });
}

#[test]
fn a_present_chain_needs_a_swapchain() {
    on_nvidia(|| {
        let gpu = Gpu::open();
        let surface = (gpu
            .instance
            .create_surface(latency_rig::VirtualWindow::new()))
        .unwrap();
        let mut id = vk::PresentIdKHR::default().present_ids(&[1]);
        // SAFETY: no present follows.
        let staged = unsafe { surface.set_next_present_chain((&raw mut id).cast()) };
        assert_eq!(staged, Err(wgpu_core_shim::HookError::NoSwapchain));
    });
}
