//! Keeps a window open while a measurement runs on another thread.

use std::sync::{Arc, mpsc};
use std::thread::JoinHandle;

use anyhow::{Context, Result, anyhow};
use winit::application::ApplicationHandler;
use winit::event::WindowEvent;
use winit::event_loop::{ActiveEventLoop, EventLoop, EventLoopProxy};
use winit::raw_window_handle::{HasDisplayHandle, RawDisplayHandle};
use winit::window::WindowId;

/// A real window, for use from any thread.
#[derive(Clone)]
pub struct Window {
    /// The window system and the refresh rate.
    pub(crate) description: String,
    window: Arc<winit::window::Window>,
    display: winit::event_loop::OwnedDisplayHandle,
    main_thread: EventLoopProxy<Message>,
}

enum Message {
    Run(Box<dyn FnOnce() + Send>),
    Done,
}

impl Window {
    pub(crate) fn size(&self) -> (u32, u32) {
        self.window.inner_size().into()
    }

    /// GL must know the display from the start.
    pub(crate) fn instance_descriptor(&self) -> wgpu::InstanceDescriptor {
        wgpu::InstanceDescriptor::new_with_display_handle(Box::new(self.display.clone()))
    }

    /// Windows and macOS give a window's handle to the thread that made it, and to no other.
    pub(crate) fn surface(&self, instance: &wgpu::Instance) -> Result<wgpu::Surface<'static>> {
        let (give, take) = mpsc::channel();
        let (instance, window) = (instance.clone(), Arc::clone(&self.window));
        let create = move || drop(give.send(instance.create_surface(window)));
        // If that fails, `give` is dropped.
        let _ = self.main_thread.send_event(Message::Run(Box::new(create)));
        Ok(take.recv().context(CLOSED)??)
    }
}

fn describe(event_loop: &ActiveEventLoop, window: &winit::window::Window) -> String {
    let has_wayland = std::env::var_os("WAYLAND_DISPLAY").is_some_and(|name| !name.is_empty())
        || std::env::var_os("XDG_SESSION_TYPE").is_some_and(|kind| kind == "wayland");
    let system = match event_loop.display_handle().map(|handle| handle.as_raw()) {
        Ok(RawDisplayHandle::Wayland(_)) => "Wayland",
        Ok(RawDisplayHandle::Xlib(_) | RawDisplayHandle::Xcb(_)) if has_wayland => {
            "X11, in a Wayland session"
        }
        Ok(RawDisplayHandle::Xlib(_) | RawDisplayHandle::Xcb(_)) => "X11",
        Ok(RawDisplayHandle::Windows(_)) => "Windows",
        Ok(RawDisplayHandle::AppKit(_)) => "macOS",
        _ => "unknown",
    };
    // On Wayland a window is on no monitor until it has presented.
    let monitors = match window.current_monitor() {
        Some(monitor) => vec![monitor],
        None => event_loop.available_monitors().collect(),
    };
    let rates = monitors
        .iter()
        .filter_map(|monitor| monitor.refresh_rate_millihertz());
    let rates = Vec::from_iter(rates.map(|rate| format!("{:.2} Hz", f64::from(rate) / 1e3)));
    match rates.is_empty() {
        true => format!("{system}, refresh rate unknown"),
        false => format!("{system}, {}", rates.join(" or ")),
    }
}

const CLOSED: &str = "the window was closed";

/// The connection to the window system.
pub struct Desktop(EventLoop<Message>);

impl Desktop {
    pub fn connect() -> Result<Self> {
        Ok(Self(EventLoop::with_user_event().build()?))
    }

    /// Opens a window, and gives it to `work` on another thread.
    pub fn with_window(
        self,
        work: impl FnOnce(Window) -> Result<()> + Send + 'static,
    ) -> Result<()> {
        let mut host = Host {
            work: Some(work),
            proxy: self.0.create_proxy(),
            worker: None,
            result: Err(anyhow!(CLOSED)),
        };
        self.0.run_app(&mut host)?;
        host.result
    }
}

struct Host<Work> {
    work: Option<Work>,
    proxy: EventLoopProxy<Message>,
    worker: Option<JoinHandle<Result<()>>>,
    result: Result<()>,
}

/// Wakes the event loop when the work ends, also by a panic.
struct Done(EventLoopProxy<Message>);

impl Drop for Done {
    fn drop(&mut self) {
        // It fails only if the window was closed first.
        let _ = self.0.send_event(Message::Done);
    }
}

impl<Work: FnOnce(Window) -> Result<()> + Send + 'static> ApplicationHandler<Message>
    for Host<Work>
{
    fn resumed(&mut self, event_loop: &ActiveEventLoop) {
        let Some(work) = self.work.take() else { return };
        let attributes = winit::window::Window::default_attributes()
            .with_title("wgpu-latency is measuring: keep this window in front")
            .with_resizable(false);
        let window = event_loop.create_window(attributes).map(|window| Window {
            description: describe(event_loop, &window),
            window: Arc::new(window),
            display: event_loop.owned_display_handle(),
            main_thread: self.proxy.clone(),
        });
        let done = Done(self.proxy.clone());
        self.worker = Some(std::thread::spawn(move || {
            let _done = done;
            work(window?)
        }));
    }

    fn user_event(&mut self, event_loop: &ActiveEventLoop, message: Message) {
        if let Message::Run(call) = message {
            return call();
        }
        if let Some(worker) = self.worker.take() {
            self.result = (worker.join()).unwrap_or_else(|_| Err(anyhow!("the run panicked")));
        }
        event_loop.exit();
    }

    fn window_event(&mut self, event_loop: &ActiveEventLoop, _: WindowId, event: WindowEvent) {
        if event == WindowEvent::CloseRequested {
            event_loop.exit();
        }
    }
}
