//! Draws a game, a machine and a display from the whole space that players have.

use std::f64::consts::TAU;
use std::fmt;
use std::time::Duration;

use fastrand::Rng;
use wgpu_hal_pacing::Budget;

use crate::host::{Acquires, Blocking, Host, LateWakeUps, OtherWork, SecondWindow};
use crate::load::{HandOver, Load, Screen, Work, ms};
use crate::series::Normal;

/// Frames that the pacer gets to settle in, at the start and after a change.
pub(crate) const SETTLING: usize = 300;
/// Frames over which it is then judged.
pub(crate) const JUDGED: usize = 3000;
/// The frame at which a change comes.
const CHANGE_AT: usize = 400;

/// How a time varies from frame to frame.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Shape {
    Steady,
    /// Log-normal, with this deviation.
    Noisy(f64),
    /// By this share either way, over so many frames.
    Drifting(f64, f64),
    /// This share of frames is two to five times as long.
    HeavyTailed(f64),
    /// Every so many frames, one is so many times as long.
    Spiking(usize, f64),
}

/// CPU or GPU times, in milliseconds.
#[derive(Clone, Copy, Debug)]
struct Times {
    usual: f64,
    shape: Shape,
}

/// What changes while the game runs.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Change {
    Nothing,
    Load,
    Limit,
    Window,
    Display,
}

/// One set-up of the sweep. `load` has the display and the limit that it starts with.
pub struct SetUp {
    /// What it was drawn from.
    pub seed: u64,
    /// The game.
    pub load: Load,
    /// The machine.
    pub host: Host,
    /// The frame from which nothing changes.
    pub settled_from: usize,
    cpu: Times,
    gpu: Times,
    change: Change,
}

fn between(rng: &mut Rng, low: f64, high: f64) -> f64 {
    low + rng.f64() * (high - low)
}

/// Each doubling is as likely as the next.
fn scaled(rng: &mut Rng, low: f64, high: f64) -> f64 {
    between(rng, low.ln(), high.ln()).exp()
}

fn one_of<T: Copy, const N: usize>(rng: &mut Rng, choices: [T; N]) -> T {
    choices[rng.usize(..N)]
}

impl Times {
    fn draw(rng: &mut Rng) -> Self {
        let shape = match rng.u32(..6) {
            0 | 1 => Shape::Steady,
            2 => Shape::Noisy(between(rng, 0.01, 0.35)),
            3 => Shape::Drifting(between(rng, 0.05, 0.4), between(rng, 30.0, 300.0)),
            4 => Shape::HeavyTailed(scaled(rng, 0.002, 0.05)),
            _ => Shape::Spiking(rng.usize(2..=30), between(rng, 1.2, 3.0)),
        };
        let usual = scaled(rng, 0.3, 60.0);
        Self { usual, shape }
    }

    fn series(self, rng: &mut Rng) -> impl FnMut(usize) -> f64 + use<> {
        let (mut rng, mut normal) = (rng.fork(), Normal::new(rng.f64() * 0.6, rng.u64(..)));
        move |frame| {
            self.usual
                * match self.shape {
                    Shape::Noisy(deviation) => (deviation * normal.step()).exp(),
                    Shape::Drifting(share, frames) => {
                        1.0 + share * (frame as f64 * TAU / frames).sin()
                    }
                    Shape::HeavyTailed(share) if rng.f64() < share => between(&mut rng, 2.0, 5.0),
                    Shape::Spiking(every, times) if frame % every == 0 => times,
                    _ => 1.0,
                }
        }
    }
}

/// A nominal refresh rate, and the true one, which is a little off as 59.94 is from 60.
fn refresh_rate(rng: &mut Rng) -> (f64, f64) {
    let nominal = match rng.bool() {
        true => one_of(rng, [30.0, 60.0, 60.0, 75.0, 120.0, 144.0, 165.0, 240.0]),
        false => scaled(rng, 20.0, 500.0),
    };
    let off = between(rng, 0.0002, 0.001) * one_of(rng, [-1.0, 1.0]);
    (nominal, nominal * (1.0 + off))
}

fn limit(rng: &mut Rng, hz: f64) -> Option<Duration> {
    let fps = match rng.u32(..9) {
        0 => hz * between(rng, 1.02, 2.0),
        1 => hz,
        2 => hz * between(rng, 0.93, 0.99),
        3 | 4 => hz / f64::from(rng.u32(2..=4)),
        _ => return None,
    };
    Some(ms(1e3 / fps))
}

