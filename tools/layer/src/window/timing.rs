//! VK_EXT_present_timing and VK_KHR_present_id2, on the virtual display.
//!
//! Ash 0.38 lacks their structures. The members here follow each structure's `sType` and `pNext`.

use std::collections::VecDeque;
use std::ffi::{CStr, c_void};

use ash::vk;
use latency_test_protocol::{Function, OddTiming, PresentId, Refresh, Timestamp};

use crate::base::chain::{Chain, array};
use crate::base::journal::violation;
use crate::base::settings::quirks;
use crate::device::Device;
use crate::device::witness::Witness;
use crate::window::swapchain::Swapchain;

pub const NAME: &CStr = c"VK_EXT_present_timing";
pub const ID_2_NAME: &CStr = c"VK_KHR_present_id2";
pub const FEATURES: [vk::StructureType; 2] = [kind(1_000_208_000), kind(1_000_479_002)];
pub const QUEUE_FULL: vk::Result = vk::Result::from_raw(-1_000_208_000);
const TIMINGS_INFO: vk::StructureType = kind(1_000_208_003);
const TIMING_CAPABILITIES: vk::StructureType = kind(1_000_208_008);
const SWAPCHAIN_CLOCK: vk::StructureType = kind(1_000_208_009);
const ID_2_CAPABILITIES: vk::StructureType = kind(1_000_479_000);
const ID_2: vk::StructureType = kind(1_000_479_001);
const SWAPCHAIN_LOCAL: vk::TimeDomainKHR = vk::TimeDomainKHR::from_raw(1_000_208_001);
const FIRST_PIXEL_OUT: u32 = 0x4;
/// The swapchain flags of present timing and of present id 2.
const FLAGS: u32 = 0x200 | 0x40;
/// Each time domain's clock is this many nanoseconds ahead of the one before.
const DOMAIN_STEP: u64 = 3_600_000_000_000;

const fn kind(raw: i32) -> vk::StructureType {
    vk::StructureType::from_raw(raw)
}

#[repr(C)]
pub struct Struct<Members> {
    kind: vk::StructureType,
    next: *mut c_void,
    members: Members,
}

#[repr(C)]
struct Counted<T> {
    count: u32,
    first: *const T,
}

#[repr(C)]
struct Request {
    flags: u32,
    target_time: u64,
    domain_id: u64,
    stages: u32,
    target_stage: u32,
}

#[repr(C)]
pub struct Domains {
    count: u32,
    domains: *mut vk::TimeDomainKHR,
    ids: *mut u64,
}

#[repr(C)]
pub struct PastQuery {
    flags: u32,
    swapchain: vk::SwapchainKHR,
}

#[repr(C)]
pub struct PastTimings {
    properties_counter: u64,
    domains_counter: u64,
    count: u32,
    timings: *mut Struct<PastTiming>,
}

#[repr(C)]
struct PastTiming {
    present_id: u64,
    target_time: u64,
    stage_count: u32,
    stages: *mut StageTime,
    domain: vk::TimeDomainKHR,
    domain_id: u64,
    complete: vk::Bool32,
}

#[repr(C)]
struct StageTime {
    stage: u32,
    time: u64,
}

#[repr(C)]
struct SwapchainClock {
    swapchain: vk::SwapchainKHR,
    stage: u32,
    domain_id: u64,
}

/// A swapchain's queue of results.
#[derive(Default)]
pub struct Results {
    size: usize,
    asked: VecDeque<PresentId>,
}

/// The id of today's time domain, which is also how often that has changed.
fn domain_id() -> u64 {
    1 + u64::from(quirks().odd_timing == Some(OddTiming::OtherDomain))
}

fn in_domain(time: Timestamp, id: u64) -> u64 {
    time.0 + id * DOMAIN_STEP
}

/// Fills in a query of features or of a surface's capabilities.
pub fn answer(chain: &Chain, is_offered: bool) {
    let switches = [
        FEATURES[0],
        FEATURES[1],
        TIMING_CAPABILITIES,
        ID_2_CAPABILITIES,
    ];
    // SAFETY: each begins with a switch, and the caller of a query lends its chain for writing.
    unsafe {
        for found in (switches.into_iter()).flat_map(|kind| chain.all::<Struct<u32>>(kind)) {
            (*found).members = is_offered.into();
        }
        for found in chain.all::<Struct<[u32; 4]>>(TIMING_CAPABILITIES) {
            (*found).members[3] = FIRST_PIXEL_OUT;
        }
    }
}

/// # Safety
/// `chain` is valid, and a structure of that `kind` is a counted array of `T`.
unsafe fn counted<T>(chain: &Chain, kind: vk::StructureType) -> &[T] {
    // SAFETY: the caller's promise.
    (chain.all::<Struct<Counted<T>>>(kind).next()).map_or(&[], |found| unsafe {
        array((*found).members.first, (*found).members.count)
    })
}

/// A present's `VkPresentId2KHR`.
///
/// # Safety
/// `chain` is a valid present's.
pub unsafe fn present_ids(chain: &Chain) -> &[u64] {
    // SAFETY: the caller's promise.
    unsafe { counted(chain, ID_2) }
}

/// Notes what a present asks about its `index`th swapchain. `false` if the queue has no room.
///
/// # Safety
/// `chain` is a valid present's.
pub unsafe fn ask(
    chain: &Chain,
    index: usize,
    swapchain: &Swapchain,
    id: Option<PresentId>,
) -> bool {
    // SAFETY: the caller's promise.
    let request = unsafe { counted::<Struct<Request>>(chain, TIMINGS_INFO) }.get(index);
    if request.is_none_or(|request| request.members.stages == 0) {
        return true;
    }
    if !swapchain.device.has(NAME) || swapchain.flags.as_raw() & FLAGS != FLAGS {
        let what = "present timing is used on a swapchain that was not made for it";
        violation(Function::QueuePresentKHR, what);
    }
    let mut results = swapchain.timing.lock();
    let has_room = results.asked.len() < results.size;
    results.asked.extend(id.filter(|_| has_room));
    has_room
}

