//! "Never worse than off", on the first few hundred set-ups. `cargo xtask sweep` runs 10,000.

use latency_sim::{Outcome, Rule, Screen, SetUp, Sweep};

#[test]
fn no_set_up_breaks_a_rule_and_most_of_the_gain_is_taken() {
    let sweep = Sweep::run(0..300);
    assert!(sweep.failures.is_empty(), "{sweep}");
    // The target of 90% is for the 10,000. The median of so few is uncertain by two points.
    assert!(sweep.gain(0.5) >= Some(0.89), "{sweep}");
}

#[test]
fn the_hardest_of_the_10_000_break_no_rule() {
    let mut sweep = Sweep::default();
    let under_a_limit = [
        336, 595, 1244, 1539, 3208, 5325, 5811, 6051, 7127, 7596, 7625,
    ];
    let after_a_change = [
        668, 1271, 1370, 2109, 5433, 6311, 6697, 6995, 7962, 9767, 35600,
    ];
    let with_a_slow_present = [3340, 5552, 8409, 9562];
    let with_calls_that_vary = [316, 340, 2182, 3510, 3537, 3694, 4482, 4524];
    let near_their_limit = [1521, 1935, 3508, 5617, 5631, 8794, 14792];
    let limited_to_their_refresh_rate = [1372, 4421, 5854, 9221, 10404, 10756, 12956, 17264, 18436];
    let without_present_wait = [7069, 13176, 16344, 17542];
    let with_two_images = [1161, 3055, 5215, 10406, 15129, 15467];
    let all = [
        &with_two_images[..],
        &under_a_limit,
        &after_a_change,
        &with_a_slow_present,
        &with_calls_that_vary,
        &near_their_limit,
        &without_present_wait,
        &limited_to_their_refresh_rate,
    ];
    all.concat().into_iter().for_each(|seed| sweep.add(seed));
    assert!(sweep.failures.is_empty(), "{sweep}");
}

#[test]
fn nor_does_a_driver_that_works_in_its_presents_and_times_no_flip() {
    let all = (0..150).map(SetUp::draw);
    let is_blind = |screen: Screen| screen != Screen::Offscreen && !screen.has_present_wait();
    for mut set_up in all.filter(|set_up| is_blind(set_up.load.screen)) {
        set_up.host.present_takes = latency_sim::ms(0.4 + (set_up.seed % 5) as f64 * 0.4);
        let outcome = Outcome::of(&set_up);
        assert!(outcome.broken.is_empty(), "{set_up}\n{outcome}");
    }
}

#[test]
fn nor_does_one_whose_presents_vary() {
    let aimed_under_a_limit = [260, 602, 671, 986, 1079, 1139, 1358];
    for seed in (0..100).chain(aimed_under_a_limit) {
        let mut set_up = SetUp::draw(seed);
        set_up.host.present_varies = latency_sim::ms([0.3, 0.8, 2.0][seed as usize % 3]);
        let outcome = Outcome::of(&set_up);
        assert!(outcome.broken.is_empty(), "{set_up}\n{outcome}");
    }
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
