//! Acquire, present and present wait.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use ash::vk::Handle as _;
use ash::{khr, vk};
use latency_test_protocol::model::Queued;
use latency_test_protocol::{Call, Function, Handle, Present, PresentId, PresentMode, Timestamp};

use crate::base::chain::{Chain, array, code};
use crate::base::newer::{self, Struct};
use crate::base::settings::quirks;
use crate::device::Device;
use crate::device::queue::{Queue, QueueUse};
use crate::device::witness::Witness;
use crate::window::swapchain::Swapchain;
use crate::window::timing;

pub unsafe extern "system" fn acquire(
    device: vk::Device,
    handle: vk::SwapchainKHR,
    timeout: u64,
    semaphore: vk::Semaphore,
    fence: vk::Fence,
    out: *mut u32,
) -> vk::Result {
    let function = Function::AcquireNextImageKHR;
    let Some(swapchain) = Swapchain::find(function, handle) else {
        return vk::Result::ERROR_OUT_OF_DATE_KHR;
    };
    let _claim = swapchain.claim(function);
    let owner = &swapchain.device;
    let witness = Witness::begin(function, Some(owner));
    witness.require(!swapchain.is_retired(), "the swapchain is retired");
    let result = witness.run(|| {
        if swapchain.images.is_none() {
            // SAFETY: the caller's arguments, unchanged.
            return unsafe {
                (owner.swapchain.acquire_next_image_khr)(
                    device, handle, timeout, semaphore, fence, out,
                )
            };
        }
        code(swapchain.display.acquire(timeout).map(|image| {
            owner.semaphores.lock().signal_acquired(semaphore);
            owner
                .acquire_fences
                .lock()
                .extend(Some(fence).filter(|fence| !fence.is_null()));
            // SAFETY: Vulkan's contract.
            unsafe { *out = image };
        }))
    });
    // SAFETY: these results mean that the index was written.
    let image =
        matches!(result, vk::Result::SUCCESS | vk::Result::SUBOPTIMAL_KHR).then(|| unsafe { *out });
    witness.end(result, || Call::Acquire {
        swapchain: Handle::of(handle),
        image,
    })
}

pub unsafe extern "system" fn acquire2(
    device: vk::Device,
    info: *const vk::AcquireNextImageInfoKHR<'_>,
    out: *mut u32,
) -> vk::Result {
    // SAFETY: Vulkan's contract.
    unsafe {
        acquire(
            device,
            (*info).swapchain,
            (*info).timeout,
            (*info).semaphore,
            (*info).fence,
            out,
        )
    }
}

/// One swapchain's part in a present.
struct Target {
    swapchain: Arc<Swapchain>,
    image: u32,
    id: Option<PresentId>,
}

pub unsafe extern "system" fn present(
    handle: vk::Queue,
    info: *const vk::PresentInfoKHR<'_>,
) -> vk::Result {
    let function = Function::QueuePresentKHR;
    // SAFETY: Vulkan's contract.
    let (device, info, chain) = unsafe {
        (
            Device::of(handle),
            &*info,
            Chain::read(function, (*info).p_next),
        )
    };
    let QueueUse(queue) = &device.queues.get(handle).enter(function);
    let witness = Witness::begin(function, Some(&device));
    // SAFETY: Vulkan's contract.
    let Some(targets) = (unsafe { read_targets(&witness, &device, info, &chain) }) else {
        return vk::Result::ERROR_OUT_OF_DATE_KHR;
    };

    // SAFETY: Vulkan's contract.
    let has_room =
        |(index, it): (usize, &Target)| unsafe { timing::ask(&chain, index, &it.swapchain, it.id) };
    let is_full = !targets.iter().enumerate().all(has_room);
    let _claims: Vec<_> = targets
        .iter()
        .map(|target| target.swapchain.claim(function))
        .collect();

    // A present that the window system rejects still consumes its semaphores and its image. So
    // does one that finds no room for its timing result, and every injected failure here.
    let mut delivered = vk::Result::ERROR_DEVICE_LOST;
    if !device.is_lost() {
        // SAFETY: Vulkan's contract.
        delivered = unsafe {
            deliver(
                &device,
                queue,
                info,
                &chain,
                &targets,
                is_full || witness.refusal().is_some(),
            )
        };
    }
    let result = witness.run(|| {
        if is_full {
            newer::QUEUE_FULL
        } else {
            delivered
        }
    });
    for (index, target) in targets.iter().enumerate() {
        if !info.p_results.is_null() && (result != delivered || target.swapchain.images.is_some()) {
            // SAFETY: there is one result for each swapchain.
            unsafe { *info.p_results.add(index) = result };
        }
        let swapchain = Handle::of(target.swapchain.handle);
        let _ = witness.end(result, || {
            Call::Present(Present {
                queue: Handle::of(handle),
                swapchain,
                present_id: target.id,
                chain: chain.types(),
            })
        });
    }
    result
}

