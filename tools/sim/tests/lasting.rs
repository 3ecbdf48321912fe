//! The gain under vsync, for the programs and compositors that most users have, in simulated time.

use latency_sim::{
    Acquires, Blocking, FlipTimes, FrameCallback, HandOver, Hint, Host, LateWakeUps, Load,
    Measures, Outcome, Pacing, Screen, SetUp, Work, ms, simulate, watch,
};
use wgpu_hal_pacing::{Activity, NoGain};

const MINUTE: usize = 3600;

fn at_60(present_wait: bool, work: impl FnMut(usize) -> Work) -> Load {
    let hz = 60.0;
    Load::new(2 * MINUTE, work).on(Screen::Fixed { hz, present_wait })
}

fn uneven(frame: usize) -> Work {
    Work::new([2.0, 6.0, 2.0, 3.0][frame % 4], 0.5, 1.0)
}

fn hinted() -> Host {
    Host {
        hint: Hint::Right,
        ..Host::default()
    }
}

/// On's latency over Off's in the second minute, at the full rate.
#[track_caller]
fn share_of_off(load: &Load, host: &Host) -> f64 {
    let [off, on] = [Pacing::Off, Pacing::On]
        .map(|pacing| Measures::new(load, &simulate(load, host, pacing), MINUTE..2 * MINUTE));
    assert!(on.frame_rate > off.frame_rate * 0.985, "{on:?}");
    on.latency / off.latency
}

#[test]
fn hitches_do_not_end_the_gain() {
    for every in [300, 600, 1800] {
        for (present_wait, most) in [(true, 0.3), (false, 0.5)] {
            let load = at_60(present_wait, |frame| match frame % every {
                200 => Work::plain(120.0, 1.0),
                _ => uneven(frame),
            });
            let share = share_of_off(&load, &hinted());
            assert!(share < most, "{every} {present_wait}: {share}");
        }
    }
}

#[test]
fn where_only_the_gpu_waits_for_images_its_stamps_show_the_display() {
    let host = Host {
        blocking: Blocking::Gpu,
        ..Host::default()
    };
    let share = share_of_off(&at_60(false, uneven), &host);
    assert!(share < 0.45, "{share}");
}

#[test]
fn needs_that_all_look_like_hitches_leave_a_lead_that_the_work_fits_in() {
    let host = Host {
        blocking: Blocking::Present,
        acquires: Acquires::Last,
        images: 2,
        images_told: Some(3),
        ..hinted()
    };
    let work = Work {
        submits: 5,
        ..Work::plain(6.5, 14.2)
    };
    let load = at_60(false, |_| work).pipelined(HandOver::Queued);
    let outcome = Outcome::of(&SetUp::new(load, host));
    assert!(outcome.on.hitches < 3.0, "{outcome}");
}

#[test]
fn a_wait_that_looks_like_work_does_not_raise_the_lead() {
    // As under KWin: one image more than was asked for, and a thread that now and then wakes late.
    let host = |blocking| Host {
        blocking,
        images: 4,
        images_told: Some(3),
        latch: ms(1.5),
        present_varies: ms(2.0),
        late: LateWakeUps {
            share: 0.002,
            by: ms(0.0)..ms(25.0),
        },
        ..hinted()
    };
    for blocking in [
        Blocking::Everything,
        Blocking::SubmitForImage,
        Blocking::Gpu,
    ] {
        for present_wait in [true, false] {
            let share = share_of_off(&at_60(present_wait, uneven), &host(blocking));
            assert!(share < 0.6, "{blocking:?} {present_wait}: {share}");
        }
    }
}

#[test]
fn flips_that_are_all_seen_a_little_late_are_no_deadline() {
    let late = LateWakeUps {
        share: 1.0,
        by: ms(0.0)..ms(1.0),
    };
    let share = share_of_off(&at_60(true, uneven), &Host { late, ..hinted() });
    assert!(share < 0.3, "{share}");
}

