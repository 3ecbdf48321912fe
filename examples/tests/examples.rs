//! Runs every example on lavapipe, under the test layer.

#![cfg(target_os = "linux")]

mod driver;

use std::process::Command;

use driver::{Program, checks, launch};
use latency_rig::{Call, Event, FrameId, PresentId, SemaphoreUse};

macro_rules! example {
    ($name:literal) => {
        Command::new(env!(concat!("CARGO_BIN_EXE_", $name)))
    };
}

#[test]
fn the_winit_loop_passes_verify() {
    checks::passes_verify_through_resizes(example!("winit-loop"));
}

#[test]
fn the_winit_loop_sees_input_from_its_sleep() {
    checks::sees_input_from_its_sleep(example!("winit-loop"));
}

#[test]
fn a_loop_that_does_not_block_passes_verify() {
    checks::passes_verify_through_resizes(example!("winit-wait"));
}

#[test]
fn it_handles_events_while_it_waits_for_the_limit() {
    // A loop that blocks begins a frame after each of its sleeps. This one does so only if the key
    // comes just as a frame is due.
    let leaves_in_a_sleep = || {
        let mut command = example!("winit-wait");
        command.env("WGPU_LOW_LATENCY_FPS", "5");
        command.env("WGPU_LOW_LATENCY_BACKEND", "nvidia");
        let mut program = Program::start(command, launch());
        let is_present = |event: &Event| matches!(event.call, Call::Present(_));
        program.wait_for("a frame", |events| {
            events.iter().any(is_present).then_some(())
        });
        program.on_window("windowfocus key Escape");
        program.wait_for_exit();
        let mut calls = program.events.iter().map(|event| &event.call);
        let last = calls.rfind(|call| matches!(call, Call::Sleep { .. } | Call::Marker { .. }));
        matches!(last, Some(Call::Sleep { .. }))
    };
    assert!((0..20).any(|_| leaves_in_a_sleep()));
}

#[test]
fn frames_are_tagged_through_hal() {
    let (output, events) = run_validated(example!("frame-tags"));
    assert!(
        output.contains("10 frames signalled, with tags"),
        "{output}"
    );
    let tags = events.into_iter().filter_map(|event| match event.call {
        Call::Submit(submit) => submit.tag,
        _ => None,
    });
    assert!(tags.eq((1..=10).map(FrameId)));
}

#[test]
fn the_pipelined_engine_passes_verify() {
    let events = checks::passes_verify_through_resizes(example!("pipelined"));
    assert!(checks::is_pipelined(&events));
}

#[test]
fn the_pipelined_engine_sees_input_from_its_sleep() {
    checks::sees_input_from_its_sleep(example!("pipelined"));
}

#[test]
fn eframe_passes_verify() {
    checks::passes_verify_through_resizes(example!("eframe-paced"));
}

#[test]
fn eframe_sees_input_from_its_sleep() {
    checks::sees_input_from_its_sleep(example!("eframe-paced"));
}

#[test]
fn stock_eframe_obeys_the_variables() {
    checks::holds_a_limit_and_writes_a_log_that_plots(example!("eframe-stock"));
}

/// Runs an example to its end under Khronos validation, and returns its output and the layer's log.
fn run_validated(command: Command) -> (String, Vec<Event>) {
    let mut launch = launch();
    launch.validation = true;
    let mut program = Program::start(command, launch);
    let output = program.wait_for_exit();
    // An older validation layer says that it does not know VK_NV_low_latency2 or its structures.
    let is_ignorance = |line: &str| line.contains("low_latency2") || line.contains("(1000505");
    let mut errors = output.lines().filter(|l| l.contains("Validation Error"));
    assert_eq!(errors.find(|line| !is_ignorance(line)), None);
    (output, std::mem::take(&mut program.events))
}

#[test]
fn ids_given_by_hand_reach_the_driver() {
    let (_, events) = run_validated(example!("present-id"));
    let (mut tags, mut present_ids) = (Vec::new(), Vec::new());
    for event in events {
        match event.call {
            Call::Submit(submit) => tags.extend(submit.tag),
            Call::Present(present) => present_ids.push(present.present_id),
            _ => {}
        }
    }
    let ids = || 1001..=1010;
    assert_eq!(tags, Vec::from_iter(ids().map(FrameId)));
    assert_eq!(present_ids, Vec::from_iter(ids().map(PresentId).map(Some)));
}

#[test]
fn a_timeline_semaphore_hands_a_buffer_there_and_back() {
    let (output, events) = run_validated(example!("timeline"));
    assert!(output.lines().any(|line| line == "timelineenilemit"));

    let submits = Vec::from_iter(events.iter().filter_map(|event| match &event.call {
        Call::Submit(submit) => Some(submit),
        _ => None,
    }));
    let mut waits = submits.iter().flat_map(|submit| &submit.waits);
    let timeline = waits.find(|wait| wait.value.is_some()).unwrap().semaphore;
    let value = |uses: &[SemaphoreUse]| uses.iter().find(|u| u.semaphore == timeline)?.value;
    let hand_offs = submits.iter().map(|s| (value(&s.waits), value(&s.signals)));
    assert_eq!(
        Vec::from_iter(hand_offs.filter(|&values| values != (None, None))),
        [(None, Some(1)), (Some(1), Some(2)), (Some(2), None)],
    );
}
