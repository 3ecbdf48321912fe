//! A load from recorded frame times.

use std::path::Path;

use anyhow::{Context, Result, bail};
use latency_sim::{HandOver, Load, Work};

use crate::capture::{Capture, Frame, Run};

/// Windows' compositor appears in most of PresentMon's captures, and is nobody's game.
const COMPOSITOR: &str = "(dwm.exe,";
/// CPU work that adds up to this many frame intervals was done on two threads.
const OVERLAPPED: f64 = 1.05;
/// A simulated frame takes some hundred bytes, so no more than these are used.
pub const MOST_FRAMES: usize = 1_000_000;
/// CPU time that fills this share of the frame interval may hide a wait.
const FILLS_THE_FRAME: f64 = 0.9;

/// The frames of a capture that have both a CPU and a GPU time.
pub struct Trace {
    /// The file and, if that holds several runs, which one this is.
    pub name: String,
    /// What was left out, as sentences.
    pub notes: Vec<String>,
    /// Whether the CPU times may be mostly waiting. PresentMon counts a wait in acquire as work.
    pub may_hide_waits: bool,
    frames: Vec<Work>,
    hand_over: HandOver,
}

fn work(frame: &Frame) -> Option<Work> {
    let (render, gpu) = (frame.render()?, frame.gpu()?);
    let work = match frame.simulation() {
        Some(simulation) => Work::new(simulation, render, gpu),
        None => Work::plain(render, gpu),
    };
    // PresentMon gives generated frames a row with no work.
    (!work.floor().is_zero()).then_some(work)
}

impl Trace {
    /// Reads our own log or one of PresentMon's. Of several runs in it, this takes the longest.
    pub fn read(path: &Path) -> Result<Self> {
        let capture = Capture::read_work(path)?;
        if let Some(column) = capture.missing_for_work {
            bail!(
                "{} has no {column} column. Each frame needs its CPU and GPU time: PresentMon's \
                 MsCPUBusy and MsGPUBusy, or a log from WGPU_LOW_LATENCY_LOG",
                path.display(),
            );
        }
        let usable = |run: &Run| run.frames.iter().filter_map(work).count();
        let run = (capture.runs.iter().filter(|run| usable(run) > 0))
            .max_by_key(|run| (!run.name.contains(COMPOSITOR), usable(run)))
            .with_context(|| {
                format!(
                    "{} has no usable row: none has both a CPU and a GPU time",
                    path.display()
                )
            })?;
        let frames = Vec::from_iter(run.frames.iter().filter_map(work).take(MOST_FRAMES));
        let mut notes = Vec::from_iter(capture.warning.clone());
        if let others @ 1.. = capture.runs.len() - 1 {
            notes.push(format!("The file's other runs are left out: {others}."));
        }
        if let unusable @ 1.. = run.frames.len() - usable(run) {
            notes.push(format!(
                "Rows with no CPU or GPU time are left out: {unusable}."
            ));
        }
        if usable(run) > MOST_FRAMES {
            notes.push(format!("Only the first {MOST_FRAMES} frames are used."));
        }
        let cpu = frames.iter().map(|work| work.simulation + work.render);
        let cpu = cpu.sum::<std::time::Duration>().as_secs_f64() / frames.len() as f64;
        let is_split = run.frames.iter().any(|frame| frame.simulation().is_some());
        let pipelined = is_split && run.frame_rate().is_some_and(|rate| cpu * rate > OVERLAPPED);
        Ok(Self {
            name: run.name.clone(),
            notes,
            may_hide_waits: !is_split
                && run
                    .frame_rate()
                    .is_some_and(|rate| cpu * rate > FILLS_THE_FRAME),
            frames,
            hand_over: if pipelined {
                HandOver::Marked
            } else {
                HandOver::None
            },
        })
    }

    /// Gives every frame so many milliseconds of CPU work.
    pub fn set_cpu(&mut self, cpu: f64) {
        for work in &mut self.frames {
            let gpu = work.gpu;
            *work = Work {
                gpu,
                ..Work::plain(cpu, 0.0)
            };
        }
        self.may_hide_waits = false;
    }

    /// How many frames it has: at least one.
    pub fn frames(&self) -> usize {
        self.frames.len()
    }

    /// `count` offscreen frames. The trace repeats to fill them.
    pub fn load(&self, count: usize) -> Load {
        Load::new(count, |n| self.frames[n % self.frames.len()]).pipelined(self.hand_over)
    }
}
