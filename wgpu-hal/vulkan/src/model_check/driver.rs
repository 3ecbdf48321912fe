//! A Vulkan driver that only checks lifetimes and exclusion. Other threads run during each call.

use std::cell::RefCell;
use std::collections::HashMap;
use std::ffi::{CStr, c_char, c_void};
use std::time::Duration;

use ash::vk::Handle;
use ash::{khr, nv, vk};

use crate::sync::Os;

pub const EXTENSIONS: [&CStr; 3] = [
    khr::present_id::NAME,
    khr::present_wait::NAME,
    nv::low_latency2::NAME,
];

/// A swapchain's `lowLatencyMode` and `minimumIntervalUs`.
pub type DriverMode = (bool, u32);

#[derive(Default)]
pub struct Driver {
    pub destroyed: bool,
    pub lost: bool,
    /// No sleep is signalled, no submit finishes and no present flips.
    pub stuck: bool,
    /// How many semaphores can be made before one fails.
    pub semaphores_left: Option<u32>,
    /// The chain that the application has freed.
    pub freed_chain: Option<*const c_void>,
    pub semaphores: HashMap<vk::Semaphore, u64>,
    pub swapchains: HashMap<vk::SwapchainKHR, DriverMode>,
    /// The time-out of each wait that ran out.
    pub timeouts: Vec<Duration>,
    pub broken_rules: Vec<&'static str>,
    pub last_sleep: u64,
    queue_users: u32,
    handles: u64,
}

// Shuttle runs all of a model's threads on one real thread, so they share this.
thread_local! {
    static DRIVER: RefCell<Driver> = RefCell::default();
}

pub fn with<R>(work: impl FnOnce(&mut Driver) -> R) -> R {
    DRIVER.with_borrow_mut(work)
}

impl Driver {
    pub fn fresh<H: Handle>(&mut self) -> H {
        self.handles += 1;
        H::from_raw(self.handles)
    }

    /// A panic could not unwind out of a Vulkan function, so the verdict waits.
    fn require(&mut self, kept: bool, rule: &'static str) {
        self.broken_rules.extend((!kept).then_some(rule));
    }

    fn uses_swapchain(&mut self, swapchain: vk::SwapchainKHR) {
        let alive = self.swapchains.contains_key(&swapchain);
        self.require(alive, "a retired swapchain was used");
    }

    fn uses_semaphore(&mut self, semaphore: vk::Semaphore) {
        let alive = self.semaphores.contains_key(&semaphore);
        self.require(alive, "a semaphore that does not exist was used");
    }

    fn signal(&mut self, semaphore: vk::Semaphore, value: u64) {
        if let Some(reached) = self.semaphores.get_mut(&semaphore).filter(|_| !self.stuck) {
            *reached = value;
        }
    }
}

/// One call. What `check` requires must hold when it starts and still when it ends.
fn call(check: impl Fn(&mut Driver)) -> vk::Result {
    let check = |driver: &mut Driver| {
        driver.require(!driver.destroyed, "a destroyed device was used");
        check(driver);
    };
    with(check);
    shuttle::thread::sleep(Duration::ZERO);
    with(check);
    match with(|driver| driver.lost) {
        true => vk::Result::ERROR_DEVICE_LOST,
        false => vk::Result::SUCCESS,
    }
}

/// A call that needs the queue to itself.
pub fn on_queue(check: impl Fn(&mut Driver)) -> vk::Result {
    with(|driver| driver.queue_users += 1);
    let result = call(|driver| {
        driver.require(driver.queue_users == 1, "two threads used the queue");
        check(driver);
    });
    with(|driver| driver.queue_users -= 1);
    result
}

fn wait(timeout: u64, check: impl Fn(&mut Driver), done: impl Fn(&Driver) -> bool) -> vk::Result {
    match call(&check) {
        vk::Result::SUCCESS if !with(|driver| done(driver)) => {
            with(|driver| driver.timeouts.push(Duration::from_nanos(timeout)));
            Os::pass(Duration::from_nanos(timeout).into());
            call(check).result().err().unwrap_or(vk::Result::TIMEOUT)
        }
        result => result,
    }
}

type Unused = *const c_void;

extern "system" fn extensions(
    _: vk::PhysicalDevice,
    _: Unused,
    count: &mut u32,
    out: Option<&mut [vk::ExtensionProperties; 3]>,
) -> vk::Result {
    *count = 3;
    for (slot, name) in out.into_iter().flatten().zip(EXTENSIONS) {
        let properties = vk::ExtensionProperties::default().spec_version(3);
        *slot = properties.extension_name(name).unwrap_or_default();
    }
    vk::Result::SUCCESS
}

extern "system" fn features(_: vk::PhysicalDevice, all: &mut vk::PhysicalDeviceFeatures2<'_>) {
    // SAFETY: the chain is valid, and the two structs that it can hold have one layout.
    unsafe {
        for node in crate::driver::Chain::new(all.p_next).nodes() {
            let feature = node.cast::<vk::PhysicalDevicePresentIdFeaturesKHR<'_>>();
            (*feature.as_ptr()).present_id = vk::TRUE;
        }
    }
}

extern "system" fn create_semaphore(
    _: vk::Device,
    _: Unused,
    _: Unused,
    out: &mut vk::Semaphore,
) -> vk::Result {
    let _ = call(|_| {});
    with(|driver| {
        if driver.semaphores_left == Some(0) {
            return vk::Result::ERROR_OUT_OF_HOST_MEMORY;
        }
        driver.semaphores_left = driver.semaphores_left.map(|left| left - 1);
        *out = driver.fresh();
        driver.semaphores.insert(*out, 0);
        vk::Result::SUCCESS
    })
}

