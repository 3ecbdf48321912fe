//! The overlay, built from rectangles.

use std::time::Duration;

use font8x8::legacy::BASIC_LEGACY;
use wgpu_core_shim::FrameReport;

/// Left, top, width and height in pixels, then linear RGBA.
pub type Rectangle = [[f32; 4]; 2];
type Colour = [f32; 4];

const WHITE: Colour = [1.0; 4];
const GREY: Colour = [0.55, 0.55, 0.55, 1.0];
const BLACK: Colour = [0.0, 0.0, 0.0, 1.0];
const SHADE: Colour = [0.0, 0.0, 0.0, 0.92];
const GREEN: Colour = [0.2, 1.0, 0.2, 1.0];

type Part = (&'static str, Colour, fn(&FrameReport) -> Option<Duration>);

/// From the bottom of the stack to its top. All but the sleep are latency.
const PARTS: [Part; 6] = [
    ("simulation", [0.1, 0.45, 0.85, 1.0], |r| r.simulation),
    ("render", [0.85, 0.75, 0.06, 1.0], |r| r.render_submit),
    ("queued", [0.85, 0.08, 0.02, 1.0], |r| r.queue_wait),
    ("GPU", [0.0, 0.4, 0.18, 1.0], |r| r.gpu),
    ("flip", [0.6, 0.2, 0.45, 1.0], |r| r.flip),
    ("sleep", [0.1, 0.1, 0.12, 1.0], |r| r.sleep),
];

/// Sizes are in font pixels, which are a whole number of screen pixels.
pub struct Hud {
    rectangles: Vec<Rectangle>,
    size: [f32; 2],
    scale: f32,
}

impl Hud {
    pub fn new(size: [f32; 2], scale_factor: f64) -> Self {
        let scale = scale_factor.round().max(1.0) as f32;
        Self {
            rectangles: Vec::new(),
            size: size.map(|side| side / scale),
            scale,
        }
    }

    pub fn rectangles(&self) -> &[Rectangle] {
        &self.rectangles
    }

    fn fill(&mut self, place: [f32; 4], colour: Colour) {
        self.rectangles
            .push([place.map(|length| length * self.scale), colour]);
    }

    fn text(&mut self, [left, top]: [f32; 2], dot: f32, colour: Colour, text: &str) {
        for (index, letter) in text.chars().enumerate() {
            let rows = BASIC_LEGACY
                .get(letter as usize)
                .unwrap_or(&BASIC_LEGACY[usize::from(b'?')]);
            for bit in (0..64).filter(|bit| rows[bit / 8] >> (bit % 8) & 1 == 1) {
                let (x, y) = ((index * 8 + bit % 8) as f32, (bit / 8) as f32);
                self.fill([left + x * dot, top + y * dot, dot, dot], colour);
            }
        }
    }

    pub fn panel(&mut self, title: &str, lines: &[&str]) {
        let longest = lines.iter().map(|line| line.len()).max().unwrap_or(0) as f32;
        self.fill(
            [
                10.0,
                10.0,
                longest * 8.0 + 20.0,
                42.0 + lines.len() as f32 * 15.0,
            ],
            SHADE,
        );
        self.text([20.0, 20.0], 2.0, WHITE, title);
        for (index, line) in lines.iter().enumerate() {
            let colour = if index == 0 { WHITE } else { GREY };
            self.text([20.0, 46.0 + index as f32 * 15.0], 1.0, colour, line);
        }
    }

    /// One stacked bar for each frame, the newest on the right.
    pub fn graph(&mut self, reports: &[FrameReport]) {
        const HEIGHT: f32 = 120.0;
        const BAR: f32 = 4.0;
        const WIDTH: f32 = BAR * 120.0;
        let millis = |part: &Part, report| part.2(report).unwrap_or_default().as_secs_f32() * 1e3;
        let totals = reports
            .iter()
            .map(|report| PARTS.iter().map(|part| millis(part, report)).sum());
        let range = (totals.fold(1.0, f32::max) / 10.0).ceil() * 10.0;
        let bottom = self.size[1] - 20.0;
        self.fill(
            [10.0, bottom - HEIGHT - 26.0, WIDTH + 134.0, HEIGHT + 36.0],
            SHADE,
        );
        let title = format!("Where each frame's time goes, 0 to {range} ms");
        self.text([20.0, bottom - HEIGHT - 17.0], 1.0, GREY, &title);
        for (age, report) in reports.iter().rev().enumerate() {
            let (left, mut top) = (20.0 + WIDTH - BAR * (age + 1) as f32, bottom);
            for part in &PARTS {
                let height = millis(part, report) / range * HEIGHT;
                top -= height;
                self.fill([left, top, BAR - 1.0, height], part.1);
            }
        }
        for (index, (name, colour, _)) in PARTS.into_iter().enumerate() {
            let top = bottom - 10.0 - index as f32 * 18.0;
            self.fill([WIDTH + 34.0, top - 1.0, 10.0, 10.0], colour);
            self.text([WIDTH + 52.0, top], 1.0, WHITE, name);
        }
    }

    /// The patch at the left edge that a latency analyser or a camera watches.
    pub fn flash(&mut self, lit: bool) {
        self.fill(
            [0.0, self.size[1] / 2.0 - 40.0, 60.0, 80.0],
            if lit { WHITE } else { BLACK },
        );
        self.text([10.0, self.size[1] / 2.0 - 4.0], 1.0, GREY, "flash");
    }

    /// The system's cursor stays visible: the gap between the two is the latency.
    pub fn crosshair(&mut self, cursor: [f32; 2]) {
        let [x, y] = cursor.map(|pixels| (pixels / self.scale).round());
        for (half, colour) in [(2.0, BLACK), (1.0, GREEN)] {
            let arm = 18.0 + half;
            self.fill([x - arm, y - half, arm * 2.0, half * 2.0], colour);
            self.fill([x - half, y - arm, half * 2.0, arm * 2.0], colour);
        }
    }
}
