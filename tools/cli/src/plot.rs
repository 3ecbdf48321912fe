//! `wgpu-latency plot`

use std::path::PathBuf;

use anyhow::Result;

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

pub fn run(args: Args) -> Result<()> {
    args.logs
        .iter()
        .for_each(|log| crate::announce_if_large(log));
    let table = latency_plot::plot(&args.logs, &args.out)?;
    println!("{}\nWrote {}", table.trim_end(), args.out.display());
    Ok(())
}
