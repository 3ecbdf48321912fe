//! `wgpu-latency bench`: the loads, under each strategy, on the device at hand.

mod budget_plot;
mod cases;
mod overhead;
mod plot;
mod record;
mod results;

use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use clap::ValueEnum;
use latency_sim::{Budget, Measures, Screen, ms};

use crate::device::busy_cores::{CAN_PIN, beside_spinners, on_two_cores};
use crate::device::frame_loop::run_on;
use crate::device::window::Desktop;
use crate::device::{Gpu, Output, Strategy, VirtualDisplay};
use cases::Case;
use results::{Results, Run};

/// Measure latency and frame rate on the device at hand, with the pacer and its alternatives.
///
/// WGPU_BACKEND chooses the back end: vulkan, dx12, metal or gl.
#[derive(clap::Args)]
pub struct Args {
    /// The loads to run, with commas between [default: all, or none with --trace]
    #[arg(long, value_delimiter = ',')]
    loads: Vec<String>,
    /// Run the frame times in a CSV file from PresentMon or WGPU_LOW_LATENCY_LOG; may be repeated
    #[arg(long, value_name = "CAPTURE.csv")]
    trace: Vec<PathBuf>,
    /// The strategies to run, with commas between [default: all]
    #[arg(long, value_delimiter = ',', ignore_case = true)]
    strategies: Vec<Strategy>,
    /// The share of the frame rate that the pacer may cost [default: 3]
    #[arg(long, value_name = "PERCENT", allow_hyphen_values = true)]
    budget: Vec<Budget>,
    /// Run the pacer with each of these budgets, such as 0.5,3,10, and draw budgets.svg
    #[arg(
        long,
        value_name = "PERCENTS",
        value_delimiter = ',',
        allow_hyphen_values = true
    )]
    budgets: Vec<Budget>,
    /// Frames in each run, with the warm-up [default: 700, or 1,800 for an uneven load]
    #[arg(long, value_parser = clap::value_parser!(u32).range(20..=1_000_000))]
    frames: Option<u32>,
    /// Present to a real window, and add NVIDIA Reflex where the driver has it
    #[arg(long)]
    window: bool,
    /// Measure what the pacer costs in CPU time, and nothing else
    #[arg(long, conflicts_with = "window")]
    overhead: bool,
    /// Measure nothing: judge and draw the results.csv of earlier runs
    #[arg(long, value_name = "RESULTS.csv", num_args = 1.., conflicts_with_all = ["loads", "trace", "strategies", "budget", "budgets", "frames", "window", "overhead"])]
    draw: Vec<PathBuf>,
    /// The folder for results.csv, frames.csv and the plots
    #[arg(long, default_value = "target/bench")]
    out: PathBuf,
}

/// Runs the benchmark, and prints its results.
pub fn run(args: Args) -> Result<()> {
    if !args.draw.is_empty() {
        return results::redraw(&args.draw, &args.out);
    }
    if args.window {
        let desktop = Desktop::connect().context("--window needs a display")?;
        return desktop.with_window(move |window| args.bench(None, &Output::Window(window)));
    }
    ensure!(
        !args.strategies.contains(&Strategy::Nvidia),
        "NVIDIA Reflex needs --window"
    );
    let layer = VirtualDisplay::enter()?;
    match args.overhead {
        true => overhead::measure(layer),
        false => args.bench(layer, &Output::AsTheLoadSays),
    }
}

impl Args {
    fn cases(&self) -> Result<Vec<Case>> {
        let frames = self.frames.map(|frames| frames as usize);
        let mut cases = Vec::new();
        if self.trace.is_empty() || !self.loads.is_empty() {
            cases = Case::from_table(&self.loads, frames)?;
        }
        for (number, path) in (1..).zip(&self.trace) {
            let name = match self.trace.len() {
                1 => "trace".into(),
                _ => format!("trace-{number}"),
            };
            let (case, description) = Case::from_trace(name, path, frames)?;
            println!("{description}");
            cases.push(case);
        }
        Ok(cases)
    }

