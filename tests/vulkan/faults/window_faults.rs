//! Windows that resize, idle, hide, crawl and fail.

use super::*;
use wgpu::PresentMode::{Immediate, Mailbox};

fn set_hidden(window_hidden: bool) {
    Layer::get().set_quirks(Quirks {
        window_hidden,
        ..Quirks::default()
    });
}

#[test]
fn threads_mark_sleep_and_resize_at_once_and_all_finish() {
    on_both(|backend| {
        let mut app = App::with_vsync();
        // Slow enough that a whole resize fits inside one call.
        let slow = |function| Fault::delay(function, ms(40));
        for function in [Function::SetLatencyMarkerNV, Function::LatencySleepNV] {
            Layer::get().inject(slow(function).on_threads("marker"));
        }
        Layer::get().inject(slow(Function::WaitForPresentKHR));
        let marker = |latency: LowLatency| {
            let frames = move || {
                for _ in 0..3 {
                    drop(latency.begin_frame().begin_render());
                    latency.driver_reports();
                }
            };
            let thread = std::thread::Builder::new().name("marker".into());
            thread.spawn(frames).unwrap()
        };
        let threads = [marker(app.latency.clone()), marker(app.latency.clone())];
        let mut frames = 0;
        while frames < 5 || !threads.iter().all(|thread| thread.is_finished()) {
            frames += 1;
            app.frame();
            app.window.resize();
        }
        let status = app.latency.status();
        assert_eq!((status.backend, status.frames), (Some(backend), frames + 6));
    });
}

#[test]
fn settings_survive_a_resize_and_exactly_one_pacer_runs() {
    on_nvidia(|| {
        let mut app = App::open();
        app.latency.set_mode(Mode::Boost);
        app.latency.set_frame_limit(Some(ms(2)));
        let mode = SleepMode {
            boost: true,
            minimum_interval: ms(2),
            ..ON
        };
        let calls = Calls::during(|| {
            app.window.resize();
            app.frames(2);
        });
        assert_eq!((calls.modes(), calls.sleeps().len()), (vec![mode], 2));

        let calls = Calls::during(|| {
            app.latency.set_backend(Some(Backend::Software));
            app.frame();
            app.window.resize();
            app.frame();
        });
        assert_eq!(calls.modes(), [SleepMode::default()]);
        assert_eq!(calls.steps(), [Step::Submit(None), Step::Present].repeat(2));

        // Our limiter runs after the driver's sleep, and the two wait side by side, not in turn.
        let limit = ms(100);
        app.latency.set_backend(None);
        app.latency.set_frame_limit(Some(limit));
        app.frames(2);
        eventually("a frame sleeps for one limit only", || {
            let start = Instant::now();
            assert_eq!(Calls::during(|| app.frames(1)).sleeps().len(), 1);
            start.elapsed() < limit.mul_f64(1.5)
        });
    });
}

#[test]
fn pacing_follows_the_window_that_presents_or_the_one_that_was_chosen() {
    on_both(|backend| {
        let gpu = Gpu::open();
        let idle = gpu.window(Immediate);
        let app = App::on(gpu.clone(), Immediate);
        // Whether the last of a few frames was paced to `pacing`.
        let paces = |pacing: &Window, all: &[&Window]| {
            let swapchain = Calls::during(|| pacing.draw()).presents()[0].swapchain;
            let mut id = 0;
            let calls = Calls::during(|| {
                for _ in 0..4 {
                    let render = app.latency.begin_frame().begin_render();
                    all.iter().for_each(|window| window.draw());
                    id = render.id().get();
                }
            });
            let last = || app.latency.summary().mean.id.get() == id;
            eventually("the frame is reported", last);
            assert_eq!(app.latency.status().backend, Some(backend));
            let presented = app.latency.reports().last().unwrap().present.is_some();
            presented && calls.sleeps().last().is_none_or(|&on| on == swapchain)
        };
        assert!(paces(&app.window, &[&app.window]), "the first one idles");
        let popup = gpu.window(Immediate);
        assert!(paces(&app.window, &[&popup, &app.window]));

        app.latency.set_pacing_surface(&popup.surface);
        assert!(paces(&popup, &[&app.window, &popup]));
        assert!(!paces(&app.window, &[&app.window]), "the choice holds");
        drop((popup, idle));
        assert!(paces(&app.window, &[&app.window]));
    });
}

