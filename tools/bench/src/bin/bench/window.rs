//! Keeps a window open while the benchmark runs on another thread.

use std::sync::Arc;
use std::thread::JoinHandle;

use anyhow::{Context, Result, anyhow};
use winit::application::ApplicationHandler;
use winit::event::WindowEvent;
use winit::event_loop::{ActiveEventLoop, EventLoop, EventLoopProxy};
use winit::window::{Window, WindowId};

struct Host<Work> {
    work: Option<Work>,
    done: EventLoopProxy<()>,
    worker: Option<JoinHandle<Result<()>>>,
    result: Result<()>,
}

/// Wakes the event loop when the work ends, also by a panic.
struct Done(EventLoopProxy<()>);

impl Drop for Done {
    fn drop(&mut self) {
        // It fails only if the window was closed first.
        let _ = self.0.send_event(());
    }
}

pub fn with(work: impl FnOnce(Arc<Window>) -> Result<()> + Send + 'static) -> Result<()> {
    let event_loop = EventLoop::new().context("--window needs a display")?;
    let mut host = Host {
        work: Some(work),
        done: event_loop.create_proxy(),
        worker: None,
        result: Err(anyhow!("the window was closed")),
    };
    event_loop.run_app(&mut host)?;
    host.result
}

impl<Work: FnOnce(Arc<Window>) -> Result<()> + Send + 'static> ApplicationHandler for Host<Work> {
    fn resumed(&mut self, event_loop: &ActiveEventLoop) {
        let Some(work) = self.work.take() else { return };
        let done = Done(self.done.clone());
        let attributes = Window::default_attributes().with_title("Latency benchmark");
        let window = event_loop.create_window(attributes.with_resizable(false));
        self.worker = Some(std::thread::spawn(move || {
            let _done = done;
            work(Arc::new(window?))
        }));
    }

    fn user_event(&mut self, event_loop: &ActiveEventLoop, (): ()) {
        if let Some(worker) = self.worker.take() {
            self.result =
                (worker.join()).unwrap_or_else(|_| Err(anyhow!("the benchmark panicked")));
        }
        event_loop.exit();
    }

    fn window_event(&mut self, event_loop: &ActiveEventLoop, _: WindowId, event: WindowEvent) {
        if event == WindowEvent::CloseRequested {
            event_loop.exit();
        }
    }
}
