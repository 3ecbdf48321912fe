//! An ordinary wgpu program, which is built both with the fork and with stock `wgpu-hal`.
//!
//! - `plain draw` presents a few frames under the test layer, and prints their pixels.
//! - `plain submit N` makes N submits, for counting instructions. `WGPU_BACKEND` chooses the back end.
//! - `plain pace N` does the same with low latency on. It needs the fork.

#[path = "../gpu.rs"]
mod gpu;

use gpu::Gpu;
use wgpu30 as wgpu;

const SIZE: u32 = 64;
const FORMAT: wgpu::TextureFormat = wgpu::TextureFormat::Bgra8Unorm;
const SHADER: &str = "
    @vertex fn corner(@builtin(vertex_index) i: u32) -> @builtin(position) vec4f {
        return vec4f(sin(f32(i) * 2.1), cos(f32(i) * 2.1), 0, 1);
    }
    @fragment fn shade(@builtin(position) at: vec4f) -> @location(0) vec4f {
        return vec4f(fract(at.xy / 23), sin(at.x * at.y), 1);
    }";

impl Gpu {
    fn buffer(&self) -> wgpu::Buffer {
        self.device.create_buffer(&wgpu::BufferDescriptor {
            label: None,
            size: (SIZE * SIZE * 4).into(),
            usage: wgpu::BufferUsages::COPY_DST | wgpu::BufferUsages::MAP_READ,
            mapped_at_creation: false,
        })
    }
}

fn pipeline(device: &wgpu::Device) -> wgpu::RenderPipeline {
    let module = device.create_shader_module(wgpu::ShaderModuleDescriptor {
        label: None,
        source: wgpu::ShaderSource::Wgsl(SHADER.into()),
    });
    device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
        label: None,
        layout: None,
        vertex: wgpu::VertexState {
            module: &module,
            entry_point: None,
            compilation_options: Default::default(),
            buffers: &[],
        },
        fragment: Some(wgpu::FragmentState {
            module: &module,
            entry_point: None,
            compilation_options: Default::default(),
            targets: &[Some(FORMAT.into())],
        }),
        primitive: Default::default(),
        depth_stencil: None,
        multisample: Default::default(),
        multiview_mask: None,
        cache: None,
    })
}

fn draw(gpu: &Gpu) {
    let surface = (gpu.instance).create_surface(latency_rig::VirtualWindow::new());
    let surface = surface.unwrap();
    let mut config = (surface.get_default_config(&gpu.adapter, SIZE, SIZE)).unwrap();
    config.format = FORMAT;
    config.usage |= wgpu::TextureUsages::COPY_SRC;
    config.present_mode = wgpu::PresentMode::Fifo;
    let (pipeline, pixels) = (pipeline(&gpu.device), gpu.buffer());
    for frame in 0..6 {
        if frame % 2 == 0 {
            config.height = SIZE - frame;
            surface.configure(&gpu.device, &config);
        }
        let wgpu::CurrentSurfaceTexture::Success(image) = surface.get_current_texture() else {
            panic!("the window has no image");
        };
        let mut encoder = gpu.device.create_command_encoder(&Default::default());
        let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            color_attachments: &[Some(wgpu::RenderPassColorAttachment {
                view: &image.texture.create_view(&Default::default()),
                depth_slice: None,
                resolve_target: None,
                ops: Default::default(),
            })],
            ..Default::default()
        });
        pass.set_pipeline(&pipeline);
        pass.draw(frame..frame + 3, 0..1);
        drop(pass);
        let layout = wgpu::TexelCopyBufferLayout {
            bytes_per_row: Some(SIZE * 4),
            ..Default::default()
        };
        let (buffer, texture) = (&pixels, &image.texture);
        let target = wgpu::TexelCopyBufferInfo { buffer, layout };
        encoder.copy_texture_to_buffer(texture.as_image_copy(), target, texture.size());
        gpu.queue.submit([encoder.finish()]);
        gpu.queue.present(image);

        pixels.map_async(wgpu::MapMode::Read, .., Result::unwrap);
        gpu.finish();
        println!("{:?}", &pixels.get_mapped_range(..).unwrap()[..]);
        pixels.unmap();
    }
}

/// Callgrind counts what runs inside this function, on the thread that calls it.
#[inline(never)]
#[unsafe(no_mangle)]
fn measured(work: &mut dyn FnMut()) {
    work();
    std::hint::black_box(());
}

/// Submits one small command buffer at a time, after some submits that warm everything up.
fn submit(gpu: &Gpu, count: u32, submit: impl Fn(wgpu::CommandBuffer)) {
    const WARM_UP: u32 = 50;
    let buffer = gpu.buffer();
    for index in 0..WARM_UP + count {
        let mut encoder = gpu.device.create_command_encoder(&Default::default());
        encoder.clear_buffer(&buffer, 0, None);
        let mut commands = Some(encoder.finish());
        let mut work = || submit(commands.take().unwrap());
        match index < WARM_UP {
            true => work(),
            false => measured(&mut work),
        }
        gpu.finish();
    }
}

#[derive(clap::Parser)]
enum Task {
    Draw,
    Submit {
        count: u32,
    },
    #[cfg(feature = "wgpu-30")]
    Pace {
        count: u32,
    },
}

fn main() {
    let task = clap::Parser::parse();
    let backends = wgpu::Backends::from_env().unwrap_or(wgpu::Backends::VULKAN);
    let gpu = Gpu::on(gpu::instance(backends));
    match task {
        Task::Draw => draw(&gpu),
        Task::Submit { count } => submit(&gpu, count, |commands| {
            gpu.queue.submit([commands]);
        }),
        #[cfg(feature = "wgpu-30")]
        Task::Pace { count } => {
            let latency = wgpu_core_shim::LowLatency::new(&gpu.queue);
            latency.set_mode(wgpu_core_shim::Mode::On);
            submit(&gpu, count, |commands| {
                let _render = latency.begin_frame().begin_render();
                gpu.queue.submit([commands]);
            });
        }
    }
}
