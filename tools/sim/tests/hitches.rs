//! Displays that the law finds hard to see, where a little lost rate is many hitches. In simulated time.

use latency_sim::{
    Acquires, Blocking, FrameCallback, HandOver, Hint, Host, LateWakeUps, Load, Outcome, Rule,
    Screen, SecondWindow, SetUp, Sleep, Work, Worker, ms,
};
use wgpu_hal_pacing::PresentMode;

fn outcome(load: Load, hz: f64, present_wait: bool, host: Host) -> Outcome {
    let load = load.on(Screen::Fixed { hz, present_wait });
    Outcome::of(&SetUp::new(load, host))
}

fn worker(gpu: f64, rests: f64) -> Option<Worker> {
    let (gpu, rests) = (ms(gpu), ms(rests));
    Some(Worker { gpu, rests })
}

#[test]
fn a_probe_of_a_slow_display_with_a_deep_queue_is_no_stutter() {
    for hz in [22.0, 24.0, 26.0] {
        let host = Host {
            images: 4,
            ..Host::default()
        };
        let load = Load::new(3600, |_| Work::plain(0.6, 4.4)).jittered(0.5, 1);
        let outcome = outcome(load, hz, false, host);
        assert!(!outcome.broke(Rule::Smooth), "{hz}: {outcome}");
    }
}

#[test]
fn a_storm_is_seen_with_vsync_off_too() {
    for hz in [45.1, 60.05] {
        let host = Host {
            present_mode: PresentMode::Immediate,
            blocking: Blocking::Present,
            reflex: Some(Sleep::NoIntervalWhileOff),
            automatic: true,
            images: 2,
            ..Host::default()
        };
        let load = Load::new(8000, |_| Work::new(2.4, 2.4, 2.3)).jittered(0.6, 1);
        let load = load.pipelined(HandOver::Unmarked).limited(hz - 0.04);
        let outcome = outcome(load, hz, false, host);
        assert!(outcome.on.hitches < 15.0, "{hz}: {outcome}");
    }
}

#[test]
fn no_budget_is_spent_where_calls_wait_for_a_display_that_was_never_measured() {
    for gpu in [31.5, 31.7, 31.9] {
        let host = Host {
            blocking: Blocking::Present,
            timestamps: false,
            worker: worker(0.3, 1.2),
            submit_delay: ms(15.7),
            automatic: true,
            ..Host::default()
        };
        let load = Load::new(3000, |_| Work::plain(1.0, gpu));
        let outcome = outcome(load, 22.2, false, host);
        assert!(outcome.on.hitches < 10.0, "{gpu}: {outcome}");
    }
}

/// The extra hitches where a frame takes those shares of a refresh on the GPU, and a worker 2%.
fn hitches_beside_a_worker(present_wait: bool, hint: Hint) -> impl Iterator<Item = Option<f64>> {
    let cases = [(60.0, 0.985), (60.0, 0.99), (165.0, 0.985), (165.0, 0.99)];
    cases.into_iter().map(move |(hz, share): (f64, f64)| {
        let refresh = 1e3 / hz;
        let host = Host {
            blocking: Blocking::SubmitForImage,
            acquires: Acquires::Last,
            worker: worker(refresh * 0.04, refresh * 1.8),
            hint,
            ..Host::default()
        };
        let load = Load::new(9000, |_| Work::plain(1.1, refresh * share)).jittered(0.02, 1);
        outcome(load, hz, present_wait, host).extra_hitches
    })
}

#[test]
fn what_a_worker_gains_from_our_sleep_does_not_become_hitches_where_flips_are_timed() {
    for extra in hitches_beside_a_worker(true, Hint::None) {
        assert!(extra.unwrap() < 15.0, "{extra:?}");
    }
}

#[test]
fn nor_does_it_where_the_refresh_rate_is_told() {
    for extra in hitches_beside_a_worker(false, Hint::Right) {
        assert!(extra.unwrap() < 3.0, "{extra:?}");
    }
}

#[test]
fn flips_that_are_as_uneven_unpaced_are_no_storm() {
    for gpu in [20.0, 21.0, 22.0] {
        let host = Host {
            timestamps: false,
            ..Host::default()
        };
        let load = Load::new(7000, |_| Work::plain(3.0, gpu));
        let outcome = outcome(load, 60.0, true, host);
        assert!(outcome.gain > Some(0.5), "{gpu}: {outcome}");
    }
}

fn waking_late(share: f64, by: f64) -> LateWakeUps {
    let by = ms(0.0)..ms(by);
    LateWakeUps { share, by }
}

#[test]
fn a_drivers_sleep_that_takes_the_place_of_the_waits_hides_no_storm() {
    for gpu in [2.0, 7.5] {
        let host = Host {
            present_mode: PresentMode::Mailbox,
            blocking: Blocking::Present,
            acquires: Acquires::Last,
            reflex: Some(Sleep::Paces),
            late: waking_late(0.02, 1.5),
            images: 4,
            ..Host::default()
        };
        let load = Load::new(16_000, |_| Work::plain(3.5, gpu)).limited(120.0);
        let outcome = outcome(load, 119.9, false, host);
        assert!(outcome.on.hitches < 15.0, "{gpu}: {outcome}");
    }
}

