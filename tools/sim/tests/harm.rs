//! Games and machines that a pacer can harm, each judged by the rules in simulated time.

use std::time::Duration;

use latency_sim::{
    Acquires, Blocking, Budget, DisplayChange, FlipTimes, HandOver, Hint, Host, LateWakeUps, Load,
    Measures, Outcome, Pacing, Rule, Screen, SetUp, Work, Worker, ms, simulate, watch,
};
use wgpu_hal_pacing::{PresentMode, Summary};

/// Over two minutes at `fps`, of frames that go round `pattern`: counts, CPU ms and GPU ms.
fn game(fps: usize, pattern: &[(usize, f64, f64)]) -> Load {
    let runs = pattern.iter().cycle();
    let mut works = runs.flat_map(|&(count, cpu, gpu)| vec![Work::plain(cpu, gpu); count]);
    Load::new(fps * 136, |_| works.next().unwrap())
}

fn at_60(pattern: &[(usize, f64, f64)]) -> Load {
    game(60, pattern).on(Screen::fixed(60.0))
}

fn blind(load: Load) -> Load {
    let (hz, present_wait) = (60.0, false);
    load.on(Screen::Fixed { hz, present_wait })
}

#[track_caller]
fn unharmed(load: &Load, host: &Host) -> Outcome {
    let outcome = Outcome::of(&SetUp::new(load.clone(), host.clone()));
    assert!(outcome.broken.is_empty(), "{outcome}");
    outcome
}

fn last_summary(load: &Load, host: &Host) -> Summary {
    let mut summary = Summary::default();
    watch(load, host, Pacing::On, |machine, frame| {
        if frame + 1 == load.frames.len() {
            summary = machine.summary();
        }
    });
    summary
}

/// The reported cost is within two points of what was really lost, unless it has stopped the pacing.
#[track_caller]
fn assert_cost_is_true(load: &Load, host: &Host, outcome: &Outcome) {
    let lost = 1.0 - outcome.on.frame_rate / outcome.off.frame_rate;
    let told = last_summary(load, host).cost.unwrap();
    let has_stopped = outcome.gain < Some(0.5) && told > lost;
    assert!(
        has_stopped || (told - lost).abs() < 0.02,
        "{told} for {lost}"
    );
}

#[test]
fn a_submit_that_waits_for_a_decoder_keeps_its_rate() {
    for (delay, timestamps) in [(1.6, true), (6.0, true), (1.6, false), (6.0, false)] {
        let host = Host {
            submit_delay: ms(delay),
            timestamps,
            ..Host::default()
        };
        let load = game(125, &[(1, 2.0, 8.0)]);
        let outcome = unharmed(&load, &host);
        assert!(outcome.gain > Some(0.6), "{outcome}");
        assert_cost_is_true(&load, &host, &outcome);
    }
}

#[test]
fn a_threads_own_submits_take_no_frames_from_the_game() {
    for (cpu, gpu) in [(6.0, 4.0), (2.0, 8.0)] {
        let worker = Worker {
            gpu: ms(4.0),
            rests: ms(4.0),
        };
        let host = Host {
            worker: Some(worker),
            ..Host::default()
        };
        let load = game(160, &[(1, cpu, gpu)]);
        assert_cost_is_true(&load, &host, &unharmed(&load, &host));
    }
}

#[test]
fn uneven_frames_start_evenly_under_vsync() {
    let outcome = unharmed(&at_60(&[(1, 2.0, 3.0), (1, 2.0, 9.0)]), &Host::default());
    assert_eq!(outcome.on.jerks, 0.0);
    assert!(outcome.on.latency < outcome.on.floor + 5.5, "{outcome}");
}

#[test]
fn a_test_of_the_refresh_rate_cannot_be_seen() {
    let light = at_60(&[(1, 3.0, 1.0)]);
    for load in [light.clone(), blind(light)] {
        let outcome = unharmed(&load, &Host::default());
        assert_eq!((outcome.on.jerks, outcome.on.stutters), (0.0, 0.0));
        assert!(outcome.gain > Some(0.8), "{outcome}");
    }
}

