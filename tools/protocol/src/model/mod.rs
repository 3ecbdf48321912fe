//! The layer's display and its driver's sleep, as pure models. The layer runs them on the real clock,
//! and tests can run them on a simulated one.

mod pacing;
mod scanout;

pub use pacing::{Pacing, Work};
pub use scanout::{Queued, Scanout};
