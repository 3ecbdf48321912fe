//! The best display clock: `VK_EXT_present_timing`. A present asks for its flip's time, and later
//! presents fetch the answers, so no thread waits.

use std::collections::VecDeque;
use std::time::Duration;

use ash::vk;
use wgpu_hal_pacing::{Platform, PresentId, Span, System, Time};

use crate::driver::newer::{self, PastTiming, StageTime};

/// Room for answers: more than any swapchain queues presents.
const QUEUE_SIZE: u32 = 16;
/// A driver that has given no time in so many presents, and for so long, gives none. A compositor
/// discards frames until it shows the window, which takes sway a quarter of a second.
const PATIENCE: u32 = 2 * QUEUE_SIZE;
const LONGEST_UNSHOWN: Span = Span::millis(1000);
/// A compositor may tell of a flip this long before it happens.
const LATEST_FORETOLD: Span = Span::millis(20);
/// A reading of both clocks that takes longer was interrupted.
const SLOW_READING: Span = Span::micros(40);

/// The extension's functions on one device.
#[derive(Clone, Copy)]
pub(crate) struct TimingFunctions {
    pub device: vk::Device,
    pub set_queue_size: newer::SetQueueSize,
    pub properties: newer::GetProperties<newer::TimingProperties>,
    pub domains: newer::GetProperties<newer::TimeDomains>,
    pub past: newer::GetPastTimings,
    pub read_clock: vk::PFN_vkGetCalibratedTimestampsKHR,
}

/// One moment on a swapchain's clock and on ours.
#[derive(Clone, Copy)]
struct Reading {
    domain: (vk::TimeDomainKHR, u64),
    theirs: u64,
    ours: Time,
}

/// What the driver has to tell.
pub(crate) enum News {
    /// A present was shown then. `None` if it never was, or the driver does not know.
    Flip(PresentId, Option<Time>),
    /// The refresh period. `None` if it is unknown or variable.
    Refresh(Option<Span>),
}

/// One swapchain's use of it. The swapchain must be alive, and in no other use, during each call.
pub(crate) struct PresentTiming {
    functions: TimingFunctions,
    swapchain: vk::SwapchainKHR,
    stage: u32,
    /// The time domain to ask in, once the queue has been made.
    domain_id: Option<u64>,
    /// How often the driver's properties and domains had changed when they were last read.
    counters: [Option<u64>; 2],
    reading: Option<Reading>,
    /// Whether the times are on `CLOCK_MONOTONIC_RAW`, whatever the driver's calibration says.
    is_raw: bool,
    /// When each present that is still unanswered was made.
    unanswered: VecDeque<Time>,
    /// Presents so far, if none has got a time yet.
    fruitless: Option<u32>,
    first_asked: Option<Time>,
}

impl PresentTiming {
    /// # Safety
    /// `swapchain` must be one of the functions' device, made with present timing, on a surface that
    /// times `stage`.
    pub unsafe fn new(functions: TimingFunctions, swapchain: vk::SwapchainKHR, stage: u32) -> Self {
        Self {
            functions,
            swapchain,
            stage,
            domain_id: None,
            counters: [None; 2],
            reading: None,
            is_raw: false,
            unanswered: VecDeque::with_capacity(QUEUE_SIZE as usize),
            fruitless: Some(0),
            first_asked: None,
        }
    }

    /// Whether the driver offers the extension and gives no times.
    pub fn is_useless(&self, now: Time) -> bool {
        self.fruitless.is_some_and(|presents| presents > PATIENCE)
            && (self.first_asked).is_none_or(|first| now - first > LONGEST_UNSHOWN)
    }

    /// What the next present is to ask, if there is room for the answer.
    ///
    /// # Safety
    /// See [`PresentTiming`].
    pub unsafe fn request(&mut self) -> Option<newer::TimingInfo> {
        self.fruitless = self.fruitless.map(|presents| presents + 1);
        if self.domain_id.is_none() {
            let TimingFunctions {
                device,
                set_queue_size,
                ..
            } = self.functions;
            // SAFETY: passed on to the caller.
            unsafe {
                set_queue_size(device, self.swapchain, QUEUE_SIZE)
                    .result()
                    .ok()?;
                self.choose_domain();
            }
        }
        let info = newer::TimingInfo {
            domain_id: self.domain_id?,
            stages: self.stage,
            ..Default::default()
        };
        (self.unanswered.len() < QUEUE_SIZE as usize).then_some(info)
    }

    /// The driver has accepted a present with that request, which was made `at` that time.
    pub fn asked(&mut self, at: Time) {
        self.unanswered.push_back(at);
        self.first_asked.get_or_insert(at);
    }

    /// # Safety
    /// See [`PresentTiming`].
    unsafe fn choose_domain(&mut self) {
        let (mut domains, mut ids) = ([vk::TimeDomainKHR::DEVICE; 8], [0; 8]);
        let mut all = newer::TimeDomains {
            count: ids.len() as u32,
            domains: domains.as_mut_ptr(),
            ids: ids.as_mut_ptr(),
            ..Default::default()
        };
        let (functions, mut counter) = (self.functions, 0);
        // SAFETY: the caller vouches for the swapchain, and both arrays are as long as the count.
        let result = unsafe {
            (functions.domains)(functions.device, self.swapchain, &mut all, &mut counter)
        };
        if result.as_raw() >= 0 && all.count > 0 {
            (self.domain_id, self.counters[1]) = (Some(ids[0]), Some(counter));
        }
    }

