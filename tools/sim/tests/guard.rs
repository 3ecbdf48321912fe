//! Wrong laws and wrong beliefs, which the guard must find out, in simulated time.

use std::f64::consts::TAU;

use latency_sim::{
    Acquires, Blocking, DisplayChange, FlipTimes, HandOver, Hint, Host, Load, Outcome, Pacing,
    Sabotage, Screen, SetUp, Sleep, Work, Worker, ms, simulate, watch,
};
use wgpu_hal_pacing::{Activity, Backend, Harm, PresentMode};

const LIGHT: (f64, f64) = (2.0, 4.0);
const HEAVY: (f64, f64) = (4.0, 10.0);

fn game((cpu, gpu): (f64, f64), screen: Screen) -> Load {
    Load::new(14_000, |_| Work::plain(cpu, gpu)).on(screen)
}

/// The factor on each frame's work, which swings by that `share` once in so many `frames`.
fn swinging(share: f64, frames: u32) -> impl Fn(usize) -> f64 {
    move |n| 1.0 + share * (n as f64 * TAU / f64::from(frames)).sin()
}

fn vsync(hz: f64, present_wait: bool) -> Screen {
    Screen::Fixed { hz, present_wait }
}

fn sabotaged(law: Sabotage, automatic: bool) -> Host {
    Host {
        sabotage: Some(law),
        automatic,
        ..Host::default()
    }
}

fn outcome(load: &Load, host: &Host) -> Outcome {
    Outcome::of(&SetUp::new(load.clone(), host.clone()))
}

/// The cost that the summary gives in each frame in which pacing is paused for `harm`.
fn costs_while_paused(load: &Load, host: &Host, pacing: Pacing, harm: Harm) -> Vec<f64> {
    let mut costs = Vec::new();
    watch(load, host, pacing, |machine, frame| {
        if frame % 100 == 0 && machine.status().activity == Activity::Paused(harm) {
            costs.extend(machine.summary().cost);
        }
    });
    costs
}

fn probed_frames(load: &Load, host: &Host) -> usize {
    let mut probed = 0;
    watch(load, host, Pacing::On, |machine, frame| {
        probed += usize::from(frame > 100 && machine.status().activity == Activity::Measuring);
    });
    probed
}

#[test]
fn a_wrong_law_is_paused_and_the_summary_says_what_it_cost() {
    let cases = [
        (Sabotage::Oversleeps, game(HEAVY, Screen::Offscreen)),
        (Sabotage::WrongGpuTime, game(HEAVY, Screen::Offscreen)),
        (Sabotage::HalfRate, game(LIGHT, vsync(60.0, true))),
        (Sabotage::HalfRate, game(LIGHT, vsync(60.0, false))),
    ];
    for (law, load) in cases {
        for automatic in [false, true] {
            let host = sabotaged(law, automatic);
            let outcome = outcome(&load, &host);
            assert!(outcome.lost_beyond_budget < 0.05, "{law:?}: {outcome}");
            let costs = costs_while_paused(&load, &host, Pacing::On, Harm::FrameRate);
            let is_gross = |cost: &f64| (0.15..0.55).contains(cost);
            assert!(costs.len() > 100, "{law:?}: {}", costs.len());
            assert!(costs.iter().all(is_gross), "{law:?}: {costs:?}");
        }
    }
}

#[test]
fn so_is_the_drivers_sleep_where_the_user_has_chosen_it() {
    let load = game(HEAVY, Screen::Offscreen);
    let host = Host {
        reflex: Some(Sleep::TooLong),
        ..Host::default()
    };
    let reflex = Pacing::Through(Backend::Nvidia);
    assert!(costs_while_paused(&load, &host, reflex, Harm::FrameRate).len() > 100);
    let took = |pacing| simulate(&load, &host, pacing).last().unwrap().delivered;
    assert!(took(reflex) < took(Pacing::Off).mul_f64(1.05));
}

#[test]
fn a_law_that_stutters_is_paused_though_it_keeps_the_rate() {
    let load = game(LIGHT, vsync(60.0, true));
    let host = Host {
        sabotage: Some(Sabotage::Stutters),
        flip_times: FlipTimes::PresentTiming,
        ..Host::default()
    };
    let outcome = outcome(&load, &host);
    assert!(outcome.on.hitches < 15.0, "{outcome}");
    assert!(!costs_while_paused(&load, &host, Pacing::On, Harm::Hitches).is_empty());
}

