//! `verify` accepts every right integration, and names each mistake of a wrong one.

use std::process::Command;
use std::time::Duration;

use latency_rig::*;
use wgpu_latency::verify;
use wgpu_latency::verify::{Finding, Mistake, Report};

use crate::app::{App, IMMEDIATE, Swapchain, real_window};

const START: Marker = Marker::SIMULATION_START;
const END: Marker = Marker::SIMULATION_END;

fn turn_on(app: &App, window: &Swapchain) {
    app.set_mode(window, true, Duration::ZERO).unwrap();
}

fn resize(app: &App, window: &mut Swapchain) {
    app.recreate(window);
    turn_on(app, window);
}

fn simulate(app: &App, window: &Swapchain, frame: u64) {
    app.sleep(window);
    app.mark(window, frame, &[START, END]);
}

/// Judges a program that is given a window with the mode on.
fn judge(program: impl FnOnce(&App, &mut Swapchain)) -> Report {
    let app = App::new();
    let mut window = app.window(IMMEDIATE);
    turn_on(&app, &window);
    program(&app, &mut window);
    drop(app);
    verify::check(&Layer::get().take_events())
}

#[track_caller]
fn accepts(program: impl FnOnce(&App, &mut Swapchain)) {
    let report = judge(program);
    assert!(report.passed() && report.frames >= 8, "{report}");
}

/// Runs ten frames, of which `wrong` makes the sixth and seventh.
#[track_caller]
fn names(mistake: Mistake, first_frame: u64, wrong: impl Fn(&App, &mut Swapchain, u64)) {
    let report = judge(|app, window| {
        (1..=5).for_each(|frame| app.frame(window, frame));
        (6..=7).for_each(|frame| wrong(app, window, frame));
        (8..=10).for_each(|frame| app.frame(window, frame));
    });
    assert_eq!(
        report.findings,
        [Finding {
            mistake,
            count: 2,
            first_frame: Some(FrameId(first_frame))
        }],
        "{report}"
    );
    let text = report.to_string();
    assert!(
        text.contains(&format!(
            "{mistake} (2 times, first in frame {first_frame})"
        )) && text.ends_with("FAIL")
    );
}

#[test]
fn right_frame_loops_pass() {
    isolated(Options::default(), || {
        // Start-up presents, a click, frames that present nothing, and a last unfinished frame.
        accepts(|app, window| {
            (0..5).for_each(|_| assert_eq!(app.show(window, 0), Ok(false)));
            (1..=5).for_each(|frame| app.frame(window, frame));
            simulate(app, window, 6);
            app.sleep(window);
            app.mark(
                window,
                7,
                &[START, Marker::INPUT_SAMPLE, Marker::TRIGGER_FLASH, END],
            );
            app.mark(
                window,
                7,
                &[Marker::RENDERSUBMIT_START, Marker::RENDERSUBMIT_END],
            );
            app.frame(window, 8);
            simulate(app, window, 9);
            app.mark(
                window,
                9,
                &[
                    Marker::RENDERSUBMIT_START,
                    Marker::RENDERSUBMIT_END,
                    Marker::PRESENT_START,
                ],
            );
        });
        // A render thread that ends the simulation's stage and is a frame behind.
        accepts(|app, window| {
            let (sender, frames) = std::sync::mpsc::sync_channel(1);
            let window = &*window;
            std::thread::scope(|scope| {
                scope.spawn(move || {
                    for frame in frames {
                        app.mark(window, frame, &[END]);
                        app.render(window, frame, Some(frame));
                    }
                });
                for frame in 1..=20 {
                    app.sleep(window);
                    app.mark(window, frame, &[START]);
                    sender.send(frame).unwrap();
                }
                drop(sender);
            });
        });
        // No code change: the first frame is unmarked, and each present starts the next frame.
        accepts(|app, window| {
            app.show(window, 1).unwrap();
            for frame in 1..=10 {
                app.sleep(window);
                app.mark(window, frame, &[START]);
                if frame % 4 == 0 {
                    resize(app, window);
                }
                app.mark(window, frame, &[END]);
                app.render(window, frame, Some(frame + 1));
            }
        });
    });
}

