//! Timestamp queries, and [calibrated timestamps](https://docs.vulkan.org/refpages/latest/refpages/source/VK_KHR_calibrated_timestamps.html)
//! to read the GPU's counter from the host.

use std::ffi::CStr;
use std::ptr::NonNull;

use ash::prelude::VkResult;
use ash::vk;

use super::loader::Loader;
use super::support::{Adapter, CALIBRATED_TIMESTAMPS, time_domains};

/// A reading of the GPU's counter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Ticks(pub u64);

/// How a queue's counter runs.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Counter {
    pub nanos_per_tick: f64,
    /// From 1 to 64. The counter wraps at this many bits.
    pub valid_bits: u32,
}

/// What one queue family of a device needs to stamp its work.
#[derive(Clone)]
pub(crate) struct Timestamps {
    pub counter: Counter,
    device: ash::Device,
    family: u32,
    /// A bit for each memory type that the host can read with no flush.
    coherent_types: u32,
    read: vk::PFN_vkGetCalibratedTimestampsKHR,
    /// Whether stamps are copied to mapped memory, since lavapipe's `vkGetQueryPoolResults` waits for
    /// the whole device to be idle. A real GPU would pay for that copy with every submit.
    copies: bool,
}

/// Pairs of recorded command buffers. Each pair stamps whatever is submitted between its two.
#[derive(Default)]
pub(crate) struct StampPairs {
    queries: vk::QueryPool,
    buffer: vk::Buffer,
    memory: vk::DeviceMemory,
    mapped: Option<NonNull<[u64; 2]>>,
    pool: vk::CommandPool,
    commands: Vec<vk::CommandBuffer>,
}

// SAFETY: the pointer is to mapped device memory, which belongs to no thread and is only read.
unsafe impl Send for StampPairs {}
// SAFETY: as above.
unsafe impl Sync for StampPairs {}

const PAIR_SIZE: u64 = size_of::<[u64; 2]>() as u64;

impl Timestamps {
    /// # Safety
    /// `device` must be a live device of `adapter`, made with the extensions in `enabled` and with
    /// a queue of `family`.
    pub(super) unsafe fn load(
        adapter: &Adapter<'_>,
        device: &ash::Device,
        enabled: &[&CStr],
        family: u32,
    ) -> Option<Self> {
        let (_, _, read) = CALIBRATED_TIMESTAMPS
            .iter()
            .find(|names| enabled.contains(&names.0))?;
        let instance = adapter.instance;
        let loader = Loader {
            instance,
            device: device.handle(),
        };
        // SAFETY: the handles are alive, and each name is paired with its own function's type.
        let (read, has_domain, families, properties, memory) = unsafe {
            (
                loader.get(read).ok()?,
                time_domains(adapter, enabled).contains(&vk::TimeDomainKHR::DEVICE),
                instance.get_physical_device_queue_family_properties(adapter.raw),
                instance.get_physical_device_properties(adapter.raw),
                instance.get_physical_device_memory_properties(adapter.raw),
            )
        };
        let counter = Counter {
            nanos_per_tick: properties.limits.timestamp_period.into(),
            valid_bits: families.get(family as usize)?.timestamp_valid_bits.min(64),
        };
        let coherent =
            vk::MemoryPropertyFlags::HOST_VISIBLE | vk::MemoryPropertyFlags::HOST_COHERENT;
        // Types with further flags need features that may not be enabled.
        let plain =
            coherent | vk::MemoryPropertyFlags::HOST_CACHED | vk::MemoryPropertyFlags::DEVICE_LOCAL;
        let types = memory.memory_types_as_slice().iter().enumerate();
        let coherent_types = types
            .filter(|(_, t)| {
                t.property_flags.contains(coherent) && plain.contains(t.property_flags)
            })
            .fold(0, |bits, (index, _)| bits | 1 << index);
        (has_domain && counter.valid_bits > 0 && counter.nanos_per_tick > 0.0).then(|| Self {
            counter,
            device: device.clone(),
            family,
            coherent_types,
            read,
            copies: properties.device_type == vk::PhysicalDeviceType::CPU,
        })
    }

    /// The counter's value now.
    ///
    /// # Safety
    /// The device must be alive.
    pub unsafe fn now(&self) -> Option<Ticks> {
        let info = vk::CalibratedTimestampInfoKHR::default().time_domain(vk::TimeDomainKHR::DEVICE);
        let (mut ticks, mut deviation) = (0, 0);
        // SAFETY: the device is alive and has that domain, and the pointers are to locals.
        let result =
            unsafe { (self.read)(self.device.handle(), 1, &info, &mut ticks, &mut deviation) };
        (result == vk::Result::SUCCESS).then_some(Ticks(ticks))
    }

    /// Makes `count` pairs, or nothing.
    ///
    /// # Safety
    /// The device must be alive.
    pub unsafe fn create(&self, count: u32) -> Option<StampPairs> {
        let mut pairs = StampPairs::default();
        // SAFETY: the device is alive, and nothing has been submitted when `destroy` is called.
        unsafe {
            let made = self.allocate(&mut pairs, count);
            let recorded = made.and_then(|()| (0..count).try_for_each(|i| self.record(&pairs, i)));
            recorded.inspect_err(|_| self.destroy(&pairs)).ok()?;
        }
        Some(pairs)
    }

