//! The pacer on chosen loads, in simulated time. `--nocapture` prints the modelled figures.

mod common;

use std::f64::consts::TAU;
use std::time::Duration;

use common::compare;
use latency_sim::{
    Acquires, Blocking, Budget, FRAMES, HandOver, Host, Load, Measures, Pacing, Screen, Target,
    WARM_UP, Work, ms, rows, simulate,
};

fn measure(load: &Load, host: &Host, pacing: Pacing) -> Measures {
    let samples = simulate(load, host, pacing);
    Measures::new(load, &samples, WARM_UP..load.frames.len())
}

fn check<'a>(cases: impl IntoIterator<Item = (&'a str, Load, Host, Target)>, pacing: Pacing) {
    let mut missed = Vec::new();
    for (name, load, host, target) in cases {
        let unpaced = measure(&load, &host, Pacing::Off);
        let (met, figures) = target.judge(&measure(&load, &host, pacing), &unpaced);
        println!(
            "{name:20} unpaced {:5.2}  paced {figures:40} target {target}",
            unpaced.ratio()
        );
        missed.extend((!met).then_some(name));
    }
    assert!(missed.is_empty(), "missed: {missed:?}");
}

fn on_default_host((name, load, target): (&str, Load, Target)) -> (&str, Load, Host, Target) {
    (name, load, Host::default(), target)
}

fn steady(work: Work) -> Load {
    Load::new(FRAMES, |_| work)
}

fn ratio(latency: f64, rate: f64) -> Target {
    Target::Ratio { latency, rate }
}

fn vsync(hz: f64, present_wait: bool) -> Screen {
    Screen::Fixed { hz, present_wait }
}

fn check_rows(budget: Budget, pacing: Pacing, wanted: impl Fn(&latency_sim::Row) -> bool) {
    let mut missed = Vec::new();
    for row in rows().into_iter().filter(wanted) {
        let load = row.load.clone().with_budget(budget);
        let target = row.target(budget);
        let [paced, unpaced] = [pacing, Pacing::Off].map(|pacing| {
            let samples = simulate(&load, &row.host, pacing);
            Measures::new(&load, &samples, row.warm_up..load.frames.len())
        });
        let (met, figures) = target.judge(&paced, &unpaced);
        let (name, unpaced) = (row.name, unpaced.ratio());
        println!("{name:16} {budget:4} unpaced {unpaced:5.2}  paced {figures:40} target {target}");
        missed.extend((!met).then_some(name));
    }
    assert!(missed.is_empty(), "missed at {budget}: {missed:?}");
}

#[test]
fn the_benchmarks_loads_meet_their_targets() {
    check_rows(Budget::default(), Pacing::On, |_| true);
}

#[test]
fn a_budget_chooses_the_place_between_latency_and_frame_rate() {
    let is_uneven =
        |row: &latency_sim::Row| ["jitter", "rough", "hitchy", "close", "tick"].contains(&row.name);
    for budget in ["10", "0.5"] {
        check_rows(budget.parse().unwrap(), Pacing::On, is_uneven);
    }
}

#[test]
fn holding_a_frame_across_the_next_sleep_costs_nothing() {
    check_rows(Budget::default(), Pacing::OnHoldingFrames, |row| {
        row.load.hand_over == HandOver::None
    });
}

#[test]
fn unpaced_loops_queue_as_they_do_on_real_hardware() {
    let unpaced = measure(
        &steady(Work::plain(4.0, 10.0)),
        &Host::default(),
        Pacing::Off,
    );
    assert!((2.05..2.2).contains(&unpaced.ratio()), "{unpaced:?}");
}

