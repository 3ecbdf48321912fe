//! Ordinary wgpu code that draws the scene and the overlay. It knows nothing of latency.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use wgpu::{CurrentSurfaceTexture, PresentMode};
use winit::event_loop::OwnedDisplayHandle;
use winit::window::Window;

use crate::hud::Rectangle;

const MOST_RECTANGLES: usize = 1 << 15;

pub struct Renderer {
    pub adapter: wgpu::AdapterInfo,
    pub queue: wgpu::Queue,
    device: wgpu::Device,
    surface: wgpu::Surface<'static>,
    config: wgpu::SurfaceConfiguration,
    uniforms: wgpu::Buffer,
    rectangles: wgpu::Buffer,
    scene: Stage,
    hud: Stage,
}

struct Stage {
    pipeline: wgpu::RenderPipeline,
    uniforms: wgpu::BindGroup,
}

impl Renderer {
    pub fn new(window: &Arc<Window>, display: OwnedDisplayHandle) -> Result<Self> {
        let descriptor = wgpu::InstanceDescriptor::new_with_display_handle(Box::new(display));
        let instance = wgpu::Instance::new(descriptor.with_env());
        let surface = instance.create_surface(Arc::clone(window))?;
        let adapter = pollster::block_on(instance.request_adapter(&wgpu::RequestAdapterOptions {
            power_preference: wgpu::PowerPreference::HighPerformance,
            compatible_surface: Some(&surface),
            ..Default::default()
        }))
        .context("no device can present to this display; try --headless")?;
        // GL may not reach wgpu's default limits.
        let (device, queue) =
            pollster::block_on(adapter.request_device(&wgpu::DeviceDescriptor {
                required_limits: adapter.limits(),
                ..Default::default()
            }))?;

        let size = window.inner_size();
        let config = surface.get_default_config(&adapter, size.width.max(1), size.height.max(1));
        let mut config = config.context("the device cannot present")?;
        config.present_mode = PresentMode::AutoNoVsync;
        surface.configure(&device, &config);

        let buffer = |size: usize, usage| {
            device.create_buffer(&wgpu::BufferDescriptor {
                label: None,
                size: size as u64,
                usage: usage | wgpu::BufferUsages::COPY_DST,
                mapped_at_creation: false,
            })
        };
        let uniforms = buffer(size_of::<[f32; 4]>(), wgpu::BufferUsages::UNIFORM);
        let rectangles = buffer(
            size_of::<Rectangle>() * MOST_RECTANGLES,
            wgpu::BufferUsages::VERTEX,
        );
        let instances = wgpu::VertexBufferLayout {
            array_stride: size_of::<Rectangle>() as u64,
            step_mode: wgpu::VertexStepMode::Instance,
            attributes: &wgpu::vertex_attr_array![0 => Float32x4, 1 => Float32x4],
        };
        Ok(Self {
            adapter: adapter.get_info(),
            scene: Stage::new(&device, "scene", config.format, &[], &uniforms),
            hud: Stage::new(&device, "hud", config.format, &[Some(instances)], &uniforms),
            queue,
            device,
            surface,
            config,
            uniforms,
            rectangles,
        })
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
        self.config.present_mode = if on {
            PresentMode::AutoVsync
        } else {
            PresentMode::AutoNoVsync
        };
        self.surface.configure(&self.device, &self.config);
    }

    pub fn draw(&self, time: Duration, samples: u32, hud: &[Rectangle]) {
        let image = match self.surface.get_current_texture() {
            CurrentSurfaceTexture::Success(image) | CurrentSurfaceTexture::Suboptimal(image) => {
                image
            }
            CurrentSurfaceTexture::Outdated => {
                return self.surface.configure(&self.device, &self.config);
            }
            _ => return,
        };
        let [width, height] = self.size();
        let scene = [width, height, time.as_secs_f32(), samples as f32];
        let hud = &hud[..hud.len().min(MOST_RECTANGLES)];
        self.queue
            .write_buffer(&self.uniforms, 0, bytemuck::bytes_of(&scene));
        self.queue
            .write_buffer(&self.rectangles, 0, bytemuck::cast_slice(hud));

        let mut encoder = self.device.create_command_encoder(&Default::default());
        let target = wgpu::RenderPassColorAttachment {
            view: &image.texture.create_view(&Default::default()),
            ops: wgpu::Operations::default(),
            depth_slice: None,
            resolve_target: None,
        };
        let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            color_attachments: &[Some(target)],
            ..Default::default()
        });
        pass.set_vertex_buffer(0, self.rectangles.slice(..));
        for (stage, quads) in [(&self.scene, 1), (&self.hud, hud.len() as u32)] {
            pass.set_pipeline(&stage.pipeline);
            pass.set_bind_group(0, &stage.uniforms, &[]);
            pass.draw(0..4, 0..quads);
        }
        drop(pass);
        self.queue.submit([encoder.finish()]);
        self.queue.present(image);
    }
}

impl Stage {
    fn new(
        device: &wgpu::Device,
        name: &str,
        format: wgpu::TextureFormat,
        buffers: &[Option<wgpu::VertexBufferLayout<'_>>],
        uniforms: &wgpu::Buffer,
    ) -> Self {
        let module = &device.create_shader_module(wgpu::include_wgsl!("demo.wgsl"));
        let pipeline = device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
            label: Some(name),
            layout: None,
            vertex: wgpu::VertexState {
                module,
                entry_point: Some(&format!("{name}_vertex")),
                compilation_options: Default::default(),
                buffers,
            },
            fragment: Some(wgpu::FragmentState {
                module,
                entry_point: Some(&format!("{name}_fragment")),
                compilation_options: Default::default(),
                targets: &[Some(wgpu::ColorTargetState {
                    blend: Some(wgpu::BlendState::ALPHA_BLENDING),
                    ..format.into()
                })],
            }),
            primitive: wgpu::PrimitiveState {
                topology: wgpu::PrimitiveTopology::TriangleStrip,
                ..Default::default()
            },
            depth_stencil: None,
            multisample: Default::default(),
            multiview_mask: None,
            cache: None,
        });
        let uniforms = device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: Some(name),
            layout: &pipeline.get_bind_group_layout(0),
            entries: &[wgpu::BindGroupEntry {
                binding: 0,
                resource: uniforms.as_entire_binding(),
            }],
        });
        Self { pipeline, uniforms }
    }
}