    /// Tells what the driver has learnt since the last call.
    ///
    /// # Safety
    /// See [`PresentTiming`].
    pub unsafe fn fetch(&mut self, mut tell: impl FnMut(News)) {
        if self.unanswered.is_empty() {
            return;
        }
        let mut times = [StageTime::default(); QUEUE_SIZE as usize];
        let mut timings = times.each_mut().map(|time| PastTiming {
            stage_count: 1,
            stages: time,
            ..Default::default()
        });
        let mut all = newer::PastTimings {
            count: QUEUE_SIZE,
            timings: timings.as_mut_ptr(),
            ..Default::default()
        };
        let info = newer::PastTimingInfo {
            swapchain: self.swapchain,
            ..Default::default()
        };
        let functions = self.functions;
        // SAFETY: the caller vouches for the swapchain, and each array is as long as its count.
        if unsafe { (functions.past)(functions.device, &info, &mut all) }.as_raw() < 0 {
            return;
        }
        for (timing, time) in timings.iter().zip(&times).take(all.count as usize) {
            let presented = self.unanswered.pop_front().unwrap_or(Time::START);
            let is_known = timing.stage_count > 0 && time.time != 0;
            // SAFETY: passed on to the caller.
            let at = is_known.then(|| unsafe { self.on_our_clock(timing, time.time, presented) });
            self.fruitless.take_if(|_| at.flatten().is_some());
            tell(News::Flip(PresentId(timing.present_id), at.flatten()));
        }
        // SAFETY: passed on to the caller.
        unsafe {
            if self.counters[1] != Some(all.domains_counter) {
                self.choose_domain();
            }
            if self.counters[0].replace(all.properties_counter) != Some(all.properties_counter) {
                tell(News::Refresh(self.refresh()));
            }
        }
    }

    /// # Safety
    /// See [`PresentTiming`].
    unsafe fn refresh(&self) -> Option<Span> {
        let (functions, mut properties, mut counter) = (self.functions, Default::default(), 0);
        // SAFETY: the caller vouches for the swapchain, and the pointers are to locals.
        let result = unsafe {
            (functions.properties)(
                functions.device,
                self.swapchain,
                &mut properties,
                &mut counter,
            )
        };
        // The interval is `u64::MAX` with variable refresh, and 0 where the driver cannot tell.
        let is_fixed = result == vk::Result::SUCCESS && properties.refresh_interval != u64::MAX;
        is_fixed.then(|| Duration::from_nanos(properties.refresh_duration).into())
    }

    /// `None` if the time cannot be that of a flip, which comes between its present and now.
    ///
    /// # Safety
    /// See [`PresentTiming`].
    unsafe fn on_our_clock(
        &mut self,
        timing: &PastTiming,
        time: u64,
        presented: Time,
    ) -> Option<Time> {
        let domain = (timing.domain, timing.domain_id);
        for _ in 0..2 {
            self.reading.take_if(|reading| reading.domain != domain);
            // SAFETY: passed on to the caller.
            self.reading = unsafe { self.read(domain) }.or(self.reading);
            let Reading { theirs, ours, .. } = self.reading?;
            let span = |from, to: u64| Span::from(Duration::from_nanos(to.saturating_sub(from)));
            let at = ours + span(theirs, time) - span(time, theirs);
            if (presented..System::now() + LATEST_FORETOLD).contains(&at) {
                return Some(at);
            }
            // Weston presents on the raw clock, and lavapipe (Mesa 26.1) calibrates every domain as
            // if it were `CLOCK_MONOTONIC`.
            (self.is_raw, self.reading) = (!self.is_raw, None);
        }
        None
    }

    /// # Safety
    /// See [`PresentTiming`]. The domain must be one that the swapchain has named.
    unsafe fn read(&self, domain: (vk::TimeDomainKHR, u64)) -> Option<Reading> {
        let local = newer::SwapchainTimestampInfo {
            swapchain: self.swapchain,
            stage: self.stage,
            domain_id: domain.1,
            ..Default::default()
        };
        let mut info = vk::CalibratedTimestampInfoKHR::default().time_domain(domain.0);
        if [newer::STAGE_LOCAL, newer::SWAPCHAIN_LOCAL].contains(&domain.0) {
            info.p_next = (&raw const local).cast();
        }
        let (functions, mut theirs, mut deviation) = (self.functions, 0, 0);
        let before = System::now();
        if self.is_raw {
            theirs = raw_clock()?;
        } else {
            let (device, read) = (functions.device, functions.read_clock);
            // SAFETY: the caller vouches for swapchain and domain, and the pointers are to locals.
            unsafe { read(device, 1, &info, &mut theirs, &mut deviation) }
                .result()
                .ok()?;
        }
        let took = System::now() - before;
        let ours = before + took * 0.5;
        // The first reading is taken however long it lasts, since no other is to be had.
        (took < SLOW_READING || self.reading.is_none()).then_some(Reading {
            domain,
            theirs,
            ours,
        })
    }
}

#[cfg(target_os = "linux")]
fn raw_clock() -> Option<u64> {
    let now = rustix::time::clock_gettime(rustix::time::ClockId::MonotonicRaw);
    Some(Duration::try_from(now).ok()?.as_nanos() as u64)
}

#[cfg(not(target_os = "linux"))]
fn raw_clock() -> Option<u64> {
    None
}

#[cfg(test)]
mod tests;