#[test]
fn loads_beyond_the_table_stay_near_the_floor() {
    let each = |work: fn(f64) -> Work| Load::new(FRAMES, |n| work(n as f64));
    let wave = each(|n| Work::plain(4.0, 10.0 + 4.0 * (n * TAU / 120.0).sin()));
    let crossing = each(|n| Work::plain(8.0 + 5.0 * (n * TAU / 200.0).sin(), 8.0));
    let uneven_submits = Load::new(FRAMES, |n| Work {
        submits: 1 + n as u32 / 50 % 4,
        ..Work::new(1.0, 4.0, 9.0)
    });
    let render_bound = |hand_over| steady(Work::new(2.0, 8.0, 4.0)).pipelined(hand_over);
    let all_at_once = steady(Work {
        submits: 4,
        ..Work::new(4.0, 6.0, 9.0)
    });
    let cases = [
        ("wave", wave.clone(), ratio(1.03, 0.99)),
        ("noisy wave", wave.jittered(0.1, 3), ratio(1.1, 0.965)),
        ("crossing", crossing, ratio(1.12, 0.985)),
        (
            "sawtooth",
            each(|n| Work::plain(3.0, 6.0 + n % 60.0 * 0.15)),
            ratio(1.03, 0.985),
        ),
        (
            "alternating",
            each(|n| Work::plain(3.0, 7.0 + n % 2.0 * 5.0)),
            ratio(1.02, 0.995),
        ),
        (
            "every third",
            each(|n| Work::plain(3.0, if n % 3.0 == 0.0 { 12.0 } else { 7.0 })),
            ratio(1.02, 0.995),
        ),
        (
            "short steps",
            each(|n| Work::plain(3.0, 6.0 + (n / 20.0).floor() % 2.0 * 6.0)),
            ratio(1.08, 0.98),
        ),
        (
            "cpu steps",
            each(|n| Work::plain(2.0 + (n / 100.0).floor() % 2.0 * 5.0, 10.0)),
            ratio(1.025, 0.99),
        ),
        (
            "1000 fps",
            steady(Work::plain(0.4, 1.0)),
            ratio(1.12, 0.995),
        ),
        (
            "10 fps",
            steady(Work::plain(10.0, 100.0)),
            ratio(1.01, 0.995),
        ),
        (
            "near balance",
            steady(Work::plain(7.0, 7.0)).jittered(0.1, 4),
            ratio(1.1, 0.965),
        ),
        ("uneven submits", uneven_submits, ratio(1.03, 0.99)),
        (
            "queued hand-over",
            render_bound(HandOver::Queued),
            ratio(1.03, 0.995),
        ),
        (
            "unmarked hand-over",
            render_bound(HandOver::Unmarked),
            ratio(1.03, 0.99),
        ),
        (
            "simulation-bound",
            steady(Work::new(9.0, 3.0, 5.0)).pipelined(HandOver::Marked),
            ratio(1.01, 0.999),
        ),
        (
            "all at once",
            all_at_once.pipelined(HandOver::Marked).jittered(0.1, 5),
            ratio(1.1, 0.965),
        ),
    ];
    check(cases.map(on_default_host), Pacing::On);
}

#[test]
fn work_after_the_last_submit_is_not_taken_for_a_cost_of_sleeping() {
    let engine = Host {
        clean_up: ms(1.5),
        extraction: ms(1.0),
        ..Host::default()
    };
    let driver = Host {
        present_takes: ms(1.5),
        ..Host::default()
    };
    let hand_overs = [HandOver::Marked, HandOver::Queued, HandOver::Unmarked];
    for (name, host) in [("in the engine", engine), ("in the driver", driver)] {
        let case = |hand_over| {
            let load = Load::new(12_000, |_| Work::new(2.0, 9.0, 4.0)).pipelined(hand_over);
            // An unmarked wait for the render thread cannot be told from the extraction after it.
            let is_hidden = hand_over == HandOver::Unmarked && !host.extraction.is_zero();
            let latency = if is_hidden { 1.13 } else { 1.035 };
            (name, load, host.clone(), ratio(latency, 0.99))
        };
        check(hand_overs.map(case), Pacing::On);
    }
}

#[test]
fn mild_noise_is_covered_by_a_margin_and_leaves_most_of_the_budget() {
    let load = Load::new(2000, |_| Work::new(1.0, 4.0, 16.0)).pipelined(HandOver::Marked);
    let case = ("mild noise", load.jittered(0.06, 1), ratio(1.04, 0.99));
    check([on_default_host(case)], Pacing::On);
}

#[test]
fn flips_that_are_seen_late_do_not_stretch_a_variable_refresh() {
    let load = Load::new(6000, |_| Work::plain(0.8, 1.5)).on(Screen::variable(60.0));
    let host = Host {
        present_takes: ms(1.0),
        blocking: Blocking::Everything,
        ..Host::default()
    };
    let [on, off] = compare(&load, &host, 3000);
    assert!(on.frame_rate > off.frame_rate * 0.99, "{on:?}");
}

