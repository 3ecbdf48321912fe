//! Stands in for `virtual_display.rs` where the test layer does not run.

use std::time::{Duration, Instant};

use anyhow::Result;
use latency_sim::Screen;

use crate::device::busy_cores::Running;

/// A display that needs no window system. It exists on Linux, for Vulkan.
#[derive(Clone, Copy)]
pub enum VirtualDisplay {}

impl VirtualDisplay {
    /// There is none here.
    pub fn enter() -> Result<Option<Self>> {
        Ok(None)
    }

    pub(crate) fn is_entered() -> bool {
        false
    }

    pub(crate) fn restart_with(_: &str) -> Result<()> {
        Ok(())
    }

    pub(crate) fn configure(self, _: Screen, _: bool) {}

    pub(crate) fn with_screen(self, _: Screen, _: impl FnOnce()) {}

    pub(crate) fn clear(self) {}

    pub(crate) fn surface(self, _: &wgpu::Instance) -> Result<wgpu::Surface<'static>> {
        match self {}
    }

    pub(crate) fn model_gpu_time(self, _: Duration) {}

    pub(crate) fn flips(self, _: usize, _: &Running) -> Result<Vec<Instant>> {
        match self {}
    }
}
