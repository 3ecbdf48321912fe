//! The life of a swapchain, real or virtual, and the rules on when it may be used.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, Ordering::SeqCst};
use std::time::Duration;

use ash::prelude::VkResult;
use ash::vk::Handle as _;
use ash::{nv, vk};
use latency_test_protocol::model::Scanout;
use latency_test_protocol::{
    self as protocol, Call, Function, Handle, PresentId, PresentMode, Refresh, SleepMode,
    SwapchainCreation,
};
use parking_lot::{Mutex, MutexGuard};

use crate::base::chain::{Chain, code, enumerate};
use crate::base::journal::{COUNTS, violation};
use crate::base::loader::Registry;
use crate::base::settings::config;
use crate::device::Device;
use crate::device::witness::Witness;
use crate::window::display::Display;
use crate::window::images::Images;
use crate::window::reports::Reports;
use crate::window::surface;

/// For a virtual window when the settings ask for a real display.
const FALLBACK_REFRESH: Refresh = Refresh::Fixed(Duration::from_nanos(16_666_667));

static SWAPCHAINS: Registry<vk::SwapchainKHR, Swapchain> = Registry::new();

pub struct Swapchain {
    pub handle: vk::SwapchainKHR,
    pub device: Arc<Device>,
    pub mode: PresentMode,
    pub flags: vk::SwapchainCreateFlagsKHR,
    pub refresh: Refresh,
    pub opted_in: bool,
    /// `None` if the swapchain is the driver's.
    pub images: Option<Images>,
    pub display: Arc<Display>,
    pub sleep_mode: Mutex<SleepMode>,
    pub reports: Mutex<Reports>,
    pub timing: Mutex<TimingQueue>,
    /// Whether its latest present id came in a `VkPresentId2KHR`.
    pub has_id_2: AtomicBool,
    pub highest_present_id: AtomicU64,
    retired: AtomicBool,
    dying: AtomicBool,
    users: AtomicU32,
    /// Held through the calls that need the swapchain to themselves.
    exclusive: Mutex<()>,
}

/// A swapchain's queue of timing results.
#[derive(Default)]
pub struct TimingQueue {
    pub size: usize,
    pub asked: VecDeque<TimingRequest>,
    /// The slots of results that will never come.
    pub lost: usize,
}

#[derive(Clone, Copy)]
pub struct TimingRequest {
    pub id: PresentId,
    pub domain_id: u64,
}

/// A latency call's or present wait's use of a swapchain, for the length of the call.
pub struct SwapchainUse(Arc<Swapchain>);

impl std::ops::Deref for SwapchainUse {
    type Target = Swapchain;

    fn deref(&self) -> &Swapchain {
        &self.0
    }
}

impl Drop for SwapchainUse {
    fn drop(&mut self) {
        self.users.fetch_sub(1, SeqCst);
    }
}

impl Swapchain {
    pub fn all() -> Vec<Arc<Self>> {
        SWAPCHAINS.all()
    }

    /// Looks a swapchain up, and reports it if there is none.
    pub fn find(function: Function, handle: vk::SwapchainKHR) -> Option<Arc<Self>> {
        let found = SWAPCHAINS.get(handle);
        if found.is_none() {
            violation(function, "the swapchain is destroyed or never existed");
        }
        found
    }

    /// Starts a call that must not meet the swapchain's retirement or destruction.
    pub fn enter(function: Function, handle: vk::SwapchainKHR) -> Option<SwapchainUse> {
        let swapchain = Self::find(function, handle)?;
        swapchain.users.fetch_add(1, SeqCst);
        if swapchain.dying.load(SeqCst) {
            violation(function, "the call overlaps the swapchain's destruction");
        } else if swapchain.is_retired() {
            violation(function, "the swapchain is retired");
        }
        Some(SwapchainUse(swapchain))
    }

    /// Starts an acquire, present, retirement or destruction, which must not meet one another.
    pub fn claim(&self, function: Function) -> Option<MutexGuard<'_, ()>> {
        let claim = self.exclusive.try_lock();
        if claim.is_none() {
            violation(function, "another thread is using the same swapchain");
        }
        claim
    }

    pub fn is_retired(&self) -> bool {
        self.retired.load(SeqCst)
    }

    /// Frees what the layer holds for the swapchain. Sleeps on it are never signalled.
    pub fn dismantle(&self) {
        if SWAPCHAINS.remove(self.handle).is_none() {
            return;
        }
        self.retired.store(true, SeqCst);
        self.device
            .sleeper
            .cancel(|alarm| alarm.swapchain == self.handle);
        self.display.close();
        if let Some(images) = &self.images {
            // SAFETY: the GPU is through with every present, and only one caller gets this far.
            unsafe { images.destroy(&self.device) };
        }
    }
}

