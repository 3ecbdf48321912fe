//! Turns a `VkResult` into a reason for the status.

use ash::vk;
use wgpu_hal_pacing::{Reason, driver_error};

macro_rules! named {
    ($($name:ident)*) => { [$((vk::Result::$name, stringify!($name))),*] };
}

/// What the calls that we make are specified to return, and what drivers return besides.
const NAMES: &[(vk::Result, &str)] = &named![
    ERROR_OUT_OF_HOST_MEMORY ERROR_OUT_OF_DEVICE_MEMORY ERROR_INITIALIZATION_FAILED
    ERROR_EXTENSION_NOT_PRESENT ERROR_FEATURE_NOT_PRESENT ERROR_TOO_MANY_OBJECTS ERROR_UNKNOWN
    ERROR_SURFACE_LOST_KHR ERROR_OUT_OF_DATE_KHR ERROR_NATIVE_WINDOW_IN_USE_KHR
    ERROR_FULL_SCREEN_EXCLUSIVE_MODE_LOST_EXT ERROR_VALIDATION_FAILED_EXT NOT_READY TIMEOUT
];

pub(crate) fn failed(call: &'static str, result: vk::Result) -> Reason {
    let name = NAMES.iter().find(|known| known.0 == result);
    match result {
        vk::Result::ERROR_DEVICE_LOST => Reason::DeviceGone,
        _ => driver_error(call, result.as_raw(), name.map(|known| known.1)),
    }
}
