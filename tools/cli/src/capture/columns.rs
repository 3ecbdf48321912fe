//! Which column holds what, in our own log and in each generation of PresentMon's.

use anyhow::{Context, Result, bail};

use super::number::Notation;
use super::run::Frame;
use super::sheet::{Row, quoted};

/// A line that has one of these is the header.
pub const KEYS: &[&str] = &[
    "FrameId",
    "MsCPUBusy",
    "MsGPUBusy",
    "CPUBusy",
    "GPUBusy",
    "MsBetweenPresents",
];
pub const WANTED: &str =
    "a FrameId column, as WGPU_LOW_LATENCY_LOG writes, or PresentMon's MsCPUBusy and MsGPUBusy";

#[derive(Clone, Copy, PartialEq)]
enum Field {
    Id,
    Start,
    Interval,
    Latency,
    Sleep,
    Simulation,
    Cpu,
    QueueWait,
    Gpu,
    FlipWait,
    /// From the frame's start to the GPU's.
    UntilGpu,
    InPresent,
    /// From the present to the flip.
    UntilFlip,
    AnimationError,
    Stutters,
    /// Not used, but as one of the last columns it shows whether a line is whole.
    Tail,
}

/// What a file is read for. The columns that play no part in that cannot stop it.
#[derive(Clone, Copy)]
pub enum Purpose {
    /// Every timing.
    Timings,
    /// Each frame's CPU and GPU work. The other timings are left unknown.
    Work,
}

impl Purpose {
    fn uses(self, field: Field) -> bool {
        use Field::{Cpu, Gpu, Id, InPresent, Interval, Simulation, Start, Tail};
        match self {
            Self::Timings => field != Tail,
            Self::Work => [Id, Start, Interval, Simulation, Cpu, InPresent, Gpu].contains(&field),
        }
    }
}

/// A field, whether the file must have it, and its columns' names, best first.
type Source = (Field, bool, &'static [&'static str]);

/// Version 1 of the log has the last name in each list.
const OURS: &[Source] = &[
    (Field::Id, true, &["FrameId"]),
    (Field::Start, true, &["WakeTime", "CPUStartTime"]),
    (Field::Interval, true, &["MsBetweenSimulationStart"]),
    (Field::Latency, true, &["MsLatency"]),
    (Field::Sleep, false, &["MsSleep"]),
    (Field::Simulation, false, &["MsSimulation"]),
    (Field::Cpu, false, &["MsRenderSubmit"]),
    (Field::QueueWait, false, &["MsQueueWait"]),
    (Field::Gpu, false, &["MsGPUBusy", "MsGPUTime"]),
    (Field::FlipWait, false, &["MsFlipWait"]),
    (Field::AnimationError, false, &["MsAnimationError"]),
    (Field::Stutters, false, &["Stutters"]),
    (Field::Tail, false, &["Device", "DisplayLatency"]),
];

/// PresentMon 2.0 to 2.3 leaves the `Ms` off, and 1.x has the last name in each list.
#[rustfmt::skip]
const PRESENT_MON: &[Source] = &[
    (Field::Interval, false, &["MsBetweenAppStart", "FrameTime", "MsBetweenPresents"]),
    (Field::Cpu, false, &["MsCPUBusy", "CPUBusy"]),
    (Field::Gpu, false, &["MsGPUBusy", "GPUBusy", "MsGPUActive"]),
    (Field::Latency, false, &["DisplayLatency", "MsDisplayLatency"]),
    (Field::UntilGpu, false, &["MsGPULatency", "GPULatency"]),
    (Field::InPresent, false, &["MsInPresentAPI"]),
    (Field::UntilFlip, false, &["MsUntilDisplayed"]),
    (Field::AnimationError, false, &["MsAnimationError", "AnimationError"]),
];

pub struct Columns {
    is_ours: bool,
    purpose: Purpose,
    fields: Vec<(Field, usize)>,
    /// Those that tell one run from another, each with a word to put before it.
    run: Vec<(&'static str, usize)>,
}

/// What a run's next frame needs of those before it.
#[derive(Default)]
pub struct Earlier {
    frames: u32,
    elapsed: f64,
    in_present: f64,
}

impl Columns {
    pub fn find(header: &Row, purpose: Purpose) -> Result<Self> {
        // Some of PresentMon's files number their frames too.
        let has = |names| anyhow::Ok(header.column(names)?.is_some());
        let is_ours = has(&["FrameId"])? && !has(&["MsCPUBusy", "CPUBusy", "MsBetweenPresents"])?;
        let mut fields = Vec::new();
        for &(field, required, names) in if is_ours { OURS } else { PRESENT_MON } {
            let is_used = purpose.uses(field);
            let column = match header.column(names) {
                Err(_) if !is_used => None,
                column => column?,
            };
            match (column, names.last()) {
                (Some(column), _) => fields.push((field, column)),
                (None, Some(name)) if required && is_used => {
                    bail!("line {}: there is no {name} column", header.line)
                }
                (None, _) => {}
            }
        }
        let mut run = Vec::new();
        for (word, name) in [
            ("device ", "Device"),
            ("", "Application"),
            ("process ", "ProcessID"),
            ("swapchain ", "SwapChainAddress"),
        ] {
            run.extend(header.column(&[name])?.map(|column| (word, column)));
        }
        Ok(Self {
            is_ours,
            purpose,
            fields,
            run,
        })
    }

