//! The device under test, calibrated.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use latency_sim::{Screen, ms};
use wgpu_core_shim::LowLatency;

use crate::busy::Busy;
use crate::gpu_times::GpuTimes;
use crate::stopwatch::Stopwatch;
use crate::{Strategy, VirtualDisplay};

/// Where a run's frames go.
#[derive(Clone)]
pub enum Output {
    /// Nowhere, unless the load has a screen. That is then the virtual display.
    AsTheLoadSays,
    /// To the virtual display. A load with no screen presents without vsync.
    Virtual,
    /// To a real window, without vsync.
    Window(Arc<winit::window::Window>),
}

/// A device that is ready for one kind of screen.
pub struct Gpu {
    /// What the figures ran on.
    pub name: String,
    /// The device's latency state.
    pub latency: LowLatency,
    /// The queue.
    pub queue: wgpu::Queue,
    pub(crate) device: wgpu::Device,
    pub(crate) surface: Option<(wgpu::Surface<'static>, wgpu::SurfaceConfiguration)>,
    /// The virtual display, if the frames go there.
    pub(crate) display: Option<VirtualDisplay>,
    /// A CPU that renders is no stand-in for a GPU's timing, so there the layer models one.
    model: Option<VirtualDisplay>,
    busy: Busy,
    /// Waiting for a display idles the GPU until its clocks drop, so there its work is timed.
    pub(crate) times: Option<GpuTimes>,
}

fn adapter(
    instance: &wgpu::Instance,
    surface: Option<&wgpu::Surface<'_>>,
) -> Result<wgpu::Adapter> {
    let options = wgpu::RequestAdapterOptions {
        power_preference: wgpu::PowerPreference::from_env()
            .unwrap_or(wgpu::PowerPreference::HighPerformance),
        compatible_surface: surface,
        ..Default::default()
    };
    pollster::block_on(instance.request_adapter(&options)).context("there is no Vulkan device")
}

impl Gpu {
    /// Opens the best Vulkan device, and calibrates its GPU work.
    pub fn open(layer: Option<VirtualDisplay>, output: &Output, screen: Screen) -> Result<Self> {
        let instance = wgpu::Instance::new(wgpu::InstanceDescriptor {
            backends: wgpu::Backends::VULKAN,
            flags: wgpu::InstanceFlags::empty(),
            ..wgpu::InstanceDescriptor::new_without_display_handle()
        });
        let is_cpu = adapter(&instance, None)?.get_info().device_type == wgpu::DeviceType::Cpu;
        let model = layer.filter(|_| is_cpu);
        if let Some(layer) = layer {
            layer.configure(screen, model.is_some());
        }
        let (surface, display) = match (output, layer) {
            (Output::Window(window), _) => {
                (Some(instance.create_surface(Arc::clone(window))?), None)
            }
            (Output::AsTheLoadSays, _) if screen == Screen::Offscreen => (None, None),
            (_, Some(display)) => (Some(display.surface(&instance)?), Some(display)),
            (_, None) => bail!("the virtual display exists on Linux only"),
        };
        let adapter = adapter(&instance, surface.as_ref())?;
        let required_features = adapter.features() & wgpu::Features::TIMESTAMP_QUERY;
        let descriptor = wgpu::DeviceDescriptor {
            required_features,
            ..Default::default()
        };
        let (device, queue) = pollster::block_on(adapter.request_device(&descriptor))?;
        let timed = screen != Screen::Offscreen && model.is_none() && !required_features.is_empty();
        let latency = LowLatency::new(&queue);
        ensure!(latency.status().backend.is_some(), "{}", latency.status());

        let (width, height) = match output {
            Output::Window(window) => window.inner_size().into(),
            _ => (64, 64),
        };
        let surface = surface.map(|surface| {
            let config = surface.get_default_config(&adapter, width, height);
            let mut config = config.context("the device cannot present")?;
            config.present_mode = match screen {
                Screen::Offscreen => wgpu::PresentMode::AutoNoVsync,
                _ => wgpu::PresentMode::Fifo,
            };
            anyhow::Ok((surface, config))
        });
        let info = adapter.get_info();
        let modelled = if model.is_some() {
            ", GPU time modelled"
        } else {
            ""
        };
        let mut gpu = Self {
            name: format!("{} (driver {}{modelled})", info.name, info.driver_info),
            latency,
            queue,
            busy: Busy::new(&device),
            times: timed.then(|| GpuTimes::new(&device)),
            device,
            surface: surface.transpose()?,
            display,
            model,
        };
        if model.is_none() {
            gpu.calibrate()?;
        }
        Ok(gpu)
    }

    /// The first round also wakes the GPU's clocks.
    fn calibrate(&mut self) -> Result<()> {
        for _ in 0..3 {
            let point = |asked| anyhow::Ok((asked, self.time_back_to_back(asked)?));
            let points = [point(ms(2.0))?, point(ms(10.0))?];
            self.busy.correct(points);
        }
        Ok(())
    }

    fn time_back_to_back(&self, time: Duration) -> Result<Duration> {
        const COUNT: usize = 12;
        let stopwatch = Stopwatch::new(&self.queue)?;
        let ((), done) = stopwatch.time(COUNT, || {
            // SAFETY: the frames count up.
            (0..COUNT).for_each(|n| unsafe { stopwatch.submit(n, self.work(time).finish()) });
            Ok(())
        })?;
        let mut gaps: Vec<_> = done
            .windows(5)
            .map(|five| (five[4] - five[0]) / 4)
            .collect();
        gaps.sort();
        Ok(gaps[gaps.len() / 2])
    }

    /// Commands that take `time`, if they are the next to be submitted.
    pub fn work(&self, time: Duration) -> wgpu::CommandEncoder {
        self.frame_work(None, time)
    }

    pub(crate) fn frame_work(&self, frame: Option<usize>, time: Duration) -> wgpu::CommandEncoder {
        let timestamps = frame
            .zip(self.times.as_ref())
            .map(|(frame, times)| times.writes(frame));
        let mut encoder = self.device.create_command_encoder(&Default::default());
        match self.model {
            Some(layer) => {
                layer.model_gpu_time(time);
                encoder.insert_debug_marker("modelled");
            }
            None => self.busy.record(&mut encoder, time, timestamps),
        }
        encoder
    }

    pub(crate) fn present(&self, image: wgpu::SurfaceTexture) {
        // wgpu makes a small submit of its own here.
        if let Some(layer) = self.model {
            layer.model_gpu_time(Duration::ZERO);
        }
        self.queue.present(image);
    }

    /// Gives the surface, if there is one, a new swapchain.
    pub fn configure(&self, strategy: Strategy) {
        if let Some((surface, config)) = &self.surface {
            let mut config = config.clone();
            config.desired_maximum_frame_latency = strategy.frames_in_flight() as u32 - 1;
            surface.configure(&self.device, &config);
        }
    }

    /// CPU work: a spin, or a sleep where the cores are needed for rendering.
    pub fn occupy_cpu_until(&self, end: std::time::Instant) {
        let spun = if self.model.is_some() {
            ms(0.2)
        } else {
            Duration::MAX
        };
        std::thread::sleep((end - std::time::Instant::now()).saturating_sub(spun));
        while std::time::Instant::now() < end {
            std::hint::spin_loop();
        }
    }
}
