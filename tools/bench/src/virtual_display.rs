//! The test layer's display and modelled GPU.

use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use latency_rig::{
    Config, Display, Driver, Launch, Layer, LowLatency2, Outcome, VirtualWindow, system,
};
use latency_sim::Screen;

/// A display that needs no window system. It exists on Linux only.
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

impl VirtualDisplay {
    /// Starts this program again under the layer, unless it is there already.
    pub fn enter() -> Result<Option<Self>> {
        if !Layer::is_active() {
            system::Task::Demo.check()?;
        }
        let launch = Launch {
            config: config(Screen::Offscreen, false),
            driver: Driver::AtHand,
            ..Launch::default()
        };
        Ok(Some(Self(launch.reexec()?)))
    }

    /// Sets what later devices get.
    pub(crate) fn configure(self, screen: Screen, modelled_gpu: bool) {
        self.0.set_config(config(screen, modelled_gpu));
    }

    pub(crate) fn surface(self, instance: &wgpu::Instance) -> Result<wgpu::Surface<'static>> {
        Ok(instance.create_surface(VirtualWindow::new())?)
    }

    pub(crate) fn model_gpu_time(self, time: Duration) {
        self.0.set_gpu_time(time);
    }

    /// Waits for the next `count` flips, and returns their times.
    pub(crate) fn flips(self, count: usize) -> Result<Vec<Instant>> {
        let mut flips = Vec::new();
        for _ in 0..100 {
            for flip in self.0.take_flips() {
                let Outcome::Shown(time) = flip.outcome else {
                    bail!("a frame was never shown: {flip:?}");
                };
                flips.push(time.instant());
            }
            if flips.len() == count {
                return Ok(flips);
            }
            std::thread::sleep(Duration::from_millis(20));
        }
        bail!(
            "the virtual display showed {} of {count} frames",
            flips.len()
        )
    }
}
