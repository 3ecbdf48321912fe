//! The only code that knows wgpu: how each major's queue and surface lead to the fork's hooks.
//! Where wgpu has no Vulkan back end they lead nowhere, and the rest of the crate is inert.

use std::ffi::c_void;

use wgpu_hal_ext::ash::vk;
use wgpu_hal_ext::{DeviceHooks, SurfaceHooks};

use crate::queue::QueueExt;
use crate::sealed::{HookedQueue, HookedSurface, Key};
use crate::surface::SurfaceExt;

/// Evaluates `$body`, an `Option`, with the hal object behind a wgpu one.
#[cfg(vulkan)]
macro_rules! with_hal {
    ($wgpu:ident, $object:expr, |$hal:ident, $argument:ident| $body:expr) => {{
        // SAFETY: `as_hal` forbids destroying the object, and nothing in this crate does.
        let $hal = unsafe { $object.as_hal::<$wgpu::hal::api::Vulkan>() }?;
        $body
    }};
}

#[cfg(not(vulkan))]
macro_rules! with_hal {
    ($wgpu:ident, $object:expr, |$hal:ident, $argument:ident| $body:expr) => {{
        let _ = $argument;
        None
    }};
}

macro_rules! major {
    ($wgpu:ident, $index:ty) => {
        impl HookedQueue for $wgpu::Queue {
            fn with_hooks<R>(&self, _: Key, work: impl FnOnce(&DeviceHooks) -> R) -> Option<R> {
                with_hal!($wgpu, self, |hal, work| Some(work(hal.hooks())))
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
                with_hal!($wgpu, self, |hal, work| hal.hooks().map(work))
            }

            unsafe fn stage_present_chain(&self, _: Key, chain: *mut c_void) -> Option<()> {
                with_hal!($wgpu, self, |hal, chain| {
                    // SAFETY: passed on to the caller.
                    (hal.hooks()).map(|_| unsafe { hal.set_next_present_chain(chain) })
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
major!(wgpu29, wgpu29::SubmissionIndex);
#[cfg(feature = "wgpu-30")]
major!(wgpu30, wgpu30::SubmissionIndex);
#[cfg(feature = "wgpu-31")]
major!(wgpu31, Option<wgpu31::SubmissionIndex>);
