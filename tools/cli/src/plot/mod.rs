//! `wgpu-latency plot`

mod chart;
mod table;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::capture::Capture;

/// Draw and compare the logs that WGPU_LOW_LATENCY_LOG or PresentMon writes.
#[derive(clap::Args)]
pub struct Args {
    /// One log or more
    #[arg(required = true, value_name = "CSV")]
    logs: Vec<PathBuf>,
    /// The SVG file to write
    #[arg(long, default_value = "latency.svg")]
    out: PathBuf,
}

/// Writes the picture, and prints the figures.
pub fn run(args: Args) -> Result<()> {
    let table = plot(&args.logs, &args.out)?;
    println!("{}\nWrote {}", table.trim_end(), args.out.display());
    Ok(())
}

/// A capture of a whole desktop has a run for each swapchain.
const MOST_DRAWN: usize = 12;

/// Draws `logs` into one SVG file at `out`, and returns a table of their figures for printing.
///
/// A log may have been through a spreadsheet. What cannot be read is an error that names the file,
/// the line and the value, and then nothing is written.
pub fn plot(logs: &[impl AsRef<Path>], out: &Path) -> Result<String> {
    ensure!(!logs.is_empty(), "name at least one log to plot");
    // This also keeps a slip on the command line from overwriting a log.
    ensure!(
        (out.extension()).is_some_and(|extension| extension.eq_ignore_ascii_case("svg")),
        "the plot is an SVG file, so {} must end in .svg",
        out.display(),
    );
    let (mut runs, mut warnings) = (Vec::new(), String::new());
    for path in logs {
        let capture = Capture::read(path.as_ref())?;
        runs.extend(capture.runs);
        warnings.extend(capture.warning.map(|warning| warning + "\n"));
    }
    let table = table::format(&runs);
    if runs.len() > MOST_DRAWN {
        runs.sort_by_key(|run| std::cmp::Reverse(run.frames.len()));
        runs.truncate(MOST_DRAWN);
        warnings += &format!("Only the {MOST_DRAWN} longest runs are drawn.\n");
    }
    std::fs::write(out, chart::draw(&runs)?)
        .with_context(|| format!("cannot write {}", out.display()))?;
    Ok(table + &warnings)
}
