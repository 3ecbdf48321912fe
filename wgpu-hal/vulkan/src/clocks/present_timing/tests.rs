//! Present timing against a driver that does as each test says.

use std::cell::RefCell;

use wgpu_hal_pacing::{Platform, System};

use super::*;

#[derive(Default)]
struct Driver {
    domain_id: u64,
    counts_ticks: bool,
    /// Its clock, less ours. Each domain has another.
    offset: u64,
    /// The ids and times that it has yet to tell.
    answers: Vec<(u64, u64)>,
}

impl Driver {
    fn domain(&self) -> vk::TimeDomainKHR {
        match self.counts_ticks {
            true => vk::TimeDomainKHR::QUERY_PERFORMANCE_COUNTER,
            false => newer::STAGE_LOCAL,
        }
    }
}

thread_local!(static DRIVER: RefCell<Driver> = RefCell::default());

fn their_now() -> u64 {
    let ours = (System::now() - Time::START).duration().unwrap();
    ours.as_nanos() as u64 + DRIVER.with_borrow(|driver| driver.offset)
}

unsafe extern "system" fn set_size(_: vk::Device, _: vk::SwapchainKHR, _: u32) -> vk::Result {
    vk::Result::SUCCESS
}

unsafe extern "system" fn properties(
    _: vk::Device,
    _: vk::SwapchainKHR,
    out: *mut newer::TimingProperties,
    _: *mut u64,
) -> vk::Result {
    // SAFETY: the caller passes a struct to fill.
    unsafe { (*out).refresh_duration = 10_000_000 };
    vk::Result::SUCCESS
}

unsafe extern "system" fn domains(
    _: vk::Device,
    _: vk::SwapchainKHR,
    out: *mut newer::TimeDomains,
    counter: *mut u64,
) -> vk::Result {
    let (kind, id) = DRIVER.with_borrow(|driver| (driver.domain(), driver.domain_id));
    // SAFETY: the caller passes a struct with room for a domain, and a counter.
    unsafe { ((*out).count, *(*out).domains, *(*out).ids, *counter) = (1, kind, id, id) };
    vk::Result::SUCCESS
}

unsafe extern "system" fn past(
    _: vk::Device,
    _: *const newer::PastTimingInfo,
    out: *mut newer::PastTimings,
) -> vk::Result {
    // SAFETY: the caller passes room for all that it has asked, with one stage each.
    DRIVER.with_borrow_mut(|driver| unsafe {
        ((*out).count, (*out).domains_counter) = (driver.answers.len() as u32, driver.domain_id);
        for (index, (id, time)) in std::mem::take(&mut driver.answers).into_iter().enumerate() {
            let timing = &mut *(*out).timings.add(index);
            (timing.present_id, timing.domain_id) = (id, driver.domain_id);
            (timing.domain, (*timing.stages).time) = (driver.domain(), time);
        }
    });
    vk::Result::SUCCESS
}

unsafe extern "system" fn read_clock(
    _: vk::Device,
    _: u32,
    _: *const vk::CalibratedTimestampInfoKHR<'_>,
    time: *mut u64,
    _: *mut u64,
) -> vk::Result {
    // SAFETY: the caller passes room for one time.
    unsafe { *time = their_now() };
    vk::Result::SUCCESS
}

struct Swapchain(PresentTiming);

impl Swapchain {
    fn new() -> Self {
        DRIVER.with_borrow_mut(|driver| driver.offset = 1 << 40);
        let functions = TimingFunctions {
            device: vk::Device::null(),
            set_queue_size: set_size,
            properties,
            domains,
            past,
            read_clock,
            readable: vec![newer::STAGE_LOCAL],
        };
        // SAFETY: these functions use no handle.
        Self(unsafe { PresentTiming::new(functions, vk::SwapchainKHR::null(), 4) })
    }

    /// The domain that the present asks in, if it asks.
    fn present_at(&mut self, id: u64, time: Time) -> Option<u64> {
        // SAFETY: as in `new`.
        unsafe { self.0.request(PresentId(id), time) }.map(|request| request.domain_id)
    }

    /// Long ago, so that no reading of the clocks is too slow for its flip to be believed.
    fn present(&mut self, id: u64) -> Option<u64> {
        self.present_at(id, Time::LONG_AGO)
    }

    /// Whether the present `id`, which flips at `time`, gets a time.
    fn flip(&mut self, id: u64, time: u64) -> bool {
        DRIVER.with_borrow_mut(|driver| driver.answers.push((id, time)));
        let mut is_timed = false;
        // SAFETY: as in `new`.
        unsafe {
            (self.0).fetch(|news| {
                is_timed |= matches!(news, News::Flip(told, Some(_)) if told.0 == id);
            });
        }
        is_timed
    }
}

/// A second ago on the driver's clock.
fn lately() -> u64 {
    their_now() - 1_000_000_000
}

#[test]
fn no_more_is_asked_than_the_queue_holds_though_skipped_results_keep_their_slots() {
    let mut swapchain = Swapchain::new();
    assert!((1..=QUEUE_SIZE as u64).all(|id| swapchain.present(id).is_some()));
    assert_eq!(swapchain.present(100), None);
    assert!(swapchain.flip(3, lately()));
    let asks = [101, 102].map(|id| swapchain.present(id).is_some());
    assert_eq!(asks, [true, false]);
}

#[test]
fn a_result_is_judged_by_its_own_present() {
    let mut swapchain = Swapchain::new();
    swapchain.present(1);
    swapchain.present_at(2, System::now());
    swapchain.present(3);
    assert!(!swapchain.flip(9, lately()), "there was no such present");
    assert!(!swapchain.flip(2, lately()), "that is before the present");
    assert!(swapchain.flip(3, lately()));
    swapchain.present(4);
    assert!(!swapchain.flip(4, 1 << 59), "that is in the future");
}

#[test]
fn results_with_no_time_are_a_hidden_windows_only_once_one_has_had_a_time() {
    let [mut broken, mut hidden] = [(); 2].map(|()| Swapchain::new());
    hidden.present(1);
    hidden.flip(1, lately());
    for swapchain in [&mut broken, &mut hidden] {
        for id in 2..3 + u64::from(PATIENCE) {
            swapchain.present(id);
            assert!(!swapchain.flip(id, 0));
        }
    }
    assert!(!broken.0.has_failed(Time::LONG_AGO + Span::millis(300)));
    let later = Time::LONG_AGO + Span::millis(2000);
    assert!(broken.0.has_failed(later) && !hidden.0.has_failed(later));
}

#[test]
fn a_new_time_domain_is_followed_unless_it_counts_ticks() {
    let mut swapchain = Swapchain::new();
    assert_eq!(swapchain.present(1), Some(0));
    assert!(swapchain.flip(1, lately()));
    DRIVER.with_borrow_mut(|driver| (driver.domain_id, driver.offset) = (5, 1 << 50));
    swapchain.present(2);
    assert!(swapchain.flip(2, lately()));
    assert_eq!(swapchain.present(3), Some(5));
    DRIVER.with_borrow_mut(|driver| (driver.domain_id, driver.counts_ticks) = (6, true));
    assert!(!swapchain.flip(3, lately()));
    assert_eq!(swapchain.present(4), None);
}
