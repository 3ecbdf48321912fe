//! What every integration must do.

use std::process::Command;

use latency_rig::{Call, Event, FrameId, LowLatency2, Marker, Timestamp};
use wgpu_latency::verify;

use super::{Program, launch};

fn markers(events: &[Event], wanted: Marker) -> impl Iterator<Item = (&Event, FrameId)> {
    events.iter().filter_map(move |event| match event.call {
        Call::Marker { frame, marker, .. } if marker == wanted => Some((event, frame)),
        _ => None,
    })
}

fn wait_for_frames(program: &mut Program, count: usize) {
    let seen = program.events.len();
    program.wait_for("more frames", |events| {
        let mut presented = markers(&events[seen..], Marker::PRESENT_END);
        presented.nth(count - 1).map(drop)
    });
}

/// Resizes the window three times, presses Escape, and has `verify` judge the whole run. Returns
/// the layer's log.
pub fn passes_verify_through_resizes(command: Command) -> Vec<Event> {
    let mut program = Program::start(command, launch());
    wait_for_frames(&mut program, 10);
    for (width, height) in [(300, 200), (520, 340), (256, 256)] {
        program.on_window(&format!("windowsize {width} {height}"));
        program.wait_for("a swapchain of the new size", |events| {
            events.iter().rev().find_map(|event| match &event.call {
                Call::CreateSwapchain(new) => (new.extent == (width, height)).then_some(()),
                _ => None,
            })
        });
        wait_for_frames(&mut program, 10);
    }
    program.on_window("windowfocus --sync");
    wait_for_frames(&mut program, 3);
    program.xdotool("key Escape");
    program.wait_for_exit();

    let report = verify::check(&program.events);
    assert!(report.passed(), "{report}");
    assert!(report.frames >= 40 && report.swapchains >= 4, "{report}");
    std::mem::take(&mut program.events)
}

/// Whether frames start on one thread and present on another.
pub fn is_pipelined(events: &[Event]) -> bool {
    let thread = |marker| markers(events, marker).last().unwrap().0.thread.id;
    thread(Marker::SIMULATION_START) != thread(Marker::PRESENT_START)
}

/// Clicks during sleeps, and expects each flash marker in the frame that was asleep. A sleep that
/// comes after input has been collected puts it in the frame after.
pub fn sees_input_from_its_sleep(mut command: Command) {
    const CLICKS: usize = 3;
    const TRIES: usize = 30;
    command.env("WGPU_LOW_LATENCY_FPS", "1");
    let mut program = Program::start(command, launch());
    wait_for_frames(&mut program, 2);
    program.xdotool("mousemove 100 100");
    wait_for_frames(&mut program, 2);

    let mut hits = 0;
    for _ in 0..TRIES {
        let seen = program.events.len();
        let asleep = program.wait_for("a sleep", |events| {
            let is_sleep = |event: &Event| matches!(event.call, Call::Sleep { .. });
            Some(seen + events[seen..].iter().position(is_sleep)?)
        });
        program.xdotool("click 1");
        let clicked = Timestamp::now();
        let (woke, sleeper, flashed) = program.wait_for("the flash marker", |events| {
            let (start, sleeper) = markers(&events[asleep..], Marker::SIMULATION_START).next()?;
            let (_, flashed) = markers(&events[asleep..], Marker::TRIGGER_FLASH).next()?;
            Some((start.began, sleeper, flashed))
        });
        // On a busy machine a click can miss the sleep, and then it proves nothing.
        if clicked < woke {
            assert_eq!(flashed, sleeper, "the frame that slept missed the click");
            hits += 1;
        }
        if hits == CLICKS {
            let report = verify::check(&program.events);
            return assert!(report.passed(), "{report}");
        }
    }
    panic!("only {hits} of {TRIES} clicks fell inside a sleep");
}

/// Sets only variables, on a driver with no Reflex, and kills the program as a player might.
pub fn holds_a_limit_and_writes_a_log_that_plots(mut command: Command) {
    const LIMIT_MS: f64 = 250.0;
    // A slow start would raise the average whatever the limit did.
    const WARM_UP: usize = 6;
    const MEASURED: usize = 12;
    let folder = tempfile::tempdir().unwrap();
    let (log, picture) = (folder.path().join("a.csv"), folder.path().join("a.svg"));
    command.env("WGPU_LOW_LATENCY", "on");
    command.env("WGPU_LOW_LATENCY_FPS", (1e3 / LIMIT_MS).to_string());
    command.env("WGPU_LOW_LATENCY_LOG", &log);
    let mut launch = launch();
    launch.config.low_latency = LowLatency2::Hidden;
    launch.config.present_id = false;

    let mut program = Program::start(command, launch);
    let text = program.wait_for("a log of enough frames", |_| {
        let text = std::fs::read_to_string(&log).ok()?;
        (text.matches('\n').count() > 1 + WARM_UP + MEASURED).then_some(text)
    });
    let is_present = |event: &&Event| matches!(event.call, Call::Present(_));
    let presents = Vec::from_iter(program.events.iter().filter(is_present).map(|e| e.began));
    drop(program);

    assert!(text.starts_with("FrameId,CPUStartTime,"), "{text}");
    let mut names = text.lines().next().unwrap().split(',');
    let column = names.position(|name| name == "WakeTime").unwrap();
    let start = |row: usize| -> f64 {
        let line = text.lines().nth(1 + row).unwrap();
        line.split(',').nth(column).unwrap().parse().unwrap()
    };
    // A frame that is late may be followed by one that is on time, so one interval is forgiven.
    let least = LIMIT_MS * (MEASURED - 1) as f64;
    assert!(
        start(WARM_UP + MEASURED) - start(WARM_UP) >= least,
        "{text}"
    );
    // The layer is a witness that the log's frames are the program's.
    let span = presents[WARM_UP + MEASURED - 1] - presents[0];
    assert!(span.as_secs_f64() * 1e3 >= least, "presented in {span:?}");

    let table = wgpu_latency::plot(&[&log], &picture).unwrap();
    let figures = Vec::from_iter(table.lines().nth(1).unwrap().split_whitespace());
    assert!(figures[0].parse::<usize>().unwrap() > MEASURED, "{table}");
    assert!(figures[2].parse::<f64>().unwrap() > 0.0, "{table}");
    assert!(std::fs::read_to_string(picture).unwrap().contains("a.csv"));
}
