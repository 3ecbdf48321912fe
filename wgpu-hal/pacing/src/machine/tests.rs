//! Which frame a call belongs to, and who gets the next one, on a simulated clock.

use super::*;
use crate::time::at;

const MAIN: Caller = Caller(1);
const OTHER: Caller = Caller(2);

/// A machine with a limit of that many milliseconds, whose first frame began and ended at the start.
fn limited(millis: u64) -> Machine {
    let mut support = Capabilities::none(Reason::NoExtension);
    support.software_pacer = Ok(());
    let settings = Settings {
        frame_limit: Some(Duration::from_millis(millis)),
        ..Settings::default()
    };
    let mut machine = Machine::new(support, settings, false, Time::START);
    machine.stop_automatic();
    let ticket = machine.request(MAIN, Time::START);
    let (frame, _) = sleep(&mut machine, ticket, Time::START);
    machine.advance(frame, Stage::Rendering, MAIN, Time::START);
    machine.advance(frame, Stage::Ended, MAIN, Time::START);
    machine
}

/// The frame that a thread which blocks gets, and when.
fn sleep(machine: &mut Machine, ticket: Ticket, mut now: Time) -> (FrameId, Time) {
    loop {
        match machine.wake(ticket, now) {
            Wake::At(time) => now = time,
            Wake::Now(frame, _) => return (frame, now),
        }
    }
}

/// Polls too early at `now`, and leaves. Returns the request, and when to come back.
fn refused(machine: &mut Machine, now: Time) -> (Ticket, Time) {
    let ticket = machine.request(MAIN, now);
    let Wake::At(again) = machine.poll(ticket, now) else {
        panic!("the limit holds the frame back");
    };
    machine.leave(ticket, MAIN, now, again);
    (ticket, again)
}

#[test]
fn a_pool_threads_submit_is_judged_by_when_it_is_made() {
    let mut machine = limited(10);
    let owner = |machine: &mut Machine, caller, now| machine.plan_submit(None, caller, now).frame;
    for start in [10.0, 20.0].map(at) {
        assert_eq!(owner(&mut machine, OTHER, start), None);
        let ticket = machine.request(MAIN, start);
        let (frame, now) = sleep(&mut machine, ticket, start);
        assert_eq!(owner(&mut machine, OTHER, now), None);
        assert_eq!(owner(&mut machine, MAIN, now), Some(frame));
        machine.advance(frame, Stage::Rendering, MAIN, now);
        assert_eq!(owner(&mut machine, OTHER, now), Some(frame));
        machine.advance(frame, Stage::Presented, MAIN, now);
        assert_eq!(owner(&mut machine, OTHER, now), None);
        machine.advance(frame, Stage::Ended, MAIN, now);
    }
}

#[test]
fn reading_a_frames_step_changes_no_report() {
    let steps = |reads: bool| {
        let (mut machine, mut now) = (limited(10), at(0.0));
        let reported = (0..5).map(|_| {
            let ticket = machine.request(MAIN, now);
            let (frame, woke) = sleep(&mut machine, ticket, now);
            now = woke;
            let read = reads.then(|| machine.timing(frame).unwrap().delta);
            machine.advance(frame, Stage::Ended, MAIN, now);
            let mut reports = std::iter::from_fn(|| machine.take_report());
            let step = reports.find(|it| it.id == frame).unwrap().delta.unwrap();
            assert!(read.is_none_or(|read| read == step));
            step
        });
        Vec::from_iter(reported)
    };
    assert_eq!(steps(true), steps(false));
}

#[test]
fn a_thread_that_blocks_queues_behind_one_that_polls() {
    let mut machine = limited(30);
    let (polled, _) = refused(&mut machine, at(1.0));
    assert!(!machine.take_up(polled, OTHER, Asking::Blocks, at(2.0)));
    let blocked = machine.request(OTHER, at(2.0));
    assert!(matches!(machine.wake(blocked, at(30.0)), Wake::At(_)));
    assert!(machine.take_up(polled, MAIN, Asking::Polls, at(30.0)));
    assert!(matches!(machine.poll(polled, at(30.0)), Wake::Now(..)));
}

#[test]
fn an_abandoned_request_is_no_sleep_and_holds_nobody_up() {
    for (caller, asking) in [(MAIN, Asking::Polls), (OTHER, Asking::Blocks)] {
        let mut machine = limited(30);
        let (ticket, _) = refused(&mut machine, at(1.0));
        assert!(machine.take_up(ticket, caller, asking, at(1000.0)));
        let (frame, now) = sleep(&mut machine, ticket, at(1000.0));
        assert_eq!(now, at(1000.0));
        machine.advance(frame, Stage::Ended, caller, now);
        let last = std::iter::from_fn(|| machine.take_report()).last().unwrap();
        assert_eq!((last.id, last.sleep), (frame, Some(Duration::ZERO)));
        assert_eq!(machine.status().slept, Duration::ZERO);
    }
}

#[test]
fn frames_that_are_polled_for_start_evenly_though_the_timer_is_late() {
    const ASKING_TAKES: Span = Span::micros(10);
    let mut machine = limited(33);
    let mut lateness = [1400, 100, 900, 60, 60, 1200, 300].into_iter().cycle();
    let (mut now, mut starts, mut spun) = (Time::START, Vec::new(), Span::ZERO);
    while starts.len() < 100 {
        let (ticket, mut again) = refused(&mut machine, now);
        let frame = loop {
            if again > now {
                now = again + Span::micros(lateness.next().unwrap());
            } else {
                now = now + ASKING_TAKES;
                spun += ASKING_TAKES;
            }
            assert!(machine.take_up(ticket, MAIN, Asking::Polls, now));
            match machine.poll(ticket, now) {
                Wake::At(time) => again = time,
                Wake::Now(frame, _) => break frame,
            }
            machine.leave(ticket, MAIN, now, again);
        };
        machine.advance(frame, Stage::Ended, MAIN, now);
        starts.push(now);
    }
    for pair in starts.windows(2) {
        let error = pair[1] - pair[0] - Span::millis(33);
        assert!(error.abs() <= ASKING_TAKES, "{error:?}");
    }
    assert!(spun / (now - Time::START) < 0.05);
}

#[test]
fn the_fork_runs_the_frames_again_only_once_the_program_has_stopped_asking() {
    let present_at = |machine: &mut Machine, times: std::ops::Range<u32>| {
        times.for_each(|millis| machine.owe_sleep(at(f64::from(millis))));
        machine.is_automatic()
    };
    let mut machine = limited(1000);
    assert!(!present_at(&mut machine, 0..100), "a burst of presents");
    machine.stop_automatic();
    let (_, again) = refused(&mut machine, at(100.0));
    assert!(again > at(700.0));
    assert!(!present_at(&mut machine, 100..700), "a caller still waits");
    assert!(present_at(&mut machine, 700..1200));
    machine.stop_automatic();
    assert!(!present_at(&mut machine, 2000..2004) && !present_at(&mut machine, 3000..3004));
}