#[test]
fn a_rare_long_frame_stutters_only_as_often_as_the_budget_allows() {
    let rare_spike = at_60(&[(399, 2.0, 4.0), (1, 2.0, 9.0)]);
    for (budget, most) in [(Budget::default(), 2.0), ("0".parse().unwrap(), 0.6)] {
        let outcome = unharmed(&rare_spike.clone().with_budget(budget), &Host::default());
        assert!(outcome.on.stutters < most, "{outcome}");
    }
}

#[test]
fn a_smaller_budget_leaves_more_room_for_a_long_frame() {
    let load = at_60(&[(1, 4.0, 7.0)]).jittered(0.4, 1);
    let latencies = ["10", "3", "0"].map(|budget| {
        let load = load.clone().with_budget(budget.parse().unwrap());
        unharmed(&load, &Host::default()).on.latency
    });
    assert!(latencies.is_sorted_by(|a, b| a < b), "{latencies:?}");
}

#[test]
fn the_rate_is_back_after_a_slow_spell_and_on_a_panel_that_switches() {
    let spell = [(300, 20.0), (340, 60.0)].map(|(at, hz)| DisplayChange::throttle(at, hz));
    let panel = [(300, 120.0), (900, 60.0), (1200, 120.0)];
    let panel = panel.map(|(at, hz)| DisplayChange::switch(at, hz));
    let from_the_start = [(0, 20.0), (60, 60.0)].map(|(at, hz)| DisplayChange::throttle(at, hz));
    let load = game(125, &[(1, 2.0, 3.0)]).on(Screen::fixed(60.0));
    for changes in [&spell[..], &panel, &from_the_start] {
        for hint in [Hint::None, Hint::Right] {
            for load in [load.clone(), blind(load.clone())] {
                let host = Host {
                    display_changes: changes.to_vec(),
                    hint,
                    ..Host::default()
                };
                unharmed(&load, &host);
            }
        }
    }
}

#[test]
fn a_display_that_becomes_only_a_little_faster_is_followed() {
    for (before, hz) in [(27.0, 30.0), (54.0, 60.0), (56.0, 60.0), (150.0, 165.0)] {
        let load = game(hz as usize + 5, &[(1, 1.0, 2.0)]).on(Screen::fixed(hz));
        for deadline in [0.0, 0.7] {
            let spell = [(300, before), (600, hz)].map(|(at, hz)| DisplayChange::throttle(at, hz));
            let host = Host {
                display_changes: spell.to_vec(),
                latch: ms(deadline * 1e3 / hz),
                ..Host::default()
            };
            unharmed(&load, &host);
        }
    }
}

#[test]
fn a_present_that_waits_for_its_own_flip_is_no_work_of_the_render_thread() {
    let mut rng = fastrand::Rng::with_seed(1);
    let work = |_| Work {
        submits: 5,
        ..Work::new(0.5, 1.2 + rng.f64() * 2.4, 9.3)
    };
    let load = Load::new(15_000, work).pipelined(HandOver::Marked);
    let host = Host {
        images: 2,
        acquires: Acquires::First,
        blocking: Blocking::Present,
        flip_times: FlipTimes::PresentTiming,
        // Under the limit, those waits are long and steady.
        limit_change: Some((150, None)),
        ..Host::default()
    };
    for hz in [100.0, 102.0, 104.0] {
        unharmed(&load.clone().on(Screen::fixed(hz)).limited(hz / 4.0), &host);
    }
}

#[test]
fn a_deadline_is_learnt_from_frames_that_were_too_late_to_sleep() {
    let host = Host {
        latch: ms(7.0),
        ..Host::default()
    };
    for swing in [3.6, 3.8, 4.0] {
        let work = |n| Work::plain(13.5 + swing * (n as f64 / 22.0).sin(), 0.3);
        let load = Load::new(8200, work).on(Screen::fixed(60.0));
        let outcome = Outcome::of(&SetUp::new(load, host.clone()));
        let is_only_jerky = outcome.broken.iter().all(|it| it.rule == Rule::Smooth);
        let more_jerks = outcome.on.jerks - outcome.off.jerks;
        assert!(is_only_jerky && more_jerks < 0.02, "{outcome}");
    }
}