/// # Safety
/// The arguments are those of a valid `vkCreateSwapchainKHR`.
unsafe fn build(
    device: &Arc<Device>,
    info: &vk::SwapchainCreateInfoKHR<'_>,
    chain: &Chain,
    allocator: *const vk::AllocationCallbacks<'_>,
    opted_in: bool,
) -> VkResult<Swapchain> {
    let mode = info.present_mode.into();
    let (handle, images, scanout);
    let refresh = match config().display {
        protocol::Display::Virtual(refresh) => refresh,
        protocol::Display::PassThrough => FALLBACK_REFRESH,
    };
    if surface::is_virtual(info.surface) {
        // SAFETY: the caller's promise.
        let made = unsafe { Images::new(device, info) }?;
        handle = surface::virtual_handle();
        scanout = Scanout::new(Handle::of(handle), mode, refresh, made.handles.len() as u32);
        images = Some(made);
    } else {
        handle = chain.without(
            &[vk::StructureType::SWAPCHAIN_LATENCY_CREATE_INFO_NV],
            |p_next| {
                let (info, mut made) = (
                    vk::SwapchainCreateInfoKHR { p_next, ..*info },
                    vk::SwapchainKHR::null(),
                );
                // SAFETY: the caller's request, less what the layer supplies itself.
                unsafe {
                    (device.swapchain.create_swapchain_khr)(
                        device.below.handle(),
                        &info,
                        allocator,
                        &mut made,
                    )
                }
                .result_with_success(made)
            },
        )?;
        // A real window's flips cannot be seen, so a frame counts as shown once it is drawn.
        scanout = Scanout::new(
            Handle::of(handle),
            PresentMode::IMMEDIATE,
            FALLBACK_REFRESH,
            0,
        );
        images = None;
    }
    Ok(Swapchain {
        handle,
        device: device.clone(),
        mode,
        flags: info.flags,
        refresh,
        opted_in,
        images,
        display: Display::new(device.clone(), scanout, mode),
        sleep_mode: Mutex::default(),
        reports: Mutex::default(),
        timing: Mutex::default(),
        has_id_2: false.into(),
        highest_present_id: 0.into(),
        retired: false.into(),
        dying: false.into(),
        users: 0.into(),
        exclusive: Mutex::default(),
    })
}

pub unsafe extern "system" fn create(
    handle: vk::Device,
    info: *const vk::SwapchainCreateInfoKHR<'_>,
    allocator: *const vk::AllocationCallbacks<'_>,
    out: *mut vk::SwapchainKHR,
) -> vk::Result {
    let function = Function::CreateSwapchainKHR;
    // SAFETY: Vulkan's contract.
    let (device, info, chain) = unsafe {
        (
            Device::of(handle),
            &*info,
            Chain::read(function, (*info).p_next),
        )
    };
    // The old swapchain is retired even if the call fails.
    let old = Some(info.old_swapchain).filter(|old| !old.is_null());
    let retiring = old.and_then(|old| Swapchain::find(function, old));
    let _claim = retiring.as_ref().map(|old| {
        old.retired.store(true, SeqCst);
        old.claim(function)
    });
    let witness = Witness::begin(function, Some(&device));
    let latency = chain.get::<vk::SwapchainLatencyCreateInfoNV>();
    if latency.is_some() {
        witness.require_extension(&device, nv::low_latency2::NAME);
    }
    let opted_in = latency.is_some_and(|latency| latency.latency_mode_enable == vk::TRUE);
    let mut created = vk::SwapchainKHR::null();
    let result = witness.run(|| {
        // SAFETY: Vulkan's contract.
        code(
            unsafe { build(&device, info, &chain, allocator, opted_in) }.map(|swapchain| {
                created = swapchain.handle;
                SWAPCHAINS.insert(created, Arc::new(swapchain));
                COUNTS.lock().swapchains += 1;
            }),
        )
    });
    // SAFETY: Vulkan's contract.
    unsafe { *out = created };
    witness.end(result, || {
        Call::CreateSwapchain(SwapchainCreation {
            swapchain: Handle::of(created),
            device: Handle::of(handle),
            surface: Handle::of(info.surface),
            old: old.map(Handle::of),
            extent: (info.image_extent.width, info.image_extent.height),
            min_images: info.min_image_count,
            present_mode: info.present_mode.into(),
            opted_in,
            chain: chain.types(),
        })
    })
}

pub unsafe extern "system" fn destroy(
    device: vk::Device,
    handle: vk::SwapchainKHR,
    allocator: *const vk::AllocationCallbacks<'_>,
) {
    let function = Function::DestroySwapchainKHR;
    let Some(swapchain) = (!handle.is_null())
        .then(|| Swapchain::find(function, handle))
        .flatten()
    else {
        return;
    };
    let _claim = swapchain.claim(function);
    swapchain.dying.store(true, SeqCst);
    if swapchain.users.load(SeqCst) > 0 {
        violation(
            function,
            "a latency call or present wait overlaps the swapchain's destruction",
        );
    }
    let witness = Witness::begin(function, None);
    swapchain.dismantle();
    COUNTS.lock().swapchains -= 1;
    witness.end_void(|| Call::DestroySwapchain {
        swapchain: Handle::of(handle),
    });
    if swapchain.images.is_none() {
        // SAFETY: the caller's arguments, unchanged.
        unsafe { (swapchain.device.swapchain.destroy_swapchain_khr)(device, handle, allocator) };
    }
}

pub unsafe extern "system" fn images(
    device: vk::Device,
    handle: vk::SwapchainKHR,
    count: *mut u32,
    out: *mut vk::Image,
) -> vk::Result {
    let Some(swapchain) = SWAPCHAINS.get(handle) else {
        return vk::Result::ERROR_UNKNOWN;
    };
    // SAFETY: Vulkan's contract.
    unsafe {
        match &swapchain.images {
            Some(images) => enumerate(&images.handles, count, out),
            None => {
                (swapchain.device.swapchain.get_swapchain_images_khr)(device, handle, count, out)
            }
        }
    }
}