#[test]
fn a_refresh_rate_that_is_believed_wrongly_costs_no_frames_for_long() {
    let too_slow = |hz| Host {
        hint: Hint::Wrong(hz),
        ..Host::default()
    };
    let faster_later = Host {
        display_changes: [(0, 30.0), (900, 144.0)]
            .map(|(at, hz)| DisplayChange::throttle(at, hz))
            .to_vec(),
        ..Host::default()
    };
    for host in [
        too_slow(60.0),
        too_slow(72.0),
        too_slow(120.0),
        faster_later,
    ] {
        for present_wait in [true, false] {
            for blocking in [Blocking::Acquire, Blocking::Present, Blocking::Gpu] {
                let load = Load::new(20_000, |_| Work::plain(1.0, 2.0));
                let host = Host {
                    blocking,
                    ..host.clone()
                };
                let outcome = outcome(&load.on(vsync(144.0, present_wait)), &host);
                let is_harmless = outcome.lost_beyond_budget < 0.0 && outcome.on.hitches < 3.0;
                assert!(is_harmless, "{host:?}: {outcome}");
            }
        }
    }
}

#[test]
fn a_hint_that_was_rounded_down_skips_no_refreshes_where_no_call_blocks() {
    let host = Host {
        blocking: Blocking::Gpu,
        hint: Hint::Rounded,
        ..Host::default()
    };
    let just_under_its_limit = game(LIGHT, vsync(30.45, false)).limited(30.5);
    for load in [game(LIGHT, vsync(60.4, false)), just_under_its_limit] {
        let outcome = outcome(&load, &host);
        assert!(outcome.on.hitches < 3.0, "{outcome}");
    }
}

#[test]
fn nor_does_it_where_other_work_makes_the_waits_uneven() {
    for hz in [119.4, 144.3, 154.45, 165.4] {
        let (gpu, rests) = (ms(2.6), ms(24.0));
        let host = Host {
            blocking: Blocking::SubmitForImage,
            worker: Some(Worker { gpu, rests }),
            hint: Hint::Rounded,
            images: 4,
            ..Host::default()
        };
        let load = game((1.7, 0.7), vsync(hz, false)).jittered(0.5, 1);
        let outcome = outcome(&load, &host);
        assert!(outcome.on.hitches < 3.0, "{hz}: {outcome}");
    }
}

#[test]
fn nor_does_a_period_that_is_measured_through_noise() {
    for seed in 0..12 {
        let host = Host {
            seed,
            acquire_varies: ms(1.2),
            hint: [Hint::None, Hint::Right][seed as usize % 2],
            ..Host::default()
        };
        let outcome = outcome(&game(LIGHT, vsync(143.9, false)), &host);
        assert!(outcome.on.hitches < 8.0, "{seed}: {outcome}");
    }
}

#[test]
fn nor_does_a_hint_that_looks_exact_and_is_a_slightly_slower_monitors() {
    for (hz, hint) in [
        (60.03, 59.7),
        (144.0, 143.3),
        (240.0, 239.52),
        (240.0, 238.1),
    ] {
        for images in [2, 3] {
            let host = Host {
                acquire_varies: ms(0.25),
                hint: Hint::Wrong(hint),
                images,
                ..Host::default()
            };
            let outcome = outcome(&game((0.7, 0.8), vsync(hz, false)), &host);
            assert!(outcome.on.hitches < 3.0, "{hint} {images}: {outcome}");
        }
    }
}

#[test]
fn a_display_that_barely_holds_the_loop_back_with_vsync_off_loses_few_refreshes() {
    for render in [20.6, 20.9, 21.2] {
        let host = Host {
            present_mode: PresentMode::Immediate,
            timestamps: false,
            acquire_varies: ms(0.5),
            present_varies: ms(0.5),
            submit_delay: ms(16.0),
            images: 4,
            ..Host::default()
        };
        let load = Load::new(6000, |_| Work::new(20.0, render, 10.0)).pipelined(HandOver::Marked);
        let outcome = outcome(&load.on(vsync(44.4, false)), &host);
        assert!(outcome.on.hitches < 15.0, "{render}: {outcome}");
    }
}

#[test]
fn a_queue_that_is_deeper_than_the_swapchain_is_used_for_needs_that_only_it_covers() {
    let host = Host {
        blocking: Blocking::Gpu,
        hint: Hint::Right,
        ..Host::default()
    };
    let work = |n: usize| Work::plain(if n.is_multiple_of(400) { 28.0 } else { 4.0 }, 1.5);
    let load = Load::new(20_000, work).pipelined(HandOver::Queued);
    let outcome = outcome(&load.on(vsync(164.9, true)), &host);
    assert!(outcome.extra_hitches < Some(8.0), "{outcome}");
}

#[test]
fn a_spike_is_covered_even_if_it_makes_the_scene_seem_too_heavy_for_the_display() {
    let host = Host {
        blocking: Blocking::Gpu,
        hint: Hint::Right,
        ..Host::default()
    };
    for usual in [12.9, 13.0, 13.1] {
        let spike = |n: usize| if n.is_multiple_of(86) { 2.5 } else { 1.0 };
        let load = Load::new(9000, |n| Work::new(6.0 * spike(n), usual * spike(n), 0.4));
        let load = load.pipelined(HandOver::Marked).on(vsync(74.9, true));
        let outcome = outcome(&load, &host);
        assert!(outcome.extra_hitches < Some(8.0), "{usual}: {outcome}");
    }
}

