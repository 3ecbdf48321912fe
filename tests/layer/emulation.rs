//! What the layer offers, and what it logs.

use std::time::Duration;

use ash::vk;
use latency_rig::*;

use crate::app::{App, FIFO, IMMEDIATE, MOMENT};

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
