//! The automatic choice of back end against each behaviour of the test layer's sleep, on a simulated
//! clock. Every figure is a model's, and none says anything of NVIDIA's driver.

#![cfg(target_os = "linux")]

mod world;

use std::time::Duration;

use latency_test_protocol::Sleep;
use wgpu_hal_pacing::{Backend, Mode, Reason, Settings};
use world::{Figures, SetUp, World};

/// A hand-over comes within this many frames.
const HAND_OVER: usize = 120;
const SETTLING: usize = 300;
const MEASURED: usize = 300;

/// The refresh rate under FIFO, and the CPU's and the GPU's time in microseconds.
const LOADS: [(Option<u32>, u64, u64); 6] = [
    (Some(60), 3_000, 6_000),
    (Some(144), 2_000, 3_000),
    (Some(240), 3_000, 12_000),
    (None, 3_000, 16_000),
    (None, 1_000, 3_000),
    (None, 20_000, 50_000),
];

fn set_ups(sleep: Sleep) -> impl Iterator<Item = SetUp> {
    LOADS.into_iter().flat_map(move |(hz, cpu, gpu)| {
        [false, true].map(|variables_only| SetUp {
            sleep,
            vsync: hz.map(|hz| Duration::from_secs(1) / hz),
            cpu: Duration::from_micros(cpu),
            gpu: Duration::from_micros(gpu),
            flips_seen_late: Duration::ZERO,
            variables_only,
        })
    })
}

fn settings(mode: Mode, backend: Option<Backend>) -> Settings {
    let mut settings = Settings::default();
    (settings.mode, settings.backend) = (mode, backend);
    settings
}

fn settled(set_up: SetUp, settings: Settings) -> Figures {
    let mut world = World::new(set_up, settings);
    (0..SETTLING).for_each(|_| world.frame());
    world.measure(MEASURED)
}

/// Why automatic should leave this driver, with no submit tags.
fn verdict(set_up: SetUp) -> Option<Reason> {
    match set_up.sleep {
        Sleep::Paces | Sleep::NoIntervalWhileOff => None,
        Sleep::PacesWithoutFifo if set_up.vsync.is_none() => None,
        Sleep::TooLong => Some(Reason::OverBudget),
        _ => Some(Reason::StillQueued),
    }
}

#[test]
fn automatic_ends_near_the_better_back_end_and_inside_the_budget() {
    let mut misses = Vec::new();
    // A refusal comes before any frame, and the integration tests' `refusals` has it.
    let behaviours = Sleep::ALL
        .into_iter()
        .filter(|&sleep| sleep != Sleep::Refused);
    for set_up in behaviours.flat_map(set_ups) {
        let off = settled(set_up, settings(Mode::Off, None));
        let slowest = off
            .interval
            .div_f64(1.0 - Settings::default().budget.share());
        let forced = [Backend::Nvidia, Backend::Software]
            .map(|backend| settled(set_up, settings(Mode::On, Some(backend))));
        let affordable = forced.iter().filter(|figures| figures.interval <= slowest);
        let best = affordable.map(|figures| figures.latency).min().unwrap();

        let mut world = World::new(set_up, settings(Mode::On, None));
        (0..HAND_OVER).for_each(|_| world.frame());
        let early = world.machine.status().reason;
        (HAND_OVER..SETTLING).for_each(|_| world.frame());
        let automatic = world.measure(MEASURED);
        let reasons = [early, world.machine.status().reason];

        let row = format!(
            "{set_up:?}\n  off {off:.1?}\n  forced {forced:.1?}\n  automatic {automatic:.1?} {reasons:?}"
        );
        println!("{row}");
        let is_near = automatic.latency <= best.mul_f64(1.1) && automatic.interval <= slowest;
        misses.extend((!is_near || reasons != [verdict(set_up); 2]).then_some(row));
    }
    assert!(misses.is_empty(), "{}", misses.join("\n"));
}

#[test]
fn a_driver_that_paces_is_kept_for_10_000_frames() {
    for (sleep, variables_only) in [(Sleep::Paces, false), (Sleep::PacesTagged, true)] {
        for set_up in set_ups(sleep).filter(|set_up| set_up.variables_only == variables_only) {
            let mut settings = settings(Mode::On, None);
            settings.explicit_attribution = sleep == Sleep::PacesTagged;
            let mut world = World::new(set_up, settings);
            for frame in 0..10_000 {
                world.frame();
                let reason = world.machine.status().reason;
                assert_eq!(reason, None, "in frame {frame} of {set_up:?}");
            }
        }
    }
}

#[test]
fn the_driver_is_judged_also_when_flips_are_seen_too_unevenly_to_learn_the_display() {
    for (sleep, expected) in [
        (Sleep::Idle, Some(Reason::StillQueued)),
        (Sleep::TooLong, Some(Reason::OverBudget)),
        (Sleep::Paces, None),
    ] {
        let set_up = SetUp {
            flips_seen_late: Duration::from_millis(6),
            ..set_ups(sleep).next().unwrap()
        };
        let mut world = World::new(set_up, settings(Mode::On, None));
        (0..HAND_OVER).for_each(|_| world.frame());
        let early = world.machine.status().reason;
        (0..3_000).for_each(|_| world.frame());
        let reasons = [early, world.machine.status().reason];
        assert_eq!(reasons, [expected; 2], "{sleep:?}");
    }
}
