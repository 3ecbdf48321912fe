//! How the GPU observer waits, and what that costs and gains, in simulated time.

mod common;

use common::compare;
use latency_sim::{
    Effort, FRAMES, HandOver, Host, Load, Measures, Pacing, Screen, WARM_UP, Work, ms,
    simulate_with_effort,
};

fn plain(cpu: f64, gpu: f64) -> Load {
    Load::new(FRAMES, |_| Work::plain(cpu, gpu))
}

fn host(observer_delay: f64, timer_delay: f64) -> Host {
    Host {
        observer_delay: ms(observer_delay),
        timer_delay: ms(timer_delay),
        ..Host::default()
    }
}

/// The paced figures, and their share of the unpaced frame rate.
fn paced(load: &Load, host: &Host) -> (Measures, f64) {
    let [on, off] = compare(load, host, WARM_UP);
    (on, on.frame_rate / off.frame_rate)
}

#[test]
fn a_steady_load_does_not_depend_on_how_late_an_interrupt_wakes_the_observer() {
    let split = Load::new(FRAMES, |_| Work {
        submits: 3,
        ..Work::new(0.0, 6.0, 9.0)
    });
    let pipelined = plain(10.0, 8.0).pipelined(HandOver::Marked);
    for load in [
        plain(2.0, 4.0),
        plain(4.0, 10.0),
        plain(2.0, 33.0),
        split,
        pipelined,
    ] {
        for delay in [0.02, 0.12, 0.22, 0.35] {
            let (run, share) = paced(&load, &host(delay, 0.12));
            let queued = run.latency - run.floor;
            assert!(
                share > 0.9995 && queued < 0.16,
                "{:?}, {delay} ms late: {share:.4}, {queued:.3} ms queued",
                load.frames[0]
            );
        }
    }
}

#[test]
fn polling_catches_the_end_for_about_one_percent_of_a_core() {
    for gpu in [9.7, 10.0, 10.25, 10.5] {
        for timer in [0.01, 0.06, 0.12, 0.17] {
            let (_, effort) = simulate_with_effort(&plain(4.0, gpu), &host(0.2, timer), Pacing::On);
            let share = effort.polling.div_duration_f64(ms(gpu) * FRAMES as u32);
            assert!(
                effort.prompt > FRAMES * 85 / 100 && share < 0.015,
                "{gpu} ms, timers {timer} ms late: {effort:?}"
            );
        }
    }
}

#[test]
fn coarse_timers_are_not_aimed_with() {
    for timer in [0.6, 2.0] {
        let (load, host) = (plain(4.0, 10.0), host(0.12, timer));
        let (_, effort) = simulate_with_effort(&load, &host, Pacing::On);
        assert!(effort.naps < FRAMES / 20, "{timer} ms: {effort:?}");
        let (run, share) = paced(&load, &host);
        assert!(run.ratio() < 1.02 && share > 0.995, "{timer} ms: {run:?}");
    }
}

#[test]
fn nothing_is_polled_for_where_it_cannot_help() {
    let vsync = Screen::Fixed {
        hz: 60.0,
        present_wait: true,
    };
    // Each with the frames that it takes to find that out.
    for (name, load, pacing, learning) in [
        ("off", plain(4.0, 10.0), Pacing::Off, 0),
        ("cpu-bound", plain(8.0, 4.0), Pacing::On, 0),
        ("limited", plain(2.0, 4.0).limited(100.0), Pacing::On, 0),
        ("short", plain(1.0, 2.0), Pacing::On, 0),
        ("vsync", plain(2.0, 4.0).on(vsync), Pacing::On, 10),
        ("noisy", plain(4.0, 10.0).jittered(0.2, 1), Pacing::On, 30),
    ] {
        let (_, Effort { polling, naps, .. }) =
            simulate_with_effort(&load, &Host::default(), pacing);
        assert!(
            polling <= ms(0.4) * learning && naps <= 2 * learning as usize,
            "{name}: {polling:?}, {naps} naps"
        );
    }
}
