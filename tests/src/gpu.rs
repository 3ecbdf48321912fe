//! Opens a device, on whichever major the parent module names `wgpu`. It needs nothing but wgpu, so the
//! program that is built on stock `wgpu-hal` and the tests that run on Windows include it too.

use super::wgpu;

/// An instance that leaves the choice of layers to the environment, and compiles no shader of its own.
pub fn instance(backends: wgpu::Backends) -> wgpu::Instance {
    wgpu::Instance::new(wgpu::InstanceDescriptor {
        backends,
        flags: wgpu::InstanceFlags::empty(),
        ..wgpu::InstanceDescriptor::new_without_display_handle()
    })
}

/// The instance's fastest adapter.
pub fn adapter(instance: &wgpu::Instance) -> wgpu::Adapter {
    let options = wgpu::RequestAdapterOptions {
        power_preference: wgpu::PowerPreference::HighPerformance,
        ..Default::default()
    };
    pollster::block_on(instance.request_adapter(&options)).expect("there is an adapter")
}

/// A device and what it came from.
#[derive(Clone)]
#[allow(missing_docs, reason = "the fields are wgpu's objects of those names")]
pub struct Gpu {
    pub queue: wgpu::Queue,
    pub device: wgpu::Device,
    pub adapter: wgpu::Adapter,
    pub instance: wgpu::Instance,
}

impl Gpu {
    /// A device of `instance`.
    pub fn on(instance: wgpu::Instance) -> Self {
        Self::request(adapter(&instance), instance).expect("the adapter opens")
    }

    /// A device of `adapter`, from an ordinary `request_device`.
    pub fn request(
        adapter: wgpu::Adapter,
        instance: wgpu::Instance,
    ) -> Result<Self, wgpu::RequestDeviceError> {
        let descriptor = wgpu::DeviceDescriptor {
            required_limits: wgpu::Limits::default().or_worse_values_from(&adapter.limits()),
            ..Default::default()
        };
        let (device, queue) = pollster::block_on(adapter.request_device(&descriptor))?;
        Ok(Self {
            queue,
            device,
            adapter,
            instance,
        })
    }

    /// Waits for everything submitted so far.
    pub fn finish(&self) {
        (self.device.poll(wgpu::PollType::wait_indefinitely())).expect("the GPU finishes");
    }
}
