//! GPU work as a compute shader.

const WIDTH: u32 = 16;

pub struct Compute {
    pipeline: wgpu::ComputePipeline,
    results: wgpu::BindGroup,
}

impl Compute {
    pub fn new(device: &wgpu::Device) -> Self {
        let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: Some("busy"),
            layout: None,
            module: &device.create_shader_module(wgpu::include_wgsl!("compute.wgsl")),
            entry_point: None,
            compilation_options: Default::default(),
            cache: None,
        });
        let buffer = device.create_buffer(&wgpu::BufferDescriptor {
            label: None,
            size: u64::from(WIDTH) * 32 * 4,
            usage: wgpu::BufferUsages::STORAGE,
            mapped_at_creation: false,
        });
        let results = device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout: &pipeline.get_bind_group_layout(0),
            entries: &[wgpu::BindGroupEntry {
                binding: 0,
                resource: buffer.as_entire_binding(),
            }],
        });
        Self { pipeline, results }
    }

    pub fn record(
        &self,
        encoder: &mut wgpu::CommandEncoder,
        rows: u32,
        timestamp_writes: Option<wgpu::ComputePassTimestampWrites<'_>>,
    ) {
        let mut pass = encoder.begin_compute_pass(&wgpu::ComputePassDescriptor {
            label: None,
            timestamp_writes,
        });
        pass.set_pipeline(&self.pipeline);
        pass.set_bind_group(0, &self.results, &[]);
        pass.dispatch_workgroups(WIDTH, rows, 1);
    }
}
