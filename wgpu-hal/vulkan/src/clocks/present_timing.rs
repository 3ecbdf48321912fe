//! The best display clock: `VK_EXT_present_timing`. A present asks for its flip's time, and later
//! presents fetch the results, so no thread waits.
//!
//! Each request takes a slot in the driver's queue until its result is fetched. A present that finds
//! the queue full fails and cannot be sent again, so every slot that may be taken counts as taken.

use std::collections::VecDeque;
use std::time::Duration;

use ash::vk;
use wgpu_hal_pacing::{PresentId, Span, Time};

use super::swapchain_time::{Domain, SwapchainTime};
use crate::driver::TimingFunctions;
use crate::driver::newer::{self, PastTiming, StageTime};

const QUEUE_SIZE: usize = 32;
/// A result that the driver has skipped may keep its slot for good. With more than this many, too few
/// are left for the presents that a swapchain queues.
const MOST_LOST: usize = QUEUE_SIZE / 2;
/// A driver that has told nothing in so many presents, and for so long, has stopped. A compositor
/// discards frames until it shows the window, which takes sway a quarter of a second.
const PATIENCE: u32 = 32;
const LONGEST_SILENCE: Span = Span::millis(1000);

/// What the driver has to tell.
pub(crate) enum News {
    /// A present was shown then. `None` if it never was, or the driver does not know.
    Flip(PresentId, Option<Time>),
    /// The shortest time between refreshes, if it is known. Whether the rate is fixed is for the flips
    /// to show, since Mesa does not say when it is variable.
    Refresh(Option<Span>),
}

/// The presents for which a time was wanted since the driver last told of any.
struct Silence {
    since: Time,
    presents: u32,
}