/// Reads and checks a present's swapchains and ids. `None` if one of the swapchains is gone.
///
/// # Safety
/// `info` is valid, and `chain` is its chain.
unsafe fn read_targets(
    witness: &Witness,
    device: &Device,
    info: &vk::PresentInfoKHR<'_>,
    chain: &Chain,
) -> Option<Vec<Target>> {
    let ids = chain.get::<vk::PresentIdKHR>();
    // SAFETY: the caller's promise.
    let ids_2 = unsafe { newer::counted::<u64>(chain, newer::ID_2) };
    if let Some(ids) = ids {
        witness.require(ids_2.is_empty(), "it has both kinds of present id");
        witness.require_extension(device, khr::present_id::NAME);
        witness.require(
            device.features.present_id,
            "the presentId feature is used and not enabled",
        );
        witness.require(
            ids.swapchain_count == info.swapchain_count,
            "there is not one present id for each swapchain",
        );
    }
    // SAFETY: the caller's promise.
    let (swapchains, images, ids) = unsafe {
        (
            array(info.p_swapchains, info.swapchain_count),
            array(info.p_image_indices, info.swapchain_count),
            ids.map_or(ids_2, |ids| array(ids.p_present_ids, ids.swapchain_count)),
        )
    };
    let mut targets = Vec::new();
    for (index, (&handle, &image)) in swapchains.iter().zip(images).enumerate() {
        let swapchain = Swapchain::find(Function::QueuePresentKHR, handle)?;
        let id = ids.get(index).copied().filter(|&id| id != 0);
        if let Some(id) = id {
            swapchain.has_id_2.store(!ids_2.is_empty(), SeqCst);
            witness.require(
                ids_2.is_empty() || swapchain.flags.contains(newer::CREATE_ID_2),
                "VkPresentId2KHR is used on a swapchain that was not made for it",
            );
            let highest = swapchain.highest_present_id.fetch_max(id, SeqCst);
            witness.require(
                id > highest,
                format_args!("present id {id} does not increase on {highest}"),
            );
        }
        targets.push(Target {
            swapchain,
            image,
            id: id.map(PresentId),
        });
    }
    Some(targets)
}

