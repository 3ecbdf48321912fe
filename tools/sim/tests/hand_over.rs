//! The automatic choice of back end against each behaviour of the test layer's sleep, on a simulated
//! clock. Every figure is a model's, and none says anything of NVIDIA's driver.

use latency_sim::{
    Host, LateWakeUps, Load, Measures, Pacing, Screen, SecondWindow, Sleep, Work, ms, simulate,
    watch,
};
use wgpu_hal_pacing::{Backend, Reason};

/// A hand-over comes within this many frames.
const HAND_OVER: usize = 120;
const SETTLING: usize = 1500;

/// The refresh rate under FIFO, and the CPU's and the GPU's time.
const LOADS: [(Option<f64>, f64, f64); 6] = [
    (Some(60.0), 3.0, 6.0),
    (Some(144.0), 2.0, 3.0),
    (Some(240.0), 3.0, 12.0),
    (None, 3.0, 16.0),
    (None, 1.0, 3.0),
    (None, 20.0, 50.0),
];

fn set_ups(sleep: Sleep, frames: usize) -> impl Iterator<Item = (Load, Host)> {
    LOADS.into_iter().flat_map(move |(hz, cpu, gpu)| {
        let load = Load::new(frames, |_| Work::plain(cpu, gpu)).jittered(0.03, 1);
        let load = load.on(hz.map_or(Screen::Offscreen, Screen::fixed));
        [false, true].map(|automatic| {
            let host = Host {
                reflex: Some(sleep),
                automatic,
                ..Host::default()
            };
            (load.clone(), host)
        })
    })
}

/// Why the driver does not pace: after [`HAND_OVER`] frames, and at the end.
fn reasons(load: &Load, host: &Host) -> [Option<Reason>; 2] {
    let mut reasons = [None; 2];
    watch(load, host, Pacing::On, |machine, frame| {
        reasons[usize::from(frame > HAND_OVER)] = machine.status().reason;
    });
    reasons
}

#[test]
fn automatic_ends_near_the_better_back_end_and_inside_the_budget() {
    let mut misses = Vec::new();
    // A refusal comes before any frame, and the integration tests' `refusals` has it.
    let behaviours = Sleep::ALL.into_iter().filter(|&s| s != Sleep::Refused);
    for (load, host) in behaviours.flat_map(|sleep| set_ups(sleep, 2 * SETTLING)) {
        let settled = |pacing| {
            let samples = simulate(&load, &host, pacing);
            Measures::new(&load, &samples, SETTLING..samples.len())
        };
        let slowest = settled(Pacing::Off).frame_rate * (1.0 - load.budget.share());
        let forced = [Backend::Nvidia, Backend::Software].map(|b| settled(Pacing::Through(b)));
        let affordable = forced.iter().filter(|run| run.frame_rate >= slowest);
        let best = affordable.map(|run| run.latency).reduce(f64::min).unwrap();
        let verdict = match host.reflex.unwrap() {
            Sleep::Paces | Sleep::NoIntervalWhileOff => None,
            Sleep::PacesWithoutFifo if load.screen == Screen::Offscreen => None,
            Sleep::TooLong => Some(Reason::OverBudget),
            _ => Some(Reason::StillQueued),
        };
        let (automatic, reasons) = (settled(Pacing::On), reasons(&load, &host));
        let is_near = automatic.latency <= best * 1.1 && automatic.frame_rate >= slowest;
        // Until a display has been measured, only the guard can tell a sleep for it from a cost.
        let may_be_late = verdict == Some(Reason::OverBudget) && load.screen != Screen::Offscreen;
        if !is_near || reasons[1] != verdict || (reasons[0] != verdict && !may_be_late) {
            let (latency, case) = (
                automatic.latency,
                (host.reflex, host.automatic, load.screen),
            );
            misses.push(format!(
                "{case:?}: {latency:.1} ms for {best:.1}, {reasons:?}"
            ));
        }
    }
    assert!(misses.is_empty(), "{}", misses.join("\n"));
}

#[test]
fn a_driver_that_paces_is_kept_for_10_000_frames() {
    for sleep in [Sleep::Paces, Sleep::PacesTagged] {
        for (load, mut host) in set_ups(sleep, 10_000) {
            host.tags_submits = sleep == Sleep::PacesTagged;
            let case = (sleep, host.automatic, load.screen, load.frames[0]);
            assert_eq!(reasons(&load, &host), [None; 2], "{case:?}");
        }
    }
}

#[test]
fn the_driver_is_judged_also_when_flips_are_seen_late() {
    // Under vsync, a sleep that is too long both costs frames and makes hitches.
    for (sleep, expected) in [
        (Sleep::Idle, &[Reason::StillQueued][..]),
        (Sleep::TooLong, &[Reason::OverBudget, Reason::Uneven]),
    ] {
        let (load, mut host) = set_ups(sleep, 3000).next().unwrap();
        host.late = LateWakeUps {
            share: 0.25,
            by: ms(0.0)..ms(6.0),
        };
        let reason = reasons(&load, &host)[1].unwrap();
        assert!(expected.contains(&reason), "{sleep:?}: {reason:?}");
    }
}

#[test]
fn a_driver_that_starts_frames_unevenly_under_vsync_is_left() {
    let work = |n| Work::plain(2.0, [3.0, 9.0][n / 40 % 2]);
    let load = Load::new(2000, work).on(Screen::fixed(60.0));
    let host = Host {
        reflex: Some(Sleep::Paces),
        ..Host::default()
    };
    assert_eq!(reasons(&load, &host)[1], Some(Reason::Uneven));
}

#[test]
fn a_driver_that_was_left_stays_so_though_a_second_window_paces_between_bursts() {
    let load = Load::new(4000, |_| Work::plain(3.0, 6.0)).on(Screen::fixed(60.0));
    let (hz, cpu, gpu) = (30.0, ms(1.0), ms(0.5));
    let host = Host {
        reflex: Some(Sleep::TooLong),
        second_window: Some(SecondWindow { hz, cpu, gpu }),
        ..Host::default()
    };
    let mut backends = Vec::new();
    watch(
        &load.in_bursts(500, ms(600.0)),
        &host,
        Pacing::On,
        |machine, _| {
            backends.push(machine.status().backend);
        },
    );
    backends.dedup();
    assert_eq!(backends, [Backend::Nvidia, Backend::Software].map(Some));
}
