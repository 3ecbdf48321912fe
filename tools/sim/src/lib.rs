//! The benchmark's loads and measures, and a simulator that drives the real state machine through
//! them on a virtual clock. Figures from the simulator are modelled, not measured.

#![forbid(unsafe_code)]

mod hardware;
mod host;
mod load;
mod measure;
mod observers;
mod reflex;
mod rules;
mod run;
mod sabotage;
mod script;
mod series;
mod set_up;
pub mod stats;
mod sweep;
mod table;

pub use host::{
    Acquires, Blocking, DisplayChange, FlipTimes, FrameCallback, Glitches, Hint, Host, LateWakeUps,
    OtherWork, SecondWindow, Worker,
};
pub use latency_test_protocol::Sleep;
pub use load::{HandOver, Load, Screen, Work, ms};
pub use measure::{Measures, Sample, Target};
pub use rules::{Breach, Outcome, Rule};
pub use run::{simulate, watch};
pub use sabotage::Sabotage;
pub use script::Pacing;
pub use set_up::SetUp;
pub use sweep::Sweep;
pub use table::{FRAMES, Row, WARM_UP, rows, rows_of};
pub use wgpu_hal_pacing::Budget;
