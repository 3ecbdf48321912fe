//! Low latency for wgpu: NVIDIA Reflex where the driver has it, and a software pacer everywhere else
//! on Vulkan, DX12, Metal and GL. It needs the `wgpu-hal` fork, and the feature for your major version of wgpu.
//!
//! ```no_run
//! # use wgpu30 as wgpu;
//! use wgpu_core_shim::{LowLatency, Mode};
//!
//! # fn read_input() {}
//! # fn simulate() {}
//! # fn draw_and_present() {}
//! # fn run(queue: wgpu::Queue) {
//! let latency = LowLatency::new(&queue);
//! latency.set_mode(Mode::On);
//! println!("{}", latency.status());
//!
//! loop {
//!     let frame = latency.begin_frame(); // sleeps
//!     read_input();
//!     simulate();
//!     let render = frame.begin_render();
//!     draw_and_present();
//!     drop(render);
//! }
//! # }
//! ```
//!
//! [`LowLatency`] is the safe API. [`QueueExt`] and [`SurfaceExt`] are the raw hooks, for interop
//! with plain Vulkan code.

mod frame;
mod latency;
mod majors;
#[cfg(feature = "overlay")]
mod overlay;
mod queue;
mod sealed;
mod surface;
mod unpatched;

pub use frame::{Frame, Render};
pub use latency::{LowLatency, frame_limit_below};
#[cfg(feature = "overlay")]
pub use overlay::Overlay;
pub use queue::{HookError, QueueExt, Submission};
pub use surface::SurfaceExt;
pub use wgpu_hal_ext::{SubmitExtras, ash};
pub use wgpu_hal_pacing::{
    Backend, Bottleneck, Budget, BudgetError, Capabilities, FlipClock, FrameId, FrameReport, Mode,
    OutOfBand, Reason, RefreshSource, Settings, SettingsError, Status, Summary, Variables,
};
