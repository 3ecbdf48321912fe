//! VK_EXT_present_timing, on the virtual display.

use ash::vk;
use latency_test_protocol::{Function, OddTiming, PresentId, Refresh, Timestamp};

use crate::base::chain::{Chain, enumerate};
use crate::base::journal::violation;
use crate::base::newer::{self, FIRST_PIXEL_OUT, SWAPCHAIN_LOCAL, Struct};
use crate::base::settings::quirks;
use crate::device::Device;
use crate::device::witness::Witness;
use crate::window::swapchain::{Swapchain, TimingRequest};

/// The id of the swapchain's own time domain, and how far its clock is ahead of the host's.
const OWN_DOMAIN: u64 = 1;
const AHEAD: u64 = 3_600_000_000_000;
/// The id of the domain that counts the GPU's ticks, and how many nanoseconds one lasts.
const TICKS_DOMAIN: u64 = 100;
const TICK: u64 = 52;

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

/// The domains that a swapchain lists, each with its id.
fn listed_domains() -> Vec<(vk::TimeDomainKHR, u64)> {
    let mut domains = vec![(SWAPCHAIN_LOCAL, OWN_DOMAIN)];
    if quirks().odd_timing == Some(OddTiming::TicksFirst) {
        domains.insert(0, (vk::TimeDomainKHR::DEVICE, TICKS_DOMAIN));
    }
    domains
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
    let requests = unsafe { newer::counted::<Struct<Request>>(chain, newer::TIMINGS_INFO) };
    let request = requests.get(index).map(|request| &request.members);
    let Some(&Request { domain_id, .. }) = request.filter(|request| request.stages != 0) else {
        return true;
    };
    if !swapchain.device.has(newer::TIMING_NAME) || !swapchain.flags.contains(newer::CREATE_TIMING)
    {
        let what = "present timing is used on a swapchain that was not made for it";
        violation(Function::QueuePresentKHR, what);
    }
    let mut queue = swapchain.timing.lock();
    let has_room = queue.asked.len() + queue.lost < queue.size;
    let request = id.map(|id| TimingRequest { id, domain_id });
    queue.asked.extend(request.filter(|_| has_room));
    has_room
}

/// Runs a call that needs the swapchain to itself.
fn call(function: Function, handle: vk::SwapchainKHR, work: impl FnOnce(&Swapchain)) -> vk::Result {
    let Some(swapchain) = Swapchain::find(function, handle) else {
        return vk::Result::ERROR_OUT_OF_DATE_KHR;
    };
    let _claim = swapchain.claim(function);
    let witness = Witness::begin(function, Some(&swapchain.device));
    witness.require_extension(&swapchain.device, newer::TIMING_NAME);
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
            Refresh::Variable(shortest) if quirks().odd_timing == Some(OddTiming::NoInterval) => {
                [shortest.as_nanos() as u64, 0]
            }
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
            let (kinds, ids): (Vec<_>, Vec<_>) = listed_domains().into_iter().unzip();
            let _ = enumerate(&kinds, &mut out.count.clone(), out.domains);
            let _ = enumerate(&ids, &mut out.count, out.ids);
            if !counter.is_null() {
                *counter = 1;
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
    call(Function::GetPastPresentationTimingEXT, handle, |it| {
        let (odd, mut queue) = (quirks().odd_timing, it.timing.lock());
        let shown = |&asked: &TimingRequest| Some((asked, it.display.shown_at(asked.id)?));
        let mut ready = Vec::from_iter(queue.asked.iter().map_while(shown));
        ready.retain(|_| odd != Some(OddTiming::NoAnswers));
        (out.properties_counter, out.domains_counter) = (1, 1);
        if out.timings.is_null() {
            out.count = ready.len() as u32;
            return;
        }
        ready.truncate(out.count as usize);
        queue.asked.drain(..ready.len());
        out.count = 0;
        for (asked, at) in ready {
            if odd == Some(OddTiming::LosesResults) && asked.id.0.is_multiple_of(4) {
                queue.lost += 1;
                continue;
            }
            // SAFETY: Vulkan's contract, for the count of results and for each one's stages.
            unsafe {
                fill(
                    &mut (*out.timings.add(out.count as usize)).members,
                    asked,
                    at,
                )
            };
            out.count += 1;
        }
    })
}

/// # Safety
/// `timing` has room for a stage.
unsafe fn fill(timing: &mut PastTiming, asked: TimingRequest, shown: Timestamp) {
    let mut time;
    (timing.domain, timing.domain_id, time) = match asked.domain_id {
        TICKS_DOMAIN => (vk::TimeDomainKHR::DEVICE, TICKS_DOMAIN, shown.0 / TICK),
        _ => (SWAPCHAIN_LOCAL, OWN_DOMAIN, shown.0 + AHEAD),
    };
    if quirks().odd_timing == Some(OddTiming::ZeroTimes) {
        time = 0;
    }
    let stage = FIRST_PIXEL_OUT;
    // SAFETY: the caller's promise.
    unsafe { *timing.stages = StageTime { stage, time } };
    (timing.present_id, timing.stage_count, timing.complete) = (asked.id.0, 1, vk::TRUE);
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
        if chain.types().contains(&newer::SWAPCHAIN_CLOCK.into()) {
            (*out, *deviation) = (Timestamp::now().0 + AHEAD, 0);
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