/// Runs a call that needs the swapchain to itself.
fn call(function: Function, handle: vk::SwapchainKHR, work: impl FnOnce(&Swapchain)) -> vk::Result {
    let Some(swapchain) = Swapchain::find(function, handle) else {
        return vk::Result::ERROR_OUT_OF_DATE_KHR;
    };
    let _claim = swapchain.claim(function);
    let witness = Witness::begin(function, Some(&swapchain.device));
    swapchain.device.require(&witness, NAME);
    witness.run(|| {
        work(&swapchain);
        vk::Result::SUCCESS
    })
}

pub extern "system" fn set_queue_size(
    _: vk::Device,
    handle: vk::SwapchainKHR,
    size: u32,
) -> vk::Result {
    let function = Function::SetSwapchainPresentTimingQueueSizeEXT;
    call(function, handle, |it| it.timing.lock().size = size as usize)
}

pub unsafe extern "system" fn properties(
    _: vk::Device,
    handle: vk::SwapchainKHR,
    out: *mut Struct<[u64; 2]>,
    counter: *mut u64,
) -> vk::Result {
    call(Function::GetSwapchainTimingPropertiesEXT, handle, |it| {
        let duration_and_interval = match it.refresh {
            Refresh::Fixed(period) => [period.as_nanos() as u64; 2],
            Refresh::Variable(shortest) => [shortest.as_nanos() as u64, u64::MAX],
        };
        // SAFETY: Vulkan's contract.
        unsafe {
            (*out).members = duration_and_interval;
            if !counter.is_null() {
                *counter = 1;
            }
        }
    })
}

pub unsafe extern "system" fn domains(
    _: vk::Device,
    handle: vk::SwapchainKHR,
    out: *mut Struct<Domains>,
    counter: *mut u64,
) -> vk::Result {
    // SAFETY: Vulkan's contract.
    call(
        Function::GetSwapchainTimeDomainPropertiesEXT,
        handle,
        |_| unsafe {
            let out = &mut (*out).members;
            if !out.domains.is_null() && out.count > 0 {
                (*out.domains, *out.ids) = (SWAPCHAIN_LOCAL, domain_id());
            }
            out.count = 1;
            if !counter.is_null() {
                *counter = domain_id();
            }
        },
    )
}

pub unsafe extern "system" fn past(
    _: vk::Device,
    query: *const Struct<PastQuery>,
    out: *mut Struct<PastTimings>,
) -> vk::Result {
    // SAFETY: Vulkan's contract.
    let (handle, out) = unsafe { ((*query).members.swapchain, &mut (*out).members) };
    call(
        Function::GetPastPresentationTimingEXT,
        handle,
        |swapchain| {
            let (odd, mut results) = (quirks().odd_timing, swapchain.timing.lock());
            let shown = |&id: &PresentId| Some((id, swapchain.display.shown_at(id)?));
            let mut ready = Vec::from_iter(results.asked.iter().map_while(shown));
            ready.retain(|_| odd != Some(OddTiming::NoAnswers));
            (out.properties_counter, out.domains_counter) = (1, domain_id());
            if !out.timings.is_null() {
                ready.truncate(out.count as usize);
                results.asked.drain(..ready.len());
                for (index, &(id, at)) in ready.iter().enumerate() {
                    // SAFETY: Vulkan's contract, for each of the counts.
                    let timing = unsafe { &mut (*out.timings.add(index)).members };
                    let time = match odd {
                        Some(OddTiming::ZeroTimes) => 0,
                        _ => in_domain(at, domain_id()),
                    };
                    let stage = FIRST_PIXEL_OUT;
                    // SAFETY: Vulkan's contract: there is room for each stage that was asked for.
                    unsafe { *timing.stages = StageTime { stage, time } };
                    (timing.present_id, timing.stage_count, timing.complete) = (id.0, 1, vk::TRUE);
                    (timing.domain, timing.domain_id) = (SWAPCHAIN_LOCAL, domain_id());
                }
            }
            out.count = ready.len() as u32;
        },
    )
}

/// `vkGetCalibratedTimestampsKHR`. The driver answers all but a query of one swapchain's clock.
pub unsafe extern "system" fn read_clocks(
    device: vk::Device,
    count: u32,
    infos: *const vk::CalibratedTimestampInfoKHR<'_>,
    out: *mut u64,
    deviation: *mut u64,
) -> vk::Result {
    // SAFETY: Vulkan's contract. The two extensions' functions have one signature.
    unsafe {
        let chain = Chain::read(Function::GetPastPresentationTimingEXT, (*infos).p_next);
        if let Some(clock) = chain.all::<Struct<SwapchainClock>>(SWAPCHAIN_CLOCK).next() {
            (*out, *deviation) = (in_domain(Timestamp::now(), (*clock).members.domain_id), 0);
            return vk::Result::SUCCESS;
        }
        let below = (Device::of(device).lookup)(device, c"vkGetCalibratedTimestampsEXT".as_ptr());
        type Read = Option<vk::PFN_vkGetCalibratedTimestampsKHR>;
        let read = std::mem::transmute::<vk::PFN_vkVoidFunction, Read>(below);
        read.map_or(vk::Result::ERROR_UNKNOWN, |read| {
            read(device, count, infos, out, deviation)
        })
    }
}
