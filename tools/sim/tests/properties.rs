//! Seeded random loads, in simulated time. `simulate` itself fails on a stall and on any sleep past
//! its bound.

mod common;

use common::compare;
use fastrand::Rng;
use latency_sim::{Glitches, HandOver, Host, Load, Measures, Pacing, Screen, Work, ms, simulate};

const SEEDS: u64 = 120;

fn between(rng: &mut Rng, low: f64, high: f64) -> f64 {
    low + rng.f64() * (high - low)
}

fn any_work(rng: &mut Rng) -> Work {
    let (simulation, render) = (between(rng, 0.1, 8.0), between(rng, 0.3, 8.0));
    Work {
        submits: rng.u32(1..=4),
        ..Work::new(simulation, render, between(rng, 1.0, 25.0))
    }
}

fn any_shape(rng: &mut Rng, load: Load) -> Load {
    let hand_overs = [
        HandOver::None,
        HandOver::Marked,
        HandOver::Queued,
        HandOver::Unmarked,
    ];
    let hz = between(rng, 50.0, 240.0);
    let screen = match rng.u32(..5) {
        0 => Screen::Fixed {
            hz,
            present_wait: true,
        },
        1 => Screen::Fixed {
            hz,
            present_wait: false,
        },
        2 => Screen::variable(hz),
        _ => Screen::Offscreen,
    };
    load.pipelined(hand_overs[rng.usize(..4)]).on(screen)
}

/// The frame by which a spell of 200 is over, and so is a pause in the pacing that it has caused.
fn after_a_rest(work: Work) -> usize {
    let interval = work.gpu.max(work.simulation).max(work.render);
    800 + ms(12_000.0).div_duration_f64(interval) as usize
}

/// At the unpaced rate. With no display it is at the floor too. A display's lead remembers the last
/// minute, so there it is only no later than unpaced.
fn assert_settled(seed: u64, load: &Load, [paced, unpaced]: [Measures; 2]) {
    let low = match load.screen {
        Screen::Offscreen => paced.latency < paced.floor * 1.1 + 0.3,
        _ => paced.latency < unpaced.latency + 0.5,
    };
    let shape = (load.frames.last(), load.hand_over, load.screen);
    let fast = paced.frame_rate > unpaced.frame_rate * 0.985;
    assert!(
        low && fast,
        "seed {seed}, {shape:?}:\n{paced:?}\n{unpaced:?}"
    );
}

#[test]
fn any_steady_load_settles() {
    for seed in 0..SEEDS {
        let mut rng = Rng::with_seed(seed);
        let work = any_work(&mut rng);
        let load = any_shape(&mut rng, Load::new(500, |_| work));
        assert_settled(seed, &load, compare(&load, &Host::default(), 100));
    }
}

#[test]
fn a_cpu_bound_loop_is_never_slowed() {
    for seed in 0..SEEDS {
        let mut rng = Rng::with_seed(seed);
        let cpu = between(&mut rng, 1.0, 30.0);
        let work = Work::plain(cpu, cpu * between(&mut rng, 0.05, 0.6));
        let load = Load::new(300, |_| work).jittered(between(&mut rng, 0.0, 0.2), seed);
        let starts = |pacing| {
            let samples = simulate(&load, &Host::default(), pacing);
            samples
                .iter()
                .map(|sample| sample.input)
                .collect::<Vec<_>>()
        };
        assert_eq!(starts(Pacing::On), starts(Pacing::Off), "seed {seed}");
        assert_eq!(
            starts(Pacing::OnHoldingFrames),
            starts(Pacing::Off),
            "seed {seed}"
        );
    }
}

#[test]
fn a_restless_load_keeps_its_rate_and_never_gains_latency() {
    for seed in 0..SEEDS {
        let mut rng = Rng::with_seed(seed);
        let mut work = any_work(&mut rng);
        let load = Load::new(600, |_| {
            if rng.u32(..80) == 0 {
                work = any_work(&mut rng);
            }
            work
        });
        let load = any_shape(&mut rng, load).jittered(between(&mut rng, 0.0, 0.15), seed);
        let [paced, unpaced] = compare(&load, &Host::default(), 50);
        let kept =
            paced.frame_rate > unpaced.frame_rate * 0.93 && paced.latency < unpaced.latency + 0.5;
        assert!(
            kept,
            "seed {seed}, {:?} {:?}:\n{paced:?}\n{unpaced:?}",
            load.hand_over, load.screen
        );
    }
}

#[test]
fn it_recovers_from_a_spell_of_chaos() {
    for seed in 0..SEEDS {
        let mut rng = Rng::with_seed(seed);
        let calm = any_work(&mut rng);
        let load = Load::new(after_a_rest(calm) + 300, |n| {
            if n < 200 { any_work(&mut rng) } else { calm }
        });
        let load = any_shape(&mut rng, load);
        assert_settled(
            seed,
            &load,
            compare(&load, &Host::default(), after_a_rest(calm)),
        );
    }
}

#[test]
fn it_survives_and_recovers_from_late_missing_and_backward_timestamps() {
    for seed in 0..SEEDS {
        let mut rng = Rng::with_seed(seed);
        let work = any_work(&mut rng);
        let load = any_shape(&mut rng, Load::new(after_a_rest(work) + 400, |_| work));
        let mut chance = || [0.0, 0.05, 0.5, 1.0][rng.usize(..4)];
        let glitches = Glitches {
            during: 100..200,
            late: chance(),
            missing: chance(),
            backward: chance(),
        };
        let host = Host {
            seed,
            glitches,
            ..Host::default()
        };
        // Late news costs frames, and the budget takes some hundreds more to repay them.
        assert_settled(seed, &load, compare(&load, &host, after_a_rest(work)));
    }
}
