//! The steps and display times that games are given, in simulated time.

use std::time::Duration;

use latency_sim::{
    Acquires, Blocking, FlipTimes, FrameCallback, HandOver, Hint, Host, LateWakeUps, Load,
    Measures, Pacing, Sample, Screen, Work, ms, simulate,
};
use wgpu_hal_pacing::PresentMode;

const SETTLED: usize = 300;

fn uneven(screen: Screen) -> Load {
    let load = Load::new(7500, |_| Work::plain(5.0, 4.0));
    load.jittered(0.6, 1).on(screen)
}

fn deltas(samples: &[Sample]) -> impl Iterator<Item = Duration> {
    samples.iter().map(|sample| sample.delta.unwrap())
}

#[test]
fn under_vsync_a_step_is_one_refresh_and_the_flip_is_foreseen_in_every_mode() {
    let load = uneven(Screen::fixed(60.0));
    for flip_times in [FlipTimes::PresentWait, FlipTimes::PresentTiming] {
        for pacing in [Pacing::Off, Pacing::On] {
            let host = Host {
                flip_times,
                ..Host::default()
            };
            let samples = &simulate(&load, &host, pacing)[SETTLED..];
            let whole = deltas(samples).filter(|d| d.abs_diff(ms(1e3 / 60.0)) < ms(0.01));
            let is_foreseen = |s: &&Sample| s.expected.unwrap().abs_diff(s.delivered) < ms(1.0);
            for count in [whole.count(), samples.iter().filter(is_foreseen).count()] {
                assert!(
                    count * 100 >= samples.len() * 99,
                    "{flip_times:?} {pacing:?}: {count}"
                );
            }
        }
    }
}

#[test]
fn late_wake_ups_under_vsync_leave_a_tenth_of_the_error() {
    let late = LateWakeUps {
        share: 0.1,
        by: ms(1.0)..ms(4.0),
    };
    let host = Host {
        late,
        ..Host::default()
    };
    let load = Load::new(7500, |_| Work::plain(3.0, 6.0)).on(Screen::fixed(60.0));
    let [off, on] = [Pacing::Off, Pacing::On]
        .map(|pacing| Measures::new(&load, &simulate(&load, &host, pacing), SETTLED..7500));
    assert!(off.jerks > 0.05 && on.error_by_delta <= off.error_by_clock / 10.0);
}

#[test]
fn starts_that_wait_for_refreshes_with_vsync_off_keep_the_clocks_step() {
    let host = Host {
        present_mode: PresentMode::Immediate,
        blocking: Blocking::Present,
        acquires: Acquires::Last,
        latch: ms(7.4),
        clean_up: ms(1.0),
        images: 2,
        ..Host::default()
    };
    let load = Load::new(5000, |_| Work::new(20.4, 5.4, 0.7)).pipelined(HandOver::Marked);
    let load = load.on(Screen::fixed(60.0));
    let run = Measures::new(&load, &simulate(&load, &host, Pacing::On), SETTLED..5000);
    assert!(run.error_by_delta <= run.error_by_clock + 0.02);
}

#[test]
fn steps_are_never_zero_and_add_up_to_real_time_through_misses_and_stalls() {
    let screens = [
        Screen::fixed(60.0),
        Screen::variable(144.0),
        Screen::Offscreen,
    ];
    for (screen, pacing) in screens
        .into_iter()
        .flat_map(|s| [(s, Pacing::Off), (s, Pacing::On)])
    {
        let mut load = uneven(screen);
        (load.frames.iter_mut().step_by(97)).for_each(|work| work.gpu = ms(45.0));
        load.frames[4000].simulation = ms(2000.0);
        let samples = simulate(&load, &Host::default(), pacing);
        assert!(deltas(&samples).all(|delta| !delta.is_zero()));
        let sum: Duration = deltas(&samples[SETTLED + 1..]).sum();
        let real = samples[7499].delivered - samples[SETTLED].delivered;
        let frame = screen.period().unwrap_or_default().max(ms(6.0));
        assert!(sum.abs_diff(real) < frame * 3, "{screen:?} {pacing:?}");
    }
}

/// Each screen, in each mode.
fn everywhere(load: &Load) -> impl Iterator<Item = (String, Vec<Sample>)> {
    let (hz, present_wait) = (60.0, false);
    let blind = Screen::Fixed { hz, present_wait };
    let screens = [Screen::fixed(hz), blind, Screen::variable(144.0)];
    let screens = screens.into_iter().chain([Screen::Offscreen]);
    screens.flat_map(|screen| {
        let runs = in_both_modes(&load.clone().on(screen), &hinted(Hint::Right));
        runs.map(|run| (format!("{screen:?}"), run))
    })
}

fn in_both_modes(load: &Load, host: &Host) -> [Vec<Sample>; 2] {
    [Pacing::Off, Pacing::On].map(|pacing| simulate(load, host, pacing))
}

