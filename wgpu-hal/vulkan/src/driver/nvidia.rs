//! [`VK_NV_low_latency2`](https://docs.vulkan.org/spec/latest/chapters/VK_NV_low_latency2/low_latency2.html).

use std::time::Duration;

use ash::vk;
use wgpu_hal_pacing::graphics::{Marker, SleepMode};
use wgpu_hal_pacing::{FrameId, FrameReport, OutOfBand, Reason};

use super::error::failed;
use super::loader::Loader;

/// The extension's functions on one device.
///
/// Every method that takes a swapchain needs it to be a live one of this device that opted in.
#[derive(Clone, Copy)]
pub(crate) struct Nvidia {
    pub revision: u32,
    device: vk::Device,
    set_mode: vk::PFN_vkSetLatencySleepModeNV,
    sleep: vk::PFN_vkLatencySleepNV,
    mark: vk::PFN_vkSetLatencyMarkerNV,
    timings: vk::PFN_vkGetLatencyTimingsNV,
    out_of_band: vk::PFN_vkQueueNotifyOutOfBandNV,
}

impl Nvidia {
    /// # Safety
    /// The loader's device must be alive and have revision 2 or later of the extension.
    pub(super) unsafe fn load(loader: &Loader<'_>, revision: u32) -> Result<Self, Reason> {
        // SAFETY: each name is paired with its own function's type.
        unsafe {
            Ok(Self {
                revision,
                device: loader.device,
                set_mode: loader.get(c"vkSetLatencySleepModeNV")?,
                sleep: loader.get(c"vkLatencySleepNV")?,
                mark: loader.get(c"vkSetLatencyMarkerNV")?,
                timings: loader.get(c"vkGetLatencyTimingsNV")?,
                out_of_band: loader.get(c"vkQueueNotifyOutOfBandNV")?,
            })
        }
    }

    /// # Safety
    /// See [`Nvidia`].
    pub unsafe fn set_mode(
        &self,
        swapchain: vk::SwapchainKHR,
        to: SleepMode,
    ) -> Result<(), Reason> {
        let micros = (to.interval.as_nanos() + 500) / 1000;
        // Off is a zeroed struct. The specification allows null, but that has crashed a driver.
        let info = vk::LatencySleepModeInfoNV::default()
            .low_latency_mode(to.low_latency)
            .low_latency_boost(to.boost)
            .minimum_interval_us(micros.try_into().unwrap_or(u32::MAX));
        // SAFETY: the caller vouches for the swapchain.
        let result = unsafe { (self.set_mode)(self.device, swapchain, &info) }.result();
        result.map_err(|error| failed("vkSetLatencySleepModeNV", error))
    }

    /// Asks the driver to signal `semaphore` when the next frame should start.
    ///
    /// # Safety
    /// See [`Nvidia`]. `semaphore` must be a timeline semaphore that lives as long as the device.
    pub unsafe fn sleep(
        &self,
        swapchain: vk::SwapchainKHR,
        (semaphore, value): (vk::Semaphore, u64),
    ) -> Result<(), Reason> {
        let info = vk::LatencySleepInfoNV::default()
            .signal_semaphore(semaphore)
            .value(value);
        // SAFETY: the caller vouches for the swapchain and the semaphore.
        let result = unsafe { (self.sleep)(self.device, swapchain, &info) }.result();
        result.map_err(|error| failed("vkLatencySleepNV", error))
    }

