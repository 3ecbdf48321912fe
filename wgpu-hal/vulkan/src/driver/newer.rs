//! What `VK_EXT_present_timing`, `VK_KHR_present_id2` and `VK_KHR_present_wait2` define. Ash 0.38 is
//! older than they are. This file goes when ash has them.

use std::ffi::{CStr, c_void};
use std::ptr;

use ash::vk;

pub(crate) const PRESENT_TIMING: &CStr = c"VK_EXT_present_timing";
pub(crate) const PRESENT_ID_2: &CStr = c"VK_KHR_present_id2";
pub(crate) const PRESENT_WAIT_2: &CStr = c"VK_KHR_present_wait2";

pub(crate) const QUEUE_FULL: vk::Result = vk::Result::from_raw(-1_000_208_000);

type Flags = vk::SwapchainCreateFlagsKHR;
pub(crate) const CREATE_PRESENT_ID_2: Flags = Flags::from_raw(0x40);
pub(crate) const CREATE_PRESENT_WAIT_2: Flags = Flags::from_raw(0x80);
pub(crate) const CREATE_PRESENT_TIMING: Flags = Flags::from_raw(0x200);

pub(crate) const STAGE_FIRST_PIXEL_OUT: u32 = 0x4;
pub(crate) const STAGE_FIRST_PIXEL_VISIBLE: u32 = 0x8;

pub(crate) const STAGE_LOCAL: vk::TimeDomainKHR = vk::TimeDomainKHR::from_raw(1_000_208_000);
pub(crate) const SWAPCHAIN_LOCAL: vk::TimeDomainKHR = vk::TimeDomainKHR::from_raw(1_000_208_001);

/// Each struct has its `sType`, its size on a 64-bit system, and the ash trait that chains it.
macro_rules! structs {
    ($($name:ident = $kind:literal, $size:literal $(, $extends:ident)? { $($field:ident: $type:ty = $zero:expr,)* })*) => {
        $(
            #[repr(C)]
            #[derive(Clone, Copy)]
            pub(crate) struct $name {
                pub s_type: vk::StructureType,
                pub p_next: *mut c_void,
                $(pub $field: $type,)*
            }

            impl Default for $name {
                fn default() -> Self {
                    Self {
                        s_type: vk::StructureType::from_raw($kind),
                        p_next: ptr::null_mut(),
                        $($field: $zero,)*
                    }
                }
            }

            // SAFETY: that is the struct's `sType`, and it begins as every Vulkan struct does.
            unsafe impl vk::TaggedStructure for $name {
                const STRUCTURE_TYPE: vk::StructureType = vk::StructureType::from_raw($kind);
            }

            $(
                // SAFETY: the specification lists it as extending that struct.
                unsafe impl vk::$extends for $name {}
            )?
        )*

        #[cfg(all(test, target_pointer_width = "64"))]
        #[test]
        fn each_struct_is_laid_out_as_in_the_c_header() {
            $(assert_eq!(size_of::<$name>(), $size, stringify!($name));)*
            assert_eq!(std::mem::offset_of!(PastTiming, stages), 40);
            assert_eq!(std::mem::offset_of!(PastTiming, complete), 64);
            assert_eq!(std::mem::offset_of!(TimingInfo, stages), 40);
            assert_eq!(std::mem::offset_of!(StageTime, time), 8);
        }
    };
}