    /// # Safety
    /// The device must be alive.
    unsafe fn allocate(&self, pairs: &mut StampPairs, count: u32) -> VkResult<()> {
        let device = &self.device;
        let queries = vk::QueryPoolCreateInfo::default()
            .query_type(vk::QueryType::TIMESTAMP)
            .query_count(2 * count);
        let buffer = vk::BufferCreateInfo::default()
            .size(PAIR_SIZE * u64::from(count))
            .usage(vk::BufferUsageFlags::TRANSFER_DST);
        let pool = vk::CommandPoolCreateInfo::default().queue_family_index(self.family);
        // SAFETY: the device is alive, and each call gets only what the ones before it have made.
        unsafe {
            pairs.queries = device.create_query_pool(&queries, None)?;
            pairs.buffer = device.create_buffer(&buffer, None)?;
            let needs = device.get_buffer_memory_requirements(pairs.buffer);
            let types = needs.memory_type_bits & self.coherent_types;
            if types == 0 {
                return Err(vk::Result::ERROR_FEATURE_NOT_PRESENT);
            }
            let memory = vk::MemoryAllocateInfo::default()
                .allocation_size(needs.size)
                .memory_type_index(types.trailing_zeros());
            pairs.memory = device.allocate_memory(&memory, None)?;
            device.bind_buffer_memory(pairs.buffer, pairs.memory, 0)?;
            let mapped = device.map_memory(pairs.memory, 0, vk::WHOLE_SIZE, Default::default())?;
            pairs.mapped = NonNull::new(mapped.cast());
            pairs.pool = device.create_command_pool(&pool, None)?;
            let commands = vk::CommandBufferAllocateInfo::default()
                .command_pool(pairs.pool)
                .command_buffer_count(2 * count);
            pairs.commands = device.allocate_command_buffers(&commands)?;
        }
        Ok(())
    }

    /// # Safety
    /// The device must be alive, and `pairs` allocated and used by nothing else.
    unsafe fn record(&self, pairs: &StampPairs, index: u32) -> VkResult<()> {
        use vk::PipelineStageFlags as Stage;
        let (device, queries, first) = (&self.device, pairs.queries, 2 * index);
        let [before, after] = pairs.commands(index as usize);
        let offset = PAIR_SIZE * u64::from(index);
        let flags = vk::QueryResultFlags::TYPE_64 | vk::QueryResultFlags::WAIT;
        let to_host = vk::MemoryBarrier::default()
            .src_access_mask(vk::AccessFlags::TRANSFER_WRITE)
            .dst_access_mask(vk::AccessFlags::HOST_READ);
        // SAFETY: the caller vouches for the objects, and `index` is within each of them.
        unsafe {
            device.begin_command_buffer(before, &Default::default())?;
            device.cmd_reset_query_pool(before, queries, first, 2);
            device.cmd_write_timestamp(before, Stage::TOP_OF_PIPE, queries, first);
            device.end_command_buffer(before)?;

            device.begin_command_buffer(after, &Default::default())?;
            device.cmd_write_timestamp(after, Stage::BOTTOM_OF_PIPE, queries, first + 1);
            if !self.copies {
                return device.end_command_buffer(after);
            }
            let (buffer, stride) = (pairs.buffer, PAIR_SIZE / 2);
            device.cmd_copy_query_pool_results(
                after, queries, first, 2, buffer, offset, stride, flags,
            );
            let (from, to) = (Stage::TRANSFER, Stage::HOST);
            device.cmd_pipeline_barrier(after, from, to, Default::default(), &[to_host], &[], &[]);
            device.end_command_buffer(after)
        }
    }

    /// What that pair wrote. It does not wait.
    ///
    /// # Safety
    /// The device and `pairs` must be alive. That pair must have been submitted and be complete, and
    /// must not be submitted again meanwhile.
    pub unsafe fn read(&self, pairs: &StampPairs, index: usize) -> Option<[Ticks; 2]> {
        let (mut stamps, wide) = ([0; 2], vk::QueryResultFlags::TYPE_64);
        // SAFETY: the memory is mapped and coherent, it and the pool have that pair, and the GPU is
        // done with it.
        unsafe {
            match self.copies {
                true => stamps = pairs.mapped?.add(index).read_volatile(),
                false => (self.device)
                    .get_query_pool_results(pairs.queries, 2 * index as u32, &mut stamps, wide)
                    .ok()?,
            }
        }
        Some(stamps.map(Ticks))
    }

    /// # Safety
    /// The device must be alive, and `pairs` its own and never used again, by a submit or the host.
    pub unsafe fn destroy(&self, pairs: &StampPairs) {
        // SAFETY: passed on to the caller. Each call accepts a null handle.
        unsafe {
            self.device.destroy_command_pool(pairs.pool, None);
            self.device.destroy_buffer(pairs.buffer, None);
            self.device.free_memory(pairs.memory, None);
            self.device.destroy_query_pool(pairs.queries, None);
        }
    }
}

impl StampPairs {
    /// The command buffers to submit first and last.
    pub fn commands(&self, index: usize) -> [vk::CommandBuffer; 2] {
        [self.commands[2 * index], self.commands[2 * index + 1]]
    }
}
