//! Vulkan's handles, ids and enumerations, in forms that serialise.

use std::fmt;

use ash::vk;
use serde::{Deserialize, Serialize};

/// Any Vulkan object. Written as a hexadecimal string, which tells it from other numbers in a log.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Handle(pub u64);

impl Handle {
    /// The handle of an ash object.
    pub fn of(object: impl vk::Handle) -> Self {
        Self(object.as_raw())
    }
}

impl fmt::Debug for Handle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:#x}", self.0)
    }
}

impl From<Handle> for String {
    fn from(handle: Handle) -> Self {
        format!("{handle:?}")
    }
}

impl TryFrom<String> for Handle {
    type Error = std::num::ParseIntError;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        u64::from_str_radix(text.trim_start_matches("0x"), 16).map(Self)
    }
}

/// The application's frame, as named by markers, submit tags and timing reports.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub struct FrameId(pub u64);

/// The id in `VkPresentIdKHR`, which belongs to one swapchain.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub struct PresentId(pub u64);

/// Defines a serialisable twin of an ash enumeration, with the constants that tests use most.
macro_rules! twin {
    ($(#[$doc:meta])* $name:ident = $ash:ident { $($constant:ident),* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
        pub struct $name(pub i32);

        impl $name {
            $(
                #[doc = concat!("`", stringify!($constant), "`.")]
                pub const $constant: Self = Self(vk::$ash::$constant.as_raw());
            )*
        }

        impl From<vk::$ash> for $name {
            fn from(value: vk::$ash) -> Self {
                Self(value.as_raw())
            }
        }

        impl From<$name> for vk::$ash {
            fn from(value: $name) -> Self {
                Self::from_raw(value.0)
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                vk::$ash::from(*self).fmt(f)
            }
        }
    };
}

twin! {
    /// A `VkResult`.
    VkResult = Result {
        SUCCESS, NOT_READY, TIMEOUT, SUBOPTIMAL_KHR, ERROR_OUT_OF_HOST_MEMORY,
        ERROR_OUT_OF_DEVICE_MEMORY, ERROR_INITIALIZATION_FAILED, ERROR_DEVICE_LOST,
        ERROR_SURFACE_LOST_KHR, ERROR_OUT_OF_DATE_KHR, ERROR_UNKNOWN
    }
}

twin! {
    /// A `VkStructureType`.
    StructureType = StructureType {
        TIMELINE_SEMAPHORE_SUBMIT_INFO, LATENCY_SUBMISSION_PRESENT_ID_NV, PRESENT_ID_KHR,
        SWAPCHAIN_LATENCY_CREATE_INFO_NV, LATENCY_SURFACE_CAPABILITIES_NV,
        PHYSICAL_DEVICE_PRESENT_ID_FEATURES_KHR, PHYSICAL_DEVICE_PRESENT_WAIT_FEATURES_KHR
    }
}

twin! {
    /// A `VkPresentModeKHR`.
    PresentMode = PresentModeKHR { IMMEDIATE, MAILBOX, FIFO, FIFO_RELAXED }
}

twin! {
    /// A `VkLatencyMarkerNV`.
    Marker = LatencyMarkerNV {
        SIMULATION_START, INPUT_SAMPLE, TRIGGER_FLASH, SIMULATION_END, RENDERSUBMIT_START,
        RENDERSUBMIT_END, PRESENT_START, PRESENT_END, OUT_OF_BAND_RENDERSUBMIT_START,
        OUT_OF_BAND_RENDERSUBMIT_END, OUT_OF_BAND_PRESENT_START, OUT_OF_BAND_PRESENT_END
    }
}

twin! {
    /// A `VkOutOfBandQueueTypeNV`.
    OutOfBandType = OutOfBandQueueTypeNV { RENDER, PRESENT }
}
