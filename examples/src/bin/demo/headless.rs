//! The demo's scene drawn offscreen, off and on, with the figures of the library's own summary.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use anyhow::Result;
use wgpu_core_shim::{LowLatency, Mode, Summary};

use crate::renderer::{Renderer, adapter};

const FORMAT: wgpu::TextureFormat = wgpu::TextureFormat::Rgba8Unorm;
const CPU_TIME: Duration = Duration::from_millis(4);
/// The scene is made heavier until a frame takes the GPU this long.
const LEAST_GPU_TIME: Duration = Duration::from_millis(10);
/// Past this side in pixels, the scene gets more samples and no more pixels.
const LARGEST_SIDE: u32 = 1024;
/// As wgpu's default swapchain allows.
const FRAMES_IN_FLIGHT: usize = 3;
/// In each mode. The summary covers the last 120.
const FRAMES: usize = 300;

struct Scene {
    renderer: Renderer,
    image: wgpu::Texture,
    samples: u32,
}

impl Scene {
    fn new(renderer: Renderer) -> Result<Self> {
        let mut scene = Self {
            image: square(&renderer.device, 32),
            renderer,
            samples: 1,
        };
        while scene.gpu_time()? < LEAST_GPU_TIME {
            match scene.image.width() {
                side @ ..LARGEST_SIDE => scene.image = square(&scene.renderer.device, side * 5 / 4),
                _ => scene.samples += scene.samples.div_ceil(4),
            }
        }
        Ok(scene)
    }

    fn draw(&self) -> wgpu::SubmissionIndex {
        (self.renderer).draw(&self.image, Duration::ZERO, self.samples, &[])
    }

    fn wait_for(&self, frame: wgpu::SubmissionIndex) -> Result<()> {
        self.renderer.device.poll(wgpu::PollType::Wait {
            submission_index: Some(frame),
            timeout: None,
        })?;
        Ok(())
    }

    /// The shortest of a few frames, since the first may have to compile the shader.
    fn gpu_time(&self) -> Result<Duration> {
        let mut shortest = Duration::MAX;
        for _ in 0..5 {
            let start = Instant::now();
            self.wait_for(self.draw())?;
            shortest = shortest.min(start.elapsed());
        }
        Ok(shortest)
    }

    fn measure(&self, latency: &LowLatency, mode: Mode) -> Result<Summary> {
        latency.set_mode(mode);
        let mut in_flight = VecDeque::new();
        for _ in 0..FRAMES {
            let frame = latency.begin_frame();
            // A sleep stands in for the game, and leaves the cores to a software GPU.
            std::thread::sleep(CPU_TIME);
            let _render = frame.begin_render();
            // Here a window would wait for its next image.
            if in_flight.len() == FRAMES_IN_FLIGHT
                && let Some(oldest) = in_flight.pop_front()
            {
                self.wait_for(oldest)?;
            }
            in_flight.push_back(self.draw());
        }
        Ok(latency.summary())
    }
}

fn square(device: &wgpu::Device, side: u32) -> wgpu::Texture {
    device.create_texture(&wgpu::TextureDescriptor {
        label: None,
        size: wgpu::Extent3d {
            width: side,
            height: side,
            depth_or_array_layers: 1,
        },
        mip_level_count: 1,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format: FORMAT,
        usage: wgpu::TextureUsages::RENDER_ATTACHMENT,
        view_formats: &[],
    })
}

pub fn run() -> Result<()> {
    let descriptor = wgpu::InstanceDescriptor::new_without_display_handle();
    let instance = wgpu::Instance::new(descriptor.with_env());
    let scene = Scene::new(Renderer::new(&adapter(&instance, None)?, FORMAT)?)?;
    let (adapter, latency) = (
        &scene.renderer.adapter,
        LowLatency::new(&scene.renderer.queue),
    );
    println!("{} ({})", adapter.name, adapter.backend);
    println!("No window, so latency runs from the input to the end of the GPU's work.");
    println!(
        "Each frame takes {CPU_TIME:?} of the CPU, and at least {LEAST_GPU_TIME:?} of the GPU.\n"
    );

    let off = scene.measure(&latency, Mode::Off)?;
    let on = scene.measure(&latency, Mode::On)?;
    println!("{:28}{:>10}{:>10}", "", "off", "on");
    let row = |name, figure: fn(&Summary) -> Option<f64>| {
        let cell = |run| figure(run).map_or("-".into(), |figure| format!("{figure:.2}"));
        println!("{name:28}{:>10}{:>10}", cell(&off), cell(&on));
    };
    row("latency, mean (ms)", |run| run.mean.latency.map(millis));
    row("latency, 99th percentile", |run| {
        run.p99_latency.map(millis)
    });
    row("frame rate (fps)", |run| run.frame_rate);
    println!("\n{}", latency.status());
    Ok(())
}

fn millis(time: Duration) -> f64 {
    time.as_secs_f64() * 1e3
}
