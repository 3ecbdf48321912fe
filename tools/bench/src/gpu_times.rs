//! Each frame's GPU time by the GPU's own clock, read back when the run is over.

use std::time::Duration;

use anyhow::Result;
use latency_sim::FRAMES;
use wgpu::BufferUsages;

pub struct GpuTimes(wgpu::QuerySet);

impl GpuTimes {
    pub fn new(device: &wgpu::Device) -> Self {
        Self(device.create_query_set(&wgpu::QuerySetDescriptor {
            label: None,
            ty: wgpu::QueryType::Timestamp,
            count: FRAMES as u32 * 2,
        }))
    }

    pub fn writes(&self, frame: usize) -> wgpu::ComputePassTimestampWrites<'_> {
        wgpu::ComputePassTimestampWrites {
            query_set: &self.0,
            beginning_of_pass_write_index: Some(frame as u32 * 2),
            end_of_pass_write_index: Some(frame as u32 * 2 + 1),
        }
    }

    pub fn read(
        &self,
        device: &wgpu::Device,
        queue: &wgpu::Queue,
        frames: usize,
    ) -> Result<Vec<Duration>> {
        let buffer = |usage| {
            device.create_buffer(&wgpu::BufferDescriptor {
                label: None,
                size: frames as u64 * 16,
                usage,
                mapped_at_creation: false,
            })
        };
        let resolved = buffer(BufferUsages::QUERY_RESOLVE | BufferUsages::COPY_SRC);
        let readable = buffer(BufferUsages::MAP_READ | BufferUsages::COPY_DST);
        let mut encoder = device.create_command_encoder(&Default::default());
        encoder.resolve_query_set(&self.0, 0..frames as u32 * 2, &resolved, 0);
        encoder.copy_buffer_to_buffer(&resolved, 0, &readable, 0, None);
        queue.submit([encoder.finish()]);
        // A failure shows when the range is asked for.
        readable.map_async(wgpu::MapMode::Read, .., drop);
        device.poll(wgpu::PollType::wait_indefinitely())?;
        let bytes = readable.get_mapped_range(..)?;
        let ticks: Vec<_> = bytes
            .as_chunks()
            .0
            .iter()
            .map(|tick| u64::from_ne_bytes(*tick))
            .collect();
        let tick = f64::from(queue.get_timestamp_period()) / 1e9;
        let time =
            |pair: &[u64]| Duration::from_secs_f64(pair[1].saturating_sub(pair[0]) as f64 * tick);
        Ok(ticks.chunks(2).map(time).collect())
    }
}
