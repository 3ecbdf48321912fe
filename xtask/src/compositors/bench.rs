//! `cargo xtask bench --compositors`

use std::ffi::OsString;
use std::fs;
use std::path::PathBuf;
use std::sync::Mutex;
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use super::desktop::Pacing;
use super::figures::Figures;
use super::program::{Examples, GAME, Program};
use super::root::Root;
use super::rows::{self, REFRESH_RATE, Row};
use crate::workspace;

const HEADER: &str = "\
    | Row | Latency (ms) | Target | Rate kept | Uneven starts (%) | Hitches a minute \
    | Error by the clock (ms) | By `delta()` | Drift (ms) | After `display_time()` (ms) | Verdict |\n\
    |---|---|---|---|---|---|---|---|---|---|---|";

/// Measure off against on under Weston, KWin and sway, by the compositor's own flips.
#[derive(clap::Parser)]
#[command(bin_name = "cargo xtask bench")]
pub struct Args {
    /// Chooses this benchmark
    #[arg(long, required = true)]
    compositors: bool,
    /// Rows' names, or parts of them, with commas between [default: all]
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    rows: Vec<String>,
    /// The length of a paced run. Its second half counts
    #[arg(long, default_value_t = 120, value_parser = clap::value_parser!(u64).range(2..=3600))]
    seconds: u64,
    /// The length of an unpaced run [default: 20, or --seconds if that is less]
    #[arg(long, value_name = "SECONDS", value_parser = clap::value_parser!(u64).range(2..=3600))]
    off_seconds: Option<u64>,
    /// How many rows run at once
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u8).range(1..=64))]
    jobs: u8,
    /// Build the examples with optimisation
    #[arg(long)]
    release: bool,
    /// Gets a folder for each run, with its flips and its log [default: target/bench/compositors]
    #[arg(long, value_name = "FOLDER")]
    out: Option<PathBuf>,
    /// A program of your own to judge, and its arguments. It must print its input times
    #[arg(last = true, value_name = "PROGRAM")]
    program: Vec<OsString>,
}

/// An unpaced loop is steady, and the second half of this holds one of each disturbance.
const OFF_SECONDS: u64 = 20;

struct Bench {
    root: Root,
    examples: Examples,
    users_program: Option<Program>,
    out: PathBuf,
    off_length: Duration,
    on_length: Duration,
}

pub fn run(args: Args) -> Result<()> {
    let users_program = args.program.split_first().map(|(path, arguments)| {
        let path = fs::canonicalize(path).with_context(|| format!("no {}", path.display()))?;
        let arguments = arguments.to_vec();
        anyhow::Ok(Program { path, arguments })
    });
    let rows = Row::choose(&args.rows, users_program.is_some())?;
    let examples = Vec::from_iter(rows.iter().filter_map(|row| row.load.example));
    let off_seconds = args.off_seconds.unwrap_or(OFF_SECONDS.min(args.seconds));
    let bench = Bench {
        users_program: users_program.transpose()?,
        root: Root::prepare()?,
        examples: Examples::build(&examples, args.release)?,
        out: (args.out).unwrap_or_else(|| workspace::target().join("bench/compositors")),
        off_length: Duration::from_secs(off_seconds),
        on_length: Duration::from_secs(args.seconds),
    };
    let results = bench.measure_all(&rows, args.jobs);

    println!(
        "Mesa's swapchain code on lavapipe at {REFRESH_RATE} Hz, by the compositor's flips. A pair \
         is off, then on: the second halves of {off_seconds} s and of {} s, with {} at once.\n\n\
         {HEADER}",
        args.seconds, args.jobs,
    );
    let mut failures = Vec::new();
    for (row, result) in rows.iter().zip(results) {
        match result {
            Ok([off, on]) => println!("{}", table_line(row, &off, &on)),
            Err(error) => failures.push(format!("{row}: {error:#}")),
        }
    }
    ensure!(failures.is_empty(), "{}", failures.join("\n"));
    Ok(())
}

impl Bench {
    /// In the rows' order.
    fn measure_all(&self, rows: &[Row], jobs: u8) -> Vec<Result<[Figures; 2]>> {
        let waiting = Mutex::new(rows.iter().enumerate());
        let take = || waiting.lock().expect("no job panics").next();
        let job = || {
            let measured = std::iter::from_fn(take).map(|(index, row)| {
                eprintln!("Running {row}, {} of {}", index + 1, rows.len());
                (index, self.measure_both(row))
            });
            Vec::from_iter(measured)
        };
        let mut results = std::thread::scope(|scope| {
            let threads = Vec::from_iter((0..jobs).map(|_| scope.spawn(job)));
            let ended = threads.into_iter().map(|thread| thread.join());
            Vec::from_iter(ended.flat_map(|results| results.expect("no job panics")))
        });
        results.sort_by_key(|(index, _)| *index);
        results.into_iter().map(|(_, result)| result).collect()
    }

    fn measure_both(&self, row: &Row) -> Result<[Figures; 2]> {
        let off = self.measure(row, Pacing::Off, self.off_length)?;
        Ok([off, self.measure(row, Pacing::On, self.on_length)?])
    }

    fn measure(&self, row: &Row, pacing: Pacing, length: Duration) -> Result<Figures> {
        let folder = self.out.join(format!("{row}.{pacing:?}").to_lowercase());
        if folder.exists() {
            fs::remove_dir_all(&folder)?;
        }
        fs::create_dir_all(&folder).with_context(|| format!("creating {}", folder.display()))?;
        let program = self.program(row)?;
        let recording = (row.desktop).record(&self.root, &folder, &program, pacing, length)?;
        Figures::of(&recording.frames)
    }

    fn program(&self, row: &Row) -> Result<Program> {
        let (arguments, images) = (row.load.arguments, row.desktop.images as u8);
        match row.load.example {
            Some(GAME) => {
                let arguments = format!("{arguments} --hint {REFRESH_RATE} --images {images}");
                Ok(self.examples.program(GAME, &arguments))
            }
            Some(example) => Ok(self.examples.program(example, arguments)),
            None => self.users_program.clone().context("no program was given"),
        }
    }
}

fn table_line(row: &Row, off: &Figures, on: &Figures) -> String {
    let pair = |decimals: usize, figure: fn(&Figures) -> Option<f64>| {
        let both = figure(off).zip(figure(on));
        both.map_or_else(String::new, |(off, on)| {
            format!("{off:.decimals$}, {on:.decimals$}")
        })
    };
    let mut verdict = match &row.misses(off, on)[..] {
        [] => "met".to_owned(),
        misses => format!("**misses {}**", misses.join(", ")),
    };
    if let broken @ [_, ..] = &rows::broken_rules(off, on)[..] {
        verdict += &format!("; breaks {}", broken.join(", "));
    }
    let cells = [
        row.to_string(),
        pair(1, |run| Some(run.latency)),
        format!("{:.0}", row.most_latency(off)),
        format!("{:.1}%", on.rate / off.rate * 100.0),
        pair(1, |run| Some(run.uneven * 100.0)),
        pair(0, |run| Some(run.hitches)),
        pair(2, |run| Some(run.error_by_clock)),
        pair(2, |run| run.error_by_delta),
        pair(0, |run| run.drift),
        pair(1, |run| run.lateness),
        verdict,
    ];
    format!("| {} |", cells.join(" | "))
}
