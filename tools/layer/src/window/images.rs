//! The plain images behind a virtual swapchain.

use ash::prelude::VkResult;
use ash::vk;

use crate::device::Device;

#[derive(Default)]
pub struct Images {
    pub handles: Vec<vk::Image>,
    memory: Vec<vk::DeviceMemory>,
}

impl Images {
    /// # Safety
    /// `info` is a valid request for a swapchain of `device`.
    pub unsafe fn new(device: &Device, info: &vk::SwapchainCreateInfoKHR<'_>) -> VkResult<Self> {
        // Mailbox never blocks only if there are images to show, to queue and to replace that with.
        let least = if info.present_mode == vk::PresentModeKHR::MAILBOX {
            4
        } else {
            2
        };
        let mut images = Self::default();
        for _ in 0..info.min_image_count.max(least) {
            // SAFETY: the caller's promise, and nothing has used the images yet.
            unsafe {
                images
                    .add(device, info)
                    .inspect_err(|_| images.destroy(device))
            }?;
        }
        Ok(images)
    }

    /// # Safety
    /// As for [`Self::new`].
    unsafe fn add(
        &mut self,
        device: &Device,
        info: &vk::SwapchainCreateInfoKHR<'_>,
    ) -> VkResult<()> {
        let mut flags = vk::ImageCreateFlags::empty();
        if info
            .flags
            .contains(vk::SwapchainCreateFlagsKHR::MUTABLE_FORMAT)
        {
            flags = vk::ImageCreateFlags::MUTABLE_FORMAT | vk::ImageCreateFlags::EXTENDED_USAGE;
        }
        let image_info = vk::ImageCreateInfo {
            flags,
            image_type: vk::ImageType::TYPE_2D,
            format: info.image_format,
            extent: info.image_extent.into(),
            mip_levels: 1,
            array_layers: info.image_array_layers,
            samples: vk::SampleCountFlags::TYPE_1,
            usage: info.image_usage,
            sharing_mode: info.image_sharing_mode,
            queue_family_index_count: info.queue_family_index_count,
            p_queue_family_indices: info.p_queue_family_indices,
            ..Default::default()
        };
        // SAFETY: the image is what a valid swapchain request describes, and its memory is what
        // the driver asks for.
        unsafe {
            let image = device.below.create_image(&image_info, None)?;
            self.handles.push(image);
            let needs = device.below.get_image_memory_requirements(image);
            let fits = |(index, kind): &(u32, &vk::MemoryType)| {
                needs.memory_type_bits & (1 << index) != 0
                    && kind
                        .property_flags
                        .contains(vk::MemoryPropertyFlags::DEVICE_LOCAL)
            };
            let found = (0..).zip(device.memory.memory_types_as_slice()).find(fits);
            let (index, _) = found.ok_or(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY)?;
            let request = vk::MemoryAllocateInfo::default()
                .allocation_size(needs.size)
                .memory_type_index(index);
            let memory = device.below.allocate_memory(&request, None)?;
            self.memory.push(memory);
            device.below.bind_image_memory(image, memory, 0)
        }
    }

    /// # Safety
    /// The images are `device`'s, and are not in use now or later.
    pub unsafe fn destroy(&self, device: &Device) {
        // SAFETY: the caller's promise.
        unsafe {
            self.handles
                .iter()
                .for_each(|&image| device.below.destroy_image(image, None));
            self.memory
                .iter()
                .for_each(|&memory| device.below.free_memory(memory, None));
        }
    }
}