extern "system" fn destroy_semaphore(_: vk::Device, semaphore: vk::Semaphore, _: Unused) {
    let _ = call(|driver| driver.uses_semaphore(semaphore));
    with(|driver| driver.semaphores.remove(&semaphore));
}

extern "system" fn wait_semaphores(
    _: vk::Device,
    info: &vk::SemaphoreWaitInfo<'_>,
    timeout: u64,
) -> vk::Result {
    // SAFETY: a wait has at least one semaphore.
    let (semaphore, value) = unsafe { (*info.p_semaphores, *info.p_values) };
    let reached = |driver: &Driver| driver.semaphores.get(&semaphore) >= Some(&value);
    wait(timeout, |driver| driver.uses_semaphore(semaphore), reached)
}

extern "system" fn submit(
    _: vk::Queue,
    _: u32,
    info: &vk::SubmitInfo<'_>,
    _: vk::Fence,
) -> vk::Result {
    // SAFETY: the chain is valid on entry, and has a value for the only semaphore.
    let (last, signal) = unsafe {
        let chain = crate::driver::Chain::new(info.p_next);
        let timeline = chain.find::<vk::TimelineSemaphoreSubmitInfo<'_>>();
        let value = timeline.map(|timeline| *timeline.read().p_signal_semaphore_values);
        let signal = value.map(|value| (*info.p_signal_semaphores, value));
        (chain.nodes().last(), signal)
    };
    let last = last.map(|node| node.as_ptr().cast_const().cast());
    on_queue(|driver| {
        let freed = last.is_some() && last == driver.freed_chain;
        driver.require(!freed, "a cancelled chain was used");
        if let Some((semaphore, value)) = signal {
            driver.uses_semaphore(semaphore);
            driver.signal(semaphore, value);
        }
    })
}

extern "system" fn wait_idle(_: Unused) -> vk::Result {
    on_queue(|_| {})
}

extern "system" fn wait_for_present(
    _: vk::Device,
    swapchain: vk::SwapchainKHR,
    _: u64,
    timeout: u64,
) -> vk::Result {
    wait(timeout, |d| d.uses_swapchain(swapchain), |d| !d.stuck)
}

extern "system" fn set_mode(
    _: vk::Device,
    swapchain: vk::SwapchainKHR,
    info: &vk::LatencySleepModeInfoNV<'_>,
) -> vk::Result {
    let result = call(|driver| driver.uses_swapchain(swapchain));
    let mode = (info.low_latency_mode == vk::TRUE, info.minimum_interval_us);
    with(|driver| {
        driver
            .swapchains
            .get_mut(&swapchain)
            .map(|slot| *slot = mode)
    });
    result
}

extern "system" fn sleep(
    _: vk::Device,
    swapchain: vk::SwapchainKHR,
    info: &vk::LatencySleepInfoNV<'_>,
) -> vk::Result {
    let result = call(|driver| {
        driver.uses_swapchain(swapchain);
        driver.uses_semaphore(info.signal_semaphore);
    });
    with(|driver| {
        let before = std::mem::replace(&mut driver.last_sleep, info.value);
        driver.require(info.value > before, "the sleep's value did not rise");
        if !matches!(driver.swapchains.get(&swapchain), Some((_, u32::MAX))) {
            driver.signal(info.signal_semaphore, info.value);
        }
    });
    result
}

/// A marker, or a request for timings, of which there are none.
extern "system" fn touch(_: vk::Device, swapchain: vk::SwapchainKHR, _: Unused) {
    let _ = call(|driver| driver.uses_swapchain(swapchain));
}

extern "system" fn out_of_band(_: vk::Queue, _: Unused) {
    let _ = call(|_| {});
}

/// `vkGetInstanceProcAddr` and `vkGetDeviceProcAddr`.
pub unsafe extern "system" fn lookup(
    _: vk::Instance,
    name: *const c_char,
) -> vk::PFN_vkVoidFunction {
    // SAFETY: Vulkan's contract.
    let address = match unsafe { CStr::from_ptr(name) }.to_bytes() {
        b"vkGetDeviceProcAddr" => lookup as Unused,
        b"vkEnumerateDeviceExtensionProperties" => extensions as Unused,
        b"vkGetPhysicalDeviceFeatures2KHR" => features as Unused,
        b"vkCreateSemaphore" => create_semaphore as Unused,
        b"vkDestroySemaphore" => destroy_semaphore as Unused,
        b"vkWaitSemaphores" => wait_semaphores as Unused,
        b"vkQueueSubmit" => submit as Unused,
        b"vkQueueWaitIdle" | b"vkDeviceWaitIdle" => wait_idle as Unused,
        b"vkWaitForPresentKHR" => wait_for_present as Unused,
        b"vkSetLatencySleepModeNV" => set_mode as Unused,
        b"vkLatencySleepNV" => sleep as Unused,
        b"vkSetLatencyMarkerNV" | b"vkGetLatencyTimingsNV" => touch as Unused,
        b"vkQueueNotifyOutOfBandNV" => out_of_band as Unused,
        _ => return None,
    };
    // SAFETY: each function has the ABI of the one that it is named for.
    unsafe { std::mem::transmute::<Unused, vk::PFN_vkVoidFunction>(address) }
}
