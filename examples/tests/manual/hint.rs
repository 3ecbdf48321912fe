//! The manual's way to pass the refresh rate on, under a real Wayland compositor.

use std::sync::Arc;

use latency_examples::Canvas;
use wgpu_core_shim::{LowLatency, RefreshSource};
use winit::application::ApplicationHandler;
use winit::event::WindowEvent;
use winit::event_loop::{ActiveEventLoop, EventLoop};
use winit::monitor::MonitorHandle;
use winit::platform::wayland::EventLoopBuilderExtWayland;
use winit::window::{Window, WindowId};

fn follow_monitor(latency: &LowLatency, window: &Window, known: &mut Option<MonitorHandle>) {
    let monitor = window.current_monitor();
    if monitor != *known {
        let millihertz = monitor.as_ref().and_then(|it| it.refresh_rate_millihertz());
        latency.set_refresh_rate(millihertz.map(|rate| f64::from(rate) / 1e3));
        *known = monitor;
    }
}

#[derive(Default)]
struct App {
    open: Option<(Arc<Window>, Canvas, LowLatency)>,
    monitor: Option<MonitorHandle>,
    /// The hint that the pacer had in each frame.
    hints: Vec<Option<f64>>,
}

impl ApplicationHandler for App {
    fn resumed(&mut self, event_loop: &ActiveEventLoop) {
        let (window, canvas) = Canvas::open(event_loop, "hint").unwrap();
        let latency = LowLatency::new(&canvas.queue);
        self.open = Some((window, canvas, latency));
    }

    fn window_event(&mut self, event_loop: &ActiveEventLoop, _: WindowId, event: WindowEvent) {
        let (Some((window, canvas, latency)), WindowEvent::RedrawRequested) =
            (&mut self.open, event)
        else {
            return;
        };
        let frame = latency.begin_frame();
        follow_monitor(latency, window, &mut self.monitor);
        let summary = latency.summary();
        let is_hint = summary.refresh_source == Some(RefreshSource::Application);
        self.hints.push(summary.refresh_rate.filter(|_| is_hint));
        let _render = frame.begin_render();
        canvas.draw(window.inner_size(), wgpu::Color::BLACK);
        match is_hint || self.hints.len() == 100 {
            true => event_loop.exit(),
            false => window.request_redraw(),
        }
    }

    fn exiting(&mut self, _: &ActiveEventLoop) {
        (self.open, self.monitor) = (None, None);
    }
}

#[test]
fn the_hint_is_missing_at_first_on_wayland_and_comes_once_the_window_is_shown() {
    super::weston::run_there(|| {
        let event_loop = EventLoop::builder().with_any_thread(true).build().unwrap();
        let mut app = App::default();
        event_loop.run_app(&mut app).unwrap();
        assert_eq!(app.hints[0], None);
        assert_eq!(app.hints.pop().flatten().map(f64::round), Some(60.0));
    });
}
