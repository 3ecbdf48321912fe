//! A winit loop. It sleeps after each present and then returns to the event loop, so that input
//! which arrives during the sleep still reaches the frame that slept.
//!
//! With `--on-demand` it draws only after input, as an editor does. With
//! `--pre-present-notify` it calls that before each present.

#![forbid(unsafe_code)]

use std::sync::Arc;

use latency_examples::{Canvas, Game, has_flag, print_input_time, refresh_rate};
use wgpu_core_shim::{Frame, LowLatency, Mode};
use winit::application::ApplicationHandler;
use winit::event::{StartCause, WindowEvent};
use winit::event_loop::{ActiveEventLoop, EventLoop};
use winit::monitor::MonitorHandle;
use winit::window::{Window, WindowId};

fn main() -> anyhow::Result<()> {
    Ok(EventLoop::new()?.run_app(&mut App(None))?)
}

struct App(Option<Running>);

struct Running {
    window: Arc<Window>,
    monitor: Option<MonitorHandle>,
    canvas: Canvas,
    game: Game,
    latency: LowLatency,
    /// The frame that has slept and is collecting input.
    frame: Option<Frame>,
    on_demand: bool,
}

impl Running {
    fn new(event_loop: &ActiveEventLoop) -> Self {
        let (window, mut canvas) =
            Canvas::open(event_loop, "winit loop").expect("a window and a GPU");
        canvas.notifies = has_flag("--pre-present-notify");
        let latency = LowLatency::new(&canvas.queue);
        latency.set_mode(Mode::On);
        println!("{}", latency.status());
        Self {
            window,
            monitor: None,
            canvas,
            game: Game::default(),
            latency,
            frame: None,
            on_demand: has_flag("--on-demand"),
        }
    }

    fn redraw(&mut self) {
        // Only the very first frame has not slept yet.
        let mut frame = (self.frame.take()).unwrap_or_else(|| self.latency.begin_frame());
        print_input_time();
        if self.game.clicked {
            frame.trigger_flash();
        }
        let size = self.window.inner_size();
        let colour = self.game.simulate(size);

        let render = frame.begin_render();
        self.canvas.draw(size, colour);
        drop(render);

        // Wayland names the monitor only once the window has been shown, and with no event.
        let monitor = self.window.current_monitor();
        if monitor != self.monitor {
            self.latency.set_refresh_rate(refresh_rate(&self.window));
            self.monitor = monitor;
        }
        self.frame = Some(self.latency.begin_frame());
        if !self.on_demand {
            self.window.request_redraw();
        }
    }
}

impl ApplicationHandler for App {
    fn new_events(&mut self, _: &ActiveEventLoop, _: StartCause) {
        if let Some(running) = &mut self.0
            && running.on_demand
            && let Some(frame) = &mut running.frame
        {
            frame.resume();
        }
    }

    fn resumed(&mut self, event_loop: &ActiveEventLoop) {
        self.0.get_or_insert_with(|| Running::new(event_loop));
    }

    fn window_event(&mut self, event_loop: &ActiveEventLoop, _: WindowId, event: WindowEvent) {
        let Some(running) = &mut self.0 else { return };
        running.game.handle(&event);
        if running.game.over {
            event_loop.exit();
        } else if event == WindowEvent::RedrawRequested {
            running.redraw();
        } else {
            running.window.request_redraw();
        }
    }

    fn exiting(&mut self, _: &ActiveEventLoop) {
        if let Some(running) = self.0.take() {
            println!("{}", running.latency.summary());
        }
    }
}
