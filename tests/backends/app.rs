//! A device and its windows, on the back end that `WGPU_BACKEND` names and on whichever major the
//! parent module calls `wgpu`. It uses no shader, since DX12 under Wine can compile none.

use std::sync::Arc;

use winit::event_loop::EventLoop;

pub use super::gpu::Gpu;
use super::wgpu;

impl Gpu {
    pub fn open() -> Self {
        Self::with(wgpu::InstanceDescriptor::new_without_display_handle())
    }

    pub fn with(mut descriptor: wgpu::InstanceDescriptor) -> Self {
        // Under Wine 8, wgpu 29 and 30 fail to wait for this object once a swapchain is resized.
        descriptor.backend_options.dx12.latency_waitable_object =
            wgpu::wgt::Dx12UseFrameLatencyWaitableObject::None;
        Self::on(wgpu::Instance::new(wgpu::InstanceDescriptor {
            backends: wgpu::Backends::from_env().unwrap(),
            // With its default flags wgpu compiles a shader of its own.
            flags: wgpu::InstanceFlags::empty(),
            ..descriptor
        }))
    }

    /// A square render target.
    pub fn target(&self, side: u32) -> wgpu::Texture {
        self.device.create_texture(&super::square(side))
    }

    /// Clears `texture`, in one submit.
    pub fn clear(&self, texture: &wgpu::Texture) {
        let mut encoder = self.device.create_command_encoder(&Default::default());
        encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            color_attachments: &[Some(wgpu::RenderPassColorAttachment {
                view: &texture.create_view(&Default::default()),
                depth_slice: None,
                resolve_target: None,
                ops: wgpu::Operations {
                    load: wgpu::LoadOp::Clear(wgpu::Color::GREEN),
                    store: wgpu::StoreOp::Store,
                },
            })],
            ..Default::default()
        });
        self.queue.submit([encoder.finish()]);
    }
}

/// An event loop on this thread, and a device that can present to its windows.
pub fn desktop() -> (EventLoop<()>, Gpu) {
    #[cfg(windows)]
    use winit::platform::windows::EventLoopBuilderExtWindows as _;
    #[cfg(target_os = "linux")]
    use winit::platform::x11::EventLoopBuilderExtX11 as _;

    let events = EventLoop::builder().with_any_thread(true).build().unwrap();
    let display = Box::new(events.owned_display_handle());
    let gpu = Gpu::with(wgpu::InstanceDescriptor::new_with_display_handle(display));
    (events, gpu)
}

pub struct Window {
    pub surface: wgpu::Surface<'static>,
    pub window: Arc<winit::window::Window>,
}

impl Window {
    /// A small window with vsync.
    pub fn open(events: &EventLoop<()>, gpu: &Gpu) -> Self {
        let size = winit::dpi::PhysicalSize::new(128, 128);
        let attributes = winit::window::Window::default_attributes().with_inner_size(size);
        #[allow(deprecated, reason = "a test reads best from top to bottom")]
        let window = Arc::new(events.create_window(attributes).unwrap());
        let surface = gpu.instance.create_surface(Arc::clone(&window)).unwrap();
        let this = Self { surface, window };
        this.configure(gpu);
        this
    }

    /// Gives it a new swapchain.
    pub fn configure(&self, gpu: &Gpu) {
        let (width, height) = self.window.inner_size().into();
        let config = self.surface.get_default_config(&gpu.adapter, width, height);
        let mut config = config.unwrap();
        config.present_mode = wgpu::PresentMode::Fifo;
        self.surface.configure(&gpu.device, &config);
    }

    /// Acquires, clears and presents.
    pub fn draw(&self, gpu: &Gpu) {
        use wgpu::CurrentSurfaceTexture::{Suboptimal, Success};

        match self.surface.get_current_texture() {
            Success(image) | Suboptimal(image) => {
                gpu.clear(&image.texture);
                super::present(&gpu.queue, image);
            }
            other => panic!("the window has no image: {other:?}"),
        }
    }
}
