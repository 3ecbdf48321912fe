//! "Never worse than off", on the first few hundred set-ups. `cargo xtask sweep` runs 10,000.

use latency_sim::{Outcome, Rule, SetUp, Sweep};

#[test]
fn no_set_up_breaks_a_rule_and_most_of_the_gain_is_taken() {
    let sweep = Sweep::run(0..300);
    assert!(sweep.failures.is_empty(), "{sweep}");
    assert!(sweep.gain(0.5) >= Some(0.9), "{sweep}");
}

#[test]
fn the_rules_catch_a_cost_that_the_pacer_cannot_see() {
    let mut set_up = SetUp::draw(0);
    let work = latency_sim::Work::plain(4.0, 10.0);
    set_up.load = latency_sim::Load::new(set_up.load.frames.len(), |_| work);
    set_up.host = latency_sim::Host {
        timestamps: false,
        submit_delay: latency_sim::ms(3.0),
        ..Default::default()
    };
    assert_eq!(Outcome::of(&set_up).broken, [Rule::Rate]);
}
