//! VK_NV_low_latency2. [`latency_test_protocol::Sleep`] lists what its sleep can be made to do.

use std::time::Duration;

use ash::{nv, vk};
use latency_test_protocol::{Call, FrameId, Function, Handle, LowLatency2, SleepMode, Timestamp};

use crate::base::chain::enumerate_with;
use crate::base::settings::quirks;
use crate::device::Device;
use crate::device::sleeper::Alarm;
use crate::device::witness::Witness;
use crate::window::swapchain::{Swapchain, SwapchainUse};

/// Starts a call on a swapchain, and checks the rules that all of them share.
fn begin(
    function: Function,
    device: &Device,
    handle: vk::SwapchainKHR,
) -> (Witness<'_>, Option<SwapchainUse>) {
    let swapchain = Swapchain::enter(function, handle);
    let witness = Witness::begin(function, Some(device));
    witness.require_extension(device, nv::low_latency2::NAME);
    let opted_in = swapchain
        .as_ref()
        .is_none_or(|swapchain| swapchain.opted_in);
    witness.require(
        opted_in,
        "the swapchain did not opt in with VkSwapchainLatencyCreateInfoNV",
    );
    (witness, swapchain)
}

fn check_type<T: vk::TaggedStructure>(witness: &Witness, found: vk::StructureType) {
    witness.require(
        found == T::STRUCTURE_TYPE,
        format_args!("an sType is not set to {:?}", T::STRUCTURE_TYPE),
    );
}

pub unsafe extern "system" fn set_sleep_mode(
    device: vk::Device,
    handle: vk::SwapchainKHR,
    info: *const vk::LatencySleepModeInfoNV<'_>,
) -> vk::Result {
    // SAFETY: Vulkan's contract.
    let (device, info) = unsafe { (Device::of(device), info.as_ref()) };
    let (witness, swapchain) = begin(Function::SetLatencySleepModeNV, &device, handle);
    witness.require(
        info.is_some(),
        "the sleep mode is null, which has crashed a driver; pass a zeroed struct",
    );
    let mode = info.map(|info| {
        check_type::<vk::LatencySleepModeInfoNV>(&witness, info.s_type);
        SleepMode {
            low_latency: info.low_latency_mode == vk::TRUE,
            boost: info.low_latency_boost == vk::TRUE,
            minimum_interval: Duration::from_micros(info.minimum_interval_us.into()),
        }
    });
    let result = witness.run(|| match &swapchain {
        Some(swapchain) => {
            *swapchain.sleep_mode.lock() = mode.unwrap_or_default();
            vk::Result::SUCCESS
        }
        None => vk::Result::ERROR_INITIALIZATION_FAILED,
    });
    witness.end(result, || Call::SetSleepMode {
        swapchain: Handle::of(handle),
        mode,
    })
}

pub unsafe extern "system" fn sleep(
    device: vk::Device,
    handle: vk::SwapchainKHR,
    info: *const vk::LatencySleepInfoNV<'_>,
) -> vk::Result {
    // SAFETY: Vulkan's contract.
    let (device, info) = unsafe { (Device::of(device), &*info) };
    let (witness, swapchain) = begin(Function::LatencySleepNV, &device, handle);
    check_type::<vk::LatencySleepInfoNV>(&witness, info.s_type);
    let (semaphore, value) = (info.signal_semaphore, info.value);
    let is_timeline = device.semaphores.lock().is_timeline(semaphore);
    witness.require(
        is_timeline,
        "the semaphore is not a live timeline semaphore",
    );
    let result = witness.run(|| {
        let Some(swapchain) = swapchain.as_ref().filter(|_| is_timeline) else {
            return vk::Result::ERROR_UNKNOWN;
        };
        // SAFETY: it is a live timeline semaphore of this device.
        let reached = unsafe { device.below.get_semaphore_counter_value(semaphore) }.unwrap_or(0);
        witness.require(
            value > reached,
            "the semaphore has already reached the value, so nothing sleeps",
        );
        if !quirks().sleep_never_signals {
            let mode = *swapchain.sleep_mode.lock();
            let due = swapchain
                .display
                .pacing
                .lock()
                .sleep(mode, Timestamp::now());
            // SAFETY: as above, and `vkDestroySemaphore` cancels alarms.
            unsafe {
                device.sleeper.set(
                    &device.below,
                    Alarm {
                        due,
                        swapchain: handle,
                        semaphore,
                        value,
                    },
                )
            };
        }
        vk::Result::SUCCESS
    });
    witness.end(result, || Call::Sleep {
        swapchain: Handle::of(handle),
        semaphore: Handle::of(semaphore),
        value,
    })
}

