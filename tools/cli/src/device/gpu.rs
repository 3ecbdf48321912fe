//! The device under test, calibrated.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use latency_sim::{Screen, ms};
use wgpu::{CurrentSurfaceTexture, SurfaceTexture};
use wgpu_core_shim::{Backend, LowLatency, Reason};

use crate::device::adapter::{adapter, backend};
use crate::device::busy::Busy;
use crate::device::stopwatch::Stopwatch;
use crate::device::wait::wait_for_submit;
use crate::device::{Strategy, VirtualDisplay, Window};

/// A dozen submits of this length bring a GPU back to its highest clocks.
const WAKING: Duration = Duration::from_millis(30);

/// Where a run's frames go.
#[derive(Clone)]
pub enum Output {
    /// Nowhere, unless the load has a screen. That is then the virtual display.
    AsTheLoadSays,
    /// To the virtual display. A load with no screen presents without vsync.
    Virtual,
    /// To a real window, without vsync.
    Window(Window),
}

/// A device that is ready for one kind of screen.
pub struct Gpu {
    /// What the figures ran on.
    pub name: String,
    /// The device's latency state.
    pub latency: LowLatency,
    pub(crate) surface: Option<(wgpu::Surface<'static>, wgpu::SurfaceConfiguration)>,
    pub(crate) present_modes: Vec<wgpu::PresentMode>,
    /// Set if its GPU work is not as long as asked for.
    pub(crate) calibration_warning: Option<String>,
    pub(crate) queue: wgpu::Queue,
    pub(crate) device: wgpu::Device,
    pub(crate) info: wgpu::AdapterInfo,
    pub(crate) instance: wgpu::Instance,
    /// The virtual display, if the frames go there.
    pub(crate) display: Option<VirtualDisplay>,
    /// Waiting for a display idles the GPU until its clocks drop, so there its work is timed.
    pub(crate) times_its_work: bool,
    /// A CPU that renders is no stand-in for a GPU's timing, so there the layer models one.
    model: Option<Mutex<VirtualDisplay>>,
    busy: Busy,
}

/// Recorded GPU work.
pub(crate) struct Commands {
    buffer: wgpu::CommandBuffer,
    time: Duration,
}

impl Gpu {
    /// Opens the best device of the chosen back end, and calibrates its GPU work.
    pub fn open(layer: Option<VirtualDisplay>, output: &Output, screen: Screen) -> Result<Self> {
        let mut gpu = Self::uncalibrated(layer, output, screen)?;
        ensure!(
            gpu.latency.capabilities().software_pacer != Err(Reason::NoPatch),
            "this program was built on stock wgpu-hal, which has no pacer. Install it from the \
             repository: cargo install --locked --git URL wgpu-latency"
        );
        if gpu.model.is_none() {
            gpu.calibrate()?;
        }
        Ok(gpu)
    }

    /// Swaps the device for one whose pacer has learnt nothing. Its GPU work is the same, and its
    /// clocks are as high as after calibrating: a light load lowers them within seconds.
    pub(crate) fn reopen(
        self,
        layer: Option<VirtualDisplay>,
        output: &Output,
        screen: Screen,
    ) -> Result<Self> {
        let fit = self.busy.fit;
        drop(self);
        let mut gpu = Self::uncalibrated(layer, output, screen)?;
        gpu.busy.fit = fit;
        if gpu.model.is_none() {
            gpu.time_back_to_back(WAKING)?;
        }
        Ok(gpu)
    }

    fn uncalibrated(
        layer: Option<VirtualDisplay>,
        output: &Output,
        screen: Screen,
    ) -> Result<Self> {
        let instance = wgpu::Instance::new(wgpu::InstanceDescriptor {
            backends: backend()?,
            flags: wgpu::InstanceFlags::empty(),
            ..match output {
                Output::Window(window) => window.instance_descriptor(),
                _ => wgpu::InstanceDescriptor::new_without_display_handle(),
            }
        });
        let mut model = None;
        if let Some(layer) = layer {
            let is_cpu = adapter(&instance, None)?.get_info().device_type == wgpu::DeviceType::Cpu;
            model = is_cpu.then_some(Mutex::new(layer));
            layer.configure(screen, is_cpu);
        }
        let (surface, display) = match (output, layer) {
            (Output::Window(window), _) => (Some(window.surface(&instance)?), None),
            (Output::AsTheLoadSays, _) if screen == Screen::Offscreen => (None, None),
            (_, Some(display)) => (Some(display.surface(&instance)?), Some(display)),
            (_, None) => bail!("the virtual display needs Linux and Vulkan"),
        };
        let adapter = adapter(&instance, surface.as_ref())?;
        let times_its_work = screen != Screen::Offscreen
            && model.is_none()
            && adapter.features().contains(wgpu::Features::TIMESTAMP_QUERY);
        let timestamps =
            wgpu::Features::TIMESTAMP_QUERY | wgpu::Features::TIMESTAMP_QUERY_INSIDE_ENCODERS;
        let descriptor = wgpu::DeviceDescriptor {
            required_features: adapter.features() & timestamps,
            required_limits: adapter.limits(),
            ..Default::default()
        };
        let (device, queue) = pollster::block_on(adapter.request_device(&descriptor))?;

        let (width, height) = match output {
            Output::Window(window) => window.size(),
            _ => (64, 64),
        };
        let offered = surface.as_ref().map(|s| s.get_capabilities(&adapter));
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
        let modelled = model.as_ref().map_or("", |_| ", GPU time modelled");
        let driver = format!("driver {}{modelled}", info.driver_info);
        Ok(Self {
            name: format!("{} ({:?}, {driver})", info.name, info.backend),
            latency: LowLatency::new(&queue),
            surface: surface.transpose()?,
            present_modes: offered.unwrap_or_default().present_modes,
            calibration_warning: None,
            queue,
            busy: Busy::new(&device, info.backend)?,
            device,
            info,
            instance,
            display,
            times_its_work,
            model,
        })
    }

