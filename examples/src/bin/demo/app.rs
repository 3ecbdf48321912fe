//! The window, its input, and the frame loop.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use wgpu_core_shim::{Backend, Frame, FrameReport, LowLatency, Mode, frame_limit_below};
use winit::application::ApplicationHandler;
use winit::dpi::LogicalSize;
use winit::event::{ElementState, MouseButton, WindowEvent};
use winit::event_loop::{ActiveEventLoop, EventLoop};
use winit::keyboard::{KeyCode, PhysicalKey};
use winit::window::{Window, WindowId};

use crate::hud::Hud;
use crate::renderer::Renderer;
use crate::screen::Screen;

const FLASH: Duration = Duration::from_millis(120);
const KEYS: &str =
    "1 off  2 on  3 boost  B back end  V vsync  L limit  D delta  Up/Down load  click flash";

#[derive(Default)]
struct App {
    demo: Option<Demo>,
    error: Option<anyhow::Error>,
}

struct Demo {
    window: Arc<Window>,
    screen: Screen,
    renderer: Renderer,
    latency: LowLatency,
    /// The frame that the input now arriving belongs to.
    frame: Option<Frame>,
    /// The game's time, whether it steps by the frames' delta, and the clock at its last step.
    time: Duration,
    steps_by_delta: bool,
    stepped: Instant,
    clicked: Option<Instant>,
    cursor: [f32; 2],
    backend: Option<Backend>,
    /// Samples for each pixel.
    load: u32,
}

pub fn run(event_loop: EventLoop<()>) -> Result<()> {
    let mut app = App::default();
    event_loop.run_app(&mut app)?;
    app.error.map_or(Ok(()), Err)
}

fn refresh_rate(window: &Window) -> Option<f64> {
    let millihertz = window.current_monitor()?.refresh_rate_millihertz()?;
    Some(f64::from(millihertz) / 1e3)
}

/// The mean size of the error, for a game that steps by the delta or by its clock. Reports hold the
/// first. The second differs from it by as much as the two steps do.
fn animation_error_ms(reports: &[FrameReport], by_delta: bool) -> Option<f64> {
    let error = |report: &FrameReport| {
        let step = if by_delta {
            report.delta?
        } else {
            report.interval?
        };
        let longer_by = step.as_secs_f64() - report.delta?.as_secs_f64();
        Some((report.animation_error_ms? + longer_by * 1e3).abs())
    };
    let errors = Vec::from_iter(reports.iter().filter_map(error));
    (!errors.is_empty()).then(|| errors.iter().sum::<f64>() / errors.len() as f64)
}

impl ApplicationHandler for App {
    fn resumed(&mut self, event_loop: &ActiveEventLoop) {
        match Demo::new(event_loop) {
            Ok(demo) => self.demo = Some(demo),
            Err(error) => {
                self.error = Some(error);
                event_loop.exit();
            }
        }
    }

    fn window_event(&mut self, event_loop: &ActiveEventLoop, _: WindowId, event: WindowEvent) {
        let Some(demo) = &mut self.demo else { return };
        match event {
            WindowEvent::CloseRequested => event_loop.exit(),
            WindowEvent::Resized(size) => demo.screen.resize(size.into()),
            WindowEvent::Moved(_) => demo.latency.set_refresh_rate(refresh_rate(&demo.window)),
            WindowEvent::CursorMoved { position, .. } => demo.cursor = position.into(),
            WindowEvent::MouseInput {
                state: ElementState::Pressed,
                button: MouseButton::Left,
                ..
            } => demo.click(),
            WindowEvent::KeyboardInput { event, .. } if event.state.is_pressed() => {
                match event.physical_key {
                    PhysicalKey::Code(KeyCode::Escape) => event_loop.exit(),
                    PhysicalKey::Code(key) => demo.press(key),
                    PhysicalKey::Unidentified(_) => {}
                }
            }
            WindowEvent::RedrawRequested => demo.redraw(),
            _ => {}
        }
    }

    fn exiting(&mut self, _: &ActiveEventLoop) {
        self.demo = None;
    }
}

impl Demo {
    fn new(event_loop: &ActiveEventLoop) -> Result<Self> {
        let attributes = Window::default_attributes()
            .with_title("Low latency for wgpu")
            .with_inner_size(LogicalSize::new(960, 540));
        let window = Arc::new(event_loop.create_window(attributes)?);
        let (screen, renderer) = Screen::open(&window, event_loop.owned_display_handle())?;
        let latency = LowLatency::new(&renderer.queue);
        latency.set_mode(Mode::On);
        latency.set_refresh_rate(refresh_rate(&window));
        let (name, api) = (&renderer.adapter.name, renderer.adapter.backend);
        println!("{name} ({api})\n{}", latency.status());
        let is_cpu = renderer.adapter.device_type == wgpu::DeviceType::Cpu;
        Ok(Self {
            cursor: screen.size().map(|side| side / 2.0),
            load: if is_cpu { 1 } else { 48 },
            window,
            screen,
            renderer,
            latency,
            frame: None,
            time: Duration::ZERO,
            steps_by_delta: true,
            stepped: Instant::now(),
            clicked: None,
            backend: None,
        })
    }

