//! The benchmark's loads, and what the pacer must reach on each.

use wgpu_hal_pacing::Budget;

use crate::host::{FlipTimes, Host, LateWakeUps, OtherWork, SecondWindow, Worker};
use crate::load::{HandOver, Load, Screen, Work, ms};
use crate::measure::Target;
use crate::series::Normal;

/// Frames in a run of an even load.
pub const FRAMES: usize = 700;
/// How many of them are left out of the figures.
pub const WARM_UP: usize = 100;
/// The same for a load that takes longer to show its mean.
const LONG_FRAMES: usize = 1800;
const LONG_WARM_UP: usize = 300;
/// The budgets, in percent, for which a game-like load has a latency target.
const BUDGETS: [f64; 3] = [0.5, 3.0, 10.0];
/// A run's frame rate may fall short of its budget by this much.
const TOLERANCE: f64 = 0.005;

/// One load of the benchmark.
#[derive(Clone, Debug)]
pub struct Row {
    /// Its name.
    pub name: &'static str,
    /// Its frames.
    pub load: Load,
    /// How many of them are left out of the figures.
    pub warm_up: usize,
    /// What it runs beside. A real run reproduces `second_window`, `worker`, `other_work`, a long
    /// `submit_delay` and, unless `busy`, `late`.
    pub host: Host,
    /// Whether it shares two cores with three spinning processes.
    pub busy: bool,
    /// The target at the default budget.
    usual: Target,
    /// The highest latency over the floor at each of `BUDGETS`.
    frontier: Option<[f64; 3]>,
}

impl Row {
    fn new(name: &'static str, load: Load, usual: Target) -> Self {
        let long = load.frames.len() >= LONG_FRAMES;
        Self {
            name,
            warm_up: (if long { LONG_WARM_UP } else { WARM_UP }).min(load.frames.len() / 5),
            load,
            host: Host::default(),
            busy: false,
            usual,
            frontier: None,
        }
    }

    /// What the pacer must reach with `budget`.
    pub fn target(&self, budget: Budget) -> Target {
        let rate = 1.0 - budget.share() - TOLERANCE;
        let allowed = BUDGETS.iter().rposition(|&b| b <= budget.percent());
        match self.frontier.filter(|_| budget != Budget::default()) {
            Some(frontier) => {
                let latency = allowed.map_or(f64::INFINITY, |index| frontier[index]);
                Target::Ratio { latency, rate }
            }
            None => self.usual,
        }
    }
}

/// Every load, each at its usual length.
pub fn rows() -> Vec<Row> {
    rows_of(None)
}

/// Every load, with that many frames in place of its usual number.
pub fn rows_of(frames: Option<usize>) -> Vec<Row> {
    let (short, long) = (frames.unwrap_or(FRAMES), frames.unwrap_or(LONG_FRAMES));
    let even = even_loads(short).into_iter();
    let mut rows = Vec::from_iter(even.map(|(name, load, target)| Row::new(name, load, target)));
    for row in rows.iter_mut().filter(|row| row.name == "jitter") {
        row.frontier = Some([1.26, 1.17, 1.13]);
    }
    rows.extend(game_loads(long));
    rows.extend(busy_loads(long));
    rows.extend(display_loads(short));
    rows.extend(shared_gpu_loads(long));
    rows
}

/// Shaped after PresentMon's captures of commercial games.
fn game_loads(frames: usize) -> impl Iterator<Item = Row> {
    let (mut cpu, mut gpu) = (Normal::new(0.3, 1), Normal::new(0.5, 2));
    let rough = Load::new(frames, |_| {
        let cpu = 4.9 * (0.4 * cpu.step() - 0.08).exp();
        Work::plain(cpu, 6.4 * (0.33 * gpu.step() - 0.055).exp())
    });
    let hitchy = |usual: f64| {
        let [mut cpu, mut drift, mut noise] = [(0.0, 3), (0.97, 4), (0.0, 5)]
            .map(|(correlation, seed)| Normal::new(correlation, seed));
        let mut rng = fastrand::Rng::with_seed(6);
        Load::new(frames, move |_| {
            let hitch = if rng.f64() < 0.02 { 2.5 } else { 1.0 };
            let gpu = 9.0 * (0.12 * drift.step() + 0.03 * noise.step()).exp();
            Work::plain(usual * (0.25 * cpu.step()).exp() * hitch, gpu)
        })
    };
    let tick = Load::new(frames, |n| {
        Work::plain(if n % 5 == 4 { 10.0 } else { 4.0 }, 10.0)
    });
    // 32 ms in all, of which the floor is 13.3.
    let (slack, missed) = (ms(18.7), 0.01);
    let on_screen = hitchy(4.0).on(Screen::fixed(60.0));
    let on_screen = Row::new("vsync-hitchy", on_screen, Target::Flip { slack, missed });
    [
        ("rough", rough, [1.65, 1.46, 1.25]),
        ("hitchy", hitchy(4.0), [1.48, 1.21, 1.14]),
        ("close", hitchy(7.0), [1.59, 1.28, 1.18]),
        ("tick", tick, [1.11; 3]),
    ]
    .map(|(name, load, frontier)| {
        let (latency, rate) = (frontier[1], 1.0 - Budget::default().share() - TOLERANCE);
        Row {
            frontier: Some(frontier),
            ..Row::new(name, load, Target::Ratio { latency, rate })
        }
    })
    .into_iter()
    .chain([on_screen])
}

