//! The benchmark's 17 loads, and what the pacer must reach on each.

use crate::load::{HandOver, Load, Screen, Work, ms};
use crate::measure::Target;

/// Frames in each run.
pub const FRAMES: usize = 700;
/// How many of them are left out of the figures.
pub const WARM_UP: usize = 100;

/// Each load with its name and its target.
pub fn table() -> Vec<(&'static str, Load, Target)> {
    let each = |work: fn(usize) -> Work| Load::new(FRAMES, work);
    let steady = |work: Work| Load::new(FRAMES, |_| work);
    let plain = |cpu, gpu| steady(Work::plain(cpu, gpu));
    let threads = |s, r, g| steady(Work::new(s, r, g)).pipelined(HandOver::Marked);
    let fixed = |hz, present_wait| Screen::Fixed { hz, present_wait };
    let ratio = |latency, rate| Target::Ratio { latency, rate };
    let flip = |slack, missed| Target::Flip {
        slack: ms(slack),
        missed,
    };
    let refresh = 1e3 / 60.0;

    let steps = each(|n| Work::plain(4.0, if n / 100 % 2 == 0 { 10.0 } else { 5.0 }));
    let spikes = each(|n| match n % 100 {
        25 => Work::plain(20.0, 10.0),
        75 => Work::plain(4.0, 30.0),
        _ => Work::plain(4.0, 10.0),
    });
    let split = steady(Work {
        submits: 3,
        ..Work::new(0.0, 6.0, 9.0)
    });
    let fast_vsync = plain(1.0, 3.0).jittered(0.2, 2).on(fixed(144.0, true));
    let heavy_vsync = Target::Ratio {
        latency: (24.0 + refresh) / 24.0,
        rate: 0.99,
    };
    let variable = plain(2.0, 4.0).on(Screen::variable(144.0)).limited(141.0);
    vec![
        ("gpu-bound", plain(4.0, 10.0), ratio(1.02, 0.995)),
        ("heavy", plain(2.0, 14.0), ratio(1.02, 0.995)),
        ("balanced", plain(6.0, 7.0), ratio(1.025, 0.99)),
        ("cpu-bound", plain(8.0, 4.0), ratio(1.02, 0.998)),
        ("high-rate", plain(1.0, 2.0), ratio(1.08, 0.99)),
        (
            "jitter",
            plain(4.0, 10.0).jittered(0.2, 1),
            ratio(1.08, 0.97),
        ),
        ("steps", steps, ratio(1.025, 0.995)),
        ("spikes", spikes, ratio(1.025, 0.985)),
        ("pipelined", threads(5.0, 5.0, 8.0), ratio(1.05, 0.99)),
        ("render-bound", threads(2.0, 8.0, 4.0), ratio(1.05, 0.99)),
        ("split", split, ratio(1.05, 0.99)),
        (
            "vsync-60",
            plain(2.0, 4.0).on(fixed(60.0, true)),
            flip(1.5, 0.005),
        ),
        ("vsync-144", fast_vsync, flip(2.0, 0.01)),
        // One refresh and 3 ms in all, of which the floor is 6.
        (
            "vsync-blind",
            plain(2.0, 4.0).on(fixed(60.0, false)),
            flip(refresh - 3.0, 0.01),
        ),
        (
            "vsync-heavy",
            plain(4.0, 20.0).on(fixed(60.0, true)),
            heavy_vsync,
        ),
        ("vrr", variable, flip(0.5, f64::INFINITY)),
        ("limit", plain(1.0, 2.0).limited(141.0), Target::Limit),
    ]
}
