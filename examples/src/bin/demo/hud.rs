//! The overlay, built from rectangles.

use std::time::Duration;

use wgpu_core_shim::{LowLatency, Overlay};

/// Left, top, width and height in pixels, then linear RGBA.
pub type Rectangle = [[f32; 4]; 2];
type Colour = [f32; 4];

const WHITE: Colour = [1.0; 4];
const GREY: Colour = [0.55, 0.55, 0.55, 1.0];
const BLACK: Colour = [0.0, 0.0, 0.0, 1.0];
const SHADE: Colour = [0.0, 0.0, 0.0, 0.92];
const GREEN: Colour = [0.2, 1.0, 0.2, 1.0];

/// Sizes are in font pixels, which are a whole number of screen pixels.
pub struct Hud {
    overlay: Overlay,
    size: [f32; 2],
    scale: f32,
}

impl Hud {
    pub fn new(size: [f32; 2], scale_factor: f64) -> Self {
        let scale = scale_factor.round().max(1.0) as f32;
        Self {
            overlay: Overlay::new(scale),
            size: size.map(|side| side / scale),
            scale,
        }
    }

    pub fn rectangles(&self) -> &[Rectangle] {
        self.overlay.rectangles()
    }

    pub fn panel(&mut self, title: &str, lines: &[&str]) {
        let longest = lines.iter().map(|line| line.len()).max().unwrap_or(0) as f32;
        self.overlay.fill(
            [
                10.0,
                10.0,
                longest * 8.0 + 20.0,
                42.0 + lines.len() as f32 * 15.0,
            ],
            SHADE,
        );
        self.overlay.text([20.0, 20.0], 2.0, WHITE, title);
        for (index, line) in lines.iter().enumerate() {
            let colour = if index == 0 { WHITE } else { GREY };
            self.overlay
                .text([20.0, 46.0 + index as f32 * 15.0], 1.0, colour, line);
        }
    }

    /// A block that crosses the window once a second. The eye follows it, and sees any judder.
    pub fn runner(&mut self, time: Duration, label: &str) {
        let (width, top) = (self.size[0], 130.0);
        self.overlay.fill([0.0, top, width, 60.0], SHADE);
        self.overlay.text([20.0, top + 4.0], 1.0, GREY, label);
        let left = time.as_secs_f64().fract() as f32 * width;
        self.overlay.fill([left, top + 18.0, 16.0, 38.0], WHITE);
    }

    pub fn graph(&mut self, latency: &LowLatency) {
        let top = self.size[1] - Overlay::GRAPH_SIZE[1] - 10.0;
        self.overlay.graph([10.0, top], latency);
    }

    /// The patch at the left edge that a latency analyser or a camera watches.
    pub fn flash(&mut self, lit: bool) {
        self.overlay.fill(
            [0.0, self.size[1] / 2.0 - 40.0, 60.0, 80.0],
            if lit { WHITE } else { BLACK },
        );
        self.overlay
            .text([10.0, self.size[1] / 2.0 - 4.0], 1.0, GREY, "flash");
    }

    /// The system's cursor stays visible: the gap between the two is the latency.
    pub fn crosshair(&mut self, cursor: [f32; 2]) {
        let [x, y] = cursor.map(|pixels| (pixels / self.scale).round());
        for (half, colour) in [(2.0, BLACK), (1.0, GREEN)] {
            let arm = 18.0 + half;
            self.overlay
                .fill([x - arm, y - half, arm * 2.0, half * 2.0], colour);
            self.overlay
                .fill([x - half, y - arm, half * 2.0, arm * 2.0], colour);
        }
    }
}
