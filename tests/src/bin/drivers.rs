//! Measures the automatic choice against each behaviour of the test layer's sleep, and fails unless
//! it ends near the better back end. It runs on wall time, so it wants a quiet machine.

use std::process::{Command, ExitCode};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::Parser;
use latency_rig::{Config, Launch, Layer, Sleep};
use latency_tests::load::{Bottleneck, Figures, Game, Integration};
use wgpu_core_shim::{Backend, Mode};

/// The hand-over has 120 of these, and the software pacer the rest.
const SETTLING_FRAMES: usize = 160;
const MEASURED_FRAMES: usize = 200;
const LONG_RUN_FRAMES: usize = 10_000;
/// How far automatic may be from the better back end's latency.
const TOLERANCE: f64 = 0.1;

const BOTTLENECKS: [Bottleneck; 2] = [Bottleneck::Display, Bottleneck::Gpu];
const INTEGRATIONS: [Integration; 2] = [Integration::Shim, Integration::Variables];

/// What one process does.
#[derive(Clone, Copy, Debug)]
enum Task {
    /// Measures off, each back end and automatic, and prints a row.
    Compare(Sleep, Bottleneck, Integration),
    /// Checks that automatic stays with a driver that paces.
    Stay(Bottleneck),
}

fn tasks() -> Vec<Task> {
    let mut tasks = Vec::new();
    for sleep in Sleep::ALL {
        for bottleneck in BOTTLENECKS {
            tasks.extend(INTEGRATIONS.map(|how| Task::Compare(sleep, bottleneck, how)));
        }
    }
    tasks.extend(BOTTLENECKS.map(Task::Stay));
    tasks
}

fn compare(sleep: Sleep, bottleneck: Bottleneck, integration: Integration) -> bool {
    let run = |mode, backend| {
        let game = Game::open(bottleneck, integration);
        game.latency.set_mode(mode);
        game.latency.set_backend(backend);
        (0..SETTLING_FRAMES).for_each(|_| _ = game.frame());
        (
            game.measure(MEASURED_FRAMES),
            game.latency.status(),
            game.latency.settings().budget,
        )
    };
    let (off, _, budget) = run(Mode::Off, Some(Backend::Software));
    let [reflex, software] = [Backend::Nvidia, Backend::Software].map(|b| run(Mode::On, Some(b)).0);
    let (automatic, status, _) = run(Mode::On, None);

    let is_affordable =
        |figures: Figures| figures.rate >= off.rate * (1.0 - budget.percent() / 100.0);
    let best = match is_affordable(reflex) {
        true => reflex.latency.min(software.latency),
        false => software.latency,
    };
    let passed = is_affordable(automatic) && automatic.latency <= best.mul_f64(1.0 + TOLERANCE);
    let cells = [off, reflex, software, automatic].map(|figures| {
        let millis = figures.latency.div_duration_f64(Duration::from_millis(1));
        format!("{millis:.1} / {:.1}", figures.rate)
    });
    println!(
        "| {sleep:?} | {:?} | {integration:?} | {} | {} | {} |",
        bottleneck.present_mode(),
        cells.join(" | "),
        status
            .reason
            .map_or("stays".into(), |reason| format!("{reason:?}")),
        if passed { "ok" } else { "MISS" },
    );
    passed
}

fn stay(bottleneck: Bottleneck) -> bool {
    let game = Game::open(bottleneck, Integration::Shim);
    let left = game.leaves_reflex_within(LONG_RUN_FRAMES);
    println!(
        "\n{:?}: {}",
        bottleneck.present_mode(),
        game.latency.status()
    );
    left.is_none()
}

/// Starts this program again for the task at `index`, under the layer.
fn launch(index: usize, task: Task) -> Result<bool> {
    let (config, integration) = match task {
        Task::Compare(sleep, bottleneck, integration) => (bottleneck.machine(sleep), integration),
        Task::Stay(bottleneck) => (bottleneck.machine(Sleep::Paces), Integration::Shim),
    };
    let launch = Launch {
        config: Config {
            log: false,
            ..config
        },
        ..Launch::default()
    };
    let mut command = Command::new(std::env::current_exe()?);
    launch.apply(command.arg(index.to_string()))?;
    Ok(command
        .envs(integration.variables().iter().copied())
        .status()?
        .success())
}

/// Measures the automatic choice against each behaviour of the emulated Reflex.
#[derive(Parser)]
struct Args {
    /// Run only the cases whose names have all of these words
    words: Vec<String>,
}

fn run() -> Result<bool> {
    let Args { words } = Args::parse();
    if Layer::is_active() {
        let task = words
            .first()
            .and_then(|index| tasks().get(index.parse::<usize>().ok()?).copied());
        return Ok(
            match task.context("this program puts itself under the test layer")? {
                Task::Compare(sleep, bottleneck, integration) => {
                    compare(sleep, bottleneck, integration)
                }
                Task::Stay(bottleneck) => stay(bottleneck),
            },
        );
    }
    latency_rig::system::Task::Verify.check()?;
    let mut chosen = Vec::from_iter(tasks().into_iter().enumerate());
    chosen.retain(|(_, task)| {
        let name = format!("{task:?}").to_lowercase();
        words.iter().all(|word| name.contains(&word.to_lowercase()))
    });
    ensure!(
        !chosen.is_empty(),
        "usage: drivers [WORD...], where each word narrows the runs: a sleep such as TooLong, \
         Display or Gpu, Shim or Variables, Compare or Stay"
    );
    println!("Emulated: the test layer's sleep, GPU and display on lavapipe. None is NVIDIA's.");
    println!("Each cell is the median latency in ms / frames a second.\n");
    println!("| Sleep | Mode | Through | Off | Reflex | Software | Automatic | Verdict | |");
    println!("|---|---|---|---|---|---|---|---|---|");
    (chosen.into_iter()).try_fold(true, |passed, (index, task)| {
        Ok(launch(index, task)? && passed)
    })
}

fn main() -> ExitCode {
    match run() {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::FAILURE,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}
