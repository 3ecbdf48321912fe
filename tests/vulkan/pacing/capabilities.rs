//! What a device is said to offer, and what the fork does where it offers less.

use latency_rig::Identity;

use super::*;

#[test]
fn capabilities_are_known_before_the_first_frame_and_the_status_names_what_is_missing() {
    use Reason::{NoExtension, NoPresentId, NoTimelineSemaphores, OldExtension};
    // Reflex, then the software pacer, flip timing and timestamps.
    type Case = (fn(&mut Config), Result<u32, Reason>, [bool; 3]);
    let cases: [Case; 8] = [
        (|_| {}, Ok(3), [true; 3]),
        (|c| c.low_latency = LowLatency2::Revision2, Ok(2), [true; 3]),
        (
            |c| c.low_latency = LowLatency2::Revision1,
            Err(OldExtension),
            [true; 3],
        ),
        (
            |c| c.low_latency = LowLatency2::Hidden,
            Err(NoExtension),
            [true; 3],
        ),
        (
            |c| c.present_id = false,
            Err(NoPresentId),
            [true, false, true],
        ),
        (|c| c.present_wait = false, Ok(3), [true, false, true]),
        (|c| c.timestamps = false, Ok(3), [true, true, false]),
        (
            |c| c.timeline_semaphores = false,
            Err(NoTimelineSemaphores),
            [false; 3],
        ),
    ];
    on_nvidia(|| {
        for (change, reflex, rest) in cases {
            let mut config = machine(Backend::Nvidia);
            change(&mut config);
            Layer::get().set_config(config);
            Calls::take();
            let gpu = Gpu::open();
            let offered = LowLatency::new(&gpu.queue).capabilities();
            let found = [
                offered.software_pacer.is_ok(),
                offered.flip_timing,
                offered.gpu_timestamps,
            ];
            assert_eq!((offered.reflex, found), (reflex, rest));

            let app = App::on(gpu, wgpu::PresentMode::Fifo);
            app.frames(3);
            let (status, calls) = (app.latency.status(), Calls::take());
            let backend = reflex.map_or(Backend::Software, |_| Backend::Nvidia);
            assert_eq!(status.backend, rest[0].then_some(backend));
            assert_eq!((status.reason, calls.presents().len()), (reflex.err(), 3));
            assert_eq!(app.latency.driver_reports().is_empty(), reflex.is_err());
            assert_eq!(calls.enables("VK_NV_low_latency2"), reflex.is_ok());

            app.latency.set_backend(Some(Backend::Software));
            app.frames(2);
            assert_eq!(app.latency.capabilities(), offered);
        }
    });
}

#[test]
fn present_wait_is_not_enabled_on_nvidias_drivers_before_535() {
    let (nvidia, nvk) = (vk::DriverId::NVIDIA_PROPRIETARY, vk::DriverId::MESA_NVK);
    on_nvidia(|| {
        // Mesa's driver for the same cards has low version numbers, and no such fault.
        for (driver, major, enabled) in [(nvidia, 530, false), (nvidia, 535, true), (nvk, 25, true)]
        {
            let identity = Identity {
                driver: driver.as_raw(),
                version: major << 22 | 54 << 14,
            };
            Layer::get().set_config(Config {
                identity: Some(identity),
                ..machine(Backend::Software)
            });
            Calls::take();
            let app = App::with_vsync();
            app.frames(3);
            let calls = Calls::take();
            for name in ["VK_KHR_present_id", "VK_KHR_present_wait"] {
                assert_eq!(calls.enables(name), enabled, "{name} on {driver:?} {major}");
            }
            assert_eq!(app.latency.capabilities().flip_timing, enabled);
            assert_eq!(app.latency.status().backend, Some(Backend::Software));
        }
    });
}

#[test]
fn without_timeline_semaphores_the_limit_ids_cpu_timings_and_log_still_work() {
    let folder = tempfile::tempdir().unwrap();
    let config = Config {
        timeline_semaphores: false,
        ..machine(Backend::Nvidia)
    };
    let options = Options::new(config).env("WGPU_LOW_LATENCY_LOG", folder.path().join("log.csv"));
    isolated(options, || {
        let (app, start) = (App::open(), Instant::now());
        app.latency.set_frame_limit(Some(ms(20)));
        assert!((1..=6).all(|id| app.frame() == id));
        assert!(start.elapsed() >= 5 * ms(20));
        let status = app.latency.status();
        assert_eq!(
            (status.backend, status.reason),
            (None, Some(Reason::NoTimelineSemaphores))
        );
        eventually("all are reported", || app.latency.reports().len() == 6);
        for report in app.latency.reports() {
            assert!(
                report
                    .simulation
                    .and(report.render_submit)
                    .and(report.present)
                    .is_some()
            );
            assert_eq!(
                (report.gpu, report.latency),
                (None, None),
                "nothing timed the GPU"
            );
        }
        let path = std::env::var_os("WGPU_LOW_LATENCY_LOG").unwrap();
        let rows = || {
            std::fs::read_to_string(&path)
                .unwrap_or_default()
                .lines()
                .count()
        };
        eventually("the rows are written", || rows() == 1 + 6);
    });
}

#[test]
fn timestamps_join_the_applications_own_submits_while_the_ring_has_room() {
    isolated(with_gpu(machine(Backend::Software), Duration::ZERO), || {
        let gpu = Gpu::open();
        let sizes = |submits| {
            let calls = Calls::during(|| (0..submits).for_each(|_| gpu.submit()));
            Vec::from_iter(calls.submits().iter().map(|submit| submit.command_buffers))
        };
        gpu.submit();
        let plain = sizes(1)[0];
        let latency = LowLatency::new(&gpu.queue);
        let render = latency.begin_frame().begin_render();
        // The observer frees the ring's places, so with that held up each is taken once.
        let held = Fault::delay(Function::WaitSemaphores, Duration::from_secs(3));
        Layer::get().inject(held.on_threads(OUR_THREADS).times(1));
        let (start, burst) = (Instant::now(), sizes(70));
        assert_eq!(burst[..64], [plain + 2; 64]);
        assert!(burst[64..] == [plain; 6] || start.elapsed() >= Duration::from_secs(3));
        drop(render);
        eventually("the frame is reported", || latency.reports().len() == 1);
        assert_eq!(sizes(2), [plain + 2; 2]);
    });
}

#[test]
fn with_timestamps_a_late_observer_does_not_lengthen_the_gpu_time() {
    const LATE: Duration = ms(500);
    for timestamps in [true, false] {
        let config = Config {
            timestamps,
            ..machine(Backend::Software)
        };
        isolated(with_gpu(config, ms(10)).case(timestamps), || {
            let gpu = Gpu::open();
            let latency = LowLatency::new(&gpu.queue);
            Layer::get()
                .inject(Fault::delay(Function::WaitSemaphores, LATE).on_threads(OUR_THREADS));
            // A busy machine can spoil a comparison of the clocks, and then a later frame has it.
            eventually("a frame has the expected GPU time", || {
                let render = latency.begin_frame().begin_render();
                let id = render.id();
                gpu.submit();
                drop(render);
                eventually("it is reported", || latency.summary().mean.id == id);
                let time = latency.reports().pop().unwrap().gpu.unwrap();
                time >= ms(5) && (time < LATE / 2) == timestamps
            });
        });
    }
}

#[test]
fn a_reason_is_an_error() {
    let revision = || -> anyhow::Result<u32> { Ok(Err(Reason::NoExtension)?) };
    assert_eq!(
        revision().unwrap_err().downcast_ref(),
        Some(&Reason::NoExtension)
    );
}
