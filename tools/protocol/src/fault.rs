//! Failures to inject.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::VkResult;

macro_rules! functions {
    ($($name:ident),* $(,)?) => {
        /// A Vulkan function that the layer watches. Each stands for its aliases and successors too.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
        pub enum Function {
            $(#[doc = concat!("`vk", stringify!($name), "`.")] $name,)*
        }

        impl Function {
            /// The name that Vulkan gives it.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$name => concat!("vk", stringify!($name)),)*
                }
            }
        }
    };
}

functions! {
    CreateInstance, DestroyInstance, EnumerateDeviceExtensionProperties,
    GetPhysicalDeviceFeatures2, GetPhysicalDeviceProperties2,
    GetPhysicalDeviceSurfaceCapabilitiesKHR, GetPhysicalDeviceSurfaceCapabilities2KHR,
    CreateDevice, DestroyDevice, DeviceWaitIdle,
    CreateSemaphore, DestroySemaphore, WaitSemaphores, SignalSemaphore, GetSemaphoreCounterValue,
    CreateFence, WaitForFences, GetFenceStatus,
    QueueSubmit, QueueWaitIdle, QueuePresentKHR,
    CreateSwapchainKHR, DestroySwapchainKHR, AcquireNextImageKHR, WaitForPresentKHR,
    SetLatencySleepModeNV, LatencySleepNV, SetLatencyMarkerNV, GetLatencyTimingsNV,
    QueueNotifyOutOfBandNV,
    SetSwapchainPresentTimingQueueSizeEXT, GetSwapchainTimingPropertiesEXT,
    GetSwapchainTimeDomainPropertiesEXT, GetPastPresentationTimingEXT,
}

/// What happens to a call that a [`Fault`] hits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Effect {
    /// It returns this result. A function that returns nothing is not affected.
    Return(VkResult),
    /// It starts this much later.
    Delay(Duration),
    /// Its device is lost for good.
    LoseDevice,
}

/// An effect on some calls of one function.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fault {
    /// The function to hit.
    pub function: Function,
    /// What happens to it.
    pub effect: Effect,
    /// How many matching calls go through first.
    pub skip: u64,
    /// How many are hit after that; `None` is all of them.
    pub count: Option<u64>,
    /// Only calls on threads whose name starts with this match. Linux keeps 15 bytes of a name.
    pub thread_prefix: Option<String>,
}

impl Fault {
    fn new(function: Function, effect: Effect) -> Self {
        Self {
            function,
            effect,
            skip: 0,
            count: None,
            thread_prefix: None,
        }
    }

    /// Every call of `function` returns `result`.
    pub fn fail(function: Function, result: impl Into<VkResult>) -> Self {
        Self::new(function, Effect::Return(result.into()))
    }

    /// Every call of `function` is held up on entry.
    pub fn delay(function: Function, by: Duration) -> Self {
        Self::new(function, Effect::Delay(by))
    }

    /// A call of `function` loses its device.
    pub fn lose_device(function: Function) -> Self {
        Self::new(function, Effect::LoseDevice).times(1)
    }

    /// Lets the first `calls` through.
    pub fn after(self, calls: u64) -> Self {
        Self {
            skip: calls,
            ..self
        }
    }

    /// Stops once it has hit this many calls.
    pub fn times(self, calls: u64) -> Self {
        Self {
            count: Some(calls),
            ..self
        }
    }

    /// Matches only on threads whose name starts with `prefix`.
    pub fn on_threads(self, prefix: &str) -> Self {
        Self {
            thread_prefix: Some(prefix.to_owned()),
            ..self
        }
    }
}