#[test]
fn right_handling_of_windows_passes() {
    isolated(Options::default(), || {
        // Two windows, which swap roles in the middle of a frame.
        accepts(|app, window| {
            let mut other = app.window(IMMEDIATE);
            for frame in 1..=12 {
                simulate(app, window, frame);
                if frame == 6 {
                    std::mem::swap(window, &mut other);
                    turn_on(app, window);
                }
                app.show(&other, 0).unwrap();
                app.render(window, frame, Some(frame));
            }
        });
        // A second window whose presents are out of band does not become the one that paces.
        accepts(|app, window| {
            let other = app.window(IMMEDIATE);
            for frame in 1..=10 {
                app.frame(window, frame);
                app.mark(&other, frame, &[Marker::OUT_OF_BAND_PRESENT_START]);
                app.show(&other, 0).unwrap();
                app.mark(&other, frame, &[Marker::OUT_OF_BAND_PRESENT_END]);
            }
            (0..5).for_each(|_| assert_eq!(app.show(&other, 0), Ok(false)));
        });
        // Frames whose early calls found no swapchain, one of them wholly.
        accepts(|app, window| {
            app.render(window, 1, Some(1));
            (2..=5).for_each(|frame| app.frame(window, frame));
            resize(app, window);
            (6..=7).for_each(|frame| app.render(window, frame, Some(frame)));
            app.frame(window, 8);
            app.sleep(window);
            resize(app, window);
            (10..=12).for_each(|frame| app.frame(window, frame));
        });
    });
}

#[test]
fn a_frame_needs_no_sleep_after_a_hand_over_or_while_nothing_presents() {
    isolated(Options::default(), || {
        let unslept = |app: &App, window: &Swapchain, frame| {
            app.mark(window, frame, &[START, END]);
            app.render(window, frame, Some(frame));
        };
        let hand_over = |interval| {
            move |app: &App, window: &mut Swapchain| {
                (1..=3).for_each(|frame| app.frame(window, frame));
                unslept(app, window, 4);
                app.set_mode(window, false, interval).unwrap();
                (5..=8).for_each(|frame| unslept(app, window, frame));
                app.recreate(window);
                (9..=11).for_each(|frame| unslept(app, window, frame));
                turn_on(app, window);
                (12..=14).for_each(|frame| app.frame(window, frame));
            }
        };
        accepts(hand_over(Duration::ZERO));
        let unkept_interval = judge(hand_over(Duration::from_millis(1)));
        assert!(unkept_interval.has(Mistake::NoSleep), "{unkept_interval}");
        accepts(|app, window| {
            (1..=3).for_each(|frame| app.frame(window, frame));
            simulate(app, window, 4);
            (5..=9).for_each(|frame| app.mark(window, frame, &[START, END]));
            unslept(app, window, 10);
            (11..=12).for_each(|frame| app.frame(window, frame));
        });
    });
}

#[test]
fn mistakes_with_the_sleep_are_named() {
    isolated(Options::default(), || {
        let rest = |app: &App, window: &Swapchain, frame| {
            app.mark(window, frame, &[START, END]);
            app.render(window, frame, Some(frame));
        };
        names(Mistake::NoSleep, 6, |app, window, frame| {
            rest(app, window, frame)
        });
        names(Mistake::ExtraSleep, 6, |app, window, frame| {
            app.sleep(window);
            app.frame(window, frame);
        });
        names(Mistake::SleepNotAwaited, 6, |app, window, frame| {
            app.start_sleep(window);
            rest(app, window, frame);
        });
        let late = judge(|app, window| {
            for frame in 1..=5 {
                app.mark(window, frame, &[START, Marker::INPUT_SAMPLE]);
                app.sleep(window);
                app.mark(window, frame, &[END]);
                app.render(window, frame, Some(frame));
            }
        });
        assert_eq!(
            late.findings,
            [Finding {
                mistake: Mistake::MisplacedSleep,
                count: 5,
                first_frame: Some(FrameId(1))
            }]
        );
    });
}