#[test]
fn a_skip_that_a_probe_brings_to_light_is_not_put_down_to_unpaced_frames() {
    let outcomes = (0..8).map(|seed| {
        let host = Host {
            seed,
            frame_callback: Some(FrameCallback::Told),
            acquires: Acquires::Last,
            late: waking_late(0.07, 0.54),
            timestamps: false,
            hint: Hint::Right,
            latch: ms(14.0),
            images: 2,
            ..Host::default()
        };
        let spike = |n: usize| if n.is_multiple_of(97) { 3.5 } else { 1.0 };
        let load = Load::new(8100, |n| Work::plain(1.4 * spike(n), 0.4));
        outcome(load, 59.96, false, host)
    });
    for outcome in outcomes {
        assert!(outcome.on.hitches < 12.0, "{outcome}");
    }
}

#[test]
fn a_flip_that_goes_untimed_as_two_windows_take_turns_keeps_the_compositors_deadline() {
    let (hz, cpu, gpu) = (144.0, ms(1.6), ms(0.2));
    let host = Host {
        second_window: Some(SecondWindow { hz, cpu, gpu }),
        blocking: Blocking::Gpu,
        acquires: Acquires::Last,
        hint: Hint::Right,
        latch: ms(5.6),
        ..Host::default()
    };
    let load = Load::new(8000, |_| Work::plain(0.6, 0.5)).pipelined(HandOver::Queued);
    let outcome = outcome(load.in_bursts(40, ms(707.0)), 60.05, true, host);
    assert!(outcome.on.hitches < 3.0, "{outcome}");
}

#[test]
fn sleeps_that_end_late_are_hitches_even_where_nothing_shows_a_display() {
    for (hz, cpu, gpu) in [(280.0, 2.2, 1.4), (240.0, 4.4, 0.4)] {
        let host = Host {
            present_mode: PresentMode::Mailbox,
            blocking: Blocking::Gpu,
            late: waking_late(0.01, 15.0),
            timestamps: false,
            ..Host::default()
        };
        let load = Load::new(36_000, |_| Work::plain(cpu, gpu)).pipelined(HandOver::Queued);
        let outcome = outcome(load, hz, true, host);
        assert!(outcome.extra_hitches.unwrap() < 15.0, "{hz}: {outcome}");
    }
}

#[test]
fn a_gpu_that_is_barely_faster_than_an_unmeasured_display_skips_few_refreshes() {
    let cases = [
        (54.7, Blocking::SubmitForImage),
        (54.9, Blocking::SubmitForImage),
        (52.5, Blocking::Gpu),
        (55.1, Blocking::Gpu),
    ];
    for (hz, blocking) in cases {
        let host = Host {
            blocking,
            acquires: Acquires::First,
            late: LateWakeUps {
                share: 0.03,
                by: ms(0.0)..ms(10.0),
            },
            images: 2,
            ..Host::default()
        };
        let load = Load::new(7500, |_| Work::new(1.3, 1.3, 18.0)).pipelined(HandOver::Marked);
        let outcome = outcome(load, hz, false, host);
        assert!(outcome.extra_hitches.unwrap() < 15.0, "{hz}: {outcome}");
    }
}

#[test]
fn waits_show_the_display_to_frames_that_are_paced_for_a_slightly_faster_gpu() {
    for gpu in [16.2, 16.3, 16.4] {
        let spike = |n: usize| if (n * n / 7) % 113 == 1 { 3.0 } else { 1.0 };
        let load = Load::new(7500, |n| Work::new(2.5 * spike(n), 4.9 * spike(n), gpu));
        let load = load.pipelined(HandOver::Marked);
        let outcome = outcome(load, 59.95, false, Host::default());
        assert!(outcome.extra_hitches.unwrap() < 6.0, "{gpu}: {outcome}");
    }
}

#[test]
fn a_gpu_that_barely_misses_the_refresh_rate_is_not_paced_on_and_off() {
    for gpu in [15.8, 15.9, 16.0] {
        let host = Host {
            hint: Hint::Right,
            ..Host::default()
        };
        let spike = |n: usize| if n.is_multiple_of(7) { 1.4 } else { 1.0 };
        let load = Load::new(7500, |n| Work::plain(5.0, gpu * spike(n))).jittered(0.02, 1);
        let outcome = outcome(load, 60.0, false, host);
        assert!(
            outcome.on.jerks < outcome.off.jerks + 0.01,
            "{gpu}: {outcome}"
        );
    }
}

#[test]
fn work_does_not_excuse_a_hitch_that_a_deep_queue_would_have_hidden() {
    for every in [43, 49, 60] {
        let spike = |n: usize| if n.is_multiple_of(every) { 3.0 } else { 1.0 };
        let load = Load::new(12_000, |n| Work::new(9.5 * spike(n), 4.1 * spike(n), 0.3));
        let (hz, present_wait) = (92.5, false);
        let load = (load.pipelined(HandOver::Marked)).on(Screen::Variable { hz, present_wait });
        let host = Host {
            acquires: Acquires::Last,
            timestamps: false,
            submit_delay: ms(6.2),
            hint: Hint::Right,
            images_told: Some(3),
            images: 4,
            ..Host::default()
        };
        let outcome = Outcome::of(&SetUp::new(load, host));
        assert!(outcome.extra_hitches.unwrap() < 15.0, "{every}: {outcome}");
    }
}
