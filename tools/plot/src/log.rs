//! One log's frames, and their statistics. All times are in milliseconds.

use std::path::Path;

use anyhow::{Context, Result, ensure};

use crate::number::Notation;
use crate::sheet::{Row, Sheet};

const ID: &str = "FrameId";
const START: &str = "CPUStartTime";
const INTERVAL: &str = "MsBetweenSimulationStart";
const LATENCY: &str = "MsLatency";
const SLEEP: &str = "MsSleep";
/// It is not drawn, but as the last column it shows whether a line is whole.
const LAST: &str = "DisplayLatency";

/// The parts of a frame's latency, in order: each one's column and its label.
pub const STAGES: [(&str, &str); 5] = [
    ("MsSimulation", "simulation"),
    ("MsRenderSubmit", "render submit"),
    ("MsQueueWait", "queue wait"),
    ("MsGPUTime", "GPU"),
    ("MsFlipWait", "wait for flip"),
];

pub struct Frame {
    id: f64,
    pub start: f64,
    interval: Option<f64>,
    pub latency: Option<f64>,
    pub sleep: Option<f64>,
    pub stages: [Option<f64>; STAGES.len()],
}

pub struct Log {
    /// The path, fit to print.
    pub name: String,
    /// At least one, in order, and the first starts at zero.
    pub frames: Vec<Frame>,
    /// The last line, if it was cut short and is left out.
    pub cut_line: Option<usize>,
}

impl Log {
    pub fn read(path: &Path) -> Result<Self> {
        let bytes = std::fs::read(path)?;
        let mut sheet = Sheet::parse(&encoding_rs::UTF_8.decode(&bytes).0, ID)?;

        let mut columns = Vec::new();
        for name in [ID, START, INTERVAL, LATENCY] {
            columns.push((name, sheet.required_column(name)?));
        }
        for name in STAGES.map(|stage| stage.0).into_iter().chain([SLEEP]) {
            columns.extend(sheet.column(name)?.map(|column| (name, column)));
        }
        let used = Vec::from_iter(columns.iter().map(|column| column.1));
        let cut_line = sheet.drop_cut_row(&[&used, sheet.column(LAST)?.as_slice()].concat());
        sheet.ensure_rows_reach(used.iter().copied().max().unwrap_or_default())?;
        ensure!(!sheet.rows.is_empty(), "it has a header but no frames");

        let cells = (sheet.rows.iter()).flat_map(|row| used.iter().map(|&column| row.cell(column)));
        let notation = Notation::of(cells);
        let frames = sheet.rows.iter().map(|row| frame(row, &columns, notation));
        let mut frames = frames.collect::<Result<Vec<_>>>()?;
        put_in_order(&mut frames);
        Ok(Self {
            name: path.to_string_lossy().replace(char::is_control, "?"),
            frames,
            cut_line,
        })
    }

    /// The mean over the frames that have this timing.
    pub fn mean(&self, timing: impl Fn(&Frame) -> Option<f64>) -> Option<f64> {
        let known = self.frames.iter().filter_map(timing);
        let (sum, count) = known.fold((0.0, 0), |(sum, count), time| (sum + time, count + 1));
        (count > 0).then(|| sum / f64::from(count))
    }

    /// The lowest latency that `percent` of the frames do not exceed.
    pub fn latency_percentile(&self, percent: usize) -> Option<f64> {
        let mut known = Vec::from_iter(self.frames.iter().filter_map(|frame| frame.latency));
        let rank = (known.len() * percent).div_ceil(100).checked_sub(1)?;
        Some(*known.select_nth_unstable_by(rank, f64::total_cmp).1)
    }

    pub fn frame_rate(&self) -> Option<f64> {
        let interval = self.mean(|frame| frame.interval)?;
        (interval > 0.0).then(|| 1e3 / interval)
    }
}

fn frame(row: &Row, columns: &[(&str, usize)], notation: Notation) -> Result<Frame> {
    let get = |name: &str| {
        let column = columns.iter().find(|column| column.0 == name);
        let cell = column.map_or("", |column| row.cell(column.1));
        (notation.parse(cell)).with_context(|| format!("line {}: {name} is {cell:?}", row.line))
    };
    let require = |name| get(name)?.with_context(|| format!("line {}: no {name}", row.line));
    let mut frame = Frame {
        id: require(ID)?,
        start: require(START)?,
        interval: get(INTERVAL)?,
        latency: get(LATENCY)?,
        sleep: get(SLEEP)?,
        stages: Default::default(),
    };
    for (time, (name, _)) in frame.stages.iter_mut().zip(STAGES) {
        *time = get(name)?;
    }
    Ok(frame)
}

/// Undoes a spreadsheet's sorting, and puts a device that replaced a lost one after that one. Its
/// ids and its clock both start again, so it begins where the lowest id comes a second time.
fn put_in_order(frames: &mut [Frame]) {
    let (mut lowest_id, mut offset, mut end) = (f64::INFINITY, 0.0, 0.0);
    for frame in &mut *frames {
        if frame.id == lowest_id {
            offset = end;
        }
        lowest_id = lowest_id.min(frame.id);
        frame.start += offset;
        end = frame.start.max(end);
    }
    frames.sort_by(|a, b| a.start.total_cmp(&b.start));
    let first = frames.first().map_or(0.0, |frame| frame.start);
    frames.iter_mut().for_each(|frame| frame.start -= first);
}

#[cfg(test)]
mod tests {
    use super::*;

    fn starts(rows: &[(u8, u8)]) -> Vec<f64> {
        let mut frames = Vec::from_iter(rows.iter().map(|&(id, start)| Frame {
            id: id.into(),
            start: start.into(),
            interval: None,
            latency: None,
            sleep: None,
            stages: Default::default(),
        }));
        put_in_order(&mut frames);
        frames.iter().map(|frame| frame.start).collect()
    }

    #[test]
    fn a_second_device_follows_the_first() {
        let rows = [(1, 10), (2, 20), (1, 5), (2, 15), (3, 25)];
        assert_eq!(starts(&rows), [0.0, 10.0, 15.0, 25.0, 35.0]);
    }

    #[test]
    fn sorted_rows_are_not_taken_for_a_second_device() {
        assert_eq!(starts(&[(3, 30), (1, 10), (2, 20)]), [0.0, 10.0, 20.0]);
    }
}
