//! What VK_EXT_present_timing, VK_KHR_present_id2 and VK_KHR_present_wait2 define, which ash 0.38
//! lacks. The members here follow each structure's `sType` and `pNext`.

use std::ffi::{CStr, c_void};

use ash::vk;

use crate::base::chain::{Chain, array};

pub const TIMING_NAME: &CStr = c"VK_EXT_present_timing";
pub const ID_2_NAME: &CStr = c"VK_KHR_present_id2";
pub const WAIT_2_NAME: &CStr = c"VK_KHR_present_wait2";

pub const TIMING_FEATURES: vk::StructureType = kind(1_000_208_000);
pub const ID_2_FEATURES: vk::StructureType = kind(1_000_479_002);
pub const WAIT_2_FEATURES: vk::StructureType = kind(1_000_480_001);
pub const TIMINGS_INFO: vk::StructureType = kind(1_000_208_003);
pub const SWAPCHAIN_CLOCK: vk::StructureType = kind(1_000_208_009);
pub const ID_2: vk::StructureType = kind(1_000_479_001);
const TIMING_CAPABILITIES: vk::StructureType = kind(1_000_208_008);
const ID_2_CAPABILITIES: vk::StructureType = kind(1_000_479_000);
const WAIT_2_CAPABILITIES: vk::StructureType = kind(1_000_480_000);

type Flags = vk::SwapchainCreateFlagsKHR;
pub const CREATE_ID_2: Flags = Flags::from_raw(0x40);
pub const CREATE_WAIT_2: Flags = Flags::from_raw(0x80);
pub const CREATE_TIMING: Flags = Flags::from_raw(0x200);

pub const QUEUE_FULL: vk::Result = vk::Result::from_raw(-1_000_208_000);
pub const SWAPCHAIN_LOCAL: vk::TimeDomainKHR = vk::TimeDomainKHR::from_raw(1_000_208_001);
pub const FIRST_PIXEL_OUT: u32 = 0x4;

const fn kind(raw: i32) -> vk::StructureType {
    vk::StructureType::from_raw(raw)
}

#[repr(C)]
pub struct Struct<Members> {
    kind: vk::StructureType,
    next: *mut c_void,
    pub members: Members,
}

#[repr(C)]
struct Counted<T> {
    count: u32,
    first: *const T,
}

/// Fills in a query of features or of a surface's capabilities.
pub fn answer(chain: &Chain, has_timing: bool, has_wait: bool) {
    let switches = [
        (TIMING_FEATURES, has_timing),
        (TIMING_CAPABILITIES, has_timing),
        (ID_2_FEATURES, has_timing),
        (ID_2_CAPABILITIES, has_timing),
        (WAIT_2_FEATURES, has_timing && has_wait),
        (WAIT_2_CAPABILITIES, has_timing && has_wait),
    ];
    // SAFETY: each begins with a switch, and the caller of a query lends its chain for writing.
    unsafe {
        for (kind, is_on) in switches {
            for found in chain.all::<Struct<u32>>(kind) {
                (*found).members = is_on.into();
            }
        }
        for found in chain.all::<Struct<[u32; 4]>>(TIMING_CAPABILITIES) {
            (*found).members[3] = FIRST_PIXEL_OUT;
        }
    }
}

/// The array in the structure of that `kind`. It is empty if there is none.
///
/// # Safety
/// `chain` is valid, and a structure of that `kind` is a counted array of `T`.
pub unsafe fn counted<T>(chain: &Chain, kind: vk::StructureType) -> &[T] {
    // SAFETY: the caller's promise.
    (chain.all::<Struct<Counted<T>>>(kind).next()).map_or(&[], |found| unsafe {
        array((*found).members.first, (*found).members.count)
    })
}
