//! `VK_NV_low_latency2`, against the layer's emulation. That checks calls, and paces nothing.

use latency_rig::{OutOfBandType, PresentMode};
use wgpu_core_shim::OutOfBand;

use super::*;

#[test]
fn an_ordinary_device_gets_the_extensions_and_makes_no_latency_call_until_asked() {
    on_nvidia(|| {
        let window = Gpu::open().window(wgpu::PresentMode::Fifo);
        window.draw();
        let calls = Calls::take();
        for name in [
            "VK_NV_low_latency2",
            "VK_KHR_present_id",
            "VK_KHR_present_wait",
        ] {
            assert!(calls.enables(name), "{name}");
        }
        let features = calls.pick(|call| match call {
            Call::CreateDevice { features: f, .. } => Some([f.present_id, f.present_wait]),
            _ => None,
        });
        assert_eq!(features, [[true; 2]]);
        assert!(calls.swapchains()[0].opted_in);
        assert_eq!(calls.steps(), [Step::Submit(None), Step::Present]);
        assert_eq!((calls.modes(), calls.present_ids()), (vec![], vec![None]));
    });
}

#[test]
fn each_of_300_frames_has_one_sleep_its_markers_in_order_and_a_higher_present_id() {
    on_nvidia(|| {
        let mut app = App::open();
        for id in 1..=300 {
            if id % 47 == 0 {
                use wgpu::PresentMode::{Fifo, Immediate, Mailbox};
                app.window.config.present_mode = [Fifo, Immediate, Mailbox][id as usize % 3];
                app.window.resize();
            }
            assert_eq!(app.frame(), id);
        }
        let calls = Calls::take();
        let steps = calls.steps();
        assert_eq!(steps.len(), 300 * 10);
        for (id, steps) in (1..).zip(steps.chunks(10)) {
            assert_eq!(steps, Step::frame(id, None));
        }
        assert_eq!(calls.present_ids(), Vec::from_iter((1..=300).map(Some)));
        let presented = calls.presents().into_iter().map(|p| p.swapchain);
        assert!(presented.eq(calls.sleeps()));
        assert_eq!(calls.modes(), [ON; 7], "one for each swapchain");
    });
}

#[test]
fn explicit_attribution_tags_every_submit_of_a_frame() {
    on_nvidia(|| {
        let mut app = App::open();
        app.latency.set_explicit_attribution(true);
        for id in 1..=300 {
            let calls = Calls::during(|| {
                let frame = app.latency.begin_frame();
                app.gpu.housekeep();
                let _render = frame.begin_render();
                app.gpu.housekeep();
                app.window.draw();
            });
            let submits = 2 * HOUSEKEEPING_SUBMITS + DRAW_SUBMITS;
            assert_eq!(calls.tags(), vec![Some(id); submits]);
            if id % 47 == 0 {
                app.window.resize();
            }
        }
    });
}

#[test]
fn there_is_no_tag_unless_asked_for_and_leaving_sends_one_zero() {
    on_both(|backend| {
        let app = App::open();
        for explicit in [false, true, false] {
            app.latency.set_explicit_attribution(explicit);
            for _ in 0..2 {
                let _render = app.latency.begin_frame().begin_render();
                app.gpu.submit();
            }
        }
        let expected = match backend {
            Backend::Nvidia => [None, None, Some(3), Some(4), Some(0), None],
            _ => [None; 6],
        };
        assert_eq!(Calls::take().tags(), expected);
    });
}

#[test]
fn each_mode_reaches_the_driver_and_off_is_a_zeroed_struct() {
    on_nvidia(|| {
        let app = App::open();
        for mode in [Mode::Boost, Mode::Boost, Mode::Off] {
            app.latency.set_mode(mode);
            app.frame();
        }
        let calls = Calls::take();
        let boost = SleepMode { boost: true, ..ON };
        assert_eq!(calls.modes(), [ON, boost, SleepMode::default()]);
        assert_eq!(calls.sleeps().len(), 3, "it sleeps in every mode");
    });
}

#[test]
fn the_frame_limit_is_the_drivers_minimum_interval_also_under_vsync() {
    on_nvidia(|| {
        let app = App::with_vsync();
        Calls::take();
        (app.latency).set_frame_limit(Some(Duration::from_nanos(7_092_199)));
        app.latency.set_mode(Mode::Off);
        app.latency.set_frame_limit(Some(Duration::MAX));
        app.latency.set_frame_limit(Some(Duration::ZERO));
        let modes = Calls::take().modes().into_iter();
        let modes = modes.map(|mode| (mode.low_latency, mode.minimum_interval.as_micros()));
        let expected = [
            (true, 7092),
            (false, 7092),
            (false, u32::MAX.into()),
            (false, 0),
        ];
        assert_eq!(Vec::from_iter(modes), expected);

        app.latency.set_frame_limit(Some(ms(20)));
        let start = Instant::now();
        app.frames(6);
        assert!(start.elapsed() >= 5 * ms(20), "frames wait for the signal");
    });
}

