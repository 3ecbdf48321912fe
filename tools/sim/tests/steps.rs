//! The steps and display times that games are given, in simulated time.

use std::time::Duration;

use latency_sim::{
    FlipTimes, Host, LateWakeUps, Load, Measures, Pacing, Sample, Screen, Work, ms, simulate,
};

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
