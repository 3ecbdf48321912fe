//! Latency against frame rate, one panel for each load.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;
use plotters::coord::Shift;
use plotters::prelude::*;

use super::record::Record;
use crate::device::Strategy;

const PANEL: (u32, u32) = (200, 170);
const COLUMNS: usize = 6;
const HEADER: u32 = 94;

type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;

/// Colours that stay apart for colour-blind readers, and a larger dot for the pacers.
fn dot(strategy: Strategy) -> (i32, ShapeStyle) {
    let (size, colour) = match strategy {
        Strategy::Three | Strategy::Off => (4, RGBColor(60, 60, 60)),
        Strategy::Two => (4, RGBColor(170, 170, 170)),
        Strategy::Idle => (4, RGBColor(86, 180, 233)),
        Strategy::Limiter => (4, RGBColor(0, 94, 160)),
        Strategy::Pacer => (6, RGBColor(230, 110, 0)),
        Strategy::Nvidia | Strategy::Automatic => (6, RGBColor(0, 158, 115)),
    };
    (size, colour.filled())
}

pub fn draw(path: &Path, device: &str, rows: &[Record]) -> Result<()> {
    let loads: Vec<_> = rows.chunk_by(|a, b| a.load == b.load).collect();
    let lines = loads.len().div_ceil(COLUMNS).max(1);
    let size = (PANEL.0 * COLUMNS as u32, PANEL.1 * lines as u32 + HEADER);
    let page = SVGBackend::new(path, size).into_drawing_area();
    page.fill(&WHITE)?;
    let (header, body) = page.split_vertically(HEADER);
    let title = "Mean latency (ms) against frame rate (fps). The line is the floor.";
    header.draw(&Text::new(title, (12, 12), ("sans-serif", 19)))?;
    header.draw(&Text::new(device, (12, 38), ("sans-serif", 17)))?;
    let strategies = BTreeSet::from_iter(rows.iter().map(|row| row.strategy));
    for (place, strategy) in (0..).zip(strategies) {
        let (x, (size, style)) = (20 + place * 150, dot(strategy));
        header.draw(&Circle::new((x, 72), size, style))?;
        header.draw(&Text::new(
            strategy.to_string(),
            (x + 12, 66),
            ("sans-serif", 17),
        ))?;
    }
    for (area, rows) in body.split_evenly((lines, COLUMNS)).iter().zip(loads) {
        panel(area, rows)?;
    }
    Ok(page.present()?)
}

fn panel(area: &Area<'_>, rows: &[Record]) -> Result<()> {
    let most = |value: fn(&Record) -> f64| rows.iter().map(value).fold(0.0, f64::max);
    let (fastest, slowest) = (most(|r| r.fps), most(|r| r.latency_ms));
    let least = rows.iter().map(|r| r.fps).fold(fastest * 0.9, f64::min);
    let rates = least * 0.92..fastest * 1.06;
    let mut chart = ChartBuilder::on(area)
        .caption(&rows[0].load, ("sans-serif", 17))
        .margin(6)
        .x_label_area_size(20)
        .y_label_area_size(28)
        .build_cartesian_2d(rates.clone(), 0.0..slowest * 1.15)?;
    (chart
        .configure_mesh()
        .disable_mesh()
        .x_labels(4)
        .y_labels(5))
    .label_style(("sans-serif", 13))
    .x_label_formatter(&|rate| format!("{rate:.0}"))
    .y_label_formatter(&|time| format!("{time:.0}"))
    .draw()?;
    let floor = [rates.start, rates.end].map(|rate| (rate, rows[0].floor_ms));
    chart.draw_series([PathElement::new(floor, BLACK.mix(0.35))])?;
    // The large dots go underneath, so that none hides another.
    chart.draw_series(rows.iter().rev().map(|row| {
        let (size, style) = dot(row.strategy);
        Circle::new((row.fps, row.latency_ms), size, style)
    }))?;
    Ok(())
}