pub unsafe extern "system" fn set_marker(
    device: vk::Device,
    handle: vk::SwapchainKHR,
    info: *const vk::SetLatencyMarkerInfoNV<'_>,
) {
    // SAFETY: Vulkan's contract.
    let (device, info) = unsafe { (Device::of(device), &*info) };
    let (witness, swapchain) = begin(Function::SetLatencyMarkerNV, &device, handle);
    check_type::<vk::SetLatencyMarkerInfoNV>(&witness, info.s_type);
    let (frame, marker) = (FrameId(info.present_id), info.marker.into());
    if let Some(swapchain) = &swapchain {
        swapchain
            .reports
            .lock()
            .mark(frame, marker, Timestamp::now());
    }
    witness.end_void(|| Call::Marker {
        swapchain: Handle::of(handle),
        frame,
        marker,
    });
}

pub unsafe extern "system" fn timings(
    device: vk::Device,
    handle: vk::SwapchainKHR,
    info: *mut vk::GetLatencyMarkerInfoNV<'_>,
) {
    // SAFETY: Vulkan's contract.
    let device = unsafe { Device::of(device) };
    let (witness, swapchain) = begin(Function::GetLatencyTimingsNV, &device, handle);
    if device.config.low_latency == LowLatency2::Revision1 {
        return witness.require(
            false,
            "revision 1 has another signature, and must not be called",
        );
    }
    // SAFETY: Vulkan's contract.
    let info = unsafe { &mut *info };
    check_type::<vk::GetLatencyMarkerInfoNV>(&witness, info.s_type);
    let mut reports = swapchain.as_ref().map_or(Vec::new(), |swapchain| {
        swapchain.reports.lock().finished(quirks().odd_report)
    });
    if !info.p_timings.is_null() {
        reports.drain(..reports.len().saturating_sub(info.timing_count as usize));
    }
    let mut typed = true;
    // SAFETY: Vulkan's contract gives `timing_count` elements, whose headers the caller has set.
    let _ = unsafe {
        enumerate_with(
            &reports,
            &mut info.timing_count,
            info.p_timings,
            |slot, report| {
                typed &= (*slot).s_type == report.s_type;
                *slot = vk::LatencyTimingsFrameReportNV {
                    p_next: (*slot).p_next,
                    ..report
                };
            },
        )
    };
    witness.require(typed, "an element of pTimings has no sType");
    let written = (!info.p_timings.is_null()).then_some(info.timing_count);
    witness.end_void(|| Call::GetTimings {
        swapchain: Handle::of(handle),
        written,
    });
}

pub unsafe extern "system" fn out_of_band(
    queue: vk::Queue,
    info: *const vk::OutOfBandQueueTypeInfoNV<'_>,
) {
    // SAFETY: Vulkan's contract.
    let (device, info) = unsafe { (Device::of(queue), &*info) };
    let witness = Witness::begin(Function::QueueNotifyOutOfBandNV, Some(&device));
    witness.require_extension(&device, nv::low_latency2::NAME);
    check_type::<vk::OutOfBandQueueTypeInfoNV>(&witness, info.s_type);
    witness.require(
        device.queues.all().len() > 1,
        "the device's only queue is taken out of pacing",
    );
    witness.end_void(|| Call::OutOfBand {
        queue: Handle::of(queue),
        kind: info.queue_type.into(),
    });
}