#[test]
fn a_load_that_swings_does_not_hide_a_wrong_law() {
    for (images, screen) in [(3, Screen::Offscreen), (2, vsync(75.0, false))] {
        for frames in (70..200).step_by(10) {
            let swing = swinging(0.3, frames);
            let load = Load::new(6000, |n| Work::plain(4.0, 24.0 * swing(n))).on(screen);
            for law in [Sabotage::Oversleeps, Sabotage::WrongGpuTime] {
                let host = Host {
                    images,
                    ..sabotaged(law, false)
                };
                let outcome = outcome(&load, &host);
                assert!(
                    outcome.lost_beyond_budget < 0.1,
                    "{frames} {law:?}: {outcome}"
                );
            }
        }
    }
}

#[test]
fn nor_does_one_whose_swings_keep_time_with_the_probes() {
    for frames in (80..130).step_by(2) {
        let swing = swinging(0.3, frames);
        let load = Load::new(6000, |n| Work::new(4.0 * swing(n), 18.0 * swing(n), 6.0));
        let host = Host {
            timestamps: false,
            ..sabotaged(Sabotage::Oversleeps, false)
        };
        let outcome = outcome(&load.pipelined(HandOver::Unmarked), &host);
        assert!(outcome.lost_beyond_budget < 0.1, "{frames}: {outcome}");
    }
}

#[test]
fn nor_does_one_whose_heavy_stretches_end_each_probe() {
    let swing = swinging(0.37, 176);
    let load = Load::new(5000, |n| Work::plain(20.4 * swing(n), 1.3));
    let (hz, present_wait) = (60.0, false);
    let host = Host {
        blocking: Blocking::Present,
        acquires: Acquires::Last,
        timestamps: false,
        images: 2,
        clean_up: ms(1.7),
        latch: ms(2.8),
        ..sabotaged(Sabotage::HalfRate, false)
    };
    let outcome = outcome(&load.on(Screen::Variable { hz, present_wait }), &host);
    assert!(outcome.lost_beyond_budget < 0.1, "{outcome}");
}

#[test]
fn nor_does_it_hide_a_slow_way_to_the_gpu_that_looks_like_work_with_no_timestamps() {
    for frames in (100..220).step_by(10) {
        let swing = swinging(0.37, frames);
        let load = Load::new(8000, |n| Work::new(3.0 * swing(n), 8.4 * swing(n), 1.3));
        let host = Host {
            timestamps: false,
            submit_delay: ms(10.4),
            ..Host::default()
        };
        let outcome = outcome(&load.pipelined(HandOver::Marked), &host);
        assert!(outcome.lost_beyond_budget < 0.1, "{frames}: {outcome}");
    }
}

#[test]
fn nor_does_it_where_the_heavy_stretches_unpaced_are_as_slow_as_the_paced_mean() {
    for frames in (90..170).step_by(6) {
        let swing = swinging(0.3, frames);
        let host = Host {
            blocking: Blocking::Submit,
            timestamps: false,
            submit_delay: ms(5.8),
            images: 2,
            ..Host::default()
        };
        let load = Load::new(8000, |n| Work::plain(2.7, 14.2 * swing(n)));
        let outcome = outcome(&load, &host);
        assert!(outcome.lost_beyond_budget < 0.1, "{frames}: {outcome}");
    }
}

#[test]
fn a_hint_and_flip_times_that_are_both_a_slower_monitors_are_found_out() {
    for images in [2, 3] {
        let host = Host {
            flip_times: FlipTimes::OtherMonitor(30.01),
            hint: Hint::Wrong(29.98),
            images,
            ..Host::default()
        };
        let outcome = outcome(&game(LIGHT, vsync(59.97, true)), &host);
        assert!(outcome.lost_beyond_budget < 0.0, "{images}: {outcome}");
    }
}

#[test]
fn long_frames_that_the_lead_covers_are_no_storm() {
    let work = |n: usize| Work::plain(if n.is_multiple_of(100) { 27.0 } else { 8.0 }, 3.0);
    let load = Load::new(7200, work).on(vsync(60.0, false));
    let paused = costs_while_paused(&load, &Host::default(), Pacing::On, Harm::Hitches);
    assert_eq!(paused, []);
}

