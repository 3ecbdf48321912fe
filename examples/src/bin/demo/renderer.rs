//! Ordinary wgpu code that draws the scene and the overlay. It knows nothing of latency.

use std::time::Duration;

use anyhow::{Context, Result};

use crate::hud::Rectangle;

const MOST_RECTANGLES: usize = 1 << 15;

pub struct Renderer {
    pub adapter: wgpu::AdapterInfo,
    pub queue: wgpu::Queue,
    pub device: wgpu::Device,
    uniforms: wgpu::Buffer,
    rectangles: wgpu::Buffer,
    scene: Stage,
    hud: Stage,
}

struct Stage {
    pipeline: wgpu::RenderPipeline,
    uniforms: wgpu::BindGroup,
}

/// The fastest adapter that can draw to `surface`, or the fastest of all.
pub fn adapter(
    instance: &wgpu::Instance,
    surface: Option<&wgpu::Surface<'_>>,
) -> Result<wgpu::Adapter> {
    let options = wgpu::RequestAdapterOptions {
        power_preference: wgpu::PowerPreference::HighPerformance,
        compatible_surface: surface,
        ..Default::default()
    };
    pollster::block_on(instance.request_adapter(&options)).context("there is no device")
}

impl Renderer {
    pub fn new(adapter: &wgpu::Adapter, format: wgpu::TextureFormat) -> Result<Self> {
        // GL may not reach wgpu's default limits.
        let (device, queue) =
            pollster::block_on(adapter.request_device(&wgpu::DeviceDescriptor {
                required_limits: adapter.limits(),
                ..Default::default()
            }))?;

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
            scene: Stage::new(&device, "scene", format, &[], &uniforms),
            hud: Stage::new(&device, "hud", format, &[Some(instances)], &uniforms),
            queue,
            device,
            uniforms,
            rectangles,
        })
    }

    /// Draws the scene with so many `samples` for each pixel, and `hud` over it, in one submit.
    pub fn draw(
        &self,
        image: &wgpu::Texture,
        time: Duration,
        samples: u32,
        hud: &[Rectangle],
    ) -> wgpu::SubmissionIndex {
        let (width, height) = (image.width() as f32, image.height() as f32);
        let scene = [width, height, time.as_secs_f32(), samples as f32];
        let hud = &hud[..hud.len().min(MOST_RECTANGLES)];
        self.queue
            .write_buffer(&self.uniforms, 0, bytemuck::bytes_of(&scene));
        self.queue
            .write_buffer(&self.rectangles, 0, bytemuck::cast_slice(hud));

        let mut encoder = self.device.create_command_encoder(&Default::default());
        let target = wgpu::RenderPassColorAttachment {
            view: &image.create_view(&Default::default()),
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
        self.queue.submit([encoder.finish()])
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
