//! Frame pacing that knows no graphics API.
//!
//! [`Machine`] takes timed events and answers when the next frame should wake. It has no clock,
//! thread or I/O. [`Engine`] drives it in a game, through the traits in [`graphics`], and the
//! simulator drives it on a virtual clock.
//!
//! This crate is private ground between the `wgpu-hal` fork and `wgpu-core-shim`, and changes
//! freely. Applications use the shim, which re-exports the types that are meant for them.

#![forbid(unsafe_code)]

mod activity;
mod budget;
mod capabilities;
mod csv_log;
mod engine;
mod env;
pub mod graphics;
mod ids;
mod machine;
mod pacer;
mod platform;
mod reason;
mod refresh;
mod report;
mod settings;
mod slice;
mod status;
mod system;
mod time;
mod timing;

pub use activity::{Activity, Harm, NoGain};
pub use budget::{Budget, BudgetError};
pub use capabilities::{Capabilities, FlipClock};
pub use engine::{Begun, Clocks, Engine};
pub use env::{Env, Variables};
pub use ids::{Caller, FrameId, PresentId, Serial, SurfaceId, SwapchainId};
pub use machine::{
    Asking, Awaited, Machine, Markers, PresentMode, PresentPlan, SubmitPlan, Swapchain, Ticket,
    Wake,
};
pub use pacer::{LONGEST_SLEEP, Plan, Stage};
pub use platform::Platform;
pub use reason::{Reason, driver_error};
pub use refresh::RefreshSource;
pub use report::{Bottleneck, FrameReport, Summary};
pub use settings::saved::SettingsError;
pub use settings::{Backend, Mode, OutOfBand, Settings};
pub use slice::Slice;
pub use status::Status;
pub use system::{System, timer_step};
pub use time::{Span, Time};
pub use timing::FrameTiming;

/// What the Bevy plugin needs to save its own settings in the same form.
pub mod saved {
    pub use crate::settings::saved::{Saved, Value, read, write};
    #[cfg(feature = "serde")]
    pub use crate::settings::serialized::{deserialize, serialize};
    pub use crate::settings::words::Words;
}
