//! Draws a computer, its driver and its display.

use std::time::Duration;

use fastrand::Rng;
use latency_test_protocol::Sleep;
use wgpu_hal_pacing::PresentMode;

use super::chance::{between, one_of, scaled};
use crate::host::{
    Blocking, FlipTimes, FrameCallback, Hint, Host, LateWakeUps, OtherWork, SecondWindow, Worker,
};
use crate::load::ms;

/// A nominal refresh rate, and the true one, which is a little off as 59.94 is from 60.
pub fn refresh_rate(rng: &mut Rng) -> (f64, f64) {
    let nominal = match rng.bool() {
        true => one_of(rng, [30.0, 60.0, 60.0, 75.0, 120.0, 144.0, 165.0, 240.0]),
        false => scaled(rng, 20.0, 500.0),
    };
    let off = between(rng, 0.0002, 0.001) * one_of(rng, [-1.0, 1.0]);
    (nominal, nominal * (1.0 + off))
}

pub fn limit(rng: &mut Rng, hz: f64) -> Option<Duration> {
    let fps = match rng.u32(..9) {
        0 => hz * between(rng, 1.02, 2.0),
        1 => hz,
        2 => hz * between(rng, 0.93, 0.99),
        3 | 4 => hz / f64::from(rng.u32(2..=4)),
        _ => return None,
    };
    Some(ms(1e3 / fps))
}

pub fn host(rng: &mut Rng, seed: u64) -> Host {
    let late = (rng.u32(..4) == 0).then(|| LateWakeUps {
        share: scaled(rng, 0.005, 0.25),
        by: Duration::ZERO..ms(scaled(rng, 0.3, 20.0)),
    });
    let other_work = (rng.u32(..8) == 0).then(|| {
        let every = scaled(rng, 2.0, 40.0);
        let takes = ms(every * between(rng, 0.02, 0.3));
        OtherWork {
            takes,
            every: ms(every),
        }
    });
    let second_window = (rng.u32(..8) == 0).then(|| SecondWindow {
        hz: one_of(rng, [30.0, 60.0, 144.0]),
        cpu: ms(between(rng, 0.2, 2.0)),
        gpu: ms(between(rng, 0.1, 1.0)),
    });
    let worker = (rng.u32(..10) == 0).then(|| Worker {
        gpu: ms(scaled(rng, 0.2, 6.0)),
        rests: ms(scaled(rng, 1.0, 30.0)),
    });
    // A refusal comes before any frame, and leaves a device with no Reflex.
    let reflex = one_of(rng, Sleep::ALL);
    let reflex = (rng.u32(..6) == 0 && reflex != Sleep::Refused).then_some(reflex);
    let images = one_of(rng, [2, 2, 3, 3, 4]);
    let images_told = (images + one_of(rng, [0, 2]) - 1).max(2);
    use Blocking::{Acquire, Everything, Present, Submit};
    Host {
        seed,
        worker,
        reflex,
        tags_submits: reflex.is_some() && rng.bool(),
        automatic: rng.u32(..8) == 0,
        timer_slack: rng.u32(..8) == 0,
        images_told: (rng.u32(..8) == 0).then_some(images_told),
        compositor: ms(between(rng, 0.05, 1.0) * f64::from(rng.u32(..5) == 0)),
        switch_varies: ms(between(rng, 0.02, 0.4) * f64::from(rng.u32(..8) == 0)),
        timestamps: rng.u32(..3) > 0,
        images,
        blocking: one_of(
            rng,
            [Acquire, Acquire, Acquire, Present, Submit, Everything],
        ),
        late: late.unwrap_or_default(),
        other_work,
        second_window,
        ..Host::default()
    }
}

/// What the driver, the compositor and the game have to do with a display of that true rate.
pub fn display(rng: &mut Rng, host: &mut Host, hz: f64) {
    use FlipTimes::{AtGpuEnd, OtherMonitor, PresentTiming, PresentWait};
    let other = refresh_rate(rng).1;
    host.flip_times = match rng.u32(..12) {
        0 => AtGpuEnd,
        1 => OtherMonitor(other),
        2..6 => PresentTiming,
        _ => PresentWait,
    };
    host.hint = match rng.u32(..10) {
        0 => Hint::Wrong(one_of(rng, [hz * 2.0, hz / 2.0, other])),
        1..4 => Hint::Right,
        4..6 => Hint::Rounded,
        _ => Hint::None,
    };
    host.latch = ms(between(rng, 0.0, 1e3 / hz) * f64::from(rng.u32(..4) == 0));
    match rng.u32(..16) {
        0 => host.frame_callback = Some(FrameCallback::Told),
        1 => host.frame_callback = Some(FrameCallback::Untold),
        2 => host.blocking = Blocking::SubmitForImage,
        3 | 4 => host.blocking = Blocking::Gpu,
        5 => host.acquire_takes = ms(scaled(rng, 0.5, 6.0)),
        _ => {}
    }
    if rng.u32(..8) == 0 {
        host.present_mode = one_of(rng, [PresentMode::Mailbox, PresentMode::Immediate]);
        host.frames_per_refresh = one_of(rng, [1, 1, 2, 3]).min((hz / 20.0) as u32).max(1);
    }
}
