//! What to run: loads from the table, and captures.

use std::path::Path;

use anyhow::{Result, bail};
use latency_sim::{Budget, FRAMES, Host, LateWakeUps, Load, Measures, Row, Target, rows_of};

use crate::trace::Trace;

/// A capture's warm-up, unless that is over a fifth of the run.
const TRACE_WARM_UP: usize = 300;

pub struct Case {
    pub name: String,
    pub load: Load,
    pub warm_up: usize,
    pub host: Host,
    /// Whether it shares two cores with spinning threads.
    pub busy: bool,
    /// A capture has none.
    row: Option<Row>,
}

impl Case {
    /// The table's loads of those names, or all if there are none.
    pub fn from_table(names: &[String], frames: Option<usize>) -> Result<Vec<Self>> {
        let mut rows = rows_of(frames);
        let wanted = Vec::from_iter(names.iter().map(|name| name.trim().to_lowercase()));
        let known = Vec::from_iter(rows.iter().map(|row| row.name));
        if let Some(unknown) = wanted.iter().find(|name| !known.contains(&name.as_str())) {
            bail!(
                "there is no load {unknown:?}; the loads are {}",
                known.join(", ")
            );
        }
        rows.retain(|row| wanted.is_empty() || wanted.iter().any(|name| name == row.name));
        let case = |row: Row| {
            let mut host = row.host.clone();
            if row.busy {
                // They are the simulator's stand-in for the spinners.
                host.late = LateWakeUps::default();
            }
            Self {
                name: row.name.into(),
                load: row.load.clone(),
                warm_up: row.warm_up,
                host,
                busy: row.busy,
                row: Some(row),
            }
        };
        Ok(rows.into_iter().map(case).collect())
    }

    /// The capture at `path`, and a description of it.
    pub fn from_trace(name: String, path: &Path, frames: Option<usize>) -> Result<(Self, String)> {
        let trace = Trace::read(path)?;
        let count = frames.unwrap_or(trace.frames().max(FRAMES));
        let heading = format!("{name} is {count} frames of {}.", trace.name);
        let case = Self {
            name,
            load: trace.load(count),
            warm_up: TRACE_WARM_UP.min(count / 5),
            host: Host::default(),
            busy: false,
            row: None,
        };
        Ok((case, [vec![heading], trace.notes].concat().join(" ")))
    }

    /// A capture's target is to be no worse than unpaced: the rate less the budget and half a
    /// point, and at most 0.5 ms more latency.
    pub fn target(&self, budget: Budget, unpaced: &Measures) -> Target {
        let no_worse = Target::Ratio {
            latency: (unpaced.latency + 0.5) / unpaced.floor,
            rate: 1.0 - budget.share() - 0.005,
        };
        self.row.as_ref().map_or(no_worse, |row| row.target(budget))
    }
}
