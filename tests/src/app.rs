//! A device, its windows and a frame loop, on whichever major the parent module names `wgpu`.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use latency_rig::VirtualWindow;
use wgpu_core_shim::{LowLatency, Mode};

use super::gpu::{Gpu, instance};
use super::wgpu;

impl Gpu {
    /// A Vulkan device.
    pub fn open() -> Self {
        Self::on(instance(wgpu::Backends::VULKAN))
    }

    /// Counts wgpu's errors from now on, where they would have panicked.
    pub fn count_errors(&self) -> impl Fn() -> usize + use<> {
        let errors = Arc::new(AtomicUsize::new(0));
        let counter = Arc::clone(&errors);
        self.device.on_uncaptured_error(Arc::new(move |_| {
            counter.fetch_add(1, Ordering::SeqCst);
        }));
        move || errors.load(Ordering::SeqCst)
    }

    /// A small buffer that can be written and mapped.
    pub fn buffer(&self) -> wgpu::Buffer {
        self.device.create_buffer(&wgpu::BufferDescriptor {
            label: None,
            size: 16,
            usage: wgpu::BufferUsages::COPY_DST | wgpu::BufferUsages::MAP_READ,
            mapped_at_creation: false,
        })
    }

    /// A command buffer that does nothing.
    pub fn work(&self) -> wgpu::CommandBuffer {
        (self.device.create_command_encoder(&Default::default())).finish()
    }

    /// Makes one submit.
    pub fn submit(&self) {
        self.queue.submit([self.work()]);
    }

    /// Maps a buffer that has a write pending, for which wgpu 30 and 31 make a submit of their own.
    pub fn housekeep(&self) {
        let buffer = self.buffer();
        self.queue.write_buffer(&buffer, 0, &[1; 16]);
        buffer.map_async(wgpu::MapMode::Read, .., |_| {});
    }

    /// Maps `buffer` once the GPU is through, and copies it.
    pub fn read(&self, buffer: &wgpu::Buffer) -> Vec<u8> {
        self.submit();
        buffer.map_async(wgpu::MapMode::Read, .., |mapped| mapped.expect("it maps"));
        self.finish();
        super::mapped(buffer).to_vec()
    }

    /// Opens and configures a window on the virtual display.
    pub fn window(&self, mode: wgpu::PresentMode) -> Window {
        let surface = self.instance.create_surface(VirtualWindow::new());
        let surface = surface.expect("the layer makes a surface");
        let config = surface.get_default_config(&self.adapter, 16, 16);
        let mut config = config.expect("the adapter can present");
        config.present_mode = mode;
        surface.configure(&self.device, &config);
        Window {
            surface,
            config,
            gpu: self.clone(),
        }
    }
}

/// A configured surface.
pub struct Window {
    /// The surface.
    pub surface: wgpu::Surface<'static>,
    /// What the next resize starts from.
    pub config: wgpu::SurfaceConfiguration,
    /// Its device.
    pub gpu: Gpu,
}

impl Window {
    /// Gives it a new swapchain of another width.
    pub fn resize(&mut self) {
        self.config.width = 16 + (self.config.width + 1) % 16;
        self.surface.configure(&self.gpu.device, &self.config);
    }

    /// The next image, unless wgpu has none to give.
    pub fn acquire(&self) -> Option<wgpu::SurfaceTexture> {
        match self.surface.get_current_texture() {
            wgpu::CurrentSurfaceTexture::Success(image)
            | wgpu::CurrentSurfaceTexture::Suboptimal(image) => Some(image),
            _ => None,
        }
    }

    /// Clears `image` in one submit, and presents it.
    pub fn show(&self, image: wgpu::SurfaceTexture) {
        let view = image.texture.create_view(&Default::default());
        let mut encoder = self.gpu.device.create_command_encoder(&Default::default());
        encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            color_attachments: &[Some(wgpu::RenderPassColorAttachment {
                view: &view,
                depth_slice: None,
                resolve_target: None,
                ops: wgpu::Operations::default(),
            })],
            ..Default::default()
        });
        self.gpu.queue.submit([encoder.finish()]);
        super::present(&self.gpu.queue, image);
    }

    /// Acquires an image, which there must be, and shows it.
    pub fn draw(&self) {
        self.show(self.acquire().expect("the window has an image"));
    }
}

/// One window, with low latency on.
#[allow(missing_docs, reason = "the types say it")]
pub struct App {
    pub window: Window,
    pub gpu: Gpu,
    pub latency: LowLatency,
}

impl App {
    /// With no vsync.
    pub fn open() -> Self {
        Self::on(Gpu::open(), wgpu::PresentMode::Immediate)
    }

    /// With vsync.
    pub fn with_vsync() -> Self {
        Self::on(Gpu::open(), wgpu::PresentMode::Fifo)
    }

    /// On a given device.
    pub fn on(gpu: Gpu, mode: wgpu::PresentMode) -> Self {
        let latency = LowLatency::new(&gpu.queue);
        latency.set_mode(Mode::On);
        Self {
            window: gpu.window(mode),
            gpu,
            latency,
        }
    }

    /// Runs one frame, and returns its id.
    pub fn frame(&self) -> u64 {
        let render = self.latency.begin_frame().begin_render();
        self.window.draw();
        render.id().get()
    }

    /// Runs that many frames.
    pub fn frames(&self, count: usize) {
        for _ in 0..count {
            self.frame();
        }
    }

    /// Runs frames until a new one's flip has been timed.
    pub fn run_until_a_flip(&self) {
        let first = self.frame();
        crate::process::eventually("a flip is timed", || {
            self.frame();
            (self.latency.reports().iter()).any(|it| it.id.get() >= first && it.flip.is_some())
        });
    }

    /// Runs one frame of an application that lives with errors, and says whether it had an image.
    pub fn try_frame(&self) -> bool {
        let _render = self.latency.begin_frame().begin_render();
        (self.window.acquire().map(|image| self.window.show(image))).is_some()
    }
}
