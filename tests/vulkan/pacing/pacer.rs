//! The software pacer and the frame reports, on a modelled GPU.

use super::*;

/// Far longer than a frame's CPU work, also on a busy machine.
const GPU_TIME: Duration = ms(40);

/// The median number of unfinished frames at the moment when the next one starts.
fn frames_in_flight(gpu: &Gpu, latency: &LowLatency, draw: impl Fn()) -> u64 {
    let done = Semaphore::timeline(gpu);
    let mut counts: Vec<_> = (0..14)
        .map(|submitted| {
            let _render = latency.begin_frame().begin_render();
            let in_flight = submitted - done.value();
            // SAFETY: the semaphore outlives the submit, and its values rise.
            unsafe { (gpu.queue).add_signal_semaphore(done.raw, Some(submitted + 1)) }.unwrap();
            draw();
            in_flight
        })
        .skip(5)
        .collect();
    println!("frames in flight: {counts:?}");
    counts.sort();
    counts[counts.len() / 2]
}

#[test]
fn frames_in_flight_fall_when_the_gpu_is_the_bottleneck() {
    isolated(
        with_gpu(machine(Backend::Software), GPU_TIME / DRAW_SUBMITS as u32),
        || {
            let app = App::open();
            let [off, on] = [Mode::Off, Mode::On].map(|mode| {
                app.latency.set_mode(mode);
                frames_in_flight(&app.gpu, &app.latency, || app.window.draw())
            });
            assert!(
                off >= 2 && on <= 1,
                "{off} in flight when off, {on} when on"
            );
            let submits = Calls::take().submits().len();
            assert_eq!(submits, 28 * DRAW_SUBMITS, "the pacer adds none");
        },
    );
}

#[test]
fn a_loop_with_no_window_is_paced_in_software_on_any_driver() {
    isolated(with_gpu(machine(Backend::Nvidia), GPU_TIME), || {
        let gpu = Gpu::open();
        let latency = LowLatency::new(&gpu.queue);
        latency.set_mode(Mode::On);
        assert!(frames_in_flight(&gpu, &latency, || gpu.submit()) <= 1);
        let status = latency.status();
        assert_eq!(status.backend, Some(Backend::Software));
        assert_eq!(status.reason, Some(Reason::NoSwapchain));
    });
}

#[test]
fn the_frame_limit_is_never_exceeded_in_any_mode_or_across_resizes() {
    isolated(Options::new(machine(Backend::Software)), || {
        let (mut app, limit) = (App::open(), ms(15));
        app.latency.set_frame_limit(Some(limit));
        let start = Instant::now();
        for mode in [Mode::Off, Mode::On, Mode::Boost] {
            app.latency.set_mode(mode);
            app.frames(7);
            app.window.resize();
        }
        assert!(start.elapsed() >= 20 * limit);
        eventually("all are reported", || app.latency.reports().len() == 21);
        // A frame may make up for a little lateness in the one before it.
        let shortest = limit - Duration::from_micros(100);
        for report in &app.latency.reports()[1..] {
            assert!(report.interval >= Some(shortest), "{report:?}");
        }
    });
}

#[test]
fn reports_hold_what_was_measured_and_leave_the_rest_unknown() {
    on_both_with(
        // The model's time starts at the submit, and reports leave out the way to the GPU.
        |config| with_gpu(config, ms(8)),
        |_| {
            let app = App::open();
            drop(app.latency.begin_frame());
            let render = app.latency.begin_frame().begin_render();
            app.gpu.submit();
            drop(render);
            app.gpu.finish();
            eventually("both are reported", || app.latency.reports().len() == 2);
            let frame = app.latency.begin_frame();
            std::thread::sleep(ms(3));
            let render = frame.begin_render();
            app.window.draw();
            drop(render);
            eventually("all are reported", || app.latency.reports().len() == 3);

            let reports = app.latency.reports();
            let known = reports.iter().map(|r| {
                assert!(r.start.is_some() && r.sleep.is_some());
                [
                    r.interval,
                    r.render_submit,
                    r.gpu,
                    r.latency,
                    r.present,
                    r.flip,
                ]
                .map(|time| u8::from(time.is_some()))
            });
            let (dropped, unpresented) = ([0; 6], [1, 1, 1, 1, 0, 0]);
            let expected = [dropped, unpresented, [1, 1, 1, 1, 1, 0]];
            assert_eq!(Vec::from_iter(known), expected);
            let whole = reports[2];
            assert!(whole.simulation >= Some(ms(3)) && whole.queue_wait.is_some());
            let summary = app.latency.summary();
            assert_eq!((summary.frames, summary.mean.id), (3, whole.id));
            assert_eq!(
                (summary.mean.present, summary.mean.flip),
                (whole.present, None)
            );
            // On a busy machine the model's thread starts late, which shortens that frame's GPU time.
            eventually("a frame has the model's GPU time", || {
                let frame = app.latency.begin_frame();
                let id = frame.id();
                std::thread::sleep(ms(3));
                let render = frame.begin_render();
                app.window.draw();
                drop(render);
                eventually("it is reported", || app.latency.summary().mean.id == id);
                let report = app.latency.reports().pop().unwrap();
                report.gpu >= Some(ms(5)) && report.latency >= Some(ms(11))
            });
        },
    );
}

#[test]
fn a_flip_is_known_only_with_present_wait() {
    on_both(|backend| {
        let app = App::with_vsync();
        app.run_until_a_flip();
        assert!(app.latency.summary().mean.flip.is_some());
        drop(app);

        Layer::get().set_config(Config {
            present_wait: false,
            ..machine(backend)
        });
        let app = App::with_vsync();
        app.frames(10);
        eventually("all are reported", || app.latency.reports().len() == 10);
        let mean = app.latency.summary().mean;
        assert!(mean.flip.is_none() && mean.latency.is_some());
    });
}

#[test]
fn the_status_tells_enabled_from_slept() {
    on_both(|backend| {
        let app = App::open();
        let status = app.latency.status();
        assert_eq!((status.backend, status.mode), (Some(backend), Mode::On));
        assert_eq!((status.frames, status.slept), (0, Duration::ZERO));
        assert!(status.to_string().ends_with("no frame has slept yet"));

        app.latency.set_frame_limit(Some(ms(50)));
        let start = Instant::now();
        (0..3).for_each(|_| drop(app.latency.begin_frame()));
        let (status, elapsed) = (app.latency.status(), start.elapsed());
        let slept: Duration = app.latency.reports().iter().filter_map(|r| r.sleep).sum();
        assert_eq!((status.frames, status.slept), (3, slept));
        assert!((ms(10)..elapsed).contains(&slept), "{status}");
    });
}