/// One swapchain's use of it. The swapchain must be alive, and in no other use, during each call.
pub(crate) struct PresentTiming {
    functions: TimingFunctions,
    swapchain: vk::SwapchainKHR,
    stage: u32,
    has_queue: bool,
    /// The time domain to ask in.
    domain: Option<Domain>,
    time: SwapchainTime,
    /// How often the driver's properties and domains had changed when they were last read.
    properties_counter: Option<u64>,
    domains_counter: Option<u64>,
    /// Each present that is still unanswered, and when it was made.
    unanswered: VecDeque<(PresentId, Time)>,
    lost: usize,
    /// Once a flip has had a time, a result without one is taken for a hidden window's.
    has_timed: bool,
    silence: Option<Silence>,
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
            has_queue: false,
            domain: None,
            time: SwapchainTime::new(swapchain, stage),
            properties_counter: None,
            domains_counter: None,
            unanswered: VecDeque::with_capacity(QUEUE_SIZE),
            lost: 0,
            has_timed: false,
            silence: None,
        }
    }

    /// Whether the next clock should take over.
    pub fn has_failed(&self, now: Time) -> bool {
        let is_long = |it: &Silence| it.presents > PATIENCE && now - it.since > LONGEST_SILENCE;
        self.lost > MOST_LOST || self.silence.as_ref().is_some_and(is_long)
    }

    /// What the present `id`, which is being made `now`, is to ask, if there is room for the result.
    /// The slot counts as taken, also if the present fails.
    ///
    /// # Safety
    /// See [`PresentTiming`].
    pub unsafe fn request(&mut self, id: PresentId, now: Time) -> Option<newer::TimingInfo> {
        let silence = self.silence.get_or_insert(Silence {
            since: now,
            presents: 0,
        });
        silence.presents = silence.presents.saturating_add(1);
        if !self.has_queue {
            let (device, set_size) = (self.functions.device, self.functions.set_queue_size);
            // SAFETY: passed on to the caller.
            (unsafe { set_size(device, self.swapchain, QUEUE_SIZE as u32) }.result()).ok()?;
            self.has_queue = true;
        }
        if self.domain.is_none() {
            // SAFETY: passed on to the caller.
            unsafe { self.choose_domain() };
        }
        let has_room = self.unanswered.len() + self.lost < QUEUE_SIZE;
        let domain = self.domain.filter(|_| has_room)?;
        self.unanswered.push_back((id, now));
        Some(newer::TimingInfo {
            domain_id: domain.id,
            stages: self.stage,
            ..Default::default()
        })
    }

    /// A present's time is of no use, as while another window paces. What the engine was told of this
    /// one is forgotten by then, so it is told again with the next result.
    pub fn pass(&mut self) {
        self.properties_counter = None;
    }

    /// Takes a domain that counts nanoseconds, and if possible one that the driver can read.
    ///
    /// # Safety
    /// See [`PresentTiming`].
    unsafe fn choose_domain(&mut self) {
        let (mut kinds, mut ids) = ([vk::TimeDomainKHR::DEVICE; 16], [0; 16]);
        let mut all = newer::TimeDomains {
            count: ids.len() as u32,
            domains: kinds.as_mut_ptr(),
            ids: ids.as_mut_ptr(),
            ..Default::default()
        };
        let (functions, mut counter) = (&self.functions, 0);
        // SAFETY: the caller vouches for the swapchain, and both arrays are as long as the count.
        let result = unsafe {
            (functions.domains)(functions.device, self.swapchain, &mut all, &mut counter)
        };
        if result.as_raw() < 0 {
            return;
        }
        self.domains_counter = Some(counter);
        self.domain = (std::iter::zip(kinds, ids).take(all.count as usize))
            .map(|(kind, id)| Domain { kind, id })
            .filter(|domain| domain.counts_nanoseconds())
            .min_by_key(|domain| !functions.readable.contains(&domain.kind));
    }

    /// Tells what the driver has learnt since the last call.
    ///
    /// # Safety
    /// See [`PresentTiming`].
    pub unsafe fn fetch(&mut self, mut tell: impl FnMut(News)) {
        if self.unanswered.is_empty() {
            return;
        }
        let mut times = [StageTime::default(); QUEUE_SIZE];
        let mut timings = times.each_mut().map(|time| PastTiming {
            stage_count: 1,
            stages: time,
            ..Default::default()
        });
        let mut all = newer::PastTimings {
            count: QUEUE_SIZE as u32,
            timings: timings.as_mut_ptr(),
            ..Default::default()
        };
        let info = newer::PastTimingInfo {
            swapchain: self.swapchain,
            ..Default::default()
        };
        // SAFETY: the caller vouches for the swapchain, and each array is as long as its count.
        if unsafe { (self.functions.past)(self.functions.device, &info, &mut all) }.as_raw() < 0 {
            return;
        }
        for (timing, time) in timings.iter().zip(&times).take(all.count as usize) {
            // SAFETY: passed on to the caller.
            if let Some(news) = unsafe { self.answer(timing, time.time) } {
                tell(news);
            }
        }
        // SAFETY: passed on to the caller.
        unsafe {
            if self.domains_counter != Some(all.domains_counter) {
                self.choose_domain();
            }
            let counter = Some(all.properties_counter);
            if std::mem::replace(&mut self.properties_counter, counter) != counter {
                tell(News::Refresh(self.shortest_refresh()));
            }
        }
    }

    /// Matches a result to its present. Results come in order, so any before it have been skipped.
    ///
    /// # Safety
    /// See [`PresentTiming`]. The result must be this swapchain's.
    unsafe fn answer(&mut self, timing: &PastTiming, time: u64) -> Option<News> {
        let id = PresentId(timing.present_id);
        let skipped = self.unanswered.iter().position(|asked| asked.0 == id)?;
        self.lost += skipped;
        let (_, presented) = self.unanswered.drain(..=skipped).next_back()?;
        let domain = Domain {
            kind: timing.domain,
            id: timing.domain_id,
        };
        let at = match timing.stage_count > 0 && time != 0 {
            // SAFETY: the caller vouches for the swapchain, whose result names the domain.
            true => unsafe { (self.time).of_flip(&self.functions, (domain, time), presented) },
            false => None,
        };
        self.has_timed |= at.is_some();
        let is_hidden = self.has_timed && time == 0;
        if at.is_some() || is_hidden {
            self.silence = None;
        }
        Some(News::Flip(id, at))
    }

    /// # Safety
    /// See [`PresentTiming`].
    unsafe fn shortest_refresh(&self) -> Option<Span> {
        let (device, query) = (self.functions.device, self.functions.properties);
        let (mut properties, mut counter) = (newer::TimingProperties::default(), 0);
        // SAFETY: the caller vouches for the swapchain, and the pointers are to locals.
        let result = unsafe { query(device, self.swapchain, &mut properties, &mut counter) };
        let is_known = result == vk::Result::SUCCESS && properties.refresh_duration > 0;
        is_known.then(|| Duration::from_nanos(properties.refresh_duration).into())
    }
}

#[cfg(test)]
mod tests;