fn host(rng: &mut Rng, seed: u64) -> Host {
    let late = (rng.u32(..4) == 0).then(|| LateWakeUps {
        share: scaled(rng, 0.005, 0.25),
        by: Duration::ZERO..ms(between(rng, 0.3, 4.0)),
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
    use Blocking::{Acquire, Everything, Present, Submit};
    Host {
        seed,
        timestamps: rng.u32(..3) > 0,
        images: one_of(rng, [2, 3, 3, 4]),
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

impl SetUp {
    /// The set-up of that seed.
    pub fn draw(seed: u64) -> Self {
        let rng = &mut Rng::with_seed(seed).fork();
        let ((nominal, hz), present_wait) = (refresh_rate(rng), rng.u32(..3) > 0);
        let screen = match rng.u32(..4) {
            0 => Screen::Offscreen,
            1 => Screen::Variable { hz, present_wait },
            _ => Screen::Fixed { hz, present_wait },
        };
        let mut host = host(rng, seed);
        let change = match rng.u32(..12) {
            0 => Change::Load,
            1 => Change::Limit,
            2 => Change::Window,
            3 => Change::Display,
            _ => Change::Nothing,
        };
        match change {
            Change::Limit => host.limit_change = Some((CHANGE_AT, limit(rng, nominal))),
            Change::Window => host.resize = Some(CHANGE_AT),
            Change::Display => {
                let rates = [hz * 2.0, hz / 2.0, refresh_rate(rng).1];
                host.display_change = Some((CHANGE_AT, one_of(rng, rates).clamp(20.0, 500.0)));
            }
            Change::Load | Change::Nothing => {}
        }

        let [cpu, gpu, first_cpu, first_gpu] = [(); 4].map(|()| Times::draw(rng));
        let mut series = [cpu, gpu, first_cpu, first_gpu].map(|times| times.series(rng));
        let (simulating, submits) = (
            between(rng, 0.1, 0.8),
            one_of(rng, [1, 1, 2, 2, 3, 4, 5, 6]),
        );
        let settled_from = if change == Change::Nothing {
            0
        } else {
            CHANGE_AT
        };
        let mut load = Load::new(settled_from + SETTLING + JUDGED, |frame| {
            let first = 2 * usize::from(change == Change::Load && frame < CHANGE_AT);
            let (cpu, gpu) = (series[first](frame), series[first + 1](frame));
            Work {
                submits,
                ..Work::new(cpu * simulating, cpu * (1.0 - simulating), gpu)
            }
        });
        use HandOver::{Marked, Queued, Unmarked};
        load.hand_over = one_of(
            rng,
            [
                HandOver::None,
                HandOver::None,
                HandOver::None,
                Marked,
                Marked,
                Queued,
                Unmarked,
            ],
        );
        (load.screen, load.limit) = (screen, limit(rng, nominal));
        load.budget =
            Budget::from_percent(one_of(rng, [3.0, 3.0, 3.0, 3.0, 0.5, 10.0])).unwrap_or_default();
        let rendering = cpu.usual * (1.0 - simulating);
        let mut sometimes = |low, high| ms(scaled(rng, low, high) * f64::from(rng.u32(..4) == 0));
        host.present_takes = sometimes(0.1, 2.0);
        host.clean_up = sometimes(rendering * 0.02, rendering * 0.3);
        host.extraction = sometimes(rendering * 0.05, rendering * 0.4);
        host.present_varies = sometimes(0.1, 2.0);
        host.acquire_varies = sometimes(0.1, 1.5);
        use Acquires::{BeforeRendering, First, Last};
        host.acquires = one_of(rng, [First, BeforeRendering, BeforeRendering, Last]);
        Self {
            seed,
            load,
            host,
            settled_from,
            cpu,
            gpu,
            change,
        }
    }

    /// The load with the display and the limit that it ends with.
    pub(crate) fn final_load(&self) -> Load {
        let (mut load, host) = (self.load.clone(), &self.host);
        load.screen = host
            .display_change
            .map_or(load.screen, |(_, hz)| load.screen.at(hz));
        load.limit = host.limit_change.map_or(load.limit, |(_, limit)| limit);
        load
    }
}

impl fmt::Display for SetUp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (load, host) = (self.final_load(), &self.host);
        let Self { cpu, gpu, .. } = self;
        write!(
            f,
            "seed {}: CPU {:.2} ms {:.2?}, GPU {:.2} ms {:.2?}",
            self.seed, cpu.usual, cpu.shape, gpu.usual, gpu.shape
        )?;
        write!(
            f,
            ", {} submits, hand-over {:?}, {:.2?}",
            load.frames[0].submits, load.hand_over, load.screen
        )?;
        write!(
            f,
            ", {} images acquired {:?}, blocks in {:?}, budget {}",
            host.images, host.acquires, host.blocking, load.budget
        )?;
        let named = |name, time: Duration| (!time.is_zero()).then(|| format!("{name} {time:.2?}"));
        let extras = [
            load.limit
                .map(|limit| format!("limit {:.2}", 1.0 / limit.as_secs_f64())),
            (!host.timestamps).then(|| "no timestamps".into()),
            named("present", host.present_takes),
            named("present varies by", host.present_varies),
            named("acquire varies by", host.acquire_varies),
            named("clean-up", host.clean_up),
            named("extraction", host.extraction),
            (host.late.share > 0.0).then(|| format!("{:.2?}", host.late)),
            host.other_work.map(|work| format!("{work:.2?}")),
            host.second_window.map(|window| format!("{window:.2?}")),
            (self.change != Change::Nothing)
                .then(|| format!("after a change of {:?}", self.change)),
        ];
        extras
            .iter()
            .flatten()
            .try_for_each(|extra| write!(f, ", {extra}"))
    }
}
