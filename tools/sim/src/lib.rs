//! The benchmark's loads and measures, and a simulator that drives the real state machine through
//! them on a virtual clock. Figures from the simulator are modelled, not measured.

#![forbid(unsafe_code)]

mod hardware;
mod host;
mod load;
mod measure;
mod observers;
mod rules;
mod run;
mod script;
mod series;
mod set_up;
mod sweep;
mod table;
mod trace;

pub use host::{Acquires, Blocking, Glitches, Host, LateWakeUps, OtherWork, SecondWindow};
pub use load::{HandOver, Load, Screen, Work, ms};
pub use measure::{Measures, Sample, Target};
pub use rules::{Outcome, Rule};
pub use run::simulate;
pub use script::Pacing;
pub use set_up::SetUp;
pub use sweep::Sweep;
pub use table::{FRAMES, Row, WARM_UP, rows, rows_of};
pub use trace::Trace;
pub use wgpu_hal_pacing::Budget;