    fn column(&self, field: Field) -> Option<usize> {
        let (_, column) = self.fields.iter().find(|entry| entry.0 == field)?;
        self.purpose.uses(field).then_some(*column)
    }

    /// The column that a frame's CPU or GPU time would need, if the file lacks one.
    pub fn missing_for_work(&self) -> Option<&'static str> {
        let has = |field| self.column(field).is_some();
        if !has(Field::Gpu) {
            return Some("MsGPUBusy");
        }
        let derived = has(Field::Interval) && has(Field::InPresent);
        let name = if self.is_ours {
            "MsRenderSubmit"
        } else {
            "MsCPUBusy"
        };
        (!has(Field::Cpu) && !derived).then_some(name)
    }

    /// The last column that is read.
    pub fn rightmost(&self) -> usize {
        let read = self.fields.iter().filter_map(|entry| self.column(entry.0));
        read.max().unwrap_or_default()
    }

    /// The columns that hold times, read or not.
    pub fn times(&self) -> impl Iterator<Item = usize> {
        let is_time = |field| !matches!(field, Field::Id | Field::Stutters | Field::Tail);
        let times = self.fields.iter().filter(move |entry| is_time(entry.0));
        times.map(|entry| entry.1)
    }

    /// How many of the known columns a row fills.
    pub fn filled(&self, row: &Row) -> usize {
        let cells = self.fields.iter().map(|entry| row.cell(entry.1));
        cells.filter(|cell| !cell.is_empty()).count()
    }

    pub fn count(&self) -> usize {
        self.fields.len()
    }

    pub fn run_name(&self, row: &Row) -> String {
        let cell = |column| String::from_iter(row.cell(column).chars().take(40));
        let parts = self
            .run
            .iter()
            .map(|&(word, column)| word.to_owned() + &cell(column));
        Vec::from_iter(parts).join(", ")
    }

    pub fn frame(
        &self,
        row: &Row,
        header: &Row,
        notation: Notation,
        earlier: &mut Earlier,
    ) -> Result<Frame> {
        let get = |field| {
            let Some(column) = self.column(field) else {
                return Ok(None);
            };
            let (name, cell) = (header.cell(column), row.cell(column));
            // PresentMon gives a negative time where events came out of order.
            let is_signed = field == Field::AnimationError;
            let negated = cell
                .strip_prefix('-')
                .filter(|rest| (is_signed || !self.is_ours) && !rest.is_empty());
            let digits = negated.unwrap_or(cell);
            if !self.is_ours && notation.has_wrapped(digits) {
                return Ok(None);
            }
            let number = (notation.parse(digits))
                .with_context(|| format!("line {}: {name} is {}", row.line, quoted(cell)))?;
            anyhow::Ok(number.filter(|_| is_signed || negated.is_none()))
        };
        let require = |field| {
            let name = self.column(field).map_or("", |column| header.cell(column));
            get(field)?.with_context(|| format!("line {}: no {name}", row.line))
        };
        let interval = get(Field::Interval)?;
        let in_present = std::mem::replace(
            &mut earlier.in_present,
            get(Field::InPresent)?.unwrap_or(0.0),
        );
        let cpu = match self.column(Field::Cpu).is_some() || self.is_ours {
            true => get(Field::Cpu)?,
            false => interval.map(|interval| (interval - in_present).max(0.0)),
        };
        // PresentMon 1.x writes zero for a frame that was never shown.
        let shown = get(Field::UntilFlip)?.filter(|&time| time > 0.0);
        let latency = get(Field::Latency)?.or(cpu.zip(shown).map(|(cpu, shown)| cpu + shown));
        let queued = get(Field::UntilGpu)?.zip(cpu);
        let queued = get(Field::QueueWait)?.or(queued.map(|(until, cpu)| (until - cpu).max(0.0)));
        let (id, start) = match self.is_ours {
            true => (require(Field::Id)? as u32, require(Field::Start)?),
            false => (earlier.frames, earlier.elapsed),
        };
        earlier.frames += 1;
        earlier.elapsed += interval.or(cpu).unwrap_or(0.0);
        let (simulation, gpu) = (get(Field::Simulation)?, get(Field::Gpu)?);
        Ok(Frame {
            id,
            start,
            interval: interval.into(),
            latency: latency.into(),
            sleep: get(Field::Sleep)?.into(),
            animation_error: get(Field::AnimationError)?.into(),
            stutters: get(Field::Stutters)?.into(),
            stages: [simulation, cpu, queued, gpu, get(Field::FlipWait)?].map(Into::into),
        })
    }
}
