//! Draws and compares the frame logs that `WGPU_LOW_LATENCY_LOG` writes.

mod chart;
mod log;
mod number;
mod sheet;
mod table;

use std::path::Path;

use anyhow::{Context, Result, ensure};

use log::Log;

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
    let logs = logs.iter().map(|path| {
        let path = path.as_ref();
        Log::read(path).with_context(|| format!("cannot read {}", path.display()))
    });
    let logs = logs.collect::<Result<Vec<_>>>()?;
    std::fs::write(out, chart::draw(&logs)?)
        .with_context(|| format!("cannot write {}", out.display()))?;
    Ok(table::format(&logs))
}
