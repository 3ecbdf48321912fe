//! Low latency for wgpu: NVIDIA Reflex where the driver has it, and a software pacer everywhere else
//! on Vulkan, DX12, Metal and GL. It needs the `wgpu-hal` fork, from the same place as this crate:
//!
//! ```toml
//! [dependencies]
//! wgpu-core-shim = { git = "<this repository>", features = ["wgpu-30"] }
//!
//! [patch.crates-io]
//! wgpu-hal = { git = "<this repository>", version = "30" }
//! ```
//!
//! | Feature | What it is for |
//! |---|---|
//! | `wgpu-29`, `wgpu-30`, `wgpu-31` | Your major version of wgpu. At least one is needed. |
//! | `optional-patch` | Libraries: it also builds on stock `wgpu-hal`. |
//! | `overlay` | `Overlay`, a graph of the latest frames. |
//! | `serde` | Saving and loading [`Settings`]. |
//!
//! ```no_run
//! # use wgpu30 as wgpu;
//! use wgpu_core_shim::{LowLatency, Mode};
//!
//! # fn read_input() {}
//! # fn simulate(_: std::time::Duration) {}
//! # fn draw_and_present() {}
//! # fn run(queue: wgpu::Queue) {
//! let latency = LowLatency::new(&queue);
//! latency.set_mode(Mode::On);
//! println!("{}", latency.status());
//!
//! loop {
//!     let frame = latency.begin_frame(); // sleeps
//!     read_input();
//!     simulate(frame.delta());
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
mod inert;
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
pub use wgpu_hal_pacing::{
    Activity, Backend, Bottleneck, Budget, BudgetError, Capabilities, FlipClock, FrameId,
    FrameReport, Harm, Mode, NoGain, OutOfBand, Reason, RefreshSource, Settings, SettingsError,
    Status, Summary, Variables,
};
pub use wgpu_hal_vulkan::{SubmitExtras, ash};
