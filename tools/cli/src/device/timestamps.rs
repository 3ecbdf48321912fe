//! Times by the GPU's own clock, read back when the run is over.

use std::time::Duration;

use anyhow::Result;
use wgpu::BufferUsages;

const PER_SET: usize = wgpu::QUERY_SET_MAX_QUERIES as usize;

pub struct Timestamps {
    sets: Vec<wgpu::QuerySet>,
    count: usize,
}

impl Timestamps {
    pub fn new(device: &wgpu::Device, count: usize) -> Self {
        let set = |first: usize| {
            device.create_query_set(&wgpu::QuerySetDescriptor {
                label: None,
                ty: wgpu::QueryType::Timestamp,
                count: (count - first).min(PER_SET) as u32,
            })
        };
        let sets = (0..count).step_by(PER_SET).map(set).collect();
        Self { sets, count }
    }

    /// Where the timestamp of that number goes.
    pub fn query(&self, number: usize) -> (&wgpu::QuerySet, u32) {
        (&self.sets[number / PER_SET], (number % PER_SET) as u32)
    }

    /// Makes the start and the end of a pass that `pair` of the timestamps.
    pub fn around_pass(&self, pair: usize) -> wgpu::ComputePassTimestampWrites<'_> {
        let (query_set, first) = self.query(pair * 2);
        wgpu::ComputePassTimestampWrites {
            query_set,
            beginning_of_pass_write_index: Some(first),
            end_of_pass_write_index: Some(first + 1),
        }
    }

    /// How long after the first each one is. All must have been written.
    pub fn read(&self, device: &wgpu::Device, queue: &wgpu::Queue) -> Result<Vec<Duration>> {
        let size = |count: usize| count as u64 * u64::from(wgpu::QUERY_SIZE);
        let buffer = |usage| {
            device.create_buffer(&wgpu::BufferDescriptor {
                label: None,
                size: size(self.count),
                usage,
                mapped_at_creation: false,
            })
        };
        let resolved = buffer(BufferUsages::QUERY_RESOLVE | BufferUsages::COPY_SRC);
        let readable = buffer(BufferUsages::MAP_READ | BufferUsages::COPY_DST);
        let mut encoder = device.create_command_encoder(&Default::default());
        for (first, set) in (0..).step_by(PER_SET).zip(&self.sets) {
            let queries = (self.count - first).min(PER_SET) as u32;
            encoder.resolve_query_set(set, 0..queries, &resolved, size(first));
        }
        encoder.copy_buffer_to_buffer(&resolved, 0, &readable, 0, None);
        queue.submit([encoder.finish()]);
        // A failure shows when the range is asked for.
        readable.map_async(wgpu::MapMode::Read, .., drop);
        device.poll(wgpu::PollType::wait_indefinitely())?;
        let bytes = readable.get_mapped_range(..)?;
        let ticks = Vec::from_iter(bytes.as_chunks().0.iter().copied().map(u64::from_ne_bytes));
        let period = f64::from(queue.get_timestamp_period()) / 1e9;
        let time =
            |tick: &u64| Duration::from_secs_f64(tick.saturating_sub(ticks[0]) as f64 * period);
        Ok(ticks.iter().map(time).collect())
    }
}
