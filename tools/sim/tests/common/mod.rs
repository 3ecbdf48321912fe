//! What the simulator's tests share.

use latency_sim::{Host, Load, Measures, Pacing, simulate};

/// The paced and the unpaced figures for the frames from `first` on.
pub fn compare(load: &Load, host: &Host, first: usize) -> [Measures; 2] {
    [Pacing::On, Pacing::Off].map(|pacing| {
        Measures::new(
            load,
            &simulate(load, host, pacing),
            first..load.frames.len(),
        )
    })
}
