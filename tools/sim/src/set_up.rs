//! Draws a game, a machine and a display from the whole space that players have.

use std::f64::consts::TAU;
use std::fmt;
use std::time::Duration;

use fastrand::Rng;
use latency_test_protocol::Sleep;
use wgpu_hal_pacing::{Budget, PresentMode};

use crate::host::{
    Acquires, Blocking, DisplayChange, FlipTimes, Hint, Host, LateWakeUps, OtherWork, SecondWindow,
    Worker,
};
use crate::load::{HandOver, Load, Screen, Work, ms};
use crate::series::Normal;

/// Seconds of play before a change, and after the last one.
const BEFORE: f64 = 6.0;
const AFTER: f64 = 135.0;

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
    /// A loading screen.
    Loading,
    /// The window is throttled for a while.
    SlowSpell,
    /// The panel goes to and fro between two rates.
    Panel,
}

/// One set-up of the sweep. `load` has the display and the limit that it starts with.
pub struct SetUp {
    /// The game.
    pub load: Load,
    /// The machine.
    pub host: Host,
    /// The frame from which nothing changes.
    pub settled_from: usize,
    /// What the load was drawn from: the CPU's times, the GPU's, and what changes.
    drawn: Option<(Times, Times, Change)>,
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
            _ => Shape::Spiking(scaled(rng, 2.0, 121.0) as usize, between(rng, 1.2, 3.0)),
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
    let images = one_of(rng, [2, 3, 3, 4]);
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
fn display(rng: &mut Rng, host: &mut Host, hz: f64) {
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
        1..5 => Hint::Right,
        _ => Hint::None,
    };
    host.latch = ms(between(rng, 0.0, 1e3 / hz) * f64::from(rng.u32(..4) == 0));
    if rng.u32(..8) == 0 {
        host.present_mode = one_of(rng, [PresentMode::Mailbox, PresentMode::Immediate]);
        host.frames_per_refresh = one_of(rng, [1, 1, 2, 3]).min((hz / 20.0) as u32).max(1);
    }
}

impl SetUp {
    /// A set-up that was not drawn. It is judged from the last of the host's changes on.
    pub fn new(load: Load, host: Host) -> Self {
        let changes = host.display_changes.iter().map(|change| change.frame);
        let changes = changes.chain(host.limit_change.map(|change| change.0));
        Self {
            settled_from: changes.chain(host.resize).max().unwrap_or(0),
            load,
            host,
            drawn: None,
        }
    }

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
        if screen != Screen::Offscreen {
            display(rng, &mut host, hz);
        }
        let change = match (rng.u32(..18), screen) {
            (0, _) => Change::Load,
            (1, _) => Change::Limit,
            (2, _) => Change::Window,
            (3, _) => Change::Loading,
            (_, Screen::Offscreen) => Change::Nothing,
            (4, _) => Change::Display,
            (5, _) => Change::SlowSpell,
            (6, _) => Change::Panel,
            _ => Change::Nothing,
        };
        let [cpu, gpu, first_cpu, first_gpu] = [(); 4].map(|()| Times::draw(rng));
        let mut series = [cpu, gpu, first_cpu, first_gpu].map(|times| times.series(rng));
        let (simulating, submits) = (
            between(rng, 0.1, 0.8),
            one_of(rng, [1, 1, 2, 2, 3, 4, 5, 6]),
        );
        let limits = [(); 2].map(|()| limit(rng, nominal));

