//! Turns the times of present timing, which are on a swapchain's clock, into times on ours.

use std::time::Duration;

use ash::vk;
use wgpu_hal_pacing::{Platform, Span, System, Time};

use crate::driver::{TimingFunctions, newer};

/// A compositor may tell of a flip this long before it happens.
const LATEST_FORETOLD: Span = Span::millis(20);
/// A reading of both clocks that takes longer was interrupted.
const SLOW_READING: Span = Span::micros(40);

/// One of a swapchain's clocks.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Domain {
    pub kind: vk::TimeDomainKHR,
    pub id: u64,
}

impl Domain {
    /// The other kinds count ticks of the GPU or of Windows' performance counter.
    pub fn counts_nanoseconds(self) -> bool {
        use vk::TimeDomainKHR as Kind;
        self.is_local() || [Kind::CLOCK_MONOTONIC, Kind::CLOCK_MONOTONIC_RAW].contains(&self.kind)
    }

    fn is_local(self) -> bool {
        [newer::STAGE_LOCAL, newer::SWAPCHAIN_LOCAL].contains(&self.kind)
    }
}

/// Where a swapchain's clock can be read. A driver need not be able to read it, and lavapipe (Mesa
/// 26.1) is not. But a compositor uses one of the host's: Weston the raw one, KWin the other.
#[derive(Clone, Copy)]
enum Source {
    Driver,
    Monotonic,
    MonotonicRaw,
}

const SOURCES: [Source; 3] = [Source::Driver, Source::Monotonic, Source::MonotonicRaw];

/// One moment on a swapchain's clock and on ours.
#[derive(Clone, Copy)]
struct Reading {
    domain: Domain,
    theirs: u64,
    ours: Time,
}

/// How the clock of one stage of a swapchain's presents relates to ours.
pub(super) struct SwapchainTime {
    swapchain: vk::SwapchainKHR,
    stage: u32,
    /// The one that last gave a possible time is first.
    sources: [Source; 3],
    reading: Option<Reading>,
}

impl SwapchainTime {
    pub fn new(swapchain: vk::SwapchainKHR, stage: u32) -> Self {
        Self {
            swapchain,
            stage,
            sources: SOURCES,
            reading: None,
        }
    }

    /// `None` if `time` cannot be that of a flip, which comes between its present and now.
    ///
    /// # Safety
    /// The swapchain must be alive and the functions' device's, and must have named `domain`.
    pub unsafe fn of_flip(
        &mut self,
        functions: &TimingFunctions,
        (domain, time): (Domain, u64),
        presented: Time,
    ) -> Option<Time> {
        if !domain.counts_nanoseconds() {
            return None;
        }
        self.reading.take_if(|reading| reading.domain != domain);
        for _ in SOURCES {
            // SAFETY: passed on to the caller.
            self.reading = unsafe { self.read(functions, domain) }.or(self.reading);
            if let Some(Reading { theirs, ours, .. }) = self.reading {
                let span =
                    |from, to: u64| Span::from(Duration::from_nanos(to.saturating_sub(from)));
                let at = ours + span(theirs, time) - span(time, theirs);
                if (presented..System::now() + LATEST_FORETOLD).contains(&at) {
                    return Some(at);
                }
            }
            self.sources.rotate_left(1);
            self.reading = None;
        }
        None
    }

    /// # Safety
    /// As for [`Self::of_flip`].
    unsafe fn read(&self, functions: &TimingFunctions, domain: Domain) -> Option<Reading> {
        let before = System::now();
        let theirs = match self.sources[0] {
            // SAFETY: passed on to the caller.
            Source::Driver => unsafe { self.ask_driver(functions, domain) },
            host => read_host(host),
        }?;
        let took = System::now() - before;
        // The first reading is taken however long it lasts, since no other is to be had.
        (took < SLOW_READING || self.reading.is_none()).then_some(Reading {
            domain,
            theirs,
            ours: before + took * 0.5,
        })
    }

    /// # Safety
    /// As for [`Self::of_flip`].
    unsafe fn ask_driver(&self, functions: &TimingFunctions, domain: Domain) -> Option<u64> {
        if !functions.readable.contains(&domain.kind) {
            return None;
        }
        let local = newer::SwapchainTimestampInfo {
            swapchain: self.swapchain,
            stage: self.stage,
            domain_id: domain.id,
            ..Default::default()
        };
        let mut info = vk::CalibratedTimestampInfoKHR::default().time_domain(domain.kind);
        if domain.is_local() {
            info.p_next = (&raw const local).cast();
        }
        let (mut time, mut deviation) = (0, 0);
        // SAFETY: the caller vouches for swapchain and domain, the device can read that, and the
        // pointers are to locals.
        let result = unsafe {
            (functions.read_clock)(functions.device, 1, &info, &mut time, &mut deviation)
        };
        result.result_with_success(time).ok()
    }
}

#[cfg(target_os = "linux")]
fn read_host(source: Source) -> Option<u64> {
    use rustix::time::{ClockId, clock_gettime};

    let now = clock_gettime(match source {
        Source::MonotonicRaw => ClockId::MonotonicRaw,
        _ => ClockId::Monotonic,
    });
    Some(Duration::try_from(now).ok()?.as_nanos() as u64)
}

#[cfg(not(target_os = "linux"))]
fn read_host(_: Source) -> Option<u64> {
    None
}
