//! A line of results.csv.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::device::Strategy;

/// One load under one strategy. The fields' names are the columns'.
#[derive(Serialize, Deserialize)]
pub struct Record {
    pub load: String,
    #[serde(serialize_with = "write_strategy", deserialize_with = "read_strategy")]
    pub strategy: Strategy,
    pub floor_ms: f64,
    pub latency_ms: f64,
    pub latency_p99_ms: f64,
    pub latency_over_floor: f64,
    pub fps: f64,
    pub interval_spread_ms: f64,
    pub refreshes_missed: f64,
    pub share_of_unpaced_fps: Option<f64>,
    pub device: String,
    pub budget_percent: Option<f64>,
    pub low_fps: Option<f64>,
    pub frames_uneven: Option<f64>,
    /// The figures in the target's own terms.
    pub result: Option<String>,
    pub target: Option<String>,
    pub met: Option<bool>,
    pub stutters_a_minute: Option<f64>,
    pub jerks: Option<f64>,
    /// The share of the frame rate that the library said it cost.
    pub reported_cost: Option<f64>,
    pub hitches_a_minute: Option<f64>,
    /// The mean animation error of a game that steps by its clock, and of one that steps by the delta.
    pub error_by_clock_ms: Option<f64>,
    pub error_by_delta_ms: Option<f64>,
}

fn write_strategy<S: Serializer>(strategy: &Strategy, to: S) -> Result<S::Ok, S::Error> {
    to.serialize_str(&strategy.to_string())
}

fn read_strategy<'de, D: Deserializer<'de>>(from: D) -> Result<Strategy, D::Error> {
    let name = String::deserialize(from)?;
    let mut all = Strategy::value_variants().iter().copied();
    (all.find(|strategy| strategy.to_string() == name))
        .ok_or_else(|| serde::de::Error::custom("unknown strategy"))
}

impl Record {
    pub fn read_all(path: &Path) -> Result<Vec<Self>> {
        let read = || {
            let records = csv::Reader::from_path(path)?.into_deserialize();
            let records: Vec<Self> = records.collect::<Result<_, _>>()?;
            ensure!(!records.is_empty(), "it has no rows");
            let is_drawable = |record: &Self| {
                let share = record.share_of_unpaced_fps.unwrap_or(1.0);
                [
                    record.fps,
                    record.latency_ms,
                    record.latency_over_floor,
                    share,
                ]
                .iter()
                .all(|&figure| figure.is_finite() && figure > 0.0)
            };
            ensure!(
                records.iter().all(is_drawable),
                "a rate or a latency is not above zero"
            );
            Ok(records)
        };
        read().with_context(|| {
            format!(
                "cannot read {} as the benchmark's results.csv",
                path.display()
            )
        })
    }

    pub fn write_all(records: &[Self], path: &Path) -> Result<()> {
        let mut file = csv::Writer::from_path(path)?;
        records
            .iter()
            .try_for_each(|record| file.serialize(record))?;
        Ok(file.flush()?)
    }
}
