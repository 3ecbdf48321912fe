//! Misuse of the safe API. The model check holds the exact bound on a sleep, on a virtual clock.

use wgpu_core_shim::Frame;

use super::*;

/// The promised 250 ms, and room for a busy machine to schedule the thread.
const BOUND: Duration = ms(250 + 1500);

fn begin(latency: &LowLatency) -> Frame {
    let start = Instant::now();
    let frame = latency.begin_frame();
    assert!(start.elapsed() < BOUND, "it slept {:?}", start.elapsed());
    frame
}

/// Checks that well-behaved frames are paced and measured again.
fn assert_recovers(app: &App, backend: Backend) {
    app.frames(2);
    let mut id = 0;
    let calls = Calls::during(|| id = app.frame());
    if backend == Backend::Nvidia {
        assert_eq!(calls.steps(), Step::frame(id, None));
    }
    eventually("it is reported", || {
        app.latency.summary().mean.id.get() == id
    });
    let report = app.latency.reports().pop().unwrap();
    assert!(
        report.gpu.is_some() && report.present.is_some(),
        "{report:?}"
    );
}

#[test]
fn leaked_and_held_frames_stop_nothing() {
    on_both(|backend| {
        let app = App::with_vsync();
        // The emulated sleep paces nothing, so in a run this long automatic may replace it.
        app.latency.set_backend(Some(backend));
        app.frames(3);
        // More than the fork keeps track of.
        for _ in 0..40 {
            std::mem::forget(begin(&app.latency));
        }
        assert_recovers(&app, backend);

        for draws in [false, true] {
            let held = Vec::from_iter((0..5).map(|_| {
                let render = begin(&app.latency).begin_render();
                draws.then(|| app.window.draw());
                render
            }));
            assert_recovers(&app, backend);
            held.into_iter().rev().for_each(drop);
        }
        assert_recovers(&app, backend);
    });
}

#[test]
fn frames_that_render_in_reverse_stop_nothing() {
    on_both(|backend| {
        let app = App::with_vsync();
        let frames = Vec::from_iter((0..5).map(|_| begin(&app.latency)));
        for frame in frames.into_iter().rev() {
            let _render = frame.begin_render();
            app.window.draw();
        }
        assert_recovers(&app, backend);
    });
}

#[test]
fn many_threads_begin_frames_and_the_ids_have_no_gaps() {
    on_both(|backend| {
        let app = App::open();
        app.latency.set_frame_limit(Some(ms(1)));
        let threads = [(); 8].map(|()| {
            let latency = app.latency.clone();
            std::thread::spawn(move || [(); 10].map(|()| begin(&latency).id().get()))
        });
        let mut ids = threads.map(|thread| thread.join().unwrap()).concat();
        ids.sort();
        assert_eq!(ids, Vec::from_iter(1..=80));
        assert_recovers(&app, backend);
    });
}

#[test]
fn a_gpu_that_never_finishes_does_not_hold_a_frame() {
    let options = |config| losing(with_gpu(config, ms(20)));
    on_both_with(options, |_| {
        let app = App::open();
        let _errors = app.gpu.count_errors();
        app.frames(4);
        Layer::get().set_gpu_time(Duration::from_secs(3600));
        for _ in 0..6 {
            let _render = begin(&app.latency).begin_render();
            app.gpu.submit();
        }
        Layer::get().lose_devices();
        drop(app);
        assert_nothing_left(0);
    });
}

#[test]
fn an_endless_limit_sleeps_until_it_is_lifted() {
    on_both(|backend| {
        let app = App::open();
        app.frame();
        app.latency.set_frame_limit(Some(Duration::MAX));
        assert!(app.latency.status().to_string().contains("0.0 fps"));
        let latency = app.latency.clone();
        let sleeper = fall_asleep(move || drop(latency.begin_frame()));
        let lifted = Instant::now();
        app.latency.set_frame_limit(None);
        sleeper.join().unwrap();
        assert!(lifted.elapsed() < BOUND);
        assert_recovers(&app, backend);
    });
}

#[test]
fn handles_and_sleepers_outlive_the_device() {
    let options = |config| leaving_a_sleep(Options::new(config));
    on_both_with(options, |backend| {
        let app = App::with_vsync();
        app.frame();
        let latency = app.latency.clone();
        let (mut frame, render) = (begin(&latency), begin(&latency).begin_render());
        latency.set_frame_limit(Some(Duration::MAX));
        let sleeping = latency.clone();
        let sleeper = fall_asleep(move || drop(sleeping.begin_frame()));
        drop(app);
        assert_nothing_left((backend == Backend::Nvidia).into());
        eventually("the frame wakes", || sleeper.is_finished());

        let calls = Calls::during(|| {
            frame.trigger_flash();
            drop((frame.begin_render(), render));
            latency.set_mode(Mode::Boost);
            latency.set_backend(Some(Backend::Nvidia));
            latency.clear_pacing_surface();
            drop(begin(&latency).begin_render());
            assert_eq!(latency.driver_reports(), []);
        });
        assert_eq!(calls.0, []);
        assert_eq!(latency.status().reason, Some(Reason::DeviceGone));
    });
}

#[test]
fn a_first_frame_after_the_device_has_gone_starts_nothing() {
    on_nvidia(|| {
        let latency = LowLatency::new(&Gpu::open().queue);
        assert_eq!(Calls::during(|| drop(begin(&latency))).0, []);
        assert_eq!(latency.status().reason, Some(Reason::DeviceGone));
        assert_nothing_left(0);
    });
}
