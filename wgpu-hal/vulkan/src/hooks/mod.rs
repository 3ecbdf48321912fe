//! What hal's device, queue, surface and swapchain hold, and call at the edited places.

mod attachment;
mod device;
mod extras;
mod submit;
mod surface;
mod swapchain;

pub use device::DeviceHooks;
pub use extras::SubmitExtras;
pub use surface::{NewSwapchain, SurfaceHooks};
pub use swapchain::{Acquiring, Presenting, SwapchainHooks};
