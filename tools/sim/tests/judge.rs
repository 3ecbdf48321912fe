//! Each rule can fail, and so can each line of the gate. The runs are spoilt by hand, so these tests
//! say nothing of the pacer.

use std::time::Duration;

use latency_sim::{
    Host, Load, Outcome, Pacing, Rule, Sabotage, Sample, Screen, SetUp, Sweep, Work, ms, simulate,
};

const FRAMES: usize = 8200;

fn refresh() -> Duration {
    ms(1e3 / 60.0)
}

fn at_60(limit: Option<f64>) -> SetUp {
    let mut load = Load::new(FRAMES, |_| Work::plain(2.0, 4.0)).on(Screen::fixed(60.0));
    load.limit = limit.map(|fps| ms(1e3 / fps));
    SetUp::new(load, Host::default())
}

/// Judges an unpaced run that steps by its clock against a copy that `spoil` has changed.
fn judge(set_up: &SetUp, spoil: impl Fn(usize, &mut Sample)) -> Outcome {
    let mut off = simulate(&set_up.load, &set_up.host, Pacing::Off);
    for sample in &mut off {
        (sample.delta, sample.expected) = (None, Some(sample.input));
    }
    let mut on = off.clone();
    (on.iter_mut().enumerate()).for_each(|(frame, sample)| spoil(frame, sample));
    Outcome::judge(set_up, &[off, on])
}

fn delay(sample: &mut Sample, by: Duration) {
    sample.input += by;
    sample.delivered += by;
}

/// A refresh is missed every so many frames.
fn miss_every(frames: usize) -> impl Fn(usize, &mut Sample) {
    move |frame, sample| delay(sample, refresh() * (frame / frames) as u32)
}

#[track_caller]
fn assert_breaks(outcome: &Outcome, rules: &[Rule]) {
    let broken = Vec::from_iter(outcome.broken.iter().map(|breach| breach.rule));
    assert_eq!(broken, rules, "{outcome}");
}

#[test]
fn an_unspoilt_run_breaks_nothing() {
    for limit in [None, Some(30.0)] {
        assert_breaks(&judge(&at_60(limit), |_, _| {}), &[]);
    }
}

#[test]
fn a_lost_frame_rate_breaks_rate() {
    assert!(judge(&at_60(None), miss_every(20)).broke(Rule::Rate));
    assert!(!judge(&at_60(None), miss_every(40)).broke(Rule::Rate));
}

#[test]
fn later_pictures_break_latency() {
    let outcome = judge(&at_60(None), |_, sample| sample.delivered += ms(0.6));
    assert_breaks(&outcome, &[Rule::Latency]);
}

#[test]
fn four_hitches_a_minute_break_hitches_and_two_do_not() {
    assert_breaks(&judge(&at_60(None), miss_every(850)), &[Rule::Hitches]);
    assert_breaks(&judge(&at_60(None), miss_every(1800)), &[]);
}

#[test]
fn late_frames_that_are_close_together_are_one_hitch() {
    let outcome = judge(&at_60(None), |frame, sample| {
        delay(sample, refresh() * (frame.clamp(4000, 4050) / 10) as u32);
    });
    assert_eq!(outcome.on.hitches.mul_add(2.0, 0.5) as u32, 1, "{outcome}");
}

#[test]
fn uneven_starts_break_smooth() {
    let outcome = judge(&at_60(None), |frame, sample| {
        sample.input += ms(1.5) * u32::from(frame % 100 == 0);
    });
    assert_breaks(&outcome, &[Rule::Smooth]);
}

#[test]
fn long_frames_with_no_vsync_break_the_low_rate() {
    let load = Load::new(13_000, |_| Work::plain(2.0, 10.0));
    let outcome = judge(&SetUp::new(load, Host::default()), |frame, sample| {
        delay(sample, ms(10.0) * (frame / 100) as u32);
    });
    assert_breaks(&outcome, &[Rule::LowRate]);
}

#[test]
fn a_limit_that_is_missed_or_exceeded_breaks_limit() {
    for factor in [1.02, 0.998] {
        let outcome = judge(&at_60(Some(50.0)), |_, sample| {
            let latency = sample.delivered - sample.input;
            sample.input = sample.input.mul_f64(factor);
            sample.delivered = sample.input + latency;
        });
        assert!(outcome.broke(Rule::Limit), "{factor}: {outcome}");
    }
}

#[test]
fn frames_that_slip_at_half_rate_break_cadence() {
    let outcome = judge(&at_60(Some(30.0)), |frame, sample| {
        delay(sample, refresh() * u32::from(frame % 50 == 0));
    });
    assert!(outcome.broke(Rule::Cadence), "{outcome}");
}

#[test]
fn a_slow_spell_after_a_change_breaks_recovery() {
    let mut set_up = at_60(None);
    set_up.settled_from = 300;
    let outcome = judge(&set_up, |frame, sample| {
        delay(sample, refresh() * frame.clamp(300, 450) as u32);
    });
    assert!(outcome.broke(Rule::Recovery), "{outcome}");
}

#[test]
fn a_delta_that_wobbles_breaks_step() {
    let outcome = judge(&at_60(None), |frame, sample| {
        sample.delta = Some(refresh() + ms(0.1) * (frame % 2) as u32 - ms(0.05));
    });
    assert_breaks(&outcome, &[Rule::Step]);
}

#[test]
fn a_delta_that_drifts_or_a_display_time_that_goes_back_breaks_time() {
    let drifting = judge(&at_60(None), |_, sample| {
        sample.delta = Some(refresh() + ms(0.015));
    });
    assert_breaks(&drifting, &[Rule::Time]);
    let backwards = judge(&at_60(None), |frame, sample| {
        sample.expected = sample.expected.filter(|_| frame != 4000);
    });
    assert_breaks(&backwards, &[Rule::Time]);
}

#[test]
fn a_gain_that_goes_away_breaks_lasting() {
    let outcome = judge(&at_60(None), |frame, sample| {
        sample.input += ms(10.0) * u32::from(frame < 4000);
    });
    assert_breaks(&outcome, &[Rule::Lasting]);
}

#[test]
fn each_line_of_the_gate_can_fail() {
    let spoilt = |_| {
        judge(&at_60(None), |frame, sample| {
            miss_every(40)(frame, sample);
            delay(sample, ms(3.0) * frame as u32);
            sample.delta = Some(refresh() * 2);
        })
    };
    let outcomes = (0..2).zip([(); 2].map(spoilt)).collect();
    let sabotaged = Sabotage::OF_THE_GATE.map(|law| (law, 0.16));
    let sweep = Sweep {
        outcomes,
        sabotaged,
    };
    assert!(sweep.gate().iter().all(|check| !check.passes()), "{sweep}");
}
