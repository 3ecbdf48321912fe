//! The hand-over from Reflex, through wgpu and the layer. On a busy machine a good driver can do
//! badly, so what keeps Reflex and how soon a verdict comes are tested on a simulated clock, in
//! `tools/protocol/tests/hand_over`.

use latency_tests::load::{Bottleneck, Game, Integration};
use wgpu_latency::verify;

use super::*;

/// More frames than a verdict takes.
const FRAMES: usize = 120;

/// The budget is wide, so that only the sleep that halves the frame rate breaks it, and never a
/// busy machine.
fn options(bottleneck: Bottleneck, sleep: Sleep, integration: Integration) -> Options {
    let options = Options::new(bottleneck.machine(sleep));
    let options = options.case(format_args!("{sleep:?}, {bottleneck:?}, {integration:?}"));
    let variables = integration.variables().iter();
    let options = variables.fold(options, |options, &(name, value)| options.env(name, value));
    // On a busy machine, validation would slow the CPU until no frame queues.
    options
        .env("WGPU_LOW_LATENCY_BUDGET", "25")
        .validation(false)
}

/// Runs frames until the software pacer takes over.
fn verdict(game: &Game) -> Reason {
    eventually("the software pacer takes over", || {
        game.leaves_reflex_within(1).is_some()
    });
    game.latency.status().reason.unwrap()
}

#[track_caller]
fn assert_verified(calls: &Calls) {
    let report = verify::check(&calls.0);
    assert!(report.passed(), "{report}");
}

fn assert_hands_over(cases: [(Sleep, Bottleneck, Integration); 4], reason: Reason) {
    for (sleep, bottleneck, integration) in cases {
        isolated(options(bottleneck, sleep, integration), || {
            let game = Game::open(bottleneck, integration);
            assert_eq!(verdict(&game), reason);
            (0..5).for_each(|_| _ = game.frame());
            assert_eq!(game.latency.status().reason, Some(reason));
            assert_verified(&Calls::take());
        });
    }
}

#[test]
fn a_driver_that_leaves_frames_queued_hands_over_and_verify_passes() {
    let cases = [
        (Sleep::Idle, Bottleneck::Display, Integration::Shim),
        (Sleep::Idle, Bottleneck::Gpu, Integration::Variables),
        (
            Sleep::PacesWithoutFifo,
            Bottleneck::Display,
            Integration::Variables,
        ),
        (Sleep::PacesTagged, Bottleneck::Gpu, Integration::Shim),
    ];
    assert_hands_over(cases, Reason::StillQueued);
}

#[test]
fn a_driver_that_sleeps_too_long_hands_over_and_verify_passes() {
    let cases = [
        (Sleep::TooLong, Bottleneck::Display, Integration::Shim),
        (Sleep::TooLong, Bottleneck::Display, Integration::Variables),
        (Sleep::TooLong, Bottleneck::Gpu, Integration::Shim),
        (Sleep::TooLong, Bottleneck::Gpu, Integration::Variables),
    ];
    assert_hands_over(cases, Reason::OverBudget);
}

#[test]
fn a_variable_turns_submit_tags_on_and_a_driver_that_needs_them_then_paces() {
    let [plain, tagged] = ["off", "on"].map(|tags| {
        let options = options(Bottleneck::Gpu, Sleep::PacesTagged, Integration::Variables);
        let options = options.env("WGPU_LOW_LATENCY_BACKEND", "nvidia");
        isolated(options.env("WGPU_LOW_LATENCY_TAGS", tags), || {
            let game = Game::open(Bottleneck::Gpu, Integration::Variables);
            game.frame();
            let mut found = Calls::during(|| (0..10).for_each(|_| _ = game.frame())).tags();
            found.dedup();
            match tags {
                "on" => assert_eq!(found, Vec::from_iter((1..=10).map(Some))),
                _ => assert_eq!(found, [None]),
            }
            game.frames_in_flight(20)
        })
    });
    assert!(
        tagged < plain,
        "{tagged} frames in flight with tags, {plain} without"
    );
}

#[test]
fn after_a_hand_over_boost_markers_tags_and_present_ids_still_reach_the_driver() {
    isolated(
        options(Bottleneck::Gpu, Sleep::Idle, Integration::Shim),
        || {
            let mut game = Game::open(Bottleneck::Gpu, Integration::Shim);
            game.latency.set_mode(Mode::Boost);
            game.latency.set_explicit_attribution(true);
            assert_eq!(verdict(&game), Reason::StillQueued);
            game.frame();
            let status = game.latency.status();
            assert!(status.to_string().contains("still queued"), "{status}");
            let mut all = Calls::take();
            let boost_only = SleepMode {
                boost: true,
                ..SleepMode::default()
            };
            assert_eq!(all.modes().last(), Some(&boost_only));

            let ids = status.frames + 1..=status.frames + 20;
            let after = Calls::during(|| {
                (0..10).for_each(|_| _ = game.frame());
                game.window.resize();
                (0..10).for_each(|_| _ = game.frame());
            });
            let without_sleep = |id| Step::frame(id, Some(id)).into_iter().skip(1);
            assert_eq!(
                after.steps(),
                Vec::from_iter(ids.clone().flat_map(without_sleep))
            );
            assert_eq!(after.present_ids(), Vec::from_iter(ids.map(Some)));
            assert_eq!(after.modes(), [boost_only]);
            assert!(!game.latency.driver_reports().is_empty());
            all.0.extend(after.0);
            assert_verified(&all);
        },
    );
}

#[test]
fn a_new_present_mode_or_window_is_judged_afresh_and_a_resize_is_not() {
    isolated(
        options(Bottleneck::Gpu, Sleep::Idle, Integration::Shim),
        || {
            let mut game = Game::open(Bottleneck::Gpu, Integration::Shim);
            let sleeps = |game: &Game| {
                game.frame();
                Calls::during(|| (0..5).for_each(|_| _ = game.frame()))
                    .sleeps()
                    .len()
            };
            verdict(&game);
            game.window.resize();
            assert_eq!(sleeps(&game), 0);

            game.window.config.present_mode = wgpu::PresentMode::Mailbox;
            game.window.resize();
            assert_eq!(sleeps(&game), 5);
            verdict(&game);

            game.window = game.window.gpu.window(wgpu::PresentMode::Mailbox);
            assert_eq!(sleeps(&game), 5);
        },
    );
}

#[test]
fn a_back_end_that_the_user_chose_is_not_overruled() {
    isolated(
        options(Bottleneck::Gpu, Sleep::Idle, Integration::Shim),
        || {
            let game = Game::open(Bottleneck::Gpu, Integration::Shim);
            game.latency.set_backend(Some(Backend::Nvidia));
            assert_eq!(game.leaves_reflex_within(FRAMES), None);
            assert_eq!(Calls::take().sleeps().len(), FRAMES);
        },
    );
}
