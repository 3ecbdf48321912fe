//! The only code that knows wgpu: how each major's queue and surface lead to the fork's hooks.
//! On the web they lead nowhere, and the rest of the crate is inert.

use std::ffi::c_void;
use std::sync::Arc;

use wgpu_hal_dx12_metal_gl::{Address, engine_of_queue};
use wgpu_hal_pacing::SurfaceId;
use wgpu_hal_vulkan::ash::vk;
use wgpu_hal_vulkan::{DeviceHooks, Engine, SurfaceHooks};

use crate::queue::QueueExt;
use crate::sealed::{Api, HookedQueue, HookedSurface, IsValid, Key};
use crate::surface::SurfaceExt;
use crate::unpatched;

/// Evaluates `$body`, an `Option`, with the fork's Vulkan object behind a wgpu one.
macro_rules! with_vulkan {
    ($wgpu:ident, $major:literal, $object:expr, |$hal:ident, $argument:ident| $body:expr) => {{
        #[cfg(vulkan = $major)]
        {
            // SAFETY: `as_hal` forbids destroying the object, and nothing in this crate does.
            let $hal = unsafe { $object.as_hal::<$wgpu::hal::api::Vulkan>() }?;
            $body
        }
        #[cfg(not(vulkan = $major))]
        {
            let _ = $argument;
            None
        }
    }};
}

/// The address of the fork's DX12, Metal or GL object behind a wgpu one.
macro_rules! address {
    ($wgpu:ident, $major:literal, $object:expr, $api:expr) => {{
        #[cfg(fork = $major)]
        // SAFETY: the object is not touched.
        unsafe {
            use $wgpu::hal::dx12_metal_gl::{Dx12, Gles, Metal};
            match $api {
                Api::Dx12 => $object.as_hal::<Dx12>().map(|hal| Address::of(&*hal)),
                Api::Metal => $object.as_hal::<Metal>().map(|hal| Address::of(&*hal)),
                Api::Gl => $object.as_hal::<Gles>().map(|hal| Address::of(&*hal)),
                Api::Vulkan | Api::Unknown => None,
            }
        }
        #[cfg(not(fork = $major))]
        {
            let _ = $api;
            None::<Address>
        }
    }};
}

macro_rules! major {
    ($wgpu:ident, $major:literal, $index:ty, $validity:expr) => {
        impl HookedQueue for $wgpu::Queue {
            fn with_hooks<R>(&self, _: Key, work: impl FnOnce(&DeviceHooks) -> R) -> Option<R> {
                with_vulkan!($wgpu, $major, self, |hal, work| Some(work(hal.hooks())))
            }

            fn engine(&self, _: Key) -> Option<(Arc<Engine>, Api)> {
                if cfg!(not(any(fork = $major, target_family = "wasm"))) {
                    #[cfg(all(
                        any(windows, unix),
                        not(any(target_vendor = "apple", target_family = "wasm"))
                    ))]
                    // SAFETY: the queue is not touched.
                    let address = unsafe { self.as_hal::<$wgpu::hal::api::Vulkan>() }
                        .map(|hal| std::ptr::from_ref(&*hal).addr());
                    #[cfg(not(all(
                        any(windows, unix),
                        not(any(target_vendor = "apple", target_family = "wasm"))
                    )))]
                    let address = None;
                    return Some((unpatched::engine(self, address), Api::Unknown));
                }
                let vulkan =
                    self.with_hooks(Key, |hooks| (Arc::clone(hooks.engine()), Api::Vulkan));
                vulkan.or_else(|| {
                    [Api::Dx12, Api::Metal, Api::Gl]
                        .into_iter()
                        .find_map(|api| {
                            Some((engine_of_queue(address!($wgpu, $major, self, api)?)?, api))
                        })
                })
            }

            fn validity(&self, _: Key) -> Option<IsValid> {
                $validity(self)
            }
        }

        impl QueueExt for $wgpu::Queue {
            type CommandBuffer = $wgpu::CommandBuffer;
            type SubmissionIndex = $index;

            fn plain_submit(&self, buffers: Vec<Self::CommandBuffer>) -> $index {
                self.submit(buffers)
            }
        }

        impl HookedSurface for $wgpu::Surface<'_> {
            fn with_hooks<R>(&self, _: Key, work: impl FnOnce(&SurfaceHooks) -> R) -> Option<R> {
                with_vulkan!($wgpu, $major, self, |hal, work| hal.hooks().map(work))
            }

            fn window(&self, _: Key, api: Api) -> Option<SurfaceId> {
                match api {
                    Api::Vulkan => self.with_hooks(Key, SurfaceHooks::id),
                    _ => address!($wgpu, $major, self, api).map(Address::window),
                }
            }

            unsafe fn stage_present_chain(&self, _: Key, chain: *mut c_void) -> Option<bool> {
                with_vulkan!($wgpu, $major, self, |hal, chain| {
                    // SAFETY: passed on to the caller.
                    unsafe { hal.set_next_present_chain(chain) };
                    hal.hooks().map(|_| hal.has_vulkan_swapchain())
                })
            }
        }

        impl SurfaceExt for $wgpu::Surface<'_> {
            type PresentMode = $wgpu::PresentMode;

            fn present_mode(raw: vk::PresentModeKHR) -> Option<Self::PresentMode> {
                match raw {
                    vk::PresentModeKHR::IMMEDIATE => Some($wgpu::PresentMode::Immediate),
                    vk::PresentModeKHR::MAILBOX => Some($wgpu::PresentMode::Mailbox),
                    vk::PresentModeKHR::FIFO => Some($wgpu::PresentMode::Fifo),
                    vk::PresentModeKHR::FIFO_RELAXED => Some($wgpu::PresentMode::FifoRelaxed),
                    _ => None,
                }
            }
        }
    };
}

#[cfg(feature = "wgpu-29")]
major!(wgpu29, "29", wgpu29::SubmissionIndex, |_| None);
#[cfg(feature = "wgpu-30")]
major!(wgpu30, "30", wgpu30::SubmissionIndex, |_| None);
#[cfg(feature = "wgpu-31")]
major!(wgpu31, "31", Option<wgpu31::SubmissionIndex>, validity_31);

#[cfg(all(feature = "wgpu-31", not(target_family = "wasm")))]
fn validity_31(queue: &wgpu31::Queue) -> Option<IsValid> {
    use wgpu31::wgc::resource::ParentDevice;

    let device = Arc::downgrade(queue.as_core()?.device());
    Some(Arc::new(move || {
        device.upgrade().is_some_and(|device| device.is_valid())
    }))
}

#[cfg(all(feature = "wgpu-31", target_family = "wasm"))]
fn validity_31(_: &wgpu31::Queue) -> Option<IsValid> {
    None
}
