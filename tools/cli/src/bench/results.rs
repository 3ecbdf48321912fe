//! Prints each run as it ends, and writes them all to files.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use latency_sim::{Budget, Measures, Sample, Target};

use super::record::Record;
use super::{budget_plot, plot};
use crate::device::Strategy;

/// One load under one strategy.
pub struct Run<'a> {
    pub load: &'a str,
    pub strategy: Strategy,
    pub budget: Option<Budget>,
    pub target: Option<Target>,
    pub measures: Measures,
    /// The same load with three frames in flight, if that was run.
    pub unpaced: Option<Measures>,
    /// What the library said that pacing cost.
    pub cost: Option<f64>,
    pub samples: &'a [Sample],
}

/// The files hold every finished run, also if the benchmark is stopped.
pub struct Results {
    folder: PathBuf,
    device: String,
    records: Vec<Record>,
    /// Opened at the first result, so that a failed start leaves earlier results alone.
    frames: Option<csv::Writer<File>>,
}

fn with_budget(name: impl std::fmt::Display, percent: Option<f64>) -> String {
    percent.map_or_else(|| name.to_string(), |percent| format!("{name} {percent}%"))
}

impl Results {
    pub fn new(folder: &Path) -> Result<Self> {
        create(folder)?;
        Ok(Self {
            folder: folder.into(),
            device: String::new(),
            records: Vec::new(),
            frames: None,
        })
    }

    pub fn announce(&mut self, device: &str, load: &str, number: usize, count: usize) {
        if self.device != device {
            device.clone_into(&mut self.device);
            println!(
                "{device}\nTimes are in ms. Spread is the standard deviation of frame intervals. Stutters \
                 and hitches are a minute, and cost is the library's own figure. Clock and delta are the \
                 mean animation error of a game that steps by each."
            );
        }
        let title = format!("[{number}/{count}] {load}");
        println!(
            "\n{title:23} latency      p99  / floor      fps    share   1% low   spread stutters  hitches    jerks    clock    delta     cost"
        );
    }

    /// Starts the line that [`Self::add`] ends, so that the user sees what is running.
    pub fn begin(&self, strategy: Strategy, budget: Option<Budget>) -> Result<()> {
        print!(
            "  {:20}",
            with_budget(strategy, budget.map(Budget::percent))
        );
        Ok(std::io::stdout().flush()?)
    }

    pub fn add(&mut self, run: Run<'_>) -> Result<()> {
        let (m, budget_percent) = (&run.measures, run.budget.map(Budget::percent));
        let share = (run.unpaced).map(|unpaced| m.frame_rate / unpaced.frame_rate);
        println!(
            " {:8.2} {:8.2} {:8.3} {:8.1} {:>8} {:8.1} {:8.2} {:8.1} {:8.1} {:7.1}% {:8.2} {:8.2} {:>8}",
            m.latency,
            m.latency_p99,
            m.ratio(),
            m.frame_rate,
            share.map_or_else(String::new, |share| format!("{:.1}%", share * 100.0)),
            m.low_rate,
            m.interval_spread,
            m.stutters,
            m.hitches,
            m.jerks * 100.0,
            m.error_by_clock,
            m.error_by_delta,
            run.cost
                .map_or_else(String::new, |cost| format!("{:.1}%", cost * 100.0)),
        );
        let judged = run.target.zip(run.unpaced);
        let (met, result) = (judged.map(|(target, unpaced)| target.judge(m, &unpaced))).unzip();
        let round = |figure: f64| (figure * 1e4).round() / 1e4;
        self.records.push(Record {
            load: run.load.into(),
            strategy: run.strategy,
            floor_ms: round(m.floor),
            latency_ms: round(m.latency),
            latency_p99_ms: round(m.latency_p99),
            latency_over_floor: round(m.ratio()),
            fps: round(m.frame_rate),
            interval_spread_ms: round(m.interval_spread),
            refreshes_missed: round(m.missed),
            share_of_unpaced_fps: share.map(round),
            device: self.device.clone(),
            budget_percent,
            low_fps: Some(round(m.low_rate)),
            frames_uneven: Some(round(m.uneven)),
            result,
            target: judged.map(|(target, _)| target.to_string()),
            met,
            stutters_a_minute: Some(round(m.stutters)),
            jerks: Some(round(m.jerks)),
            reported_cost: run.cost.map(round),
            hitches_a_minute: Some(round(m.hitches)),
            error_by_clock_ms: Some(round(m.error_by_clock)),
            error_by_delta_ms: Some(round(m.error_by_delta)),
        });
        Record::write_all(&self.records, &self.folder.join("results.csv"))
            .and_then(|()| self.write_frames(&run))
            .with_context(|| format!("cannot write to {}", self.folder.display()))
    }

    fn write_frames(&mut self, run: &Run<'_>) -> Result<()> {
        let file = match &mut self.frames {
            Some(file) => file,
            none => {
                let file = none.insert(csv::Writer::from_path(self.folder.join("frames.csv"))?);
                file.write_record(
                    "load,strategy,frame,input_us,delivered_us,budget_percent".split(','),
                )?;
                file
            }
        };
        let (strategy, budget) = (run.strategy.to_string(), run.budget.map(Budget::percent));
        for (frame, sample) in run.samples.iter().enumerate() {
            let (input, delivered) = (sample.input.as_micros(), sample.delivered.as_micros());
            file.serialize((run.load, &strategy, frame, input, delivered, budget))?;
        }
        Ok(file.flush()?)
    }

    pub fn finish(self) -> Result<()> {
        println!();
        sum_up(
            &self.records,
            &self.folder,
            vec!["results.csv", "frames.csv"],
        )
    }
}

fn create(folder: &Path) -> Result<()> {
    std::fs::create_dir_all(folder).with_context(|| format!("cannot create {}", folder.display()))
}

/// Prints the verdicts and draws the plots of earlier runs. A later file's rows replace an
/// earlier one's for the same load.
pub fn redraw(files: &[PathBuf], folder: &Path) -> Result<()> {
    let mut records: Vec<Record> = Vec::new();
    for file in files {
        let newer = Record::read_all(file)?;
        records.retain(|old| newer.iter().all(|new| new.load != old.load));
        records.extend(newer);
    }
    create(folder)?;
    sum_up(&records, folder, Vec::new())
}

fn sum_up(records: &[Record], folder: &Path, mut written: Vec<&str>) -> Result<()> {
    let mut devices = Vec::new();
    for record in records {
        if let (Some(result), Some(target)) = (&record.result, &record.target) {
            let verdict = if record.met == Some(true) {
                "met"
            } else {
                "MISSED"
            };
            let load = with_budget(&record.load, record.budget_percent);
            println!("{load:19} {result:35} {verdict:6} target {target}");
        }
        if !devices.contains(&record.device.as_str()) {
            devices.push(&record.device);
        }
    }
    let device = devices.join("; ");
    let mut draw = || {
        plot::draw(&folder.join("results.svg"), &device, records)?;
        written.push("results.svg");
        if budget_plot::draw(&folder.join("budgets.svg"), &device, records)? {
            written.push("budgets.svg");
        }
        anyhow::Ok(())
    };
    draw().with_context(|| format!("cannot write to {}", folder.display()))?;
    println!("Wrote {} to {}", written.join(", "), folder.display());
    Ok(())
}
