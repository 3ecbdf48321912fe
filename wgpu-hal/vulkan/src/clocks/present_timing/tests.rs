//! Present timing against a driver that does as each test says.

use std::cell::RefCell;

use super::*;

#[derive(Default)]
struct Driver {
    domain_id: u64,
    /// Its clock, less ours. Each domain has another.
    offset: u64,
    /// The ids and times that it has yet to tell.
    answers: Vec<(u64, u64)>,
    interval: u64,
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
    let out = unsafe { &mut *out };
    out.refresh_duration = 10_000_000;
    out.refresh_interval = DRIVER.with_borrow(|driver| driver.interval);
    vk::Result::SUCCESS
}

unsafe extern "system" fn domains(
    _: vk::Device,
    _: vk::SwapchainKHR,
    out: *mut newer::TimeDomains,
    counter: *mut u64,
) -> vk::Result {
    let id = DRIVER.with_borrow(|driver| driver.domain_id);
    // SAFETY: the caller passes a struct with room for a domain, and a counter.
    unsafe { ((*out).count, *(*out).ids, *counter) = (1, id, id) };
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
        for (index, (id, time)) in driver.answers.drain(..).enumerate() {
            let timing = &mut *(*out).timings.add(index);
            (timing.present_id, timing.domain_id) = (id, driver.domain_id);
            (timing.domain, (*timing.stages).time) = (newer::STAGE_LOCAL, time);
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
        };
        // SAFETY: these functions use no handle.
        Self(unsafe { PresentTiming::new(functions, vk::SwapchainKHR::null(), 4) })
    }

    /// The domain that the present asks in, if it asks.
    fn present(&mut self) -> Option<u64> {
        // SAFETY: as in `new`.
        let request = unsafe { self.0.request() }?;
        // Long ago, so that no reading of the clocks is too slow for the flip to be believed.
        self.0.asked(Time::LONG_AGO);
        Some(request.domain_id)
    }

    /// Whether a present that flips at `time` gets a time, and any news of the refresh period.
    fn flip(&mut self, time: u64) -> (bool, Option<Option<Span>>) {
        DRIVER.with_borrow_mut(|driver| driver.answers.push((7, time)));
        let (mut is_timed, mut refresh) = (false, None);
        // SAFETY: as in `new`.
        unsafe {
            self.0.fetch(|news| match news {
                News::Flip(id, at) => is_timed = id == PresentId(7) && at.is_some(),
                News::Refresh(period) => refresh = Some(period),
            });
        }
        (is_timed, refresh)
    }
}

/// A second ago on the driver's clock.
fn lately() -> u64 {
    their_now() - 1_000_000_000
}

#[test]
fn no_more_is_asked_than_the_queue_holds() {
    let mut swapchain = Swapchain::new();
    assert!((0..QUEUE_SIZE).all(|_| swapchain.present().is_some()));
    assert_eq!(swapchain.present(), None);
    assert_eq!(
        swapchain.flip(lately()),
        (true, Some(Some(Span::millis(10))))
    );
    assert!(swapchain.present().is_some());
}

#[test]
fn a_time_of_zero_is_unknown_and_a_driver_that_gives_no_other_is_useless() {
    let [mut silent, mut hidden] = [(); 2].map(|()| Swapchain::new());
    hidden.present();
    hidden.flip(lately());
    for swapchain in [&mut silent, &mut hidden] {
        for _ in 0..=PATIENCE {
            swapchain.present();
            assert!(!swapchain.flip(0).0);
        }
    }
    let first = silent.0.first_asked.unwrap();
    assert!(!silent.0.is_useless(first + Span::millis(300)));
    let later = first + Span::millis(2000);
    assert!(silent.0.is_useless(later) && !hidden.0.is_useless(later));
}

#[test]
fn a_new_time_domain_is_followed() {
    let mut swapchain = Swapchain::new();
    assert_eq!(swapchain.present(), Some(0));
    assert!(swapchain.flip(lately()).0);
    DRIVER.with_borrow_mut(|driver| (driver.domain_id, driver.offset) = (5, 1 << 50));
    swapchain.present();
    assert!(swapchain.flip(lately()).0);
    assert_eq!(swapchain.present(), Some(5));
}

#[test]
fn a_time_in_the_future_is_not_believed_and_variable_refresh_has_no_period() {
    let mut swapchain = Swapchain::new();
    DRIVER.with_borrow_mut(|driver| driver.interval = u64::MAX);
    swapchain.present();
    assert_eq!(swapchain.flip(1 << 59), (false, Some(None)));
}
