//! The window's swapchain. It knows nothing of latency.

use std::sync::Arc;

use anyhow::{Context, Result};
use wgpu::{CurrentSurfaceTexture, PresentMode};
use winit::event_loop::OwnedDisplayHandle;
use winit::window::Window;

use crate::renderer::{Renderer, adapter};

pub struct Screen {
    device: wgpu::Device,
    surface: wgpu::Surface<'static>,
    config: wgpu::SurfaceConfiguration,
}

impl Screen {
    /// A swapchain with no vsync, and a renderer that can draw to it.
    pub fn open(window: &Arc<Window>, display: OwnedDisplayHandle) -> Result<(Self, Renderer)> {
        const CANNOT: &str = "no device can present to this display; try --headless";
        let descriptor = wgpu::InstanceDescriptor::new_with_display_handle(Box::new(display));
        let instance = wgpu::Instance::new(descriptor.with_env());
        let surface = instance.create_surface(Arc::clone(window))?;
        let adapter = adapter(&instance, Some(&surface)).context(CANNOT)?;
        let size = window.inner_size();
        let config = surface.get_default_config(&adapter, size.width.max(1), size.height.max(1));
        let config = config.context(CANNOT)?;
        let renderer = Renderer::new(&adapter, config.format)?;
        let mut screen = Self {
            device: renderer.device.clone(),
            surface,
            config,
        };
        screen.set_vsync(false);
        Ok((screen, renderer))
    }

    pub fn size(&self) -> [f32; 2] {
        [self.config.width as f32, self.config.height as f32]
    }

    pub fn resize(&mut self, (width, height): (u32, u32)) {
        (self.config.width, self.config.height) = (width.max(1), height.max(1));
        self.surface.configure(&self.device, &self.config);
    }

    pub fn vsync(&self) -> bool {
        self.config.present_mode == PresentMode::AutoVsync
    }

    pub fn set_vsync(&mut self, on: bool) {
        self.config.present_mode = match on {
            true => PresentMode::AutoVsync,
            false => PresentMode::AutoNoVsync,
        };
        self.surface.configure(&self.device, &self.config);
    }

    /// The next image, unless the window has none to give.
    pub fn acquire(&self) -> Option<wgpu::SurfaceTexture> {
        match self.surface.get_current_texture() {
            CurrentSurfaceTexture::Success(image) | CurrentSurfaceTexture::Suboptimal(image) => {
                Some(image)
            }
            CurrentSurfaceTexture::Outdated => {
                self.surface.configure(&self.device, &self.config);
                None
            }
            _ => None,
        }
    }
}
