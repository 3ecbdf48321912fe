//! `cargo xtask bench`: the loads, under each strategy, on the device at hand.

mod overhead;
mod plot;
mod results;
mod window;

use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use clap::{Parser, ValueEnum};
use latency_bench::{Gpu, Output, Strategy, VirtualDisplay, run};
use latency_sim::{FRAMES, Load, Measures, Screen, Target, WARM_UP, ms, table};
use wgpu_core_shim::Backend;

use results::{Results, Row};

/// Measures latency and frame rate on each load, with the pacer and with its alternatives.
#[derive(Parser)]
#[command(bin_name = "cargo xtask bench")]
struct Args {
    /// The loads to run, with commas between [default: all]
    #[arg(long, value_delimiter = ',')]
    loads: Vec<String>,
    /// The strategies to run, with commas between [default: all]
    #[arg(long, value_delimiter = ',', ignore_case = true)]
    strategies: Vec<Strategy>,
    /// Frames in each run; the first 100 are not counted
    #[arg(long, default_value_t = FRAMES as u16, value_parser = clap::value_parser!(u16).range(110..=FRAMES as i64))]
    frames: u16,
    /// Present to a real window, and add NVIDIA Reflex where the driver has it
    #[arg(long)]
    window: bool,
    /// Measure what the pacer costs in CPU time, and nothing else
    #[arg(long, conflicts_with = "window")]
    overhead: bool,
    /// The folder for results.csv, frames.csv and results.svg
    #[arg(long, default_value = "target/bench")]
    out: PathBuf,
}

type Case = (&'static str, Load, Target);

fn main() -> Result<()> {
    let args = Args::parse();
    let cases = args.cases()?;
    if args.window {
        return window::with(move |window| args.bench(cases, None, &Output::Window(window)));
    }
    ensure!(
        !args.strategies.contains(&Strategy::Nvidia),
        "NVIDIA Reflex needs --window"
    );
    let layer = VirtualDisplay::enter()?;
    match args.overhead {
        true => overhead::measure(layer),
        false => args.bench(cases, layer, &Output::AsTheLoadSays),
    }
}

impl Args {
    fn cases(&self) -> Result<Vec<Case>> {
        let mut cases = table();
        let wanted: Vec<_> = self
            .loads
            .iter()
            .map(|name| name.trim().to_lowercase())
            .collect();
        let names: Vec<_> = cases.iter().map(|case| case.0).collect();
        if let Some(unknown) = wanted.iter().find(|name| !names.contains(&name.as_str())) {
            bail!(
                "there is no load {unknown:?}; the loads are {}",
                names.join(", ")
            );
        }
        cases.retain(|case| wanted.is_empty() || wanted.iter().any(|name| name == case.0));
        cases
            .iter_mut()
            .for_each(|case| case.1.frames.truncate(self.frames.into()));
        Ok(cases)
    }

    fn wants(&self, strategy: Strategy) -> bool {
        let needed = strategy == Strategy::Three && self.strategies.contains(&Strategy::Limiter);
        self.strategies.is_empty() || self.strategies.contains(&strategy) || needed
    }

    fn bench(
        &self,
        mut cases: Vec<Case>,
        layer: Option<VirtualDisplay>,
        output: &Output,
    ) -> Result<()> {
        if layer.is_none() {
            for (name, ..) in cases.extract_if(.., |case| case.1.screen != Screen::Offscreen) {
                println!("{name} is left out: it needs the virtual display (Linux, no --window)");
            }
        }
        ensure!(!cases.is_empty(), "no load is left to run");
        let out = &self.out;
        std::fs::create_dir_all(out).with_context(|| format!("cannot create {}", out.display()))?;

        let mut results = Results::default();
        for (number, (name, load, target)) in cases.iter().enumerate() {
            let gpu = Gpu::open(layer, output, load.screen)?;
            results.announce(&gpu.name, name, number + 1, cases.len());
            let mut unpaced: Option<Measures> = None;
            for &strategy in Strategy::value_variants()
                .iter()
                .filter(|s| self.wants(**s))
            {
                if strategy == Strategy::Nvidia && !(self.window && has_reflex(&gpu)) {
                    continue;
                }
                let just_under = unpaced.map(|unpaced| ms(1.02e3 / unpaced.frame_rate));
                let limit = load
                    .limit
                    .or(just_under.filter(|_| strategy == Strategy::Limiter));
                let samples = run(&gpu, load, strategy, limit)?;
                let measures = Measures::new(load, &samples, WARM_UP..samples.len());
                unpaced = unpaced.or((strategy == Strategy::Three).then_some(measures));
                results.add(Row {
                    load: name,
                    strategy,
                    target: *target,
                    measures,
                    unpaced,
                    samples,
                });
            }
        }
        results.finish(out)
    }
}

fn has_reflex(gpu: &Gpu) -> bool {
    gpu.configure(Strategy::Nvidia);
    gpu.latency.set_backend(Some(Backend::Nvidia));
    let status = gpu.latency.status();
    if let Some(reason) = status.reason {
        println!("  {} is left out: {reason}", Strategy::Nvidia);
    }
    status.backend == Some(Backend::Nvidia)
}