#[test]
fn displays_beyond_the_table_are_met_just_in_time() {
    let light = || Load::new(2000, |_| Work::plain(2.0, 4.0));
    let flip = |slack, missed| Target::Flip {
        slack: ms(slack),
        missed,
    };
    let images = |images| Host {
        images,
        ..Host::default()
    };
    let latch = |latch| Host {
        latch: ms(latch),
        ..Host::default()
    };
    let deep = Load::new(7200, |_| Work::new(9.0, 9.0, 12.0)).pipelined(HandOver::Marked);
    let recovering = Load::new(2000, |n| Work::plain(2.0, if n < 90 { 33.0 } else { 4.0 }));
    let slow_variable = steady(Work::plain(4.0, 12.0)).on(Screen::variable(144.0));
    let cases = [
        (
            "two images",
            light().on(vsync(60.0, true)),
            images(2),
            flip(1.5, 0.005),
        ),
        (
            "five images",
            light().on(vsync(60.0, true)),
            images(5),
            flip(1.5, 0.005),
        ),
        (
            "compositor",
            light().on(vsync(60.0, true)),
            latch(7.0),
            flip(10.0, 0.005),
        ),
        (
            "a frame behind",
            light().on(vsync(60.0, true)),
            latch(17.0),
            flip(23.0, 0.005),
        ),
        (
            "over a refresh",
            deep.on(vsync(60.0, true)),
            images(3),
            flip(1.5, 0.005),
        ),
        (
            "after half rate",
            recovering.on(vsync(60.0, true)),
            images(3),
            flip(3.5, 0.005),
        ),
        (
            "blind, 144 Hz",
            light().on(vsync(144.0, false)),
            images(3),
            flip(5.0, 0.005),
        ),
        (
            "blind, four images",
            light().on(vsync(60.0, false)),
            images(4),
            flip(13.5, 0.005),
        ),
        (
            "blind and heavy",
            steady(Work::plain(4.0, 20.0)).on(vsync(60.0, false)),
            images(3),
            ratio(1.4, 0.995),
        ),
        (
            "variable, no limit",
            light().on(Screen::variable(144.0)),
            images(3),
            ratio(1.25, 0.995),
        ),
        (
            "variable and slow",
            slow_variable,
            images(3),
            ratio(1.02, 0.995),
        ),
    ];
    check(cases, Pacing::On);
}

#[test]
fn a_rise_in_the_load_raises_the_margin_only_while_the_load_is_lower_again() {
    // An idle GPU lowers its clocks once, and another keeps changing them.
    let once = Load::new(FRAMES, |n| {
        Work::plain(2.0, if n < 110 { 4.0 } else { 9.0 })
    });
    let often = Load::new(7200, |n| Work::plain(2.0, [4.0, 9.0][n / 110 % 2]));
    let cases = [("once", once, 2.0), ("often", often, 9.0)].map(|(name, load, slack)| {
        let (slack, missed) = (ms(slack), 0.002);
        let load = load.on(vsync(60.0, true));
        (name, load, Target::Flip { slack, missed })
    });
    check(cases.map(on_default_host), Pacing::On);
}

#[test]
fn with_two_images_a_heavy_frame_sleeps_in_place_of_waiting_for_its_turn() {
    let mut cases = Vec::new();
    for acquires in [Acquires::First, Acquires::BeforeRendering, Acquires::Last] {
        let host = Host {
            images: 2,
            acquires,
            ..Host::default()
        };
        let heavy = |screen| steady(Work::plain(4.0, 20.0)).on(screen);
        let variable = heavy(Screen::variable(144.0));
        cases.push(("variable", variable, host.clone(), ratio(1.1, 0.999)));
        // The waits for the flips of this frame and the one before are left, of up to 4.2 ms each.
        for present_wait in [true, false] {
            let fixed = heavy(vsync(240.0, present_wait));
            cases.push(("fixed", fixed, host.clone(), ratio(1.4, 0.999)));
        }
    }
    check(cases, Pacing::On);
}

#[test]
fn a_beat_that_is_seen_through_noise_is_measured_before_it_is_kept() {
    let mut shares = Vec::new();
    for (seed, hz) in (0..8).zip([60.0, 144.0].into_iter().cycle()) {
        let load = Load::new(2300, |_| Work::plain(1.0, 1.0)).on(vsync(hz, false));
        let host = Host {
            seed,
            acquire_varies: ms(0.8),
            ..Host::default()
        };
        let [on, off] = compare(&load, &host, 300);
        assert!(on.missed < 0.005, "{seed}: {on:?}");
        shares.push(on.latency / off.latency);
    }
    assert!(shares.iter().sum::<f64>() / 8.0 < 0.45, "{shares:?}");
}