    /// The first round also wakes the GPU's clocks.
    fn calibrate(&mut self) -> Result<()> {
        for _ in 0..3 {
            let point = |asked| anyhow::Ok((asked, self.time_back_to_back(asked)?));
            let points = [point(ms(2.0))?, point(ms(10.0))?];
            self.busy.fit = self.busy.fit.through(points);
        }
        let took = self.time_back_to_back(ms(10.0))?.as_secs_f64() * 1e3;
        self.calibration_warning = (!(9.0..11.0).contains(&took))
            .then(|| format!("The GPU's speed is unsteady: 10 ms of work took {took:.1} ms."));
        Ok(())
    }

    fn time_back_to_back(&self, time: Duration) -> Result<Duration> {
        const COUNT: usize = 12;
        let stopwatch = Stopwatch::new(&self.device, &self.queue, COUNT)?;
        let ((), done) = stopwatch.time(|| {
            (0..COUNT).for_each(|_| self.submit(self.work(time, None, None), Some(&stopwatch)));
            Ok(())
        })?;
        let mut gaps: Vec<_> = done
            .windows(5)
            .map(|five| (five[4] - five[0]) / 4)
            .collect();
        gaps.sort();
        Ok(gaps[gaps.len() / 2])
    }

    /// Commands that take `time`, and then clear `image`.
    pub(crate) fn work(
        &self,
        time: Duration,
        timestamps: Option<wgpu::ComputePassTimestampWrites<'_>>,
        image: Option<&SurfaceTexture>,
    ) -> Commands {
        let mut encoder = self.device.create_command_encoder(&Default::default());
        match self.model {
            Some(_) => encoder.insert_debug_marker("modelled"),
            None => self.busy.record(&mut encoder, time, timestamps),
        }
        if let Some(image) = image {
            clear(&mut encoder, &image.texture);
        }
        let buffer = encoder.finish();
        Commands { buffer, time }
    }

    /// With a stopwatch, these commands end a frame.
    pub(crate) fn submit(&self, commands: Commands, stopwatch: Option<&Stopwatch<'_>>) {
        let _turn = self.model_next_submit(commands.time);
        match stopwatch {
            Some(stopwatch) => stopwatch.submit(commands.buffer),
            None => drop(self.queue.submit([commands.buffer])),
        }
    }

    /// Submits so much work, and waits for it.
    pub(crate) fn finish(&self, time: Duration) -> Result<()> {
        let commands = self.work(time, None, None);
        let turn = self.model_next_submit(time);
        let submit = self.queue.submit([commands.buffer]);
        drop(turn);
        wait_for_submit(&self.device, submit)
    }

    pub(crate) fn present(&self, image: SurfaceTexture) {
        // wgpu makes a small submit of its own here.
        let _turn = self.model_next_submit(Duration::ZERO);
        self.queue.present(image);
    }

    /// The layer keeps one time for all threads, so they take turns.
    fn model_next_submit(&self, time: Duration) -> Option<MutexGuard<'_, VirtualDisplay>> {
        let layer = (self.model.as_ref()?.lock()).unwrap_or_else(PoisonError::into_inner);
        layer.model_gpu_time(time);
        Some(layer)
    }

    pub(crate) fn is_modelled(&self) -> bool {
        self.model.is_some()
    }

    /// For later swapchains.
    pub(crate) fn set_present_mode(&mut self, mode: wgpu::PresentMode) {
        if let Some((_, config)) = &mut self.surface {
            config.present_mode = mode;
        }
    }

    /// Why `strategy` cannot run here, if it cannot.
    pub(crate) fn can_run(&self, strategy: Strategy) -> Result<(), Reason> {
        match strategy {
            Strategy::Pacer => self.latency.capabilities().software_pacer,
            Strategy::Nvidia => {
                self.configure(strategy);
                self.latency.set_backend(Some(Backend::Nvidia));
                self.latency.status().reason.map_or(Ok(()), Err)
            }
            _ => Ok(()),
        }
    }

    /// Gives the surface, if there is one, a new swapchain.
    pub(crate) fn configure(&self, strategy: Strategy) {
        if let Some((surface, config)) = &self.surface {
            let mut config = config.clone();
            config.desired_maximum_frame_latency = strategy.frames_in_flight() as u32 - 1;
            surface.configure(&self.device, &config);
        }
    }

    /// CPU work: a spin, or a sleep where the cores are needed for rendering.
    pub(crate) fn occupy_cpu_until(&self, end: Instant) {
        let spun = match self.info.device_type {
            wgpu::DeviceType::Cpu => ms(0.2),
            _ => Duration::MAX,
        };
        std::thread::sleep((end - Instant::now()).saturating_sub(spun));
        while Instant::now() < end {
            std::hint::spin_loop();
        }
    }
}

pub(crate) fn acquire(surface: &wgpu::Surface<'_>) -> Result<SurfaceTexture> {
    match surface.get_current_texture() {
        CurrentSurfaceTexture::Success(image) | CurrentSurfaceTexture::Suboptimal(image) => {
            Ok(image)
        }
        other => bail!("the window gave no image: {other:?}"),
    }
}

fn clear(encoder: &mut wgpu::CommandEncoder, texture: &wgpu::Texture) {
    encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
        color_attachments: &[Some(wgpu::RenderPassColorAttachment {
            view: &texture.create_view(&Default::default()),
            depth_slice: None,
            resolve_target: None,
            ops: wgpu::Operations::default(),
        })],
        ..Default::default()
    });
}