    /// # Safety
    /// See [`Nvidia`].
    pub unsafe fn mark(&self, swapchain: vk::SwapchainKHR, id: FrameId, marker: Marker) {
        use vk::LatencyMarkerNV as Raw;
        let marker = match marker {
            Marker::SimulationStart => Raw::SIMULATION_START,
            Marker::InputSample => Raw::INPUT_SAMPLE,
            Marker::TriggerFlash => Raw::TRIGGER_FLASH,
            Marker::SimulationEnd => Raw::SIMULATION_END,
            Marker::RenderSubmitStart => Raw::RENDERSUBMIT_START,
            Marker::RenderSubmitEnd => Raw::RENDERSUBMIT_END,
            Marker::PresentStart => Raw::PRESENT_START,
            Marker::PresentEnd => Raw::PRESENT_END,
            Marker::OutOfBandRenderSubmitStart => Raw::OUT_OF_BAND_RENDERSUBMIT_START,
            Marker::OutOfBandRenderSubmitEnd => Raw::OUT_OF_BAND_RENDERSUBMIT_END,
            Marker::OutOfBandPresentStart => Raw::OUT_OF_BAND_PRESENT_START,
            Marker::OutOfBandPresentEnd => Raw::OUT_OF_BAND_PRESENT_END,
        };
        let info = vk::SetLatencyMarkerInfoNV::default()
            .present_id(id.get())
            .marker(marker);
        // SAFETY: the caller vouches for the swapchain.
        unsafe { (self.mark)(self.device, swapchain, &info) };
    }

    /// The driver's reports, oldest first and one for each frame.
    ///
    /// # Safety
    /// See [`Nvidia`].
    pub unsafe fn reports(&self, swapchain: vk::SwapchainKHR) -> Vec<FrameReport> {
        let mut info = vk::GetLatencyMarkerInfoNV::default();
        // SAFETY: the caller vouches for the swapchain. With no array, this only sets the count.
        unsafe { (self.timings)(self.device, swapchain, &mut info) };
        let mut timings =
            vec![vk::LatencyTimingsFrameReportNV::default(); info.timing_count as usize];
        if !timings.is_empty() {
            info.p_timings = timings.as_mut_ptr();
            // SAFETY: the array has `timing_count` elements, each with its `sType` set.
            unsafe { (self.timings)(self.device, swapchain, &mut info) };
        }
        timings.truncate(info.timing_count as usize);
        // Drivers have returned zeroed, repeated and misplaced reports among the good ones.
        timings.retain(|timing| timing.present_id != 0);
        timings.sort_by_key(|timing| timing.present_id);
        timings.dedup_by_key(|timing| timing.present_id);
        let before = std::iter::once(None).chain(timings.iter().map(Some));
        timings.iter().zip(before).map(report).collect()
    }

    /// # Safety
    /// `queue` must be a queue of this device, which must be alive.
    pub unsafe fn notify_out_of_band(&self, queue: vk::Queue, kind: OutOfBand) {
        let info = vk::OutOfBandQueueTypeInfoNV::default().queue_type(match kind {
            OutOfBand::Present => vk::OutOfBandQueueTypeNV::PRESENT,
            _ => vk::OutOfBandQueueTypeNV::RENDER,
        });
        // SAFETY: passed on to the caller.
        unsafe { (self.out_of_band)(queue, &info) };
    }
}

type Timing<'a> = vk::LatencyTimingsFrameReportNV<'a>;

/// The driver's clock is unspecified, so only differences are kept. It leaves unknown times zero.
fn report((t, before): (&Timing<'_>, Option<&Timing<'_>>)) -> FrameReport {
    let between = |from: u64, to: u64| {
        let micros = to.checked_sub(from).filter(|_| from != 0);
        micros.map(Duration::from_micros)
    };
    let before = before.filter(|before| before.present_id + 1 == t.present_id);
    let mut report = FrameReport::default();
    report.id = t.present_id.into();
    report.interval = before.and_then(|b| between(b.sim_start_time_us, t.sim_start_time_us));
    report.simulation = between(t.sim_start_time_us, t.sim_end_time_us);
    report.render_submit = between(t.render_submit_start_time_us, t.render_submit_end_time_us);
    report.present = between(t.present_start_time_us, t.present_end_time_us);
    report.queue_wait = between(t.os_render_queue_start_time_us, t.gpu_render_start_time_us);
    report.gpu = between(t.gpu_render_start_time_us, t.gpu_render_end_time_us);
    report.latency = between(t.sim_start_time_us, t.gpu_render_end_time_us);
    report
}