#[test]
fn a_second_windows_presents_are_marked_out_of_band() {
    on_nvidia(|| {
        let app = App::open();
        let second = app.gpu.window(Immediate);
        for id in 1..=5 {
            let _render = app.latency.begin_frame().begin_render();
            let expected = [
                Step::Submit(None),
                Step::Mark(Marker::OUT_OF_BAND_PRESENT_START, 0),
                Step::Present,
                Step::Mark(Marker::OUT_OF_BAND_PRESENT_END, 0),
            ];
            assert_eq!(Calls::during(|| second.draw()).steps(), expected);
            let calls = Calls::during(|| app.window.draw());
            assert_eq!(calls.steps(), Step::frame(id, None)[5..]);
        }
    });
}

#[test]
fn a_hidden_window_holds_nothing_up_and_is_watched_again_when_it_returns() {
    on_both(|_| {
        let mut app = App::with_vsync();
        app.run_until_a_flip();
        set_hidden(true);
        app.window.resize();
        let first = app.frame();
        let timed_out = |event: &latency_rig::Event| {
            matches!(event.call, Call::WaitForPresent { .. }) && event.result == VkResult::TIMEOUT
        };
        Calls::take();
        eventually("a wait times out", || {
            app.frame();
            Calls::take().0.iter().any(timed_out)
        });
        app.window.resize();
        app.frames(10);
        let last = app.frame();
        let reported = || app.latency.summary().mean.id.get() == last;
        eventually("the frames are given up on", reported);
        let reports = app.latency.reports();
        assert!((reports.iter()).all(|r| r.id.get() < first || r.flip.is_none()));

        set_hidden(false);
        app.run_until_a_flip();
    });
}

#[test]
fn present_waits_that_stay_slow_are_abandoned() {
    on_both(|_| {
        Layer::get().set_quirks(Quirks {
            slow_present_wait: Some(ms(100)),
            ..Quirks::default()
        });
        let app = App::with_vsync();
        // A stretch of frames with no wait at all, after some with one.
        let (mut watched, mut unwatched) = (false, 0);
        eventually("the waits stop", || {
            app.frame();
            let waits = !Calls::take().awaited().is_empty();
            watched |= waits;
            unwatched = if waits { 0 } else { unwatched + 1 };
            watched && unwatched == 30
        });
    });
}

#[test]
fn immediate_and_mailbox_are_never_tied_to_the_display() {
    // At one refresh a minute, a loop that followed the display would count as hung.
    let options = |config| {
        Options::new(Config {
            display: Display::fixed(1.0 / 60.0),
            ..config
        })
    };
    on_both_with(options, |_| {
        for mode in [Immediate, Mailbox] {
            let app = App::on(Gpu::open(), mode);
            let calls = Calls::during(|| app.frames(20));
            assert_eq!((calls.presents().len(), calls.awaited()), (20, vec![]));
        }
    });
}

#[test]
fn a_failed_swapchain_or_present_leaks_nothing_and_the_next_configure_works() {
    on_both(|backend| {
        let (layer, mut app) = (Layer::get(), App::with_vsync());
        let errors = app.gpu.count_errors();
        app.frames(3);
        let lost = VkResult::ERROR_SURFACE_LOST_KHR;
        layer.inject(Fault::fail(Function::CreateSwapchainKHR, lost).times(1));
        app.window.resize();
        assert_eq!((errors(), layer.counts().swapchains), (1, 0));
        let calls = Calls::during(|| {
            app.latency.set_mode(Mode::Boost);
            drop(app.latency.begin_frame().begin_render());
            app.latency.set_mode(Mode::On);
        });
        assert_eq!((calls.steps(), calls.modes()), (vec![], vec![]));

        app.window.resize();
        let outdated = VkResult::ERROR_OUT_OF_DATE_KHR;
        layer.inject(Fault::fail(Function::QueuePresentKHR, outdated).times(1));
        Calls::take();
        let failed = app.frame();
        let reported = || app.latency.summary().mean.id.get() == failed;
        eventually("the frame is reported", reported);
        assert!(
            Calls::take().awaited().is_empty(),
            "a failed present never flips"
        );

        app.window.resize();
        app.run_until_a_flip();
        assert_eq!(app.latency.status().backend, Some(backend));
        drop(app);
        assert_nothing_left(0);
    });
}
