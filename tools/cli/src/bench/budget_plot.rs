//! What each budget buys: latency against frame rate, with a line for each load.

use std::path::Path;

use anyhow::Result;
use plotters::prelude::*;

use super::record::Record;

const SIZE: (u32, u32) = (820, 520);
const HEADER: u32 = 56;
const LEGEND: u32 = 190;
/// They stay apart for colour-blind readers.
const COLOURS: [RGBColor; 7] = [
    RGBColor(0, 114, 178),
    RGBColor(213, 94, 0),
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
    RGBColor(60, 60, 60),
    RGBColor(230, 159, 0),
    RGBColor(86, 180, 233),
];

struct Line<'a> {
    load: &'a str,
    /// Each budget in percent, rising, with its percentage of the unpaced rate and its latency.
    points: Vec<(f64, (f64, f64))>,
}

fn line(runs: &[Record]) -> Option<Line<'_>> {
    let point = |run: &Record| {
        let rate = run.share_of_unpaced_fps? * 100.0;
        Some((run.budget_percent?, (rate, run.latency_over_floor)))
    };
    let mut points = Vec::from_iter(runs.iter().filter_map(point));
    points.sort_by(|a, b| a.0.total_cmp(&b.0));
    let load = &runs[0].load;
    (points.len() > 1).then_some(Line { load, points })
}

/// Draws nothing, and returns false, unless some load ran unpaced and with several budgets.
pub fn draw(path: &Path, device: &str, records: &[Record]) -> Result<bool> {
    let lines = Vec::from_iter(records.chunk_by(|a, b| a.load == b.load).filter_map(line));
    if lines.is_empty() {
        return Ok(false);
    }
    let points = || lines.iter().flat_map(|line| &line.points);
    let slowest = points().map(|point| point.1.0).fold(99.0, f64::min);
    let fastest = points().map(|point| point.1.0).fold(100.0, f64::max);
    let latest = points().map(|point| point.1.1).fold(1.05, f64::max);
    let earliest = points().map(|point| point.1.1).fold(1.0, f64::min);
    let padding = (latest - earliest) * 0.05;
    let mut budgets = Vec::from_iter(points().map(|point| point.0));
    budgets.sort_by(f64::total_cmp);
    budgets.dedup();
    let radius = |budget: f64| 3 + 2 * budgets.partition_point(|&other| other < budget) as i32;

    let page = SVGBackend::new(path, SIZE).into_drawing_area();
    page.fill(&WHITE)?;
    let (header, body) = page.split_vertically(HEADER);
    let (body, legend) = body.split_horizontally(SIZE.0 - LEGEND);
    let title = "Latency against frame rate, for each budget";
    header.draw(&Text::new(title, (12, 12), ("sans-serif", 21)))?;
    header.draw(&Text::new(device, (12, 38), ("sans-serif", 17)))?;
    let mut chart = ChartBuilder::on(&body)
        .margin(12)
        .x_label_area_size(44)
        .y_label_area_size(58)
        .build_cartesian_2d(
            slowest - 0.5..fastest + 0.5,
            earliest - padding..latest + padding,
        )?;
    (chart.configure_mesh().max_light_lines(0))
        .bold_line_style(BLACK.mix(0.08))
        .label_style(("sans-serif", 16))
        .x_desc("Frame rate, in % of unpaced")
        .y_desc("Mean latency over the floor")
        .draw()?;

    let mut rows = (20..).step_by(22);
    for ((line, colour), y) in lines.iter().zip(COLOURS.iter().cycle()).zip(&mut rows) {
        let stroke = colour.stroke_width(2);
        let path = Vec::from_iter(line.points.iter().map(|point| point.1));
        chart.draw_series([PathElement::new(path, stroke)])?;
        let dot = |&(budget, at)| Circle::new(at, radius(budget), colour.mix(0.75).filled());
        chart.draw_series(line.points.iter().map(dot))?;
        legend.draw(&PathElement::new([(4, y), (28, y)], stroke))?;
        legend.draw(&Text::new(line.load, (38, y - 6), ("sans-serif", 17)))?;
    }
    for (&budget, y) in budgets.iter().zip(rows.skip(1)) {
        legend.draw(&Circle::new(
            (16, y),
            radius(budget),
            BLACK.mix(0.5).filled(),
        ))?;
        let label = format!("budget {budget}%");
        legend.draw(&Text::new(label, (38, y - 6), ("sans-serif", 17)))?;
    }
    page.present()?;
    Ok(true)
}
