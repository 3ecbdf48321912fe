//! The benchmark's loads and measures, and a simulator that runs the real pacer through them on a
//! virtual clock. Figures from the simulator are modelled, not measured.

#![forbid(unsafe_code)]

mod engine;
mod load;
mod machine;
mod measure;
mod observers;
mod table;

pub use engine::{Pacing, simulate, simulate_with_effort};
pub use load::{HandOver, Load, Screen, Work, ms};
pub use machine::{Glitches, Machine};
pub use measure::{Measures, Sample, Target};
pub use observers::Effort;
pub use table::{FRAMES, WARM_UP, table};
