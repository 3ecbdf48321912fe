//! A driver that misbehaves, and frames that do.

use latency_rig::OddReport;

use super::*;

#[test]
fn dropped_and_overtaken_frames_never_lower_a_tag_or_present_id() {
    on_both(|backend| {
        let app = App::open();
        app.latency.set_explicit_attribution(true);
        let mut random = fastrand::Rng::with_seed(5);
        for _ in 0..15 {
            let mut frames: Vec<_> = (0..3).map(|_| app.latency.begin_frame()).collect();
            random.shuffle(&mut frames);
            for frame in frames.into_iter().filter(|_| random.u8(..4) > 0) {
                let render = frame.begin_render();
                app.window.draw();
                drop(render);
                app.gpu.submit();
            }
            // A frame that starts rendering first need not be the first to finish.
            let early = app.latency.begin_frame();
            drop(app.latency.begin_frame());
            app.gpu.submit();
            let _render = early.begin_render();
            app.window.draw();
        }
        let calls = Calls::take();
        let (tags, ids) = (calls.tags(), calls.present_ids());
        assert!(tags.is_sorted(), "{tags:?}");
        assert_eq!(tags[0].is_some(), backend == Backend::Nvidia);
        assert!(
            ids[0].is_some() && ids.is_sorted_by(|a, b| a < b),
            "{ids:?}"
        );
    });
}

#[test]
fn good_reports_survive_an_odd_one() {
    on_nvidia(|| {
        let app = App::open();
        app.frames(10);
        let good = app.latency.driver_reports();
        assert_eq!(good.len(), 10);
        use OddReport::{Backward, BackwardId, Repeated, Zeroed};
        for odd in [Zeroed, Repeated, Backward, BackwardId] {
            Layer::get().set_quirks(Quirks {
                odd_report: Some(odd),
                ..Quirks::default()
            });
            let reports = app.latency.driver_reports();
            assert!(reports.is_sorted_by(|a, b| a.id < b.id), "{odd:?}");
            assert_eq!(reports[0].id.get(), 1, "{odd:?}");
            let timed = reports.iter().filter(|report| report.latency.is_some());
            let expected = good.iter().filter(|report| report.id.get() % 4 != 0);
            let key = |report: &wgpu_core_shim::FrameReport| (report.id, report.latency);
            assert!(timed.map(key).eq(expected.map(key)), "{odd:?}");
        }
    });
}

#[test]
fn a_sleep_that_is_never_signalled_ends_and_the_software_pacer_takes_over() {
    isolated(
        leaving_a_sleep(Options::new(machine(Backend::Nvidia))),
        || {
            let messages = Messages::capture();
            let app = App::open();
            app.frame();
            Layer::get().set_quirks(Quirks {
                sleep_never_signals: true,
                ..Quirks::default()
            });
            app.frame();
            assert_eq!(app.latency.status().reason, None, "once may be a hitch");
            let calls = Calls::during(|| app.frames(10));
            assert_eq!((calls.sleeps().len(), calls.presents().len()), (2, 10));
            assert_eq!(calls.modes(), [SleepMode::default()]);
            let status = app.latency.status();
            assert_eq!(status.backend, Some(Backend::Software));
            assert_eq!(status.reason, Some(Reason::SleepTimedOut));
            assert!(messages.only_warning().contains("kept timing out"));
            drop(app);
            assert_eq!(
                Layer::get().counts().semaphores,
                1,
                "a late signal would hit nothing"
            );
        },
    );
}

#[test]
fn a_mode_that_cannot_be_set_falls_back_and_says_why() {
    on_nvidia(|| {
        let messages = Messages::capture();
        let error = VkResult::ERROR_INITIALIZATION_FAILED;
        Layer::get().inject(Fault::fail(Function::SetLatencySleepModeNV, error));
        let app = App::open();
        app.frames(5);
        let status = app.latency.status();
        assert_eq!(
            (status.backend, status.frames),
            (Some(Backend::Software), 5)
        );
        let cause = "vkSetLatencySleepModeNV failed with ERROR_INITIALIZATION_FAILED";
        assert!(status.to_string().contains(cause), "{status}");
        assert!(messages.only_warning().contains(cause));
        assert_eq!(Calls::take().sleeps(), []);

        Layer::get().clear_faults();
        app.latency.set_backend(Some(Backend::Nvidia));
        assert_eq!(Calls::during(|| app.frames(2)).sleeps().len(), 2);
    });
}
