//! GPU work of a chosen length.

use std::time::Duration;

use anyhow::{Result, bail};

const WIDTH: u32 = 16;
const TALLEST: f64 = 65_535.0;

pub struct Busy {
    pipeline: wgpu::ComputePipeline,
    results: wgpu::BindGroup,
    pub fit: Fit,
}

/// A submit's seconds are `fixed` plus `per_row` for each row of the dispatch.
#[derive(Clone, Copy)]
pub struct Fit {
    fixed: f64,
    per_row: f64,
}

impl Busy {
    pub fn new(device: &wgpu::Device) -> Result<Self> {
        let scopes = [wgpu::ErrorFilter::Internal, wgpu::ErrorFilter::Validation];
        let [outer, inner] = scopes.map(|filter| device.push_error_scope(filter));
        let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: Some("busy"),
            layout: None,
            module: &device.create_shader_module(wgpu::include_wgsl!("busy.wgsl")),
            entry_point: None,
            compilation_options: Default::default(),
            cache: None,
        });
        let errors = [inner, outer].map(|scope| pollster::block_on(scope.pop()));
        if let Some(error) = errors.into_iter().flatten().next() {
            bail!("the device cannot run the benchmark's compute shader: {error}");
        }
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
        // A cautious guess, for the calibration to start from.
        let fit = Fit {
            fixed: 0.0,
            per_row: 20e-6,
        };
        Ok(Self {
            pipeline,
            results,
            fit,
        })
    }

    pub fn record(
        &self,
        encoder: &mut wgpu::CommandEncoder,
        time: Duration,
        timestamp_writes: Option<wgpu::ComputePassTimestampWrites<'_>>,
    ) {
        let mut pass = encoder.begin_compute_pass(&wgpu::ComputePassDescriptor {
            label: None,
            timestamp_writes,
        });
        pass.set_pipeline(&self.pipeline);
        pass.set_bind_group(0, &self.results, &[]);
        pass.dispatch_workgroups(WIDTH, self.fit.rows(time) as u32, 1);
    }
}

impl Fit {
    fn rows(self, time: Duration) -> f64 {
        ((time.as_secs_f64() - self.fixed) / self.per_row)
            .round()
            .clamp(1.0, TALLEST)
    }

    /// Takes two lengths, each as asked for and as measured, and fits the line through them.
    pub fn through(self, points: [(Duration, Duration); 2]) -> Self {
        let [short, long] = points.map(|(asked, took)| (self.rows(asked), took.as_secs_f64()));
        let per_row = ((long.1 - short.1) / (long.0 - short.0).max(1.0)).max(1e-9);
        let fixed = short.1 - short.0 * per_row;
        Self { fixed, per_row }
    }
}