#[test]
fn a_cpu_spike_that_a_queue_would_hide_stays_mostly_hidden() {
    let load = game(100, &[(1, 20.0, 10.0), (59, 4.0, 10.0)]);
    let outcome = unharmed(&load, &Host::default());
    assert!(outcome.on.low_rate > outcome.off.low_rate * 0.6);
}

#[test]
fn a_cpu_bound_loop_does_not_wait_for_our_own_late_thread() {
    let late = LateWakeUps {
        share: 0.05,
        by: Duration::ZERO..ms(20.0),
    };
    let host = Host {
        timestamps: false,
        late,
        ..Host::default()
    };
    unharmed(&game(1000, &[(1, 1.0, 0.2)]), &host);
}

#[test]
fn a_limit_just_under_the_refresh_rate_is_kept_exactly() {
    let outcome = unharmed(&at_60(&[(1, 3.0, 1.0)]).limited(59.826), &Host::default());
    assert!(outcome.on.limit_error < 1e-5, "{outcome}");
}

#[test]
fn a_limit_at_the_refresh_rate_drops_no_frames() {
    let load = at_60(&[(1, 22.0, 6.0), (19, 6.0, 6.0)]).limited(60.0);
    let host = Host {
        hint: Hint::Right,
        ..Host::default()
    };
    let outcome = unharmed(&load, &host);
    assert_eq!((outcome.off.stutters, outcome.on.stutters), (0.0, 0.0));
}

#[test]
fn present_wait_that_returns_before_the_flip_is_not_believed() {
    let host = Host {
        flip_times: FlipTimes::AtGpuEnd,
        ..Host::default()
    };
    let load = at_60(&[(1, 2.0, 4.0)]);
    assert!(unharmed(&load, &host).gain > Some(0.7));
    assert!(last_summary(&load, &host).latency_ends_at_gpu());
}

#[test]
fn any_present_mode_that_blocks_has_a_display() {
    for (present_mode, multiple) in [(PresentMode::Mailbox, 2), (PresentMode::Immediate, 1)] {
        let host = Host {
            present_mode,
            frames_per_refresh: multiple,
            hint: Hint::Right,
            ..Host::default()
        };
        let hz = 60 * multiple;
        let load = game(hz as usize, &[(1, 1.0, 2.0)]).on(Screen::fixed(hz.into()));
        assert!(unharmed(&load, &host).gain > Some(0.75));
    }
}

#[test]
fn the_gain_is_back_soon_after_a_loading_screen_or_a_rough_scene() {
    let loading = Load::new(400, |n| match n {
        200..210 => Work::plain(100.0, 1.0),
        _ => Work::plain(4.0, 10.0),
    });
    let mut rough = Load::new(400, |_| Work::plain(4.0, 10.0)).jittered(0.5, 1);
    rough.frames[210..].fill(Work::plain(4.0, 10.0));
    for (load, by) in [(loading, 260), (rough, 320)] {
        for load in [load.clone(), load.pipelined(HandOver::Marked)] {
            let samples = simulate(&load, &Host::default(), Pacing::On);
            let after = Measures::new(&load, &samples, by..400);
            assert!(after.ratio() < 1.05, "{after:?}");
        }
    }
}

#[test]
fn a_change_of_limit_does_not_forget_the_display() {
    let host = Host {
        limit_change: Some((300, Some(ms(10.0)))),
        ..Host::default()
    };
    let load = Load::new(330, |_| Work::plain(2.0, 4.0)).on(Screen::fixed(60.0));
    let after = Measures::new(&load, &simulate(&load, &host, Pacing::On), 300..330);
    assert!(after.latency < after.floor + 2.0, "{after:?}");
}
