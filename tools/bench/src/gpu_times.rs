//! Each frame's GPU time by the GPU's own clock, read back when the run is over.

use std::time::Duration;

use anyhow::Result;
use wgpu::BufferUsages;

/// The most frames that one query set holds.
const PER_SET: usize = wgpu::QUERY_SET_MAX_QUERIES as usize / 2;

pub struct GpuTimes {
    sets: Vec<wgpu::QuerySet>,
    frames: usize,
}

impl GpuTimes {
    pub fn new(device: &wgpu::Device, frames: usize) -> Self {
        let set = |first: usize| {
            device.create_query_set(&wgpu::QuerySetDescriptor {
                label: None,
                ty: wgpu::QueryType::Timestamp,
                count: (frames - first).min(PER_SET) as u32 * 2,
            })
        };
        let sets = (0..frames).step_by(PER_SET).map(set).collect();
        Self { sets, frames }
    }

    pub fn writes(&self, frame: usize) -> wgpu::ComputePassTimestampWrites<'_> {
        let first = (frame % PER_SET) as u32 * 2;
        wgpu::ComputePassTimestampWrites {
            query_set: &self.sets[frame / PER_SET],
            beginning_of_pass_write_index: Some(first),
            end_of_pass_write_index: Some(first + 1),
        }
    }

    pub fn read(&self, device: &wgpu::Device, queue: &wgpu::Queue) -> Result<Vec<Duration>> {
        let buffer = |usage| {
            device.create_buffer(&wgpu::BufferDescriptor {
                label: None,
                size: self.frames as u64 * 16,
                usage,
                mapped_at_creation: false,
            })
        };
        let resolved = buffer(BufferUsages::QUERY_RESOLVE | BufferUsages::COPY_SRC);
        let readable = buffer(BufferUsages::MAP_READ | BufferUsages::COPY_DST);
        let mut encoder = device.create_command_encoder(&Default::default());
        for (first, set) in (0..).step_by(PER_SET).zip(&self.sets) {
            let queries = (self.frames - first).min(PER_SET) as u32 * 2;
            encoder.resolve_query_set(set, 0..queries, &resolved, first as u64 * 16);
        }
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
