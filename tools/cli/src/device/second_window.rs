//! A second window on the virtual display, drawn by its own thread, which begins no frames.

use std::time::Instant;

use anyhow::{Context, Result};
use latency_sim::Screen;

use crate::device::Gpu;
use crate::device::busy_cores::Running;
use crate::device::gpu::acquire;

pub struct SecondWindow<'a> {
    gpu: &'a Gpu,
    work: latency_sim::SecondWindow,
    surface: wgpu::Surface<'static>,
}

impl<'a> SecondWindow<'a> {
    pub fn open(gpu: &'a Gpu, work: latency_sim::SecondWindow) -> Result<Self> {
        let (display, (_, config)) = (gpu.display.zip(gpu.surface.as_ref()))
            .context("a second window needs the virtual display")?;
        let surface = display.surface(&gpu.instance)?;
        display.with_screen(Screen::fixed(work.hz), || {
            surface.configure(&gpu.device, config);
        });
        Ok(Self { gpu, work, surface })
    }

    pub fn draw_while(&self, running: &Running) -> Result<()> {
        let gpu = self.gpu;
        while running.goes_on() {
            let image = acquire(&self.surface)?;
            let recorded = Instant::now() + self.work.cpu;
            let commands = gpu.work(self.work.gpu, None, Some(&image));
            gpu.occupy_cpu_until(recorded);
            gpu.submit(commands, None);
            gpu.present(image);
        }
        Ok(())
    }
}