#[test]
fn a_load_that_comes_back_just_as_the_level_forgets_it_is_covered() {
    for half in [100, 105, 110, 120] {
        let load = at_60(true, |n| Work::plain(2.0, [4.0, 9.0][n / half % 2]));
        let outcome = Outcome::of(&SetUp::new(load, hinted()));
        assert!(outcome.on.hitches <= 3.0, "{half}: {outcome}");
    }
}

#[test]
fn bursts_gain_with_a_hint_or_without_and_their_first_frames_never_wait() {
    for hint in [Hint::Right, Hint::None] {
        for present_wait in [true, false] {
            let load = at_60(present_wait, uneven).in_bursts(20, ms(700.0));
            let host = Host { hint, ..hinted() };
            let share = share_of_off(&load, &host);
            assert!(share < 0.6, "{hint:?} {present_wait}: {share}");
            let samples = simulate(&load, &host, Pacing::On);
            for first in (20..samples.len()).step_by(20) {
                let waited = samples[first].input - samples[first - 1].input;
                assert!(waited < ms(700.0 + 25.0), "{first}: {waited:?}");
            }
        }
    }
}

#[test]
fn two_images_gain_without_flip_times() {
    for blocking in [Blocking::Acquire, Blocking::Present] {
        let host = Host {
            images: 2,
            blocking,
            ..hinted()
        };
        let share = share_of_off(&at_60(false, uneven), &host);
        assert!(share < 0.75, "{blocking:?}: {share}");
    }
}

#[test]
fn a_loop_that_waits_for_frame_callbacks_gains_where_flips_are_timed() {
    for callback in [FrameCallback::Told, FrameCallback::Untold] {
        let host = Host {
            frame_callback: Some(callback),
            ..hinted()
        };
        let light = |present_wait| at_60(present_wait, |_| Work::plain(2.0, 1.0));
        let shares = [true, false].map(|timed| share_of_off(&light(timed), &host));
        assert!(shares[0] < 0.6 && shares[1] < 1.01, "{shares:?}");
    }
}

#[test]
fn the_status_says_what_the_pacer_is_doing() {
    let offscreen = |cpu, gpu| Load::new(600, |_| Work::plain(cpu, gpu));
    let spiking = |n| Work::plain(if n % 30 == 0 { 47.6 } else { 4.0 }, 0.2);
    let nothing = Activity::NothingToGain;
    let cases = [
        (at_60(true, uneven), Activity::PacingToDisplay),
        (offscreen(4.0, 10.0), Activity::PacingToGpu),
        (offscreen(10.0, 4.0), nothing(NoGain::CpuBound)),
        (offscreen(2.0, 4.0).limited(60.0), nothing(NoGain::Limited)),
        (at_60(false, spiking), nothing(NoGain::NeedsTheQueue)),
    ];
    let host = Host {
        flip_times: FlipTimes::PresentTiming,
        ..hinted()
    };
    for (load, expected) in cases {
        let activities = [Pacing::Off, Pacing::On].map(|pacing| {
            let mut seen = Vec::new();
            watch(&load, &host, pacing, |machine, _| {
                seen.push(machine.status().activity);
            });
            [seen[0], seen[500]]
        });
        let paced = [Activity::Measuring, expected];
        assert_eq!(activities, [[Activity::Off; 2], paced]);
    }
}

#[test]
fn frames_that_wait_for_the_display_so_that_its_refreshes_can_be_counted_are_measuring() {
    let load = at_60(false, |_| Work::plain(2.0, 4.0));
    let host = Host {
        acquire_varies: ms(1.0),
        ..Host::default()
    };
    let mut activities = Vec::new();
    let samples = watch(&load, &host, Pacing::On, |machine, _| {
        activities.push(machine.status().activity);
    });
    let is_queued = |frame: usize| samples[frame].delivered - samples[frame].input > ms(45.0);
    assert!((30..80).all(is_queued));
    assert_eq!(activities[30..80], [Activity::Measuring; 50]);
}