#[test]
fn mistakes_with_markers_and_ids_are_named() {
    isolated(Options::default().validation(false), || {
        let marking = |markers: &'static [Marker]| {
            move |app: &App, window: &mut Swapchain, frame| {
                app.sleep(window);
                app.mark(window, frame, markers);
                app.render(window, frame, Some(frame));
            }
        };
        names(Mistake::MissingMarker(END), 6, marking(&[START]));
        names(Mistake::RepeatedMarker(END), 6, marking(&[START, END, END]));
        names(
            Mistake::MarkerOutOfOrder {
                marker: Marker::INPUT_SAMPLE,
                after: END,
            },
            6,
            marking(&[START, END, Marker::INPUT_SAMPLE]),
        );
        names(
            Mistake::MissingMarker(Marker::PRESENT_END),
            6,
            |app, window, frame| {
                simulate(app, window, frame);
                app.mark(
                    window,
                    frame,
                    &[
                        Marker::RENDERSUBMIT_START,
                        Marker::RENDERSUBMIT_END,
                        Marker::PRESENT_START,
                    ],
                );
            },
        );
        names(Mistake::UnmarkedPresent, 6, |app, window, frame| {
            simulate(app, window, frame);
            app.show(window, frame).unwrap();
        });
        for (mistake, id) in [
            (Mistake::NoPresentId, None),
            (Mistake::PresentIdNotIncreasing, Some(5)),
        ] {
            names(mistake, 6, |app, window, frame| {
                simulate(app, window, frame);
                app.render(window, frame, id);
            });
        }
        for (mistake, ids) in [
            (Mistake::FirstIdNotOne, [0, 1, 2]),
            (Mistake::IdGap, [1, 2, 4]),
            (Mistake::IdBackwards, [1, 3, 2]),
        ] {
            let report = judge(|app, window| {
                ids.into_iter()
                    .for_each(|frame| simulate(app, window, frame))
            });
            assert!(
                report.has(mistake) && report.findings.len() == 1,
                "{report}"
            );
        }
        let never_started =
            judge(|app, window| (1..=9).for_each(|frame| marking(&[END])(app, window, frame)));
        assert!(
            never_started.has(Mistake::MissingMarker(START)),
            "{never_started}"
        );
        assert_eq!(Layer::get().take_violations().len(), 2);
    });
}

#[test]
fn mistakes_in_setting_up_are_named() {
    isolated(Options::default().validation(false), || {
        let only = |report: Report| {
            report
                .findings
                .iter()
                .map(|finding| finding.mistake)
                .collect::<Vec<_>>()
        };
        names(Mistake::ModeLost, 6, |app, window, frame| {
            app.recreate(window);
            app.frame(window, frame);
        });
        let no_opt_in = judge(|app, window| {
            app.frame(window, 1);
            app.show(
                &app.swapchain(window.surface, IMMEDIATE, false, Some(window))
                    .unwrap(),
                1,
            )
            .unwrap();
        });
        assert_eq!(only(no_opt_in), [Mistake::NoOptIn]);
        assert_eq!(
            only(judge(|app, window| assert_eq!(
                app.show(window, 1),
                Ok(false)
            ))),
            [Mistake::NotUsed]
        );
        assert_eq!(
            only(judge(|app, window| app.sleep(window))),
            [Mistake::NoMarkers]
        );
        assert_eq!(only(verify::check(&[])), [Mistake::NoVulkan]);
        let app = App::new();
        app.frame(&app.window(IMMEDIATE), 1);
        assert_eq!(
            only(verify::check(&Layer::get().events())),
            [Mistake::ModeNeverOn]
        );
    });
}

/// This test is also the program that it verifies.
#[test]
fn a_program_is_run_on_a_display_and_judged() {
    const ROLE: &str = "VERIFIED_PROGRAM";
    if let Ok(role) = std::env::var(ROLE) {
        let (real, _events) = real_window();
        let app = App::new();
        let mut window = app
            .swapchain(app.surface_on(&real), IMMEDIATE, true, None)
            .unwrap();
        turn_on(&app, &window);
        (1..=5).for_each(|frame| app.frame(&window, frame));
        match &*role {
            "forgetful" => app.recreate(&mut window),
            "crashing" => std::process::exit(3),
            _ => resize(&app, &mut window),
        }
        (6..=10).for_each(|frame| app.frame(&window, frame));
        return;
    }
    let run = |role| {
        let mut program = Command::new(std::env::current_exe().unwrap());
        program
            .args(["--exact", std::thread::current().name().unwrap()])
            .env(ROLE, role)
            .env_remove("DISPLAY");
        program.stdout(std::process::Stdio::null());
        verify::run(program, Some(Duration::from_secs(120))).unwrap()
    };
    assert_eq!(
        run("right").to_string(),
        "Frames: 10. Sleeps: 10. Presents: 10. Swapchains: 2.\nPASS"
    );
    assert!(run("forgetful").has(Mistake::ModeLost));
    assert!(
        run("crashing")
            .to_string()
            .ends_with("exit status: 3.\nFAIL")
    );
}

#[test]
fn a_program_that_does_not_end_is_stopped_and_judged() {
    let mut program = Command::new("sleep");
    program.arg("1000");
    let report = verify::run(program, Some(Duration::from_millis(50))).unwrap();
    assert!(
        report.has(Mistake::NoVulkan) && report.failed_exit.is_none(),
        "{report}"
    );
}
