//! Why a back end does not run.

use std::fmt;

/// Why a back end does not run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Reason {
    /// The queue belongs to another wgpu back end. Reflex needs Vulkan, and on the web and the
    /// noop back end nothing runs.
    NotVulkan,
    /// `WGPU_LOW_LATENCY=disabled` is set.
    Disabled,
    /// The device has no timeline semaphores, or wgpu does not trust them on this driver.
    NoTimelineSemaphores,
    /// The device was lost or has been dropped.
    DeviceGone,
    /// The system refused a thread.
    NoThread,
    /// The software pacer was asked for.
    SoftwareChosen,
    /// The driver has no `VK_NV_low_latency2`, or the device was made without it.
    NoExtension,
    /// The driver has only revision 1 of `VK_NV_low_latency2`.
    OldExtension,
    /// The device has no `VK_KHR_present_id`, which Reflex needs.
    NoPresentId,
    /// No window has a Vulkan swapchain that takes part in Reflex.
    NoSwapchain,
    /// The driver's sleep kept running into its time limit.
    SleepTimedOut,
    /// Frames still waited in queues under the driver's sleep.
    StillQueued,
    /// The driver's sleep cost more of the frame rate than the budget allows.
    OverBudget,
    /// The driver's sleep caused stutters or hitches.
    Uneven,
    /// The driver listed an extension and then refused it, so the fork did without its additions.
    Refused,
    /// Reflex is not used in a 32-bit process.
    ThirtyTwoBit,
    /// The GL context is the application's own, so no other thread can ask it about fences.
    ForeignContext,
    /// The program was built on stock `wgpu-hal`, without the fork.
    NoPatch,
    /// The driver does not export a function that it should.
    MissingFunction(&'static str),
    /// A driver call failed.
    #[non_exhaustive]
    DriverError {
        /// The function's name.
        call: &'static str,
        /// Its `VkResult`, or 0 on another back end.
        code: i32,
        /// That code's name, if it has a known one.
        name: Option<&'static str>,
    },
}

/// The reason for a driver's `call` that returned `code`.
pub fn driver_error(call: &'static str, code: i32, name: Option<&'static str>) -> Reason {
    Reason::DriverError { call, code, name }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match *self {
            Self::NotVulkan => "the device does not use wgpu's Vulkan back end",
            Self::Disabled => "WGPU_LOW_LATENCY=disabled is set",
            Self::NoTimelineSemaphores => "the device has no timeline semaphores",
            Self::DeviceGone => "the device was lost or dropped",
            Self::NoThread => "a thread could not be started",
            Self::SoftwareChosen => "the software pacer was chosen",
            Self::NoExtension => "the device has no VK_NV_low_latency2",
            Self::OldExtension => "the driver has only revision 1 of VK_NV_low_latency2",
            Self::NoPresentId => "the device has no VK_KHR_present_id",
            Self::NoSwapchain => "there is no Vulkan swapchain for Reflex to pace",
            Self::SleepTimedOut => "the driver's sleep kept timing out",
            Self::StillQueued => "frames still queued under the driver's sleep",
            Self::OverBudget => "the driver's sleep cost more frame rate than the budget",
            Self::Uneven => "the driver's sleep made frames uneven",
            Self::Refused => "the driver refused an extension that it lists",
            Self::ThirtyTwoBit => "Reflex is not used in a 32-bit process",
            Self::ForeignContext => "the GL context belongs to the application",
            Self::NoPatch => "the wgpu-hal patch is missing from Cargo.toml",
            Self::MissingFunction(name) => return write!(f, "the driver has no {name}"),
            Self::DriverError { call, code, name } => {
                return match name {
                    Some(name) => write!(f, "{call} failed with {name}"),
                    None => write!(f, "{call} failed with {code}"),
                };
            }
        })
    }
}

impl std::error::Error for Reason {}
