//! Which back end and which of its devices to measure.

use anyhow::{Context, Result};
use wgpu::Backends;

/// The back end that `WGPU_BACKEND` names, or else the system's usual one.
pub fn backend() -> Result<Backends> {
    let usual = match cfg!(target_vendor = "apple") {
        true => Backends::METAL,
        false => Backends::VULKAN,
    };
    let is_set = std::env::var("WGPU_BACKEND").is_ok_and(|name| !name.trim().is_empty());
    let asked = Backends::from_env().filter(|_| is_set).unwrap_or(usual);
    let native = [
        Backends::VULKAN,
        Backends::METAL,
        Backends::DX12,
        Backends::GL,
    ];
    (native.into_iter().find(|&one| asked.contains(one)))
        .context("WGPU_BACKEND must be vulkan, dx12, metal or gl")
}

pub fn adapter(
    instance: &wgpu::Instance,
    surface: Option<&wgpu::Surface<'_>>,
) -> Result<wgpu::Adapter> {
    let options = wgpu::RequestAdapterOptions {
        power_preference: wgpu::PowerPreference::from_env()
            .unwrap_or(wgpu::PowerPreference::HighPerformance),
        compatible_surface: surface,
        ..Default::default()
    };
    pollster::block_on(instance.request_adapter(&options))
        .context("there is no device on this back end; WGPU_BACKEND chooses another")
}
