//! Draws some hundred frames under vsync, and prints what the library foresaw and what it measured:
//! one name and one figure on each line. `WGPU_LOW_LATENCY=off` gives the same with no pacing.
//!
//! With `--uneven`, every other frame has 6 ms more CPU work.

#![forbid(unsafe_code)]

use std::collections::HashMap;
use std::time::{Duration, Instant};

use anyhow::Result;
use latency_examples::Canvas;
use wgpu_core_shim::{FrameReport, LowLatency, Mode};
use winit::application::ApplicationHandler;
use winit::event::WindowEvent;
use winit::event_loop::{ActiveEventLoop, EventLoop};
use winit::window::{Window, WindowId};

const FRAMES: u64 = 720;
const WARM_UP: usize = 240;

fn main() -> Result<()> {
    let mut app = App(Ok(()));
    EventLoop::new()?.run_app(&mut app)?;
    app.0
}

fn run(window: &Window, mut canvas: Canvas) {
    let latency = LowLatency::new(&canvas.queue);
    latency.set_mode(Mode::On);
    let is_uneven = std::env::args().any(|argument| argument == "--uneven");
    let (mut reports, mut expected) = (Vec::<FrameReport>::new(), HashMap::new());
    for count in 0..FRAMES {
        let frame = latency.begin_frame();
        expected.insert(frame.id(), (frame.delta(), frame.display_time()));
        let work = Duration::from_millis(2 + 6 * u64::from(is_uneven) * (count % 2));
        let start = Instant::now();
        while start.elapsed() < work {
            std::hint::spin_loop();
        }
        let _render = frame.begin_render();
        canvas.draw(window.inner_size(), wgpu::Color::BLUE);
        let seen = reports.last().map(|report| report.id).unwrap_or_default();
        reports.extend(latency.reports_after(seen));
    }
    print(&latency, &reports, &expected);
}

fn print(
    latency: &LowLatency,
    all: &[FrameReport],
    expected: &HashMap<wgpu_core_shim::FrameId, (Duration, Instant)>,
) {
    let (summary, reports) = (latency.summary(), &all[WARM_UP.min(all.len())..]);
    let millis = |time: Duration| time.as_secs_f64() * 1e3;
    let mean = |values: Vec<f64>| values.iter().sum::<f64>() / values.len() as f64;
    let share = |values: Vec<bool>| mean(values.into_iter().map(f64::from).collect());
    let period = 1e3 / summary.refresh_rate.unwrap_or(f64::NAN);
    let is_whole =
        |time: Duration| (millis(time) - period * (millis(time) / period).round()).abs() < 0.05;
    let flip = |report: &FrameReport| {
        report
            .flip
            .and(Some(latency.epoch() + report.start? + report.latency?))
    };
    let flips = Vec::from_iter(reports.iter().filter_map(flip));
    let intervals = || {
        reports
            .iter()
            .filter_map(|report| report.interval)
            .map(millis)
    };
    let usual = mean(intervals().collect());
    let errors = reports.iter().filter_map(|report| {
        let (shown, foreseen) = (flip(report)?, expected[&report.id].1);
        Some(millis(shown.max(foreseen) - shown.min(foreseen)))
    });
    println!("status {}", latency.status());
    println!("clock {:?}", latency.capabilities().display_clock);
    println!("refresh_source {:?}", summary.refresh_source);
    println!(
        "reports_in_order {}",
        all.is_sorted_by_key(|report| report.id)
    );
    for (name, figure) in [
        ("reports", reports.len() as f64),
        ("flips", flips.len() as f64),
        ("refresh_rate", 1e3 / period),
        ("frame_rate", 1e3 / usual),
        (
            "latency",
            mean(
                reports
                    .iter()
                    .filter_map(|r| r.latency)
                    .map(millis)
                    .collect(),
            ),
        ),
        (
            "stutters",
            reports
                .iter()
                .filter_map(|r| r.stutters)
                .sum::<u32>()
                .into(),
        ),
        (
            "uneven_starts",
            share(intervals().map(|time| (time - usual).abs() > 2.0).collect()),
        ),
        (
            "whole_flips",
            share(
                flips
                    .windows(2)
                    .map(|pair| is_whole(pair[1] - pair[0]))
                    .collect(),
            ),
        ),
        (
            "whole_steps",
            share(
                reports
                    .iter()
                    .map(|r| is_whole(expected[&r.id].0))
                    .collect(),
            ),
        ),
        (
            "flips_foreseen",
            share(errors.map(|error| error < 1.0).collect()),
        ),
    ] {
        println!("{name} {figure:.4}");
    }
}

struct App(Result<()>);

impl ApplicationHandler for App {
    fn resumed(&mut self, event_loop: &ActiveEventLoop) {
        let opened = Canvas::open(event_loop, "frame times");
        self.0 = opened.map(|(window, canvas)| run(&window, canvas));
        event_loop.exit();
    }

    fn window_event(&mut self, _: &ActiveEventLoop, _: WindowId, _: WindowEvent) {}
}