fn hinted(hint: Hint) -> Host {
    Host {
        hint,
        ..Host::default()
    }
}

/// A steady game, but for `count` frames from the 600th.
fn interrupted(count: usize, odd: Work) -> Load {
    let is_odd = |frame| (600..600 + count).contains(&frame);
    Load::new(1200 + count, |frame| match is_odd(frame) {
        true => odd,
        false => Work::plain(3.0, 4.0),
    })
}

fn assert_keeps_time(case: &str, samples: &[Sample]) {
    let mut game = samples[0].stepped;
    for sample in &samples[1..] {
        game += sample.delta.filter(|step| !step.is_zero()).unwrap();
        assert!(game.abs_diff(sample.stepped) < ms(60.0), "{case}");
    }
    assert!(samples.is_sorted_by_key(|it| it.expected), "{case}");
}

fn assert_each_is(step: f64, within: f64, samples: &[Sample]) {
    let is_odd = |(_, delta): &(usize, Duration)| delta.abs_diff(ms(step)) > ms(within);
    let odd = Vec::from_iter(deltas(samples).enumerate().filter(is_odd));
    assert!(odd.is_empty(), "for {step} ms: {odd:?}");
}

#[test]
fn a_pause_or_a_hitch_is_one_long_step() {
    for length in [2000.0, 100.0] {
        for (case, samples) in everywhere(&interrupted(1, Work::new(length, 1.5, 4.0))) {
            let long = deltas(&samples).filter(|&delta| delta > ms(25.0));
            assert_eq!(long.count(), 1, "{case} {length}");
            let usual = samples[500].delta.unwrap().as_secs_f64() * 1e3;
            assert_each_is(usual, 1.0, &samples[610..710]);
        }
    }
}

#[test]
fn the_game_keeps_time_through_pauses_long_frames_and_frames_that_draw_nothing() {
    let odd = [
        (1, Work::new(2000.0, 1.5, 4.0)),
        (2, Work::new(700.0, 1.5, 4.0)),
        (2, Work::plain(3.0, 700.0)),
        (1000, Work::undrawn(1.0)),
    ];
    for (count, work) in odd {
        everywhere(&interrupted(count, work))
            .for_each(|(case, run)| assert_keeps_time(&case, &run));
    }
}

#[test]
fn a_limit_just_under_a_variable_rate_gives_equal_steps() {
    let load = Load::new(3000, |_| Work::plain(2.0, 3.0)).on(Screen::variable(144.0));
    for samples in in_both_modes(&load.limited(141.0), &hinted(Hint::Right)) {
        assert_each_is(1e3 / 141.0, 0.02, &samples[SETTLED..]);
    }
}

#[test]
fn a_rate_that_is_told_rounded_gives_the_true_step() {
    let load = Load::new(7500, |_| Work::plain(2.0, 3.0)).on(Screen::fixed(59.94));
    for samples in in_both_modes(&load, &hinted(Hint::Wrong(60.0))) {
        assert_each_is(1e3 / 59.94, 0.02, &samples[SETTLED..]);
    }
}

#[test]
fn a_limit_that_is_lifted_gives_the_new_step_at_once() {
    let load = Load::new(600, |_| Work::plain(2.0, 3.0)).limited(15.0);
    let host = Host {
        limit_change: Some((300, None)),
        ..Host::default()
    };
    for samples in in_both_modes(&load, &host) {
        for pair in samples[301..].windows(2) {
            let by_clock = pair[1].stepped - pair[0].stepped;
            assert!(pair[1].delta.unwrap().abs_diff(by_clock) < ms(1.1));
        }
    }
}

#[test]
fn under_a_limit_a_fixed_tick_at_that_rate_runs_once_in_each_frame() {
    let load = Load::new(3000, |_| Work::plain(4.0, 5.0)).jittered(0.3, 1);
    for samples in in_both_modes(&load.limited(60.0), &Host::default()) {
        let tick = ms(1e3 / 60.0);
        let mut owed = tick / 2;
        for delta in deltas(&samples[SETTLED..]) {
            owed = (owed + delta).checked_sub(tick).unwrap();
            assert!(owed < tick);
        }
    }
}

#[test]
fn a_wait_for_frame_callbacks_with_no_flip_times_adds_no_error() {
    let (hz, present_wait) = (60.0, false);
    let load = uneven(Screen::Fixed { hz, present_wait });
    for callback in [FrameCallback::Told, FrameCallback::Untold] {
        let host = Host {
            frame_callback: Some(callback),
            ..hinted(Hint::Right)
        };
        for samples in in_both_modes(&load, &host) {
            let run = Measures::new(&load, &samples, SETTLED..7500);
            assert!(run.error_by_delta <= run.error_by_clock + 0.02, "{run:?}");
        }
    }
}
