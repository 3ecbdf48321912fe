//! The doctor's Markdown. It names no user, computer, monitor or path.

use std::env::consts;
use std::fmt::Display;
use std::time::Duration;

use anyhow::Result;
use latency_sim::Measures;
use wgpu_core_shim::{FlipClock, Status, Summary};

use crate::device::{Gpu, Strategy, VirtualDisplay};

/// Each frame's CPU and GPU time in milliseconds. Frames queue with vsync and without.
pub const WORK: (f64, f64) = (4.0, 10.0);
pub const VIRTUAL_HZ: f64 = 60.0;

/// One run.
pub struct Figures {
    pub measures: Measures,
    /// Otherwise `measures` end when the GPU has finished.
    pub ends_at_the_flip: bool,
    /// The library's own figures, and what timed its flips.
    pub library: Summary,
    pub clock: FlipClock,
    pub status: Status,
}

/// A driver's text, as it can stand in a table.
fn cell(text: impl Display) -> String {
    let mut cell = String::new();
    for letter in text.to_string().trim().chars() {
        match letter {
            '\\' | '|' | '<' | '*' | '`' | '[' => cell.extend(['\\', letter]),
            _ if letter.is_control() => cell.push(' '),
            _ => cell.push(letter),
        }
    }
    cell
}

pub fn machine(gpu: &Gpu, window_system: &str) {
    let (info, can) = (&gpu.info, gpu.latency.capabilities());
    let row = |name: &str, value: String| println!("| {name} | {} |", cell(value));
    let yes = |has| String::from(if has { "yes" } else { "no" });
    let no = |reason| format!("no: {reason}");
    println!("## wgpu-latency doctor {}\n", env!("CARGO_PKG_VERSION"));
    println!("| | |\n|---|---|");
    row("System", format!("{} on {}", consts::OS, consts::ARCH));
    row("Window system", window_system.into());
    row("Device", format!("{}, {:?}", info.name, info.device_type));
    row("Back end", format!("{:?}", info.backend));
    row("Driver", format!("{} {}", info.driver, info.driver_info));
    let reflex = can.reflex.map(|revision| format!("revision {revision}"));
    row("NVIDIA Reflex", reflex.unwrap_or_else(no));
    row(
        "Software pacer",
        can.software_pacer.map_or_else(no, |()| yes(true)),
    );
    row("Flip timing", yes(can.flip_timing));
    row("GPU timestamps", yes(can.gpu_timestamps));
    println!();
    if info.device_type == wgpu::DeviceType::Cpu {
        println!("**This device is a CPU, so its times say nothing about a GPU's.**\n");
    }
    if VirtualDisplay::is_entered() {
        println!("**This ran under the test layer, so Reflex and flips are emulated.**\n");
    }
    if let Some(warning) = &gpu.calibration_warning {
        println!("**{warning}**\n");
    }
}

pub fn method_in_a_window() {
    method(
        "\"To screen\" adds the wait for the flip, as the library timed it. Under vsync only that \
         column shows the gain: where it is empty, the gain is not known.",
    );
}

pub fn method_with_no_window() {
    println!("There is no window, so no real swapchain was measured, and Reflex cannot run.\n");
    method(&format!(
        "Rows marked \"virtual\" present to the test layer's {VIRTUAL_HZ} Hz display, which times its \
         own flips."
    ));
}

fn method(flips: &str) {
    let (cpu, gpu) = WORK;
    println!(
        "Each frame takes {cpu} ms of CPU and {gpu} ms of GPU. Latency is a mean in ms from reading \
         input. \"To GPU end\" and the rates are the doctor's own times, and \"Sleep\" is the \
         library's. {flips}\n"
    );
    println!(
        "| Present mode | Pacing | To GPU end | To screen | fps | Of off | 1% low | Stutters a minute | Jerks | Sleep | Clock | Notes |"
    );
    println!("|---|---|--:|--:|--:|--:|--:|--:|--:|--:|---|---|");
}

/// The rows of one present mode.
pub struct Table {
    mode: String,
    rate_off: Option<f64>,
}