#[test]
fn the_margin_covers_the_drivers_work_in_an_acquire() {
    let load = Load::new(2300, |_| Work::plain(2.0, 4.0)).on(vsync(60.0, false));
    for seed in 0..8 {
        let host = Host {
            seed,
            acquire_varies: ms(1.5),
            ..Host::default()
        };
        let [on, _] = compare(&load, &host, 300);
        assert!(on.missed < 0.002, "{seed}: {on:?}");
    }
}

#[test]
fn a_slow_present_is_not_taken_for_a_display() {
    let mut slowed = Vec::new();
    for (takes, cpu, gpu) in [
        (0.5, 2.0, 4.0),
        (1.5, 1.0, 0.3),
        (4.0, 2.0, 1.0),
        (1.0, 20.0, 4.0),
        (1.0, 4.0, 20.0),
    ] {
        for blocking in [Blocking::Acquire, Blocking::Present] {
            let load = Load::new(3300, |_| Work::plain(cpu, gpu)).on(vsync(60.0, false));
            let host = Host {
                present_takes: ms(takes),
                blocking,
                ..Host::default()
            };
            let [on, off] = compare(&load, &host, WARM_UP);
            let kept = on.frame_rate / off.frame_rate;
            println!(
                "{takes} {cpu} {gpu} {blocking:?}: {kept:.3}, {:.1} to {:.1} ms",
                off.latency, on.latency
            );
            slowed.extend((kept < 0.99).then_some((takes, cpu, gpu, blocking, kept)));
        }
    }
    assert_eq!(slowed, []);
}

#[test]
fn nor_is_a_present_or_acquire_that_is_slow_by_a_varying_time() {
    use Blocking::{Acquire, Everything, Present, Submit};

    let mut worse = Vec::new();
    for (takes, varies, acquire) in [
        (0.1, 0.8, 0.0),
        (0.3, 3.0, 0.0),
        (1.0, 2.0, 0.0),
        (0.5, 6.0, 0.0),
        (0.0, 0.0, 1.0),
        (0.0, 0.0, 3.0),
        (1.5, 0.5, 2.0),
    ] {
        for (hz, cpu, gpu) in [
            (60.0, 2.0, 4.0),
            (60.0, 20.0, 4.0),
            (60.0, 4.0, 20.0),
            (500.0, 4.0, 10.0),
            (500.0, 6.0, 1.0),
        ] {
            for (blocking, images) in [Acquire, Present, Submit, Everything]
                .into_iter()
                .flat_map(|blocking| [2, 3, 4].map(|images| (blocking, images)))
            {
                let load = Load::new(2300, |_| Work::plain(cpu, gpu)).on(vsync(hz, false));
                let host = Host {
                    present_takes: ms(takes),
                    present_varies: ms(varies),
                    acquire_varies: ms(acquire),
                    blocking,
                    images,
                    ..Host::default()
                };
                let [on, off] = compare(&load, &host, WARM_UP);
                let kept = on.frame_rate / off.frame_rate;
                let case = format!(
                    "{takes} + {varies} ms, {acquire} ms, {hz} Hz, {cpu} / {gpu}, {blocking:?}, \
                     {images} images: {kept:.3}, {:.1} to {:.1} ms",
                    off.latency, on.latency
                );
                println!("{case}");
                let must_gain =
                    (cpu, gpu) == (2.0, 4.0) && images > 2 && varies < 2.0 && acquire < 2.0;
                let has_gained = on.latency < off.latency * 0.7;
                // The budget, and a point for the trial that finds the call out in so short a run.
                worse.extend((kept < 0.96 || (must_gain && !has_gained)).then_some(case));
            }
        }
    }
    assert!(worse.is_empty(), "{worse:#?}");
}

#[test]
fn a_change_of_refresh_rate_is_followed() {
    let within = 300;
    let changes = [
        (60.0, 144.0),
        (144.0, 60.0),
        (120.0, 60.0),
        (60.0, 120.0),
        (60.0, 75.0),
        (20.0, 240.0),
    ];
    for ((from, to), present_wait) in changes.into_iter().flat_map(|c| [(c, true), (c, false)]) {
        let load = Load::new(within + 900, |_| Work::plain(1.0, 3.0)).on(vsync(from, present_wait));
        let host = Host {
            display_changes: vec![latency_sim::DisplayChange::switch(200, to)],
            hint: latency_sim::Hint::Right,
            ..Host::default()
        };
        let samples = simulate(&load, &host, Pacing::On);
        let after = Measures::new(&load, &samples, within + 200..within + 900);
        let slack = if present_wait { 2.0 } else { 1.1e3 / to };
        let followed = after.frame_rate > to * 0.99 && after.latency < after.floor + slack;
        assert!(
            followed,
            "{from} to {to} Hz, present wait {present_wait}: {after:?}"
        );
    }
}

