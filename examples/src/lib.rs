//! The ordinary wgpu set-up that the examples share. The examples are in `src/bin`:
//!
//! `cargo run -p latency-examples --bin winit-loop`

use std::sync::Arc;
use std::time::UNIX_EPOCH;

use anyhow::{Context, Result};
use winit::dpi::{PhysicalPosition, PhysicalSize};
use winit::event::{ElementState, MouseButton, WindowEvent};
use winit::event_loop::ActiveEventLoop;
use winit::keyboard::NamedKey;
use winit::window::{Window, WindowAttributes};

/// A window's device and surface. Nothing here knows of low latency.
pub struct Canvas {
    /// A device from an ordinary `request_device`.
    pub device: wgpu::Device,
    /// Its queue.
    pub queue: wgpu::Queue,
    /// The window's surface.
    pub surface: wgpu::Surface<'static>,
    /// Whether `draw` calls `pre_present_notify`. On Wayland, winit then holds the next
    /// `RedrawRequested` until the compositor asks for a frame.
    pub notifies: bool,
    window: Arc<Window>,
    config: wgpu::SurfaceConfiguration,
    outdated: bool,
}

impl Canvas {
    /// Opens a window, and a device that can draw to it.
    pub fn open(event_loop: &ActiveEventLoop, title: &str) -> Result<(Arc<Window>, Self)> {
        let attributes = Window::default_attributes()
            .with_title(title)
            .with_inner_size(PhysicalSize::new(480, 320));
        Self::open_with(event_loop, attributes, 3)
    }

    /// The same for a window of any kind, and a swapchain of so many images.
    pub fn open_with(
        event_loop: &ActiveEventLoop,
        attributes: WindowAttributes,
        images: u32,
    ) -> Result<(Arc<Window>, Self)> {
        let window = Arc::new(event_loop.create_window(attributes)?);
        let display = Box::new(event_loop.owned_display_handle());
        let instance = wgpu::Instance::new(
            wgpu::InstanceDescriptor::new_with_display_handle_from_env(display),
        );
        let surface = instance.create_surface(Arc::clone(&window))?;
        let adapter = pollster::block_on(instance.request_adapter(&wgpu::RequestAdapterOptions {
            compatible_surface: Some(&surface),
            ..Default::default()
        }))?;
        let (device, queue) = pollster::block_on(adapter.request_device(&Default::default()))?;
        let size = window.inner_size();
        let mut config = surface
            .get_default_config(&adapter, size.width.max(1), size.height.max(1))
            .context("the adapter cannot draw to this window")?;
        config.present_mode = wgpu::PresentMode::Fifo;
        config.desired_maximum_frame_latency = images - 1;
        surface.configure(&device, &config);
        let canvas = Self {
            device,
            queue,
            surface,
            notifies: false,
            window: Arc::clone(&window),
            config,
            outdated: false,
        };
        Ok((window, canvas))
    }

    /// Replaces FIFO with another mode, which the surface must have.
    pub fn set_present_mode(&mut self, mode: wgpu::PresentMode) {
        self.config.present_mode = mode;
        self.surface.configure(&self.device, &self.config);
    }

    /// The next image of a window that is now `size`, unless it has none to give.
    pub fn acquire(&mut self, size: PhysicalSize<u32>) -> Option<wgpu::SurfaceTexture> {
        use wgpu::CurrentSurfaceTexture::{Outdated, Suboptimal, Success};

        if size.width == 0 || size.height == 0 {
            return None;
        }
        if self.outdated || size != PhysicalSize::new(self.config.width, self.config.height) {
            (self.config.width, self.config.height) = size.into();
            self.surface.configure(&self.device, &self.config);
        }
        let image = self.surface.get_current_texture();
        self.outdated = matches!(image, Outdated | Suboptimal(_));
        match image {
            Success(image) | Suboptimal(image) => Some(image),
            _ => None,
        }
    }

    /// Commands that fill `image` with `colour`.
    pub fn fill(&self, image: &wgpu::SurfaceTexture, colour: wgpu::Color) -> wgpu::CommandBuffer {
        let mut encoder = self.device.create_command_encoder(&Default::default());
        encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            color_attachments: &[Some(wgpu::RenderPassColorAttachment {
                view: &image.texture.create_view(&Default::default()),
                depth_slice: None,
                resolve_target: None,
                ops: wgpu::Operations {
                    load: wgpu::LoadOp::Clear(colour),
                    store: wgpu::StoreOp::Store,
                },
            })],
            ..Default::default()
        });
        encoder.finish()
    }

    /// Acquires, fills, submits and presents.
    pub fn draw(&mut self, size: PhysicalSize<u32>, colour: wgpu::Color) {
        if let Some(image) = self.acquire(size) {
            self.queue.submit([self.fill(&image, colour)]);
            if self.notifies {
                self.window.pre_present_notify();
            }
            self.queue.present(image);
        }
    }
}

/// The refresh rate of the monitor that `window` is on, in hertz.
pub fn refresh_rate(window: &Window) -> Option<f64> {
    let millihertz = window.current_monitor()?.refresh_rate_millihertz()?;
    Some(f64::from(millihertz) / 1e3)
}

/// Whether the command line has `flag`.
pub fn has_flag(flag: &str) -> bool {
    std::env::args().any(|argument| argument == flag)
}

/// With `--print-input`, tells `cargo xtask bench --compositors` that a frame has read its input.
pub fn print_input_time() {
    if has_flag("--print-input") {
        let now = UNIX_EPOCH.elapsed().unwrap_or_default();
        println!("input {:.6}", now.as_secs_f64());
    }
}

/// The whole game: a colour that follows the mouse, and is white for one frame after a click.
#[derive(Default)]
pub struct Game {
    pointer: PhysicalPosition<f64>,
    /// Whether the next frame's input holds a left click.
    pub clicked: bool,
    /// Whether the player has pressed Escape or closed the window.
    pub over: bool,
}

impl Game {
    /// Takes note of input.
    pub fn handle(&mut self, event: &WindowEvent) {
        match event {
            WindowEvent::CursorMoved { position, .. } => self.pointer = *position,
            WindowEvent::MouseInput {
                state: ElementState::Pressed,
                button: MouseButton::Left,
                ..
            } => self.clicked = true,
            WindowEvent::KeyboardInput { event, .. } => {
                self.over |= event.logical_key == NamedKey::Escape;
            }
            WindowEvent::CloseRequested => self.over = true,
            _ => {}
        }
    }

    /// Uses up the input, and returns what to draw.
    pub fn simulate(&mut self, size: PhysicalSize<u32>) -> wgpu::Color {
        if std::mem::take(&mut self.clicked) {
            return wgpu::Color::WHITE;
        }
        wgpu::Color {
            r: self.pointer.x / f64::from(size.width.max(1)),
            g: self.pointer.y / f64::from(size.height.max(1)),
            b: 0.3,
            a: 1.0,
        }
    }
}
