//! Prints each run as it ends, and writes them all to files.

use std::path::Path;

use anyhow::{Context, Result};
use latency_bench::Strategy;
use latency_sim::{Measures, Sample, Target};

/// One load under one strategy.
pub struct Row {
    pub load: &'static str,
    pub strategy: Strategy,
    pub target: Target,
    pub measures: Measures,
    /// The same load with three frames in flight, if that was run.
    pub unpaced: Option<Measures>,
    pub samples: Vec<Sample>,
}

impl Row {
    fn rate_share(&self) -> Option<f64> {
        Some(self.measures.frame_rate / self.unpaced?.frame_rate)
    }
}

#[derive(Default)]
pub struct Results {
    device: String,
    rows: Vec<Row>,
}

impl Results {
    pub fn announce(&mut self, device: &str, load: &str, number: usize, count: usize) {
        if self.device != device {
            device.clone_into(&mut self.device);
            println!(
                "{device}\nTimes are in ms. Spread is the standard deviation of frame intervals."
            );
        }
        let title = format!("[{number}/{count}] {load}");
        println!("\n{title:22} latency      p99  / floor      fps    share   spread");
    }

    pub fn add(&mut self, row: Row) {
        let m = &row.measures;
        let share = row
            .rate_share()
            .map(|share| format!("{:.1}%", share * 100.0));
        println!(
            "  {:19} {:8.2} {:8.2} {:8.3} {:8.1} {:>8} {:8.2}",
            row.strategy,
            m.latency,
            m.latency_p99,
            m.ratio(),
            m.frame_rate,
            share.unwrap_or_default(),
            m.interval_spread,
        );
        self.rows.push(row);
    }

    pub fn finish(&self, folder: &Path) -> Result<()> {
        println!();
        for row in self
            .rows
            .iter()
            .filter(|row| row.strategy == Strategy::Pacer)
        {
            if let Some(unpaced) = &row.unpaced {
                let (met, figures) = row.target.judge(&row.measures, unpaced);
                let verdict = if met { "met" } else { "MISSED" };
                println!(
                    "{:13} {figures:35} {verdict:6} target {}",
                    row.load, row.target
                );
            }
        }
        (self.write_results(&folder.join("results.csv")))
            .and_then(|()| self.write_frames(&folder.join("frames.csv")))
            .and_then(|()| crate::plot::draw(&folder.join("results.svg"), &self.device, &self.rows))
            .with_context(|| format!("cannot write to {}", folder.display()))?;
        println!(
            "Wrote results.csv, frames.csv and results.svg to {}",
            folder.display()
        );
        Ok(())
    }

    fn write_results(&self, path: &Path) -> Result<()> {
        let mut file = csv::Writer::from_path(path)?;
        file.write_record([
            "load",
            "strategy",
            "floor_ms",
            "latency_ms",
            "latency_p99_ms",
            "latency_over_floor",
            "fps",
            "interval_spread_ms",
            "refreshes_missed",
            "share_of_unpaced_fps",
            "device",
        ])?;
        for row in &self.rows {
            let m = &row.measures;
            let numbers = [
                m.floor,
                m.latency,
                m.latency_p99,
                m.ratio(),
                m.frame_rate,
                m.interval_spread,
                m.missed,
            ];
            let numbers = numbers.map(Some).into_iter().chain([row.rate_share()]);
            let numbers = numbers.map(|n| n.map_or_else(String::new, |n| format!("{n:.4}")));
            let names = [row.load.to_owned(), row.strategy.to_string()];
            file.write_record(
                names
                    .into_iter()
                    .chain(numbers)
                    .chain([self.device.clone()]),
            )?;
        }
        Ok(file.flush()?)
    }

    fn write_frames(&self, path: &Path) -> Result<()> {
        let mut file = csv::Writer::from_path(path)?;
        file.write_record(["load", "strategy", "frame", "input_us", "delivered_us"])?;
        for row in &self.rows {
            let strategy = row.strategy.to_string();
            for (frame, sample) in row.samples.iter().enumerate() {
                let (input, delivered) = (sample.input.as_micros(), sample.delivered.as_micros());
                file.serialize((row.load, &strategy, frame, input, delivered))?;
            }
        }
        Ok(file.flush()?)
    }
}
