//! The test layer's display and modelled GPU.

use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use latency_rig::{
    Config, Display, Driver, Launch, Layer, LowLatency2, Outcome, VirtualWindow, system,
};
use latency_sim::Screen;

use crate::device::adapter::backend;
use crate::device::busy_cores::Running;

/// A display that needs no window system. It exists on Linux, for Vulkan.
#[derive(Clone, Copy)]
pub struct VirtualDisplay(Layer);

fn config(screen: Screen, modelled_gpu: bool) -> Config {
    Config {
        // The layer's emulated sleep checks calls, and must never be the source of a figure.
        low_latency: LowLatency2::Hidden,
        present_wait: screen.has_present_wait(),
        display: match screen {
            Screen::Offscreen => Display::fixed(60.0),
            Screen::Fixed { hz, .. } => Display::fixed(hz),
            Screen::Variable { hz, .. } => Display::variable(hz),
        },
        modelled_gpu: modelled_gpu.then_some(Duration::ZERO),
        log: false,
        ..Config::default()
    }
}

fn launch() -> Result<Launch> {
    if !Layer::is_active() {
        system::Task::Demo.check()?;
    }
    Ok(Launch {
        config: config(Screen::Offscreen, false),
        driver: Driver::AtHand,
        ..Launch::default()
    })
}

impl VirtualDisplay {
    /// Starts this program again under the layer, unless it is there already. Other back ends than
    /// Vulkan have no layer.
    pub fn enter() -> Result<Option<Self>> {
        if backend()? != wgpu::Backends::VULKAN {
            return Ok(None);
        }
        Ok(Some(Self(launch()?.reexec()?)))
    }

    pub(crate) fn is_entered() -> bool {
        Layer::is_active()
    }

    /// Starts this program again under the layer with one more argument. It returns only where
    /// there is no layer.
    pub(crate) fn restart_with(argument: &str) -> Result<()> {
        match backend()? {
            wgpu::Backends::VULKAN => Err(launch()?.restart(&[argument])),
            _ => Ok(()),
        }
    }

    /// Sets what later devices get.
    pub(crate) fn configure(self, screen: Screen, modelled_gpu: bool) {
        self.0.set_config(config(screen, modelled_gpu));
    }

    /// Swapchains that `work` makes are on `screen`.
    pub(crate) fn with_screen(self, screen: Screen, work: impl FnOnce()) {
        let (before, display) = (self.0.config(), config(screen, false).display);
        self.0.set_config(Config {
            display,
            ..before.clone()
        });
        work();
        self.0.set_config(before);
    }

    pub(crate) fn surface(self, instance: &wgpu::Instance) -> Result<wgpu::Surface<'static>> {
        Ok(instance.create_surface(VirtualWindow::new())?)
    }

    pub(crate) fn model_gpu_time(self, time: Duration) {
        self.0.set_gpu_time(time);
    }

    /// Forgets the flips so far.
    pub(crate) fn clear(self) {
        self.0.take_flips();
    }

    /// Collects `count` flips of the next window to present, while the frame loop is `running`.
    /// The layer keeps only so many.
    pub(crate) fn flips(self, count: usize, running: &Running) -> Result<Vec<Instant>> {
        let (mut flips, mut window, mut patience) = (Vec::new(), None, 20);
        while flips.len() < count {
            std::thread::sleep(Duration::from_millis(100));
            for flip in self.0.take_flips() {
                match flip.outcome {
                    _ if *window.get_or_insert(flip.swapchain) != flip.swapchain => {}
                    Outcome::Shown(time) => flips.push(time.instant()),
                    _ => bail!("a frame was never shown: {flip:?}"),
                }
            }
            patience -= u32::from(!running.goes_on());
            if patience == 0 {
                bail!(
                    "the virtual display showed {} of {count} frames",
                    flips.len()
                );
            }
        }
        Ok(flips)
    }
}
