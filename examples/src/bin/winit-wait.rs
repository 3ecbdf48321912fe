//! A winit loop that never blocks. It asks for a frame without sleeping, and lets the event loop wait
//! until the frame's time. Events are handled at once, also under a frame limit of 5 fps.

#![forbid(unsafe_code)]

use std::sync::Arc;

use latency_examples::{Canvas, Game, refresh_rate};
use wgpu_core_shim::{LowLatency, Mode};
use winit::application::ApplicationHandler;
use winit::event::WindowEvent;
use winit::event_loop::{ActiveEventLoop, ControlFlow, EventLoop};
use winit::window::{Window, WindowId};

fn main() -> anyhow::Result<()> {
    Ok(EventLoop::new()?.run_app(&mut App(None))?)
}

struct App(Option<Running>);

struct Running {
    window: Arc<Window>,
    canvas: Canvas,
    game: Game,
    latency: LowLatency,
}

impl ApplicationHandler for App {
    fn resumed(&mut self, event_loop: &ActiveEventLoop) {
        self.0.get_or_insert_with(|| {
            let (window, canvas) =
                Canvas::open(event_loop, "winit wait").expect("a window and a GPU");
            let latency = LowLatency::new(&canvas.queue);
            latency.set_mode(Mode::On);
            latency.set_refresh_rate(refresh_rate(&window));
            println!("{}", latency.status());
            Running {
                window,
                canvas,
                game: Game::default(),
                latency,
            }
        });
    }

    fn window_event(&mut self, event_loop: &ActiveEventLoop, _: WindowId, event: WindowEvent) {
        let Some(running) = &mut self.0 else { return };
        running.game.handle(&event);
        if running.game.over {
            event_loop.exit();
        } else if let WindowEvent::Moved(_) = event {
            (running.latency).set_refresh_rate(refresh_rate(&running.window));
        }
    }

    /// Winit has just handed over all the input that there is.
    fn about_to_wait(&mut self, event_loop: &ActiveEventLoop) {
        let Some(running) = &mut self.0 else { return };
        event_loop.set_control_flow(match running.latency.try_begin_frame() {
            Ok(frame) => {
                let size = running.window.inner_size();
                let colour = running.game.simulate(size);
                let _render = frame.begin_render();
                running.canvas.draw(size, colour);
                ControlFlow::Poll
            }
            Err(later) => ControlFlow::WaitUntil(later),
        });
    }

    fn exiting(&mut self, _: &ActiveEventLoop) {
        if let Some(running) = self.0.take() {
            println!("{}", running.latency.summary());
        }
    }
}
