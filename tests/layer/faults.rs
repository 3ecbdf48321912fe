//! Fault injection.

use std::time::Duration;

use ash::vk;
use latency_rig::*;

use crate::app::{App, FIFO, HELD_PRESENT, IMMEDIATE, MOMENT, PATIENCE};

const LOST: vk::Result = vk::Result::ERROR_DEVICE_LOST;

#[test]
fn a_fault_hits_only_the_chosen_calls() {
    isolated(Options::default(), || {
        let (app, layer) = (App::new(), Layer::get());
        let window = app.window(FIFO);
        let fails = || app.set_mode(&window, true, Duration::ZERO).is_err();
        let fault = Fault::fail(
            Function::SetLatencySleepModeNV,
            vk::Result::ERROR_INITIALIZATION_FAILED,
        );
        layer.inject(fault.clone().after(1).times(2));
        assert_eq!([(); 4].map(|()| fails()), [false, true, true, false]);

        layer.inject(fault.on_threads("a-rather-long-thread-name"));
        let fails_on = |name: &str| {
            let builder = std::thread::Builder::new().name(name.to_owned());
            std::thread::scope(|scope| builder.spawn_scoped(scope, fails).unwrap().join().unwrap())
        };
        assert_eq!(
            [fails_on("a-rather-long-thread-name-2"), fails_on("another")],
            [true, false]
        );
        layer.clear_faults();
        assert!(!fails_on("a-rather-long-thread-name"));
        assert_eq!(layer.totals().fault_hits, 3);
    });
}

#[test]
fn a_swapchain_keeps_its_images_through_failed_presents() {
    isolated(Options::default(), || {
        let (app, layer) = (App::new(), Layer::get());
        let window = app.window(IMMEDIATE);
        layer.inject(
            Fault::fail(Function::QueuePresentKHR, VkResult::ERROR_OUT_OF_DATE_KHR).times(5),
        );
        (1..=5).for_each(|id| {
            assert_eq!(
                app.show(&window, id),
                Err(vk::Result::ERROR_OUT_OF_DATE_KHR)
            )
        });
        layer.inject(Fault::fail(
            Function::QueuePresentKHR,
            VkResult::SUBOPTIMAL_KHR,
        ));
        assert_eq!(app.show(&window, 6), Ok(true));
        app.destroy(&window);
        let shown: Vec<_> = layer
            .take_flips()
            .iter()
            .map(|flip| flip.shown().is_some())
            .collect();
        assert_eq!(shown, [false, false, false, false, false, true]);
    });
}

#[test]
fn losing_the_device_ends_waits_and_fails_later_calls() {
    for modelled_gpu in [None, Some(10 * PATIENCE)] {
        isolated(
            Options::new(Config {
                modelled_gpu,
                ..Config::default()
            })
            .allow_validation(HELD_PRESENT),
            || {
                let (app, layer) = (App::new(), Layer::get());
                let window = app.window(FIFO);
                let done = app.work(&[app.timeline()]);
                app.show(&window, 1).unwrap();
                std::thread::scope(|scope| {
                    let waits = [
                        scope.spawn(|| app.wait(done, 1, PATIENCE)),
                        scope.spawn(|| app.wait(app.timeline(), 1, PATIENCE)),
                        scope.spawn(|| app.wait_for_present(&window, 1, PATIENCE)),
                    ];
                    std::thread::sleep(MOMENT);
                    layer.lose_devices();
                    assert_eq!(waits.map(|wait| wait.join().unwrap()), [Err(LOST); 3]);
                });
                assert_eq!(app.submit(Default::default()), Err(LOST));
                drop(app);
                assert_eq!(layer.counts(), Counts::default());

                let app = App::new();
                layer.inject(Fault::lose_device(Function::QueueSubmit).after(1));
                assert_eq!(
                    [(); 3].map(|()| app.submit(Default::default())),
                    [Ok(()), Err(LOST), Err(LOST)]
                );
            },
        );
    }
}
