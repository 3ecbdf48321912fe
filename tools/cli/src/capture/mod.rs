//! Reads a file of frame times: our own log, or one of PresentMon's.

use std::collections::{HashMap, VecDeque};
use std::fs::File;
use std::path::Path;

use anyhow::{Context, Result, ensure};

mod columns;
mod lines;
mod number;
mod run;
mod sheet;

use columns::{Columns, Earlier, KEYS, Purpose, WANTED};
use number::Notation;
pub use run::{Frame, Run, STAGES, Timing};
use sheet::Sheet;

/// About ten million frames of our own log, which take half a gigabyte to hold.
const LARGEST: u64 = 1 << 30;
/// A file of this size takes some seconds.
const SLOW_TO_READ: u64 = 100 << 20;
/// The decimal mark is taken from this many rows.
const SAMPLE: usize = 1000;

/// A file's frames.
pub struct Capture {
    /// At least one.
    pub runs: Vec<Run>,
    /// A sentence about the last line, if that was cut short and is left out.
    pub warning: Option<String>,
    /// A column that the file would need to give each frame's CPU and GPU time.
    pub missing_for_work: Option<&'static str>,
}

impl Capture {
    /// The file may have been through a spreadsheet. What cannot be read is an error that names the
    /// file, the line and the value.
    pub fn read(path: &Path) -> Result<Self> {
        Self::read_for(path, Purpose::Timings)
    }

    /// As [`Self::read`], but only what gives each frame's CPU and GPU work.
    pub fn read_work(path: &Path) -> Result<Self> {
        Self::read_for(path, Purpose::Work)
    }

    fn read_for(path: &Path, purpose: Purpose) -> Result<Self> {
        Self::try_read(path, purpose).with_context(|| format!("cannot read {}", path.display()))
    }

    fn try_read(path: &Path, purpose: Purpose) -> Result<Self> {
        let file = File::open(path)?;
        let size = file.metadata()?.len();
        ensure!(
            size <= LARGEST,
            "it has {} MiB, and the most is {} MiB; keep the header and part of the rows",
            size.div_ceil(1 << 20),
            LARGEST >> 20,
        );
        if size >= SLOW_TO_READ {
            eprintln!("Reading {} ({} MiB)", path.display(), size >> 20);
        }
        let mut sheet = Sheet::open(file, KEYS, WANTED)?;
        let columns = Columns::find(&sheet.header, purpose)?;
        let rightmost = columns.rightmost();

        let sample = std::iter::from_fn(|| sheet.next_row().transpose()).take(SAMPLE);
        let mut ahead = sample.collect::<Result<VecDeque<_>>>()?;
        let cells = (ahead.iter()).flat_map(|row| columns.times().map(|column| row.cell(column)));
        let notation = Notation::of(cells, sheet.delimiter);

        let mut runs = HashMap::<String, (usize, Earlier, Vec<Frame>)>::new();
        let (mut least_filled, mut cut_line) = (columns.count(), None);
        while let Some(row) = ahead.pop_front() {
            ahead.extend(sheet.next_row()?);
            // A game that is killed stops in mid-line, and a spreadsheet pads that with empty cells.
            if ahead.is_empty() && columns.filled(&row) < least_filled {
                cut_line = Some(row.line);
                break;
            }
            least_filled = least_filled.min(columns.filled(&row));
            row.ensure_reaches(rightmost, &sheet.header)?;
            let new = || (row.line, Earlier::default(), Vec::new());
            let (_, earlier, frames) = runs.entry(columns.run_name(&row)).or_insert_with(new);
            frames.push(columns.frame(&row, &sheet.header, notation, earlier)?);
        }
        ensure!(!runs.is_empty(), "it has a header but no frames");

        let (path, several) = (path.to_string_lossy(), runs.len() > 1);
        let mut runs = Vec::from_iter(runs);
        runs.sort_by_key(|(_, (first_line, ..))| *first_line);
        let runs = runs.into_iter().map(|(name, (.., frames))| match several {
            true => Run::new(&format!("{path} ({name})"), frames),
            false => Run::new(&path, frames),
        });
        let file = path.replace(char::is_control, "?");
        Ok(Self {
            runs: runs.collect(),
            warning: cut_line.map(|line| format!("{file}: line {line} is cut short, and left out")),
            missing_for_work: columns.missing_for_work(),
        })
    }
}