impl Table {
    pub fn rows_for(mode: String) -> Self {
        let rate_off = None;
        Self { mode, rate_off }
    }

    pub fn add(&mut self, strategy: Strategy, run: Result<Figures>) {
        println!("{}", self.row(strategy, run));
    }

    fn row(&mut self, strategy: Strategy, run: Result<Figures>) -> String {
        let start = format!("| {} | {strategy}", self.mode);
        let run = match run {
            Ok(run) => run,
            Err(error) => {
                let why = cell(format_args!("{error:#}"));
                return format!("{start} | | | | | | | | | | not measured: {why} |");
            }
        };
        let m = &run.measures;
        if strategy == Strategy::Off {
            self.rate_off = Some(m.frame_rate);
        }
        let millis = |time: Option<Duration>| Some(time?.as_secs_f64() * 1e3);
        let (to_gpu_end, to_screen) = match run.ends_at_the_flip {
            true => (None, Some(m.latency)),
            false => (
                Some(m.latency),
                millis(run.library.mean.flip).map(|flip| m.latency + flip),
            ),
        };
        let share = self.rate_off.map(|off| m.frame_rate / off * 100.0);
        let (stutters, jerks) = match run.ends_at_the_flip {
            true => (Some(m.stutters), Some(m.jerks)),
            false => {
                let minutes = run.library.frames as f64 / m.frame_rate / 60.0;
                let stutters = run.library.stutters.map(|count| f64::from(count) / minutes);
                (stutters, run.library.jerks)
            }
        };
        let figures = [
            (to_gpu_end, ""),
            (to_screen, ""),
            (Some(m.frame_rate), ""),
            (share, "%"),
            (Some(m.low_rate), ""),
            (stutters, ""),
            (jerks.map(|share| share * 100.0), "%"),
            (millis(run.library.mean.sleep), ""),
        ];
        let figures =
            figures.map(|(figure, unit)| figure.map_or("-".into(), |n| format!("{n:.1}{unit}")));
        let notes = match strategy {
            Strategy::Automatic => {
                cell(format!("{}; {}", choice(&run.status), run.status.activity))
            }
            Strategy::Off => String::new(),
            _ => cell(run.status.activity),
        };
        format!(
            "{start} | {} | {} | {notes} |",
            figures.join(" | "),
            run.clock
        )
    }
}

fn choice(status: &Status) -> String {
    let chosen = status
        .backend
        .map_or("nothing".into(), |backend| backend.to_string());
    match status.reason {
        Some(reason) => format!("chose {chosen}: {reason}"),
        None => format!("chose {chosen}"),
    }
}

#[cfg(test)]
mod tests {
    use latency_sim::{Load, Sample, Work, ms};

    use super::*;

    fn run(interval: f64, flip: Option<f64>) -> Result<Figures> {
        let load = Load::new(5, |_| Work::plain(1.0, 1.0));
        let samples = [0.0, 1.0, 2.0, 3.0, 4.0].map(|frame| Sample {
            input: ms(frame * interval),
            delivered: ms(frame * interval + 14.0),
            ..Sample::default()
        });
        let mut library = Summary::default();
        library.mean.flip = flip.map(ms);
        Ok(Figures {
            measures: Measures::new(&load, &samples, 1..5),
            ends_at_the_flip: false,
            library,
            clock: FlipClock::PresentWait,
            status: Status::default(),
        })
    }

    #[test]
    fn a_row_adds_the_flip_and_compares_the_rate_with_off() {
        let mut table = Table::rows_for("Fifo".into());
        assert_eq!(
            table.row(Strategy::Off, run(10.0, None)),
            "| Fifo | off | 14.0 | - | 100.0 | 100.0% | 100.0 | - | - | - | present wait |  |"
        );
        assert_eq!(
            table.row(Strategy::Pacer, run(12.5, Some(3.0))),
            "| Fifo | software pacer | 14.0 | 17.0 | 80.0 | 80.0% | 80.0 | - | - | - | present wait | not pacing |"
        );
    }

    #[test]
    fn a_drivers_text_stays_in_its_cell() {
        assert_eq!(cell(" a|b\n<i> "), r"a\|b \<i>");
    }
}
