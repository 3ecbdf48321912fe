//! "Never worse than off", on the first set-ups. `cargo xtask sweep` runs 2,000.

use latency_sim::Sweep;

#[test]
fn a_slice_of_the_sweep_meets_the_standard() {
    let sweep = Sweep::run(0..120);
    assert!(sweep.passes(), "{sweep}");
}