/// # Safety
/// The arguments are those of a valid `vkQueuePresentKHR`.
unsafe fn deliver(
    device: &Device,
    queue: &Arc<Queue>,
    info: &vk::PresentInfoKHR<'_>,
    chain: &Chain,
    targets: &[Target],
    failed: bool,
) -> vk::Result {
    let presented = Timestamp::now();
    // SAFETY: the caller's promise.
    let mut waits = unsafe { array(info.p_wait_semaphores, info.wait_semaphore_count) }.to_vec();
    waits.retain(|&wait| !device.semaphores.lock().take_acquired(wait));

    let real = targets
        .iter()
        .filter(|target| target.swapchain.images.is_none())
        .count();
    assert!(
        real == 0 || real == targets.len(),
        "the test layer cannot present to real and virtual windows in one call"
    );
    let mut result = vk::Result::SUCCESS;
    if real > 0 {
        if let Some(gpu) = &device.gpu {
            gpu.drain();
        }
        let driver = queue.driver.lock();
        if device.is_lost() {
            return vk::Result::ERROR_DEVICE_LOST;
        }
        result = chain.without(&[vk::StructureType::PRESENT_ID_KHR], |p_next| {
            let info = vk::PresentInfoKHR { p_next, ..*info }.wait_semaphores(&waits);
            // SAFETY: the caller's present, less what the layer handles, with the queue locked.
            unsafe { (device.swapchain.queue_present_khr)(*driver, &info) }
        });
        waits.clear();
    }
    for target in targets {
        let image = (real == 0).then_some(target.image);
        let queued = Queued {
            image,
            id: target.id,
            presented,
            failed: failed || result.as_raw() < 0,
        };
        // SAFETY: the caller's promise.
        if let Err(error) = unsafe {
            target
                .swapchain
                .display
                .present(queue, queued, std::mem::take(&mut waits))
        } {
            return error;
        }
    }
    result
}

pub unsafe extern "system" fn wait(
    device: vk::Device,
    handle: vk::SwapchainKHR,
    id: u64,
    timeout: u64,
) -> vk::Result {
    // SAFETY: Vulkan's contract.
    let device = unsafe { Device::of(device) };
    wait_after(&device, handle, [id, timeout], |witness, swapchain| {
        witness.require_extension(&device, khr::present_wait::NAME);
        witness.require(
            device.features.present_wait,
            "the presentWait feature is used and not enabled",
        );
        witness.require(
            swapchain.is_none_or(|it| !it.has_id_2.load(SeqCst)),
            "the ids are VkPresentId2KHR's, which only vkWaitForPresent2KHR knows",
        );
    })
}

pub unsafe extern "system" fn wait_2(
    device: vk::Device,
    handle: vk::SwapchainKHR,
    info: *const Struct<[u64; 2]>,
) -> vk::Result {
    // SAFETY: Vulkan's contract.
    let (device, info) = unsafe { (Device::of(device), (*info).members) };
    wait_after(&device, handle, info, |witness, swapchain| {
        witness.require_extension(&device, newer::WAIT_2_NAME);
        let is_made_for_it = |it: &Swapchain| it.flags.contains(newer::CREATE_WAIT_2);
        witness.require(
            swapchain.is_none_or(|it| is_made_for_it(it) && it.has_id_2.load(SeqCst)),
            "vkWaitForPresent2KHR needs its swapchain flag, and ids in VkPresentId2KHR",
        );
    })
}

/// Either version of present wait, after `check` has seen to that version's rules.
fn wait_after(
    device: &Device,
    handle: vk::SwapchainKHR,
    [id, timeout]: [u64; 2],
    check: impl FnOnce(&Witness, Option<&Swapchain>),
) -> vk::Result {
    let function = Function::WaitForPresentKHR;
    let swapchain = Swapchain::enter(function, handle);
    let witness = Witness::begin(function, Some(device));
    check(&witness, swapchain.as_deref());
    if let Some(mode) = swapchain.as_ref().map(|swapchain| swapchain.mode) {
        let is_fifo = matches!(mode, PresentMode::FIFO | PresentMode::FIFO_RELAXED);
        witness.require(
            is_fifo,
            format_args!("the present mode is {mode:?}, and only FIFO modes may be waited on"),
        );
    }
    let result = witness.run(|| match &swapchain {
        Some(swapchain) => code(
            swapchain
                .display
                .wait_for_present(PresentId(id), timeout, || swapchain.is_retired()),
        ),
        None => vk::Result::ERROR_OUT_OF_DATE_KHR,
    });
    let result = match result {
        vk::Result::TIMEOUT if quirks().timeout_says_lost => vk::Result::ERROR_DEVICE_LOST,
        other => other,
    };
    witness.end(result, || Call::WaitForPresent {
        swapchain: Handle::of(handle),
        present_id: PresentId(id),
        timeout: Duration::from_nanos(timeout),
    })
}
