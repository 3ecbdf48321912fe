//! What the layer offers, and what it logs.

use std::time::Duration;

use ash::{khr, nv, vk};
use latency_rig::*;

use crate::app::{Adapter, App, EXTENSIONS, FIFO, IMMEDIATE, MOMENT, Swapchain};

#[test]
fn extensions_and_features_follow_the_settings() {
    isolated(Options::default(), || {
        let adapter = Adapter::new();
        let offer = |config| {
            Layer::get().set_config(config);
            let mut id = vk::PhysicalDevicePresentIdFeaturesKHR::default();
            let mut wait = vk::PhysicalDevicePresentWaitFeaturesKHR::default();
            let mut timeline = vk::PhysicalDeviceTimelineSemaphoreFeatures::default();
            let mut all = vk::PhysicalDeviceFeatures2::default()
                .push_next(&mut id)
                .push_next(&mut wait)
                .push_next(&mut timeline);
            // SAFETY: the adapter is the instance's.
            unsafe {
                adapter
                    .instance
                    .get_physical_device_features2(adapter.handle, &mut all)
            };
            let features = [
                id.present_id,
                wait.present_wait,
                timeline.timeline_semaphore,
            ]
            .map(|flag| flag == vk::TRUE);
            let names = [
                khr::present_id::NAME,
                khr::present_wait::NAME,
                khr::timeline_semaphore::NAME,
            ];
            assert_eq!(names.map(|name| adapter.revision(name).is_some()), features);
            (adapter.revision(nv::low_latency2::NAME), features)
        };
        let all = Config::default;
        assert_eq!(offer(all()), (Some(3), [true; 3]));
        assert_eq!(
            offer(Config {
                low_latency: LowLatency2::Revision1,
                present_wait: false,
                ..all()
            }),
            (Some(1), [true, false, true])
        );
        assert_eq!(
            offer(Config {
                low_latency: LowLatency2::Revision2,
                present_id: false,
                ..all()
            }),
            (Some(2), [false, false, true])
        );
        assert_eq!(
            offer(Config {
                low_latency: LowLatency2::Hidden,
                timeline_semaphores: false,
                ..all()
            }),
            (None, [true, true, false])
        );
        assert_eq!(
            adapter.open(&EXTENSIONS).err(),
            Some(vk::Result::ERROR_EXTENSION_NOT_PRESENT)
        );
    });
}

#[test]
fn a_surface_lists_its_optimised_present_modes() {
    let config = Config {
        optimised_present_modes: vec![PresentMode::MAILBOX],
        ..Config::default()
    };
    isolated(Options::new(config), || {
        let app = App::new();
        let info = vk::PhysicalDeviceSurfaceInfo2KHR::default()
            .surface(app.surface_on(&VirtualWindow::new()));
        let mut modes = [FIFO; 4];
        let mut latency = vk::LatencySurfaceCapabilitiesNV::default().present_modes(&mut modes);
        let mut capabilities = vk::SurfaceCapabilities2KHR::default().push_next(&mut latency);
        let query = khr::get_surface_capabilities2::Instance::new(
            &app.adapter.entry,
            &app.adapter.instance,
        );
        // SAFETY: the surface and the adapter are the instance's.
        unsafe {
            query.get_physical_device_surface_capabilities2(
                app.adapter.handle,
                &info,
                &mut capabilities,
            )
        }
        .unwrap();
        assert_eq!(
            (latency.present_mode_count, modes[0]),
            (1, vk::PresentModeKHR::MAILBOX)
        );
    });
}

#[test]
fn the_sleep_keeps_the_minimum_interval_or_never_ends() {
    isolated(Options::default(), || {
        let app = App::new();
        let window = app.window(FIFO);
        app.set_mode(&window, false, MOMENT).unwrap();
        let start = Timestamp::now();
        (0..4).for_each(|_| app.sleep(&window));
        assert!(Timestamp::now() >= start + 3 * MOMENT);

        Layer::get().set_quirks(Quirks {
            sleep_never_signals: true,
            ..Quirks::default()
        });
        assert_eq!(
            app.wait(app.start_sleep(&window), 1, 3 * MOMENT),
            Err(vk::Result::TIMEOUT)
        );
    });
}

/// Each report's id, and whether its times run forwards.
fn timings(app: &App, window: &Swapchain) -> Vec<(u64, bool)> {
    let mut count = vk::GetLatencyMarkerInfoNV::default();
    // SAFETY: the swapchain opted in.
    unsafe { app.latency.get_latency_timings(window.handle, &mut count) };
    let mut reports = vec![vk::LatencyTimingsFrameReportNV::default(); count.timing_count as usize];
    // SAFETY: as above.
    unsafe {
        app.latency.get_latency_timings(
            window.handle,
            &mut vk::GetLatencyMarkerInfoNV::default().timings(&mut reports),
        )
    };
    let forwards = |report: &vk::LatencyTimingsFrameReportNV<'_>| {
        [
            1,
            report.sim_start_time_us,
            report.sim_end_time_us,
            report.present_end_time_us,
        ]
        .is_sorted()
    };
    reports
        .iter()
        .map(|report| (report.present_id, forwards(report)))
        .collect()
}

