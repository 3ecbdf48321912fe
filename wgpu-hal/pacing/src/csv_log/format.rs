//! The log's columns. Users keep their logs and their scripts, so columns are only ever appended.

use std::fmt;
use std::io::{self, Write};
use std::time::Duration;

use crate::report::FrameReport;

/// Counts the process's devices from 1, in the order of their first frames.
#[derive(Clone, Copy)]
pub struct DeviceNumber(pub u32);

type Column = (&'static str, fn(&FrameReport) -> Option<Duration>);

/// Between `FrameId` and `Device`, in milliseconds. A name of PresentMon's has its meaning there,
/// where a frame starts before its sleep.
const COLUMNS: [Column; 13] = [
    ("CPUStartTime", |r| Some(r.start?.saturating_sub(slept(r)))),
    ("MsBetweenSimulationStart", |r| r.interval),
    ("MsSleep", |r| r.sleep),
    ("MsSimulation", |r| r.simulation),
    ("MsRenderSubmit", |r| r.render_submit),
    ("MsInPresentAPI", |r| r.present),
    ("MsQueueWait", |r| r.queue_wait),
    ("MsGPUTime", |r| r.gpu_span),
    ("MsFlipWait", |r| r.flip),
    ("MsLatency", |r| r.latency),
    ("DisplayLatency", |r| {
        r.flip.and(r.latency)?.checked_add(slept(r))
    }),
    ("MsGPUBusy", |r| r.gpu),
    ("WakeTime", |r| r.start),
];
/// How many of those the first version had.
const FIRST_VERSION: usize = 11;

fn slept(report: &FrameReport) -> Duration {
    report.sleep.unwrap_or_default()
}

fn names(count: usize) -> String {
    format!(
        "FrameId,{}",
        COLUMNS.map(|column| column.0)[..count].join(",")
    )
}

/// What every version of the log starts with.
pub fn signature() -> String {
    names(FIRST_VERSION)
}

pub fn header() -> String {
    names(COLUMNS.len()) + ",Device,MsAnimationError,Stutters\n"
}

pub fn write_row(
    file: &mut impl Write,
    device: DeviceNumber,
    report: &FrameReport,
) -> io::Result<()> {
    write!(file, "{}", report.id)?;
    for (_, timing) in COLUMNS {
        match timing(report) {
            Some(time) => write!(file, ",{:.4}", time.as_secs_f64() * 1e3)?,
            None => write!(file, ",NA")?,
        }
    }
    write!(file, ",{device}")?;
    match report.animation_error_ms {
        Some(error) => write!(file, ",{error:.4}")?,
        None => write!(file, ",NA")?,
    }
    match report.stutters {
        Some(count) => writeln!(file, ",{count}"),
        None => writeln!(file, ",NA"),
    }
}

impl fmt::Display for DeviceNumber {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn row(report: &FrameReport) -> String {
        let mut row = Vec::new();
        write_row(&mut row, DeviceNumber(2), report).unwrap();
        String::from_utf8(row).unwrap().replace(".0000", "")
    }

    #[test]
    fn presentmons_names_have_its_meanings_and_no_column_has_moved() {
        let ms = |count| Some(Duration::from_millis(count));
        let mut report = FrameReport {
            id: 7.into(),
            start: ms(100),
            interval: ms(17),
            sleep: ms(6),
            simulation: ms(1),
            render_submit: ms(2),
            present: ms(3),
            queue_wait: ms(4),
            gpu: ms(5),
            gpu_span: ms(8),
            flip: ms(9),
            latency: ms(24),
            animation_error_ms: Some(-2.0),
            stutters: Some(1),
            ..FrameReport::default()
        };
        assert_eq!(
            header() + &row(&report),
            "FrameId,CPUStartTime,MsBetweenSimulationStart,MsSleep,MsSimulation,MsRenderSubmit,\
             MsInPresentAPI,MsQueueWait,MsGPUTime,MsFlipWait,MsLatency,DisplayLatency,\
             MsGPUBusy,WakeTime,Device,MsAnimationError,Stutters\n\
             7,94,17,6,1,2,3,4,8,9,24,30,5,100,2,-2,1\n"
        );
        (report.flip, report.animation_error_ms, report.stutters) = (None, None, None);
        assert_eq!(row(&report), "7,94,17,6,1,2,3,4,8,NA,24,NA,5,100,2,NA,NA\n");
    }
}