#[test]
fn it_is_back_on_target_a_hundred_frames_after_a_change() {
    let loads = [
        (4.0, 10.0),
        (4.0, 5.0),
        (8.0, 4.0),
        (1.0, 20.0),
        (9.0, 10.0),
        (4.0, 10.6),
    ];
    for hand_over in [HandOver::None, HandOver::Marked] {
        for (before, after) in loads.iter().flat_map(|a| loads.iter().map(move |b| (a, b))) {
            let work = |n| if n < 100 { before } else { after };
            let load = Load::new(240, |n| Work::plain(work(n).0, work(n).1)).pipelined(hand_over);
            let run = |pacing| simulate(&load, &Host::default(), pacing);
            let paced = Measures::new(&load, &run(Pacing::On), 200..210);
            let unpaced = Measures::new(&load, &run(Pacing::Off), 230..240);
            let on_target = paced.ratio() < 1.03 && paced.frame_rate > unpaced.frame_rate * 0.99;
            assert!(
                on_target,
                "{hand_over:?}, {before:?} to {after:?}: {paced:?}"
            );
        }
    }
}

#[test]
fn a_slow_way_to_the_gpu_is_learnt() {
    for (submit, observer) in [(0.02, 0.05), (0.15, 0.2), (0.05, 0.4), (0.7, 0.3)] {
        for (jitter, rate) in [(0.0, 0.995), (0.01, 0.992)] {
            let load = Load::new(1500, |_| Work::plain(4.0, 10.0)).jittered(jitter, 6);
            let host = Host {
                submit_delay: ms(submit),
                observer_delay: ms(observer),
                ..Host::default()
            };
            let [paced, unpaced] = compare(&load, &host, 500);
            let share = paced.frame_rate / unpaced.frame_rate;
            let queued = paced.latency - paced.floor - submit;
            println!(
                "{submit} + {observer} ms, jitter {jitter}: {share:.4}, {queued:.2} ms queued"
            );
            assert!(share > rate && queued < 0.2, "{submit} + {observer} ms");
        }
    }
}

#[test]
fn a_slow_way_to_the_gpu_is_forgotten_once_it_is_fast() {
    let load = Load::new(6000, |_| Work::plain(4.0, 10.0));
    let host = Host {
        submit_delay: ms(0.7),
        submit_delay_change: Some((500, ms(0.04))),
        ..Host::default()
    };
    let samples = simulate(&load, &host, Pacing::On);
    let ratio = |frames| Measures::new(&load, &samples, frames).ratio();
    assert!(ratio(510..600) > 1.03, "nothing was learnt");
    assert!(ratio(5000..6000) < 1.012, "{}", ratio(5000..6000));
}

#[test]
fn a_ramp_that_ends_by_chance_is_not_taken_for_a_runaway() {
    // One of these lengths drops just as the pacer skips a sleep to test the ramp.
    for length in 40..60 {
        let load = Load::new(FRAMES, |n| {
            Work::plain(3.0, 6.0 + (n % length) as f64 * 0.15)
        });
        let paced = measure(&load, &Host::default(), Pacing::On);
        assert!(paced.ratio() < 1.035, "{length} frames: {paced:?}");
    }
}

#[test]
fn gpu_work_that_waits_for_the_next_frame_does_not_run_away() {
    let load = Load::new(6000, |_| Work::plain(3.0, 10.0));
    let host = Host {
        gpu_waits_for_next_frame: true,
        ..Host::default()
    };
    let rate =
        |pacing| Measures::new(&load, &simulate(&load, &host, pacing), 3000..6000).frame_rate;
    assert!(
        rate(Pacing::On) > rate(Pacing::Off) * 0.95,
        "{}",
        rate(Pacing::On)
    );
}

#[test]
fn a_limit_holds_in_every_mode_and_after_a_hitch() {
    let load =
        Load::new(300, |n| Work::plain(if n == 150 { 40.0 } else { 1.0 }, 2.0)).limited(141.0);
    for pacing in [Pacing::Off, Pacing::On] {
        let samples = simulate(&load, &Host::default(), pacing);
        let intervals: Vec<_> = samples
            .windows(2)
            .map(|pair| pair[1].input - pair[0].input)
            .collect();
        let off = |interval: &&Duration| interval.abs_diff(ms(1e3 / 141.0)) > ms(0.06);
        assert_eq!(
            intervals.iter().filter(off).count(),
            1,
            "only the hitch itself"
        );
    }
}