        // No frame takes less, so there are enough of them.
        let busiest = gpu.usual.max(cpu.usual * simulating.max(1.0 - simulating));
        let frames_in = |seconds: f64, hz: Option<f64>, limit: Option<Duration>| {
            let period = hz.filter(|_| screen != Screen::Offscreen);
            let held = period.map_or(0.0, |hz| 1.0 / hz);
            let held = held.max(limit.unwrap_or_default().as_secs_f64());
            (seconds / held.max(busiest / 1e3)).ceil() as usize
        };
        let changed = frames_in(BEFORE, Some(hz), limits[0]);
        let other_hz = [hz * 2.0, hz / 2.0, refresh_rate(rng).1];
        let other_hz = one_of(rng, other_hz).clamp(20.0, 500.0);
        let mut settled_from = changed;
        match change {
            Change::Nothing => settled_from = 0,
            Change::Load => {}
            Change::Loading => settled_from += rng.usize(5..40),
            Change::Limit => host.limit_change = Some((changed, limits[1])),
            Change::Window => host.resize = Some(changed),
            Change::Display => {
                host.display_changes = vec![DisplayChange::switch(changed, other_hz)]
            }
            Change::SlowSpell => {
                let slow = between(rng, 20.0, 40.0).min(hz);
                settled_from += frames_in(scaled(rng, 0.5, 15.0), Some(slow), limits[0]);
                let spell = [(changed, slow), (settled_from, hz)];
                host.display_changes =
                    Vec::from(spell.map(|(at, hz)| DisplayChange::throttle(at, hz)));
            }
            Change::Panel => {
                let mut at = changed;
                for hz in [other_hz, hz].into_iter().cycle().take(rng.usize(2..=5)) {
                    host.display_changes.push(DisplayChange::switch(at, hz));
                    settled_from = at;
                    at += frames_in(scaled(rng, 0.5, 8.0), Some(hz), limits[0]);
                }
            }
        }
        let last_hz = host.display_changes.last().map_or(hz, |change| change.hz);
        let last_limit = host.limit_change.map_or(limits[0], |change| change.1);
        let loading = between(rng, 50.0, 200.0);
        let count = settled_from + frames_in(AFTER, Some(last_hz), last_limit);
        let mut load = Load::new(count, |frame| {
            let first = 2 * usize::from(change == Change::Load && frame < changed);
            let (cpu, gpu) = match change {
                Change::Loading if (changed..settled_from).contains(&frame) => (loading, 1.0),
                _ => (series[first](frame), series[first + 1](frame)),
            };
            Work {
                submits,
                ..Work::new(cpu * simulating, cpu * (1.0 - simulating), gpu)
            }
        });
        if rng.u32(..8) == 0 {
            host.submit_delay += ms(rng.f64() * cpu.usual.max(gpu.usual));
        }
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
        (load.screen, load.limit) = (screen, limits[0]);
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
            load,
            host,
            settled_from,
            drawn: Some((cpu, gpu, change)),
        }
    }

    /// The load with the display and the limit that it ends with.
    pub(crate) fn final_load(&self) -> Load {
        let (mut load, host) = (self.load.clone(), &self.host);
        let last = host.display_changes.last();
        load.screen = last.map_or(load.screen, |change| load.screen.at(change.hz));
        load.limit = host.limit_change.map_or(load.limit, |(_, limit)| limit);
        load
    }
}

impl fmt::Display for SetUp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (load, host) = (self.final_load(), &self.host);
        write!(f, "seed {}", host.seed)?;
        if let Some((cpu, gpu, change)) = self.drawn {
            write!(
                f,
                ": CPU {:.2} ms {:.2?}, GPU {:.2} ms {:.2?}",
                cpu.usual, cpu.shape, gpu.usual, gpu.shape
            )?;
            if change != Change::Nothing {
                write!(f, ", {change:?} changes until frame {}", self.settled_from)?;
            }
        }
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
            host.worker.map(|worker| format!("{worker:.2?}")),
            named("submit delay", host.submit_delay).filter(|_| host.submit_delay > ms(0.05)),
            named("compositor", host.compositor),
            named("latch", host.latch),
            (host.flip_times != FlipTimes::PresentWait && load.screen.has_present_wait())
                .then(|| format!("{:.2?}", host.flip_times)),
            (host.hint != Hint::None).then(|| format!("hint {:.2?}", host.hint)),
            (host.present_mode != PresentMode::Fifo)
                .then(|| format!("{:?} x{}", host.present_mode, host.frames_per_refresh)),
            host.images_told
                .map(|images| format!("told {images} images")),
            host.reflex.map(|sleep| format!("Reflex {sleep:?}")),
            host.tags_submits.then(|| "tags".into()),
            host.automatic.then(|| "automatic".into()),
            host.timer_slack.then(|| "timer slack".into()),
        ];
        extras
            .iter()
            .flatten()
            .try_for_each(|extra| write!(f, ", {extra}"))
    }
}
