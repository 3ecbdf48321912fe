//! A pipelined engine: the main thread simulates one frame while a render thread draws the one
//! before. The `Frame` travels with the data that it describes.

#![forbid(unsafe_code)]

use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use latency_examples::{Canvas, Game};
use wgpu_core_shim::{Frame, LowLatency, Mode};
use winit::application::ApplicationHandler;
use winit::dpi::PhysicalSize;
use winit::event::WindowEvent;
use winit::event_loop::{ActiveEventLoop, EventLoop};
use winit::window::{Window, WindowId};

/// A render thread that stalls for longer loses a frame, so that the window keeps answering.
const PATIENCE: Duration = Duration::from_secs(1);

fn main() -> anyhow::Result<()> {
    Ok(EventLoop::new()?.run_app(&mut App(None))?)
}

/// What the simulation hands to the render thread.
struct Scene {
    frame: Frame,
    size: PhysicalSize<u32>,
    colour: wgpu::Color,
}

fn render_thread(mut canvas: Canvas, ready: Sender<()>, scenes: Receiver<Scene>) {
    while ready.send(()).is_ok() {
        let Ok(scene) = scenes.recv() else { break };
        let render = scene.frame.begin_render();
        canvas.draw(scene.size, scene.colour);
        drop(render);
    }
}

struct App(Option<Running>);

struct Running {
    window: Arc<Window>,
    game: Game,
    latency: LowLatency,
    /// The frame that has slept and is collecting input.
    frame: Option<Frame>,
    scenes: Sender<Scene>,
    renderer_ready: Receiver<()>,
    renderer: JoinHandle<()>,
}

impl Running {
    fn new(event_loop: &ActiveEventLoop) -> Self {
        let (window, canvas) = Canvas::open(event_loop, "pipelined").expect("a window and a GPU");
        let latency = LowLatency::new(&canvas.queue);
        latency.set_mode(Mode::On);
        println!("{}", latency.status());
        let (scenes, inbox) = mpsc::channel();
        let (ready, renderer_ready) = mpsc::channel();
        Self {
            window,
            game: Game::default(),
            latency,
            frame: None,
            scenes,
            renderer_ready,
            renderer: thread::spawn(move || render_thread(canvas, ready, inbox)),
        }
    }

    fn simulate(&mut self) {
        let mut frame = (self.frame.take()).unwrap_or_else(|| self.latency.begin_frame());
        if self.game.clicked {
            frame.trigger_flash();
        }
        let size = self.window.inner_size();
        let colour = self.game.simulate(size);
        // Before the wait below, which would otherwise count as work that no sleep can remove.
        frame.end_simulation();

        let scene = Scene {
            frame,
            size,
            colour,
        };
        match self.renderer_ready.recv_timeout(PATIENCE) {
            Ok(()) => self.game.over |= self.scenes.send(scene).is_err(),
            Err(RecvTimeoutError::Timeout) => drop(scene),
            Err(RecvTimeoutError::Disconnected) => self.game.over = true,
        }

        // This sleep overlaps the drawing of the frame that was just handed over.
        self.frame = Some(self.latency.begin_frame());
        self.window.request_redraw();
    }
}

impl ApplicationHandler for App {
    fn resumed(&mut self, event_loop: &ActiveEventLoop) {
        self.0.get_or_insert_with(|| Running::new(event_loop));
    }

    fn window_event(&mut self, event_loop: &ActiveEventLoop, _: WindowId, event: WindowEvent) {
        let Some(running) = &mut self.0 else { return };
        running.game.handle(&event);
        if running.game.over {
            event_loop.exit();
        } else if event == WindowEvent::RedrawRequested {
            running.simulate();
        }
    }

    fn exiting(&mut self, _: &ActiveEventLoop) {
        if let Some(running) = self.0.take() {
            println!("{}", running.latency.summary());
            drop(running.scenes);
            running.renderer.join().expect("the render thread panicked");
        }
    }
}