/// Loads whose frames are not all that the GPU has to do, or to wait for.
fn shared_gpu_loads(frames: usize) -> [Row; 5] {
    let row = |name, cpu, gpu, latency: f64, rate, host| {
        let load = Load::new(frames, |_| Work::plain(cpu, gpu));
        let latency = latency / (cpu + gpu);
        Row {
            host,
            ..Row::new(name, load, Target::Ratio { latency, rate })
        }
    };
    let decoder = |takes| Host {
        submit_delay: ms(takes),
        ..Host::default()
    };
    let worker = |gpu, rests| Host {
        worker: Some(Worker {
            gpu: ms(gpu),
            rests: ms(rests),
        }),
        ..Host::default()
    };
    let (takes, every) = (ms(1.0), ms(10.0));
    let process = Host {
        other_work: Some(OtherWork { takes, every }),
        ..Host::default()
    };
    [
        row("decoder", 2.0, 8.0, 17.5, 0.97, decoder(6.0)),
        row("decoder-short", 2.0, 8.0, 13.5, 0.97, decoder(2.0)),
        row("worker", 6.0, 4.0, f64::INFINITY, 0.965, worker(4.0, 4.0)),
        row(
            "worker-heavy",
            4.0,
            6.0,
            f64::INFINITY,
            0.965,
            worker(6.0, 1.0),
        ),
        // Half-way from the unpaced 33 ms to the floor.
        row("second-process", 4.0, 10.0, 23.5, 0.97, process),
    ]
}

/// The model's stand-in for busy cores is that some wake-ups wait for another's time slice.
fn busy_loads(frames: usize) -> [Row; 2] {
    [
        ("busy", 4.0, 10.0, 1.35),
        ("busy-high-rate", 1.0, 2.0, 2.12),
    ]
    .map(|(name, cpu, gpu, latency)| {
        let load = Load::new(frames, |_| Work::plain(cpu, gpu));
        let mut row = Row::new(
            name,
            load,
            Target::Ratio {
                latency,
                rate: 0.97,
            },
        );
        row.busy = true;
        row.host.late = LateWakeUps {
            share: 0.25,
            by: ms(0.0)..ms(4.0),
        };
        row
    })
}

fn display_loads(frames: usize) -> [Row; 9] {
    let on = |hz, cpu, gpu| Load::new(frames, |_| Work::plain(cpu, gpu)).on(Screen::fixed(hz));
    let flip = |slack, missed| Target::Flip {
        slack: ms(slack),
        missed,
    };
    let half_rate = on(60.0, 6.0, 10.0).jittered(0.2, 3).limited(30.0);
    let tick = Load::new(frames, |n| {
        Work::plain(3.0, if n % 5 == 4 { 9.0 } else { 6.0 })
    });
    let mut late = Row::new("vsync-late", on(60.0, 3.0, 6.0), flip(7.5, 0.01));
    late.host.late = LateWakeUps {
        share: 0.1,
        by: ms(1.0)..ms(4.0),
    };
    // One window alone must be within 2 ms of the floor, and the second may add 3.5.
    let mut two = Row::new("two-windows", on(30.0, 2.0, 4.0), flip(5.5, 0.01));
    two.warm_up *= 2;
    two.host.second_window = Some(SecondWindow {
        hz: 30.0,
        cpu: ms(0.5),
        gpu: ms(0.5),
    });
    let mut slow = Row::new("slow-display", on(20.0, 2.0, 4.0), flip(5.0, 0.01));
    slow.host.flip_times = FlipTimes::PresentTiming;
    // Starts move by under a millisecond a frame, and here they have 150 to go.
    slow.warm_up *= 2;
    let see_saw = Load::new(frames, |n| Work::plain(2.0, [3.0, 9.0][n % 2]));
    let noisy = on(60.0, 5.0, 13.0).jittered(0.2, 7);
    [
        Row::new(
            "limit-near",
            on(60.0, 2.0, 4.0).limited(57.0),
            Target::FullRate,
        ),
        Row::new(
            "limit-144",
            on(144.0, 1.0, 3.0).limited(141.0),
            Target::FullRate,
        ),
        Row::new("half-rate", half_rate, Target::Cadence { slack: ms(7.0) }),
        Row::new("vsync-tick", tick.on(Screen::fixed(60.0)), flip(5.0, 0.01)),
        late,
        two,
        slow,
        Row::new("see-saw", see_saw.on(Screen::fixed(60.0)), flip(5.5, 0.01)),
        Row::new("vsync-noisy", noisy, flip(7.5, 0.01)),
    ]
}

fn even_loads(frames: usize) -> Vec<(&'static str, Load, Target)> {
    let each = |work: fn(usize) -> Work| Load::new(frames, work);
    let steady = |work: Work| Load::new(frames, |_| work);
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
            ratio(1.17, 0.97),
        ),
        ("steps", steps, ratio(1.12, 0.995)),
        ("spikes", spikes, ratio(1.4, 0.97)),
        ("pipelined", threads(5.0, 5.0, 8.0), ratio(1.05, 0.99)),
        ("render-bound", threads(2.0, 8.0, 4.0), ratio(1.05, 0.99)),
        ("split", split, ratio(1.05, 0.99)),
        (
            "vsync-60",
            plain(2.0, 4.0).on(fixed(60.0, true)),
            flip(2.0, 0.005),
        ),
        ("vsync-144", fast_vsync, flip(4.0, 0.01)),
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
        ("vrr", variable, flip(2.5, f64::INFINITY)),
        ("limit", plain(1.0, 2.0).limited(141.0), Target::Limit),
    ]
}
