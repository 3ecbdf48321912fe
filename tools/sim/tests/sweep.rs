//! The gate, on the first set-ups and with the wrong laws. `cargo xtask sweep` runs 2,000.

use latency_sim::Sweep;

/// The gate allows 4 of 120. The pacer misses that, and may not get worse.
const MOST_BROKEN: f64 = 6.0;
/// Only 53 of them have a gain, so one that changes sides moves their median by 3 points.
const MOST_GAIN_LEFT: f64 = 48.7;

#[test]
fn a_slice_of_the_sweep_holds_the_gates_limits() {
    let sweep = Sweep::run(0..120);
    for check in sweep.gate() {
        let is_known_miss = check.name.ends_with("any rule") && check.figure <= MOST_BROKEN;
        let is_chance = check.name.ends_with("median leaves") && check.figure <= MOST_GAIN_LEFT;
        assert!(check.passes() || is_known_miss || is_chance, "{sweep}");
    }
}