#[test]
fn a_wrong_law_is_found_in_short_bursts_too() {
    let load = game((0.5, 1.5), Screen::variable(240.0)).in_bursts(40, ms(500.0));
    for law in [Sabotage::Oversleeps, Sabotage::HalfRate] {
        for automatic in [false, true] {
            let host = sabotaged(law, automatic);
            let outcome = outcome(&load, &host);
            assert!(outcome.lost_beyond_budget < 0.1, "{law:?}: {outcome}");
        }
    }
}

#[test]
fn a_workers_time_on_the_gpu_does_not_hide_what_sleeping_costs() {
    for (cpu, rests) in [(4.0, 1.0), (5.5, 1.0), (5.5, 0.2), (2.0, 3.0)] {
        for automatic in [false, true] {
            let (gpu, rests) = (ms(6.0), ms(rests));
            let host = Host {
                worker: Some(Worker { gpu, rests }),
                automatic,
                ..Host::default()
            };
            let outcome = outcome(&game((cpu, 6.0), Screen::Offscreen), &host);
            assert!(outcome.lost_beyond_budget < 0.01, "{host:?}: {outcome}");
        }
    }
}

#[test]
fn the_users_limit_holds_while_the_guard_rests() {
    let load = game(LIGHT, Screen::Offscreen).limited(100.0);
    let host = sabotaged(Sabotage::HalfRate, false);
    assert!(!costs_while_paused(&load, &host, Pacing::On, Harm::FrameRate).is_empty());
    let samples = simulate(&load, &host, Pacing::On);
    let took = samples[13_000].input - samples[12_000].input;
    assert!(took.abs_diff(ms(10_000.0)) < ms(1.0), "{took:?}");
}

#[test]
fn a_game_at_its_limit_or_at_the_drivers_rate_is_never_probed() {
    let told = Host {
        flip_times: FlipTimes::PresentTiming,
        ..Host::default()
    };
    let on_display = game(LIGHT, vsync(60.0, true));
    let limited = game(LIGHT, Screen::Offscreen).limited(100.0);
    assert_eq!(probed_frames(&on_display, &told), 0);
    assert_eq!(probed_frames(&limited, &Host::default()), 0);
    assert_ne!(probed_frames(&on_display, &Host::default()), 0);
}

#[test]
fn a_loop_that_misses_every_other_refresh_is_not_taken_for_a_slower_display() {
    for (hz, gpu) in [(60.0, 24.0), (113.0, 14.0), (144.0, 11.0)] {
        let host = Host {
            hint: Hint::Right,
            images: 2,
            images_told: Some(3),
            ..Host::default()
        };
        let load = Load::new(6000, |_| Work::plain(1.8, gpu)).on(vsync(hz, false));
        watch(&load, &host, Pacing::On, |machine, frame| {
            if frame % 100 == 99 {
                let believed = machine.summary().refresh_rate.map(f64::round);
                assert_eq!(believed, Some(hz), "frame {frame}");
            }
        });
    }
}

#[test]
fn a_gentle_probe_does_not_spend_the_light_stretch_filling_a_queue_that_is_not_there() {
    for frames in (240..320).step_by(12) {
        let swing = swinging(0.4, frames);
        let load = Load::new(9000, |n| Work::new(3.8, 3.9, 8.6 * swing(n)));
        let host = Host {
            reflex: Some(Sleep::TooLong),
            timestamps: false,
            images: 2,
            ..Host::default()
        };
        let outcome = outcome(&load.on(vsync(75.0, false)), &host);
        assert!(outcome.lost_beyond_budget < 0.1, "{frames}: {outcome}");
    }
}

#[test]
fn a_half_rate_that_was_found_out_does_not_hide_in_the_heavy_stretches_again() {
    for frames in (180..280).step_by(9) {
        let swing = swinging(0.2, frames);
        let load = Load::new(12_000, |n| Work::plain(1.1, 7.7 * swing(n)));
        let host = Host {
            blocking: Blocking::Gpu,
            acquires: Acquires::First,
            hint: Hint::Right,
            images: 2,
            ..sabotaged(Sabotage::HalfRate, false)
        };
        let outcome = outcome(&load.on(vsync(128.9, false)), &host);
        assert!(outcome.lost_beyond_budget < 0.1, "{frames}: {outcome}");
    }
}

#[test]
fn a_loss_that_returns_as_its_cut_shrinks_is_probed_without_the_long_wait() {
    for delay in [7.25, 7.4, 7.55, 7.7, 7.85] {
        let swing = swinging(0.13, 60);
        let load = Load::new(16_000, |n| Work::plain(0.57, 7.82 * swing(n)));
        let host = Host {
            blocking: Blocking::Submit,
            acquires: Acquires::First,
            timestamps: false,
            submit_delay: ms(delay),
            images: 2,
            ..Host::default()
        };
        let outcome = outcome(&load, &host);
        assert!(outcome.lost_beyond_budget < 0.1, "{delay}: {outcome}");
    }
}
