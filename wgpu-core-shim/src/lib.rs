//! Low latency and Vulkan queue hooks on wgpu::Queue.