#[test]
fn a_flash_is_sent_once_and_only_while_simulating() {
    on_nvidia(|| {
        let app = App::open();
        let mut frame = app.latency.begin_frame();
        frame.trigger_flash();
        frame.trigger_flash();
        let render = frame.begin_render();
        app.window.draw();
        drop(render);
        let mut expected = Step::frame(1, None).to_vec();
        expected.insert(3, Step::Mark(Marker::TRIGGER_FLASH, 1));
        assert_eq!(Calls::take().steps(), expected);

        let mut frame = app.latency.begin_frame();
        frame.end_simulation();
        frame.trigger_flash();
        drop(frame);
        assert_eq!(Calls::take().steps(), Step::frame(2, None)[..4]);
    });
}

#[test]
fn a_pipelined_frames_work_carries_its_id_while_the_next_simulates() {
    on_both(|backend| {
        let app = App::open();
        app.latency.set_explicit_attribution(true);
        let mut frame = app.latency.begin_frame();
        for id in 1..=20 {
            frame.end_simulation();
            let next = app.latency.begin_frame();
            Calls::take();
            std::thread::scope(|scope| {
                let window = &app.window;
                scope.spawn(move || {
                    let _render = frame.begin_render();
                    window.draw();
                });
            });
            let calls = Calls::take();
            if backend == Backend::Nvidia {
                assert_eq!(calls.steps(), Step::frame(id, Some(id))[4..]);
            }
            assert_eq!(calls.present_ids(), [Some(id)]);
            frame = next;
        }
        eventually("all are reported", || app.latency.reports().len() == 20);
        let reports = app.latency.reports();
        assert!(reports.iter().all(|r| r.gpu.and(r.present).is_some()));
    });
}

#[test]
fn the_surface_lists_the_drivers_optimised_present_modes() {
    let options = |config| {
        Options::new(Config {
            optimised_present_modes: vec![PresentMode::MAILBOX, PresentMode::FIFO],
            ..config
        })
    };
    on_both_with(options, |backend| {
        // Immediate is not among them, and works all the same.
        let app = App::open();
        app.frame();
        let expected = match backend {
            Backend::Nvidia => vec![wgpu::PresentMode::Mailbox, wgpu::PresentMode::Fifo],
            _ => vec![],
        };
        let modes = app.window.surface.optimized_present_modes(&app.gpu.queue);
        assert_eq!(modes, expected);
        assert_eq!(app.latency.status().backend, Some(backend));
    });
}

#[test]
fn the_drivers_reports_come_oldest_first() {
    on_nvidia(|| {
        let app = App::open();
        assert_eq!(app.latency.driver_reports(), []);
        for _ in 0..5 {
            let frame = app.latency.begin_frame();
            std::thread::sleep(ms(3));
            let _render = frame.begin_render();
            app.window.draw();
        }
        let reports = app.latency.driver_reports();
        assert!(reports.iter().map(|report| report.id.get()).eq(1..=5));
        for report in &reports {
            assert!(report.simulation >= Some(ms(3)) && report.latency > report.simulation);
            assert!(report.render_submit.is_some() && report.present.is_some());
            assert_eq!(report.interval.is_some(), report.id.get() > 1);
            assert_eq!((report.sleep, report.flip), (None, None));
        }
    });
}

#[test]
fn only_a_second_queue_goes_out_of_band() {
    let options = |config| {
        Options::new(Config {
            second_queue: true,
            ..config
        })
    };
    on_both_with(options, |backend| {
        let gpu = with_callback(|arguments| {
            let family = &mut arguments.queue_create_infos[0];
            *family = family.queue_priorities(&[1.0, 1.0]);
        });
        let app = App::on(gpu, wgpu::PresentMode::Immediate);
        let (queue, has_reflex) = (&app.gpu.queue, backend == Backend::Nvidia);
        let device = queue.raw_device().unwrap();
        // SAFETY: the device was made with this queue.
        let second = unsafe { device.get_device_queue(0, 1) };
        let frame = app.latency.begin_frame();
        // SAFETY: both queues are this device's, and only this thread uses the second.
        let calls = Calls::during(|| unsafe {
            assert!(!queue.notify_out_of_band(queue.as_raw().unwrap(), OutOfBand::Render));
            for kind in [OutOfBand::Render, OutOfBand::Present] {
                assert_eq!(queue.notify_out_of_band(second, kind), has_reflex);
                let work = || device.queue_submit(second, &[], vk::Fence::null());
                app.latency.out_of_band(frame.id(), kind, work).unwrap();
            }
        });
        let notices = calls.pick(|call| match call {
            Call::OutOfBand { queue, kind } => Some((*queue, *kind)),
            _ => None,
        });
        if !has_reflex {
            return assert_eq!((notices, calls.steps()), (vec![], vec![Step::Submit(None)]));
        }
        let kinds = [OutOfBandType::RENDER, OutOfBandType::PRESENT];
        assert_eq!(notices, kinds.map(|kind| (Handle::of(second), kind)));
        let expected = [
            Step::Mark(Marker::OUT_OF_BAND_RENDERSUBMIT_START, 1),
            Step::Submit(None),
            Step::Mark(Marker::OUT_OF_BAND_RENDERSUBMIT_END, 1),
            Step::Mark(Marker::OUT_OF_BAND_PRESENT_START, 1),
            Step::Submit(None),
            Step::Mark(Marker::OUT_OF_BAND_PRESENT_END, 1),
        ];
        assert_eq!(calls.steps(), expected);
    });
}
