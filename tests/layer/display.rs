//! The virtual display and the modelled GPU. Times are checked as bounds that no load can break.

use std::time::Duration;

use ash::vk;
use latency_rig::*;

use crate::app::{App, FIFO, HELD_PRESENT, IMMEDIATE, MOMENT, PATIENCE, real_window};

const PERIOD: Duration = Duration::from_millis(4);

fn on(refresh: Refresh) -> Config {
    Config {
        display: Display::Virtual(refresh),
        ..Config::default()
    }
}

#[test]
fn fifo_flips_every_frame_at_the_first_free_vblank() {
    for modelled_gpu in [None, Some(Duration::from_millis(1))] {
        isolated(
            Options::new(Config {
                modelled_gpu,
                ..on(Refresh::Fixed(PERIOD))
            }),
            || {
                let app = App::new();
                let window = app.window(FIFO);
                (1..=30).for_each(|frame| app.frame(&window, frame));
                app.wait_for_present(&window, 30, PATIENCE).unwrap();
                let woke = Timestamp::now();

                let flips = Layer::get().take_flips();
                assert!(
                    flips
                        .iter()
                        .map(|flip| flip.present_id.unwrap().0)
                        .eq(1..=30)
                );
                let mut last = Timestamp(0);
                for flip in &flips {
                    assert!(flip.presented <= flip.gpu_done);
                    assert_eq!(
                        flip.shown(),
                        Some(flip.gpu_done.max(last + PERIOD).round_up(PERIOD))
                    );
                    last = flip.shown().unwrap();
                }
                assert!(last <= woke);
                // Of three images, frame N gets the one that frame N-2 takes off the screen.
                let events = Layer::get().events();
                let acquires = events
                    .iter()
                    .filter(|event| matches!(event.call, Call::Acquire { .. }));
                assert!(
                    acquires
                        .skip(3)
                        .zip(&flips[1..])
                        .all(|(acquire, flip)| Some(acquire.ended) >= flip.shown())
                );
            },
        );
    }
}

#[test]
fn variable_refresh_flips_as_soon_as_it_may() {
    isolated(Options::new(on(Refresh::Variable(PERIOD))), || {
        let app = App::new();
        let window = app.window(FIFO);
        (1..=10).for_each(|frame| app.frame(&window, frame));
        app.wait_for_present(&window, 10, PATIENCE).unwrap();
        let flips = Layer::get().take_flips();
        assert_eq!(flips.len(), 10);
        for [before, flip] in flips.array_windows() {
            assert_eq!(
                flip.shown(),
                Some(flip.gpu_done.max(before.shown().unwrap() + PERIOD))
            );
        }
    });
}

#[test]
fn mailbox_and_immediate_never_wait_for_a_refresh() {
    let never = Refresh::Fixed(Duration::from_secs(1 << 32));
    isolated(Options::new(on(never)), || {
        let app = App::new();
        let outcomes = |mode| {
            let window = app.window(mode);
            (1..=10).for_each(|frame| app.frame(&window, frame));
            app.destroy(&window);
            Layer::get().take_flips()
        };
        let mailbox: Vec<_> = outcomes(vk::PresentModeKHR::MAILBOX)
            .iter()
            .map(|flip| flip.outcome)
            .collect();
        assert_eq!(
            mailbox,
            [&[Outcome::Replaced; 9][..], &[Outcome::Discarded]].concat()
        );
        let immediate = outcomes(IMMEDIATE);
        assert_eq!(
            immediate
                .iter()
                .filter(|flip| flip.shown() == Some(flip.gpu_done))
                .count(),
            10
        );
    });
}

#[test]
fn a_frame_does_not_flip_before_its_work_is_done() {
    for modelled_gpu in [None, Some(Duration::ZERO)] {
        isolated(
            Options::new(Config {
                modelled_gpu,
                ..on(Refresh::Fixed(PERIOD))
            })
            .allow_validation(HELD_PRESENT),
            || {
                let app = App::new();
                let (window, gate) = (app.window(FIFO), app.timeline());
                app.work(&[gate]);
                // Returning at all shows that acquire, submit and present do not wait for the GPU.
                app.show(&window, 1).unwrap();
                app.show(&window, 2).unwrap();
                assert_eq!(
                    app.wait_for_present(&window, 1, MOMENT),
                    Err(vk::Result::TIMEOUT)
                );
                let opened = Timestamp::now();
                app.signal(gate, 1);
                app.wait_for_present(&window, 2, PATIENCE).unwrap();
                assert!(Layer::get().take_flips()[0].gpu_done >= opened);
            },
        );
    }
}

#[test]
fn the_modelled_gpu_gives_each_submit_its_time_in_turn() {
    isolated(
        Options::new(Config {
            modelled_gpu: Some(MOMENT),
            ..Config::default()
        }),
        || {
            let app = App::new();
            let gate = app.timeline();
            let first = app.work(&[gate]);
            Layer::get().set_gpu_time(3 * MOMENT);
            let second = app.work(&[]);
            std::thread::sleep(2 * MOMENT);
            let opened = Timestamp::now();
            app.signal(gate, 1);
            app.wait(first, 1, PATIENCE).unwrap();
            assert!(Timestamp::now() >= opened + MOMENT);
            app.wait(second, 1, PATIENCE).unwrap();
            assert!(Timestamp::now() >= opened + 4 * MOMENT);
        },
    );
}

#[test]
fn present_wait_can_be_blind_or_slow() {
    isolated(Options::new(on(Refresh::Fixed(PERIOD))), || {
        let (app, layer) = (App::new(), Layer::get());
        let window = app.window(FIFO);
        layer.set_quirks(Quirks {
            window_hidden: true,
            ..Quirks::default()
        });
        (1..=6).for_each(|frame| app.frame(&window, frame));
        assert_eq!(
            app.wait_for_present(&window, 1, MOMENT),
            Err(vk::Result::TIMEOUT)
        );
        layer.set_quirks(Quirks::default());
        app.wait_for_present(&window, 6, PATIENCE).unwrap();

        layer.set_quirks(Quirks {
            slow_present_wait: Some(MOMENT),
            ..Quirks::default()
        });
        for id in 7..=10 {
            app.show(&window, id).unwrap();
            app.wait_for_present(&window, id, PATIENCE).unwrap();
            let woke = Timestamp::now();
            assert!(
                woke >= layer
                    .take_flips()
                    .pop()
                    .unwrap()
                    .shown()
                    .unwrap()
                    .round_up(MOMENT)
            );
        }
    });
}

#[test]
fn a_real_window_gets_the_emulated_extensions_on_top() {
    for modelled_gpu in [None, Some(PERIOD)] {
        let config = Config {
            display: Display::PassThrough,
            modelled_gpu,
            ..Config::default()
        };
        isolated(Options::new(config).xvfb(), || {
            let (real, _events) = real_window();
            let app = App::new();
            let mut window = app
                .swapchain(app.surface_on(&real), FIFO, true, None)
                .unwrap();
            (1..=5).for_each(|frame| app.frame(&window, frame));
            app.wait_for_present(&window, 5, PATIENCE).unwrap();
            assert_eq!(
                app.wait_for_present(&window, 6, MOMENT),
                Err(vk::Result::TIMEOUT)
            );
            app.recreate(&mut window);
            app.frame(&window, 6);
            drop(app);
            assert_eq!(Layer::get().take_flips().len(), 6);
            assert_eq!(Layer::get().counts(), Counts::default());
        });
    }
}
