//! A graph of where each frame's time goes, as plain rectangles that any renderer can draw.

use std::time::Duration;

use font8x8::legacy::BASIC_LEGACY;

use crate::{FrameReport, LowLatency, Summary};

type Colour = [f32; 4];
type Part = (&'static str, Colour, fn(&FrameReport) -> Option<Duration>);

const WHITE: Colour = [1.0; 4];
const GREY: Colour = [0.55, 0.55, 0.55, 1.0];
const SHADE: Colour = [0.0, 0.0, 0.0, 0.92];

/// From the bottom of a bar to its top. All but the sleep are latency.
const PARTS: [Part; 6] = [
    ("simulation", [0.1, 0.45, 0.85, 1.0], |r| r.simulation),
    ("render", [0.85, 0.75, 0.06, 1.0], |r| r.render_submit),
    ("queued", [0.85, 0.08, 0.02, 1.0], |r| r.queue_wait),
    ("GPU", [0.0, 0.4, 0.18, 1.0], |r| r.gpu),
    ("flip", [0.6, 0.2, 0.45, 1.0], |r| r.flip),
    ("sleep", [0.1, 0.1, 0.12, 1.0], |r| r.sleep),
];

const NO_FLIPS: &str = "no flip times: the wait for the display is not shown";

const LETTER: f32 = 8.0;
const LINE: f32 = 15.0;
const PADDING: f32 = 10.0;
const BAR: f32 = 4.0;
const PLOT: [f32; 2] = [BAR * 120.0, 120.0];

/// Rectangles to draw over a frame, in order and with alpha blending. It needs the feature `overlay`.
///
/// Places are given in points, from the window's top left corner. A letter is 8 points wide.
#[derive(Clone, Debug)]
pub struct Overlay {
    rectangles: Vec<[[f32; 4]; 2]>,
    scale: f32,
}

impl Overlay {
    /// The width and height of [`Self::graph`], in points.
    pub const GRAPH_SIZE: [f32; 2] = [PLOT[0] + 134.0, PLOT[1] + 4.0 * LINE + 2.0 * PADDING];

    /// An empty overlay, with `scale` pixels to a point. Whole numbers keep the letters sharp.
    pub fn new(scale: f32) -> Self {
        let rectangles = Vec::new();
        Self { rectangles, scale }
    }

    /// Each rectangle's left, top, width and height in pixels, and then its linear RGBA.
    pub fn rectangles(&self) -> &[[[f32; 4]; 2]] {
        &self.rectangles
    }

    /// Adds a rectangle with that left, top, width and height.
    pub fn fill(&mut self, place: [f32; 4], colour: [f32; 4]) {
        let pixels = place.map(|length| length * self.scale);
        self.rectangles.push([pixels, colour]);
    }

    /// Adds a line of ASCII text, at `zoom` times the normal size.
    pub fn text(&mut self, [left, top]: [f32; 2], zoom: f32, colour: [f32; 4], text: &str) {
        for (index, letter) in text.chars().enumerate() {
            let rows = BASIC_LEGACY.get(letter as usize);
            let rows = rows.unwrap_or(&BASIC_LEGACY[usize::from(b'?')]);
            for bit in (0..64).filter(|bit| rows[bit / 8] >> (bit % 8) & 1 == 1) {
                let (x, y) = ((index * 8 + bit % 8) as f32, (bit / 8) as f32);
                self.fill([left + x * zoom, top + y * zoom, zoom, zoom], colour);
            }
        }
    }

    /// Adds a panel with the frame rate, the 1% low, the latency, the stutters and the animation
    /// error, what the pacer is doing, and a stacked bar for each of the last 120 frames, the newest
    /// on the right.
    pub fn graph(&mut self, [left, top]: [f32; 2], latency: &LowLatency) {
        let [width, height] = Self::GRAPH_SIZE;
        self.fill([left, top, width, height], SHADE);
        let [left, top] = [left + PADDING, top + PADDING];
        let (status, reports) = (latency.status(), latency.reports());
        let range = range_ms(&reports);
        let pacing = match status.backend {
            Some(backend) => format!("{backend}, {}: {}", status.mode, status.activity),
            None => "no pacing".into(),
        };
        let summary = latency.summary();
        self.text([left, top], 1.0, WHITE, &figures(&summary));
        self.text([left, top + LINE], 1.0, WHITE, &smoothness(&summary));
        self.text([left, top + 2.0 * LINE], 1.0, GREY, &pacing);
        let title = format!("Where each frame's time goes, 0 to {range} ms");
        self.text([left, top + 3.0 * LINE], 1.0, GREY, &title);
        self.bars([left, top + 4.0 * LINE + PLOT[1]], range, &reports);
    }

    fn bars(&mut self, [left, bottom]: [f32; 2], range_ms: f32, reports: &[FrameReport]) {
        let right = left + PLOT[0];
        for (age, report) in reports.iter().rev().enumerate() {
            let (left, mut top) = (right - BAR * (age + 1) as f32, bottom);
            for (_, colour, timing) in PARTS {
                let height = millis(timing(report)) / range_ms * PLOT[1];
                top -= height;
                self.fill([left, top, BAR - 1.0, height], colour);
            }
        }
        for (index, (name, colour, _)) in PARTS.into_iter().enumerate() {
            let top = bottom - 10.0 - index as f32 * 18.0;
            self.fill([right + 14.0, top - 1.0, 10.0, 10.0], colour);
            self.text([right + 24.0 + LETTER, top], 1.0, WHITE, name);
        }
    }
}

fn millis(time: Option<Duration>) -> f32 {
    time.unwrap_or_default().as_secs_f32() * 1e3
}

/// The tallest bar, rounded up to 10 ms.
fn range_ms(reports: &[FrameReport]) -> f32 {
    let total = |report| PARTS.iter().map(|part| millis(part.2(report))).sum();
    (reports.iter().map(total).fold(1.0, f32::max) / 10.0).ceil() * 10.0
}

fn figures(summary: &Summary) -> String {
    let in_ms = |time: Option<Duration>| time.map(|time| time.as_secs_f64() * 1e3);
    let [rate, low, latency, p99] = [
        summary.frame_rate,
        summary.low_frame_rate,
        in_ms(summary.mean.latency),
        in_ms(summary.p99_latency),
    ]
    .map(|figure| figure.map_or("-".into(), |figure| format!("{figure:.1}")));
    let name = match summary.latency_ends_at_gpu() {
        true => "to the GPU's end",
        false => "latency",
    };
    format!("{rate} fps, 1% low {low}   {name} {latency} ms, p99 {p99} ms")
}

fn smoothness(summary: &Summary) -> String {
    let stutters = summary
        .stutters
        .map_or("-".into(), |count| count.to_string());
    match summary.mean.animation_error_ms {
        Some(error) => format!("stutters {stutters}, animation error {error:.2} ms"),
        None if summary.latency_ends_at_gpu() => NO_FLIPS.into(),
        None => String::new(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bar_stacks_its_frames_times_to_scale() {
        let mut report = FrameReport::default();
        report.simulation = Some(Duration::from_millis(4));
        report.gpu = Some(Duration::from_millis(11));
        assert_eq!(range_ms(&[report]), 20.0);
        let mut overlay = Overlay::new(2.0);
        overlay.bars([0.0, PLOT[1]], 20.0, &[report]);
        let place = |part: usize| overlay.rectangles()[part][0].map(f32::round);
        assert_eq!(place(0), [952.0, 192.0, 6.0, 48.0]);
        assert_eq!(place(3), [952.0, 60.0, 6.0, 132.0]);
    }

    #[test]
    fn smoothness_is_shown_where_flips_are_timed_and_otherwise_where_latency_ends() {
        let mut summary = Summary::default();
        summary.mean.latency = Some(Duration::from_millis(16));
        assert_eq!(smoothness(&summary), NO_FLIPS);
        (summary.stutters, summary.mean.animation_error_ms) = (Some(2), Some(0.25));
        assert_eq!(smoothness(&summary), "stutters 2, animation error 0.25 ms");
    }

    #[test]
    fn the_figures_have_the_low_and_mark_what_is_unknown() {
        let mut summary = Summary::default();
        (summary.frame_rate, summary.low_frame_rate) = (Some(60.0), Some(41.26));
        let expected = "60.0 fps, 1% low 41.3   latency - ms, p99 - ms";
        assert_eq!(figures(&summary), expected);
    }
}