#[test]
fn timings_come_from_markers_and_can_be_spoiled() {
    isolated(Options::default(), || {
        let app = App::new();
        let window = app.window(IMMEDIATE);
        (1..=5).for_each(|frame| app.frame(&window, frame));
        app.mark(&window, 6, &[Marker::SIMULATION_START]);
        for (odd_report, fourth) in [
            (None, (4, true)),
            (Some(OddReport::Zeroed), (0, false)),
            (Some(OddReport::Repeated), (3, true)),
            (Some(OddReport::Backward), (4, false)),
            (Some(OddReport::BackwardId), (1, true)),
        ] {
            Layer::get().set_quirks(Quirks {
                odd_report,
                ..Quirks::default()
            });
            assert_eq!(
                timings(&app, &window),
                [(1, true), (2, true), (3, true), fourth, (5, true)]
            );
        }
    });
}

#[test]
fn a_submit_is_logged_with_the_applications_own_handles() {
    isolated(Options::default(), || {
        let (app, layer) = (App::new(), Layer::get());
        let gate = app.timeline();
        app.signal(gate, 1);
        let done = app.work(&[gate]);
        app.submit(
            vk::SubmitInfo::default()
                .push_next(&mut vk::LatencySubmissionPresentIdNV::default().present_id(7)),
        )
        .unwrap();
        let submits = layer
            .take_events()
            .into_iter()
            .filter_map(|event| match event.call {
                Call::Submit(submit) => Some(submit),
                _ => None,
            });
        let at_one = |semaphore| {
            vec![SemaphoreUse {
                semaphore: Handle::of(semaphore),
                value: Some(1),
            }]
        };
        let queue = Handle::of(app.queue);
        let work = Submit {
            queue,
            chain: vec![StructureType::TIMELINE_SEMAPHORE_SUBMIT_INFO],
            tag: None,
            command_buffers: 1,
            waits: at_one(gate),
            wait_stages: vec![vk::PipelineStageFlags::ALL_COMMANDS.as_raw()],
            signals: at_one(done),
        };
        let tagged = Submit {
            queue,
            chain: vec![StructureType::LATENCY_SUBMISSION_PRESENT_ID_NV],
            tag: Some(FrameId(7)),
            ..Submit::default()
        };
        assert_eq!(submits.collect::<Vec<_>>(), [work, tagged]);
    });
}

#[test]
fn with_the_log_off_there_are_still_flips_and_counts() {
    isolated(
        Options::new(Config {
            log: false,
            ..Config::default()
        }),
        || {
            let (app, layer) = (App::new(), Layer::get());
            let window = app.window(IMMEDIATE);
            app.show(&window, 1).unwrap();
            assert_eq!(
                layer.counts(),
                Counts {
                    instances: 1,
                    devices: 1,
                    surfaces: 1,
                    swapchains: 1,
                    semaphores: 4,
                    fences: 0
                }
            );
            drop(app);
            assert_eq!(
                (
                    layer.counts(),
                    layer.events().len(),
                    layer.take_flips().len()
                ),
                (Counts::default(), 0, 1)
            );
        },
    );
}

#[test]
fn logs_of_two_processes_differ_only_where_their_calls_do() {
    let log = |interval| {
        isolated(Options::default().validation(false), || {
            let app = App::new();
            let mut window = app.window(IMMEDIATE);
            app.frame(&window, 1);
            app.recreate(&mut window);
            app.set_mode(&window, true, interval).unwrap();
            drop(app);
            Layer::get().events()
        })
    };
    let (first, same, other) = (log(Duration::ZERO), log(Duration::ZERO), log(MOMENT));
    assert_ne!(first, same);
    assert_eq!(first_difference(&first, &same), None);
    assert!(
        first_difference(&first, &other)
            .unwrap()
            .contains("SetSleepMode")
    );
    assert!(
        first_difference(&first, &first[..3])
            .unwrap()
            .contains("the end of the log")
    );
}

#[test]
fn a_second_queue_takes_work_and_can_go_out_of_band() {
    isolated(
        Options::new(Config {
            second_queue: true,
            ..Config::default()
        }),
        || {
            let mut app = App::new();
            // SAFETY: the device was opened with every queue of the family.
            let second = unsafe { app.device.get_device_queue(0, 1) };
            assert_ne!(std::mem::replace(&mut app.queue, second), second);
            // SAFETY: the queue is the device's.
            unsafe {
                app.latency
                    .queue_notify_out_of_band(second, &Default::default())
            };
            app.wait(app.work(&[]), 1, crate::app::PATIENCE).unwrap();
            let notice = Call::OutOfBand {
                queue: Handle::of(second),
                kind: OutOfBandType::RENDER,
            };
            assert!(
                Layer::get()
                    .events()
                    .iter()
                    .any(|event| event.call == notice)
            );
        },
    );
}