    /// Each run of a load, in order.
    fn runs(&self) -> Vec<(Strategy, Option<Budget>)> {
        let mut budgets = [&self.budget[..], &self.budgets].concat();
        budgets.sort();
        budgets.dedup();
        if budgets.is_empty() {
            budgets.push(Budget::default());
        }
        // The limiter and the budgets' plot both start from the unpaced rate.
        let needs_three = self.strategies.contains(&Strategy::Limiter) || budgets.len() > 1;
        let mut runs = Vec::new();
        for &strategy in Strategy::value_variants() {
            let is_wanted = match strategy {
                _ if self.strategies.contains(&strategy) => true,
                Strategy::Nvidia => self.strategies.is_empty() && self.window,
                Strategy::Three => self.strategies.is_empty() || needs_three,
                _ => self.strategies.is_empty(),
            };
            if is_wanted && strategy.has_budget() {
                runs.extend(budgets.iter().map(|&budget| (strategy, Some(budget))));
            } else if is_wanted {
                runs.push((strategy, None));
            }
        }
        runs
    }

    fn bench(&self, layer: Option<VirtualDisplay>, output: &Output) -> Result<()> {
        let mut cases = self.cases()?;
        cases.retain(|case| {
            let need = match case {
                _ if layer.is_none() && case.load.screen != Screen::Offscreen => {
                    "the virtual display (Linux, Vulkan, no --window)"
                }
                _ if case.busy && !CAN_PIN => "Linux, to pin threads",
                _ => return true,
            };
            println!("{} is left out: it needs {need}", case.name);
            false
        });
        ensure!(!cases.is_empty(), "no load is left to run");

        let mut results = Results::new(&self.out)?;
        // NVIDIA's Linux driver (580) can be loaded only about 30 times in a process. It stays
        // loaded while any instance lives.
        let mut first_instance = None;
        for (number, case) in (1..).zip(&cases) {
            let mut run = || {
                let gpu = Gpu::open(layer, output, case.load.screen)?;
                first_instance.get_or_insert_with(|| gpu.instance.clone());
                results.announce(&gpu.name, &case.name, number, cases.len());
                (gpu.calibration_warning.iter()).for_each(|warning| println!("  {warning}"));
                let reopen = |gpu: Gpu| gpu.reopen(layer, output, case.load.screen);
                self.run_case(case, gpu, reopen, &mut results)
            };
            if case.busy { on_two_cores(run) } else { run() }?;
        }
        results.finish()
    }

    fn run_case(
        &self,
        case: &Case,
        mut gpu: Gpu,
        reopen: impl Fn(Gpu) -> Result<Gpu>,
        results: &mut Results,
    ) -> Result<()> {
        let (mut unpaced, mut is_used) = (None::<Measures>, false);
        for (strategy, budget) in self.runs() {
            if let Err(reason) = gpu.can_run(strategy) {
                if self.strategies == [strategy] {
                    bail!("{strategy} cannot run: {reason}");
                }
                println!("  {strategy} is left out: {reason}");
                continue;
            }
            if case.name.starts_with("decoder") && gpu.info.backend != wgpu::Backend::Vulkan {
                println!("  {strategy} is left out: a decoder needs Vulkan");
                continue;
            }
            if std::mem::replace(&mut is_used, true) {
                gpu = reopen(gpu)?;
            }
            let load = case.load.clone().with_budget(budget.unwrap_or_default());
            let just_under = unpaced.map(|unpaced| ms(1.02e3 / unpaced.frame_rate));
            let limit = (load.limit).or(just_under.filter(|_| strategy == Strategy::Limiter));
            results.begin(strategy, budget)?;
            let run = || run_on(&gpu, &load, &case.host, strategy, limit);
            let samples = if case.busy {
                beside_spinners(run)
            } else {
                run()
            }?;
            let measures = Measures::new(&load, &samples, case.warm_up..samples.len());
            unpaced = unpaced.or((strategy == Strategy::Three).then_some(measures));
            results.add(Run {
                load: &case.name,
                strategy,
                budget,
                target: (budget.zip(unpaced)).map(|(budget, off)| case.target(budget, &off)),
                measures,
                unpaced,
                cost: gpu.latency.summary().cost,
                samples: &samples,
            })?;
        }
        Ok(())
    }
}