structs! {
    TimingFeatures = 1_000_208_000, 32, ExtendsPhysicalDeviceFeatures2 {
        enabled: vk::Bool32 = 0,
        absolute_time: vk::Bool32 = 0,
        relative_time: vk::Bool32 = 0,
    }
    TimingProperties = 1_000_208_001, 32 {
        refresh_duration: u64 = 0,
        refresh_interval: u64 = 0,
    }
    TimeDomains = 1_000_208_002, 40 {
        count: u32 = 0,
        domains: *mut vk::TimeDomainKHR = ptr::null_mut(),
        ids: *mut u64 = ptr::null_mut(),
    }
    TimingsInfo = 1_000_208_003, 32, ExtendsPresentInfoKHR {
        count: u32 = 0,
        infos: *const TimingInfo = ptr::null(),
    }
    TimingInfo = 1_000_208_004, 48 {
        flags: u32 = 0,
        target_time: u64 = 0,
        domain_id: u64 = 0,
        stages: u32 = 0,
        target_stage: u32 = 0,
    }
    PastTimingInfo = 1_000_208_005, 32 {
        flags: u32 = 0,
        swapchain: vk::SwapchainKHR = vk::SwapchainKHR::null(),
    }
    PastTimings = 1_000_208_006, 48 {
        properties_counter: u64 = 0,
        domains_counter: u64 = 0,
        count: u32 = 0,
        timings: *mut PastTiming = ptr::null_mut(),
    }
    PastTiming = 1_000_208_007, 72 {
        present_id: u64 = 0,
        target_time: u64 = 0,
        stage_count: u32 = 0,
        stages: *mut StageTime = ptr::null_mut(),
        domain: vk::TimeDomainKHR = vk::TimeDomainKHR::DEVICE,
        domain_id: u64 = 0,
        complete: vk::Bool32 = 0,
    }
    TimingCapabilities = 1_000_208_008, 32, ExtendsSurfaceCapabilities2KHR {
        supported: vk::Bool32 = 0,
        absolute_time: vk::Bool32 = 0,
        relative_time: vk::Bool32 = 0,
        stages: u32 = 0,
    }
    SwapchainTimestampInfo = 1_000_208_009, 40 {
        swapchain: vk::SwapchainKHR = vk::SwapchainKHR::null(),
        stage: u32 = 0,
        domain_id: u64 = 0,
    }
    Id2Capabilities = 1_000_479_000, 24, ExtendsSurfaceCapabilities2KHR {
        supported: vk::Bool32 = 0,
    }
    PresentId2 = 1_000_479_001, 32, ExtendsPresentInfoKHR {
        count: u32 = 0,
        ids: *const u64 = ptr::null(),
    }
    Id2Features = 1_000_479_002, 24, ExtendsPhysicalDeviceFeatures2 {
        enabled: vk::Bool32 = 0,
    }
    Wait2Capabilities = 1_000_480_000, 24, ExtendsSurfaceCapabilities2KHR {
        supported: vk::Bool32 = 0,
    }
    Wait2Features = 1_000_480_001, 24, ExtendsPhysicalDeviceFeatures2 {
        enabled: vk::Bool32 = 0,
    }
    Wait2Info = 1_000_480_002, 32 {
        present_id: u64 = 0,
        timeout: u64 = 0,
    }
}

// SAFETY: the specification lists each as extending `VkDeviceCreateInfo`.
unsafe impl vk::ExtendsDeviceCreateInfo for TimingFeatures {}
// SAFETY: as above.
unsafe impl vk::ExtendsDeviceCreateInfo for Id2Features {}
// SAFETY: as above.
unsafe impl vk::ExtendsDeviceCreateInfo for Wait2Features {}

#[repr(C)]
#[derive(Clone, Copy, Default)]
pub(crate) struct StageTime {
    pub stage: u32,
    pub time: u64,
}

pub(crate) type SetQueueSize =
    unsafe extern "system" fn(vk::Device, vk::SwapchainKHR, u32) -> vk::Result;
/// A query of a swapchain's properties, and of how often they have changed.
pub(crate) type GetProperties<T> =
    unsafe extern "system" fn(vk::Device, vk::SwapchainKHR, *mut T, *mut u64) -> vk::Result;
pub(crate) type GetPastTimings =
    unsafe extern "system" fn(vk::Device, *const PastTimingInfo, *mut PastTimings) -> vk::Result;
pub(crate) type WaitForPresent2 =
    unsafe extern "system" fn(vk::Device, vk::SwapchainKHR, *const Wait2Info) -> vk::Result;
