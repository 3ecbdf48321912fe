//! The picture: latency over time above, and where the time goes below.

use anyhow::Result;
use plotters::coord::Shift;
use plotters::prelude::*;

use super::table::milliseconds;
use crate::capture::{Run, STAGES};

type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;

const WIDTH: u32 = 900;
const TIMELINE_HEIGHT: u32 = 340;
const BAR_PITCH: u32 = 56;
const MARGIN: i32 = 16;
const AXIS_WIDTH: i32 = 56;
const TITLE: (&str, u32) = ("sans-serif", 22);
const LABEL: (&str, u32) = ("sans-serif", 16);
const GRID: RGBColor = RGBColor(228, 228, 228);

// Both sets stay apart for readers who confuse red and green.
const RUN_COLOURS: [RGBColor; 6] = [
    RGBColor(213, 94, 0),
    RGBColor(0, 114, 178),
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
    RGBColor(230, 159, 0),
    RGBColor(60, 60, 60),
];
const STAGE_COLOURS: [RGBColor; STAGES.len()] = [
    RGBColor(136, 204, 238),
    RGBColor(68, 170, 153),
    RGBColor(204, 102, 119),
    RGBColor(51, 34, 136),
    RGBColor(221, 204, 119),
];

pub fn draw(runs: &[Run]) -> Result<String> {
    let mut svg = String::new();
    let height = TIMELINE_HEIGHT + 130 + BAR_PITCH * runs.len() as u32;
    let page = SVGBackend::with_string(&mut svg, (WIDTH, height)).into_drawing_area();
    page.fill(&WHITE)?;
    let (above, below) = page.split_vertically(TIMELINE_HEIGHT);
    timeline(&above, runs)?;
    stages(&below, runs)?;
    page.present()?;
    drop((page, above, below));
    Ok(svg)
}

fn run_colour(index: usize) -> RGBColor {
    RUN_COLOURS[index % RUN_COLOURS.len()]
}

/// The largest of `values`, and never an empty axis.
fn extent(values: impl Iterator<Item = f64>) -> f64 {
    values.fold(0.01, f64::max)
}

fn timeline(area: &Area<'_>, runs: &[Run]) -> Result<()> {
    let ends = runs.iter().filter_map(|run| run.frames.last());
    let seconds = extent(ends.map(|frame| frame.start / 1e3));
    // One stall at start-up would otherwise flatten everything else.
    let percentile = |percent| extent(runs.iter().filter_map(|l| l.latency_percentile(percent)));
    let top = 1.1 * percentile(100).min(2.0 * percentile(95));
    let title = match percentile(100) {
        peak if peak > top => format!("Latency over time (cut off; the peak is {peak:.1} ms)"),
        _ => "Latency over time".into(),
    };

    let mut chart = ChartBuilder::on(area)
        .caption(title, TITLE)
        .margin(MARGIN)
        .x_label_area_size(40)
        .y_label_area_size(AXIS_WIDTH)
        .build_cartesian_2d(0.0..seconds, 0.0..top)?;
    (chart.configure_mesh())
        .max_light_lines(0)
        .bold_line_style(GRID)
        .label_style(LABEL)
        .y_labels(6)
        .x_desc("seconds")
        .y_desc("milliseconds")
        .draw()?;
    for (index, run) in runs.iter().enumerate() {
        let line = outline(run, seconds).into_iter();
        let line = line.map(|(time, latency)| (time, latency.min(top)));
        chart.draw_series(LineSeries::new(line, run_colour(index).stroke_width(2)))?;
    }
    Ok(())
}

/// The lowest and the highest latency in each column of pixels: every spike, in a small file.
fn outline(run: &Run, seconds: f64) -> Vec<(f64, f64)> {
    let points = run.frames.iter();
    let points = Vec::from_iter(points.filter_map(|f| Some((f.start / 1e3, f.latency.get()?))));
    let column = |point: &(f64, f64)| (point.0 / seconds * f64::from(WIDTH)) as u32;
    let mut line = Vec::new();
    for points in points.chunk_by(|a, b| column(a) == column(b)) {
        line.extend(points.iter().min_by(|a, b| a.1.total_cmp(&b.1)));
        line.extend(points.iter().max_by(|a, b| a.1.total_cmp(&b.1)));
    }
    line.dedup();
    line
}

fn stages(area: &Area<'_>, runs: &[Run]) -> Result<()> {
    let means = |run: &Run| -> [f64; STAGES.len()] {
        std::array::from_fn(|stage| run.mean(|frame| frame.stages[stage]).unwrap_or(0.0))
    };
    let latency = |run: &Run| run.mean(|frame| frame.latency);
    let sums = runs.iter().map(|run| means(run).iter().sum());
    let longest = extent(sums.chain(runs.iter().filter_map(latency)));
    let (area, key) = area.split_vertically(area.dim_in_pixel().1 - 30);
    let rows = runs.len() as f64;
    let mut chart = ChartBuilder::on(&area)
        .caption("Where the time goes", TITLE)
        .margin(MARGIN)
        .margin_top(0)
        .margin_left(MARGIN + AXIS_WIDTH)
        .x_label_area_size(40)
        .build_cartesian_2d(0.0..1.05 * longest, 0.0..rows)?;
    (chart.configure_mesh())
        .disable_mesh()
        .disable_y_axis()
        .label_style(LABEL)
        .x_desc("mean milliseconds")
        .draw()?;

    let bars = chart.plotting_area();
    for (index, run) in runs.iter().enumerate() {
        let top = rows - index as f64;
        let label = format!(
            "{}: latency {}, after a sleep of {}",
            run.name,
            milliseconds(latency(run)),
            milliseconds(run.mean(|frame| frame.sleep)),
        );
        let label = [vec![label], run.remarks()].concat().join("; ");
        // The labels are the upper chart's key as well.
        let line = PathElement::new([(0, 11), (20, 11)], run_colour(index).stroke_width(3));
        bars.draw(&(EmptyElement::at((0.0, top)) + line + Text::new(label, (28, 6), LABEL)))?;
        let mut left = 0.0;
        for (mean, colour) in means(run).into_iter().zip(STAGE_COLOURS) {
            let corners = [(left, top - 0.42), (left + mean, top - 0.85)];
            if mean > 0.0 {
                bars.draw(&Rectangle::new(corners, colour.filled()))?;
            }
            left += mean;
        }
        // Where the GPU starts before the last submit, the stages overlap and reach beyond this.
        if let Some(latency) = latency(run) {
            let tick = [(latency, top - 0.36), (latency, top - 0.91)];
            bars.draw(&PathElement::new(tick, BLACK.stroke_width(3)))?;
        }
    }

    stage_key(&key)
}

fn stage_key(area: &Area<'_>) -> Result<()> {
    let mut left = MARGIN + AXIS_WIDTH;
    let stages = STAGES.into_iter().zip(STAGE_COLOURS);
    let stages = stages.map(|(label, colour)| (label, colour, 14));
    for (label, colour, width) in stages.chain([("latency (stages can overlap)", BLACK, 3)]) {
        let corners = [(left, 0), (left + width, 14)];
        area.draw(&Rectangle::new(corners, colour.filled()))?;
        area.draw(&Text::new(label, (left + width + 6, 2), LABEL))?;
        left += 46 + 7 * label.len() as i32;
    }
    Ok(())
}