    fn click(&mut self) {
        self.clicked = Some(Instant::now());
        if let Some(frame) = &mut self.frame {
            frame.trigger_flash();
        }
    }

    fn press(&mut self, key: KeyCode) {
        match key {
            KeyCode::Digit1 => self.latency.set_mode(Mode::Off),
            KeyCode::Digit2 => self.latency.set_mode(Mode::On),
            KeyCode::Digit3 => self.latency.set_mode(Mode::Boost),
            KeyCode::KeyB => {
                self.backend = self.backend.xor(Some(Backend::Software));
                self.latency.set_backend(self.backend);
            }
            KeyCode::KeyD => self.steps_by_delta = !self.steps_by_delta,
            KeyCode::KeyV => self.screen.set_vsync(!self.screen.vsync()),
            KeyCode::KeyL => {
                let limit = frame_limit_below(refresh_rate(&self.window).unwrap_or(60.0));
                let limited = self.latency.status().frame_limit.is_some();
                self.latency.set_frame_limit(limit.filter(|_| !limited));
            }
            KeyCode::ArrowUp => self.load = (self.load + self.load.div_ceil(4)).min(2000),
            KeyCode::ArrowDown => self.load = (self.load - self.load.div_ceil(5)).max(1),
            _ => {}
        }
    }

    fn redraw(&mut self) {
        let now = Instant::now();
        let by_clock = now - std::mem::replace(&mut self.stepped, now);
        let frame = self.frame.as_ref().filter(|_| self.steps_by_delta);
        self.time += frame.map_or(by_clock, Frame::delta);
        let render = self.frame.take().map(Frame::begin_render);
        let hud = self.hud();
        if let Some(image) = self.screen.acquire() {
            (self.renderer).draw(&image.texture, self.time, self.load, hud.rectangles());
            self.renderer.queue.present(image);
        }
        drop(render);
        // Sleep now, so that the event loop collects the next frame's input afterwards.
        self.frame = Some(self.latency.begin_frame());
        self.window.request_redraw();
    }

    fn hud(&self) -> Hud {
        let status = self.latency.status();
        let backend = status
            .backend
            .map_or_else(|| "inert".into(), |backend| backend.to_string());
        let reason = status
            .reason
            .map(|reason| format!(" ({reason})"))
            .unwrap_or_default();
        let limit = status
            .frame_limit
            .map(|limit| format!("{:.0} fps", 1.0 / limit.as_secs_f64()));
        let (limit, vsync) = (
            limit.unwrap_or("none".into()),
            if self.screen.vsync() { "on" } else { "off" },
        );
        let mut hud = Hud::new(self.screen.size(), self.window.scale_factor());
        hud.panel(
            &format!("Low latency {}", status.mode),
            &[
                &format!("{backend}{reason}"),
                &format!(
                    "{} ({}), load {}, vsync {vsync}, limit {limit}",
                    self.renderer.adapter.name, self.renderer.adapter.backend, self.load
                ),
                KEYS,
            ],
        );
        let source = if self.steps_by_delta {
            "Frame::delta"
        } else {
            "the clock"
        };
        let error = animation_error_ms(&self.latency.reports(), self.steps_by_delta);
        let error = error.map_or(String::new(), |ms| format!(", animation error {ms:.2} ms"));
        hud.runner(self.time, &format!("stepped by {source}{error}"));
        hud.graph(&self.latency);
        hud.flash(
            self.clicked
                .is_some_and(|clicked| clicked.elapsed() < FLASH),
        );
        hud.crosshair(self.cursor);
        hud
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_late_start_is_an_error_only_for_the_game_that_steps_by_its_clock() {
        // The flips are 16 ms apart, and so are the deltas but for the last, which is 1 ms over.
        let reports = [(20, 16), (12, 16), (16, 17)].map(|(interval, delta)| {
            let mut report = FrameReport::default();
            report.interval = Some(Duration::from_millis(interval));
            report.delta = Some(Duration::from_millis(delta));
            report.animation_error_ms = Some(delta as f64 - 16.0);
            report
        });
        let total = |by_delta| (animation_error_ms(&reports, by_delta).unwrap() * 3.0).round();
        assert_eq!((total(true), total(false)), (1.0, 8.0));
        assert_eq!(animation_error_ms(&[FrameReport::default()], true), None);
    }
}
