//! The manual's Bevy code that no example holds.

use std::time::Duration;

use bevy::prelude::*;
use bevy::time::{TimePlugin, TimeUpdateStrategy};
use bevy_low_latency::{
    FlashTrigger, LowLatencyPlugin, LowLatencySettings, LowLatencyState, MonitorLimit,
};

#[expect(dead_code, reason = "it is here to be compiled")]
fn first_program() {
    App::new()
        .add_plugins((DefaultPlugins, LowLatencyPlugin::default()))
        .run();
}

fn log_slow_frames(state: Res<LowLatencyState>) {
    for report in state.new_reports() {
        if report.latency.is_some_and(|time| time.as_millis() > 50) {
            warn!("slow frame: {report:?}");
        }
    }
}

#[test]
fn the_plugin_keeps_what_it_is_given() {
    let mut app = App::new();
    let mut settings = LowLatencySettings::default();
    settings.monitor_limit = MonitorLimit::Refresh;
    app.add_plugins(LowLatencyPlugin::new(settings));

    app.insert_resource(FlashTrigger::Key(KeyCode::Space));
    app.add_systems(Update, log_slow_frames).update();
    let settings = app.world().resource::<LowLatencySettings>();
    assert_eq!(settings.monitor_limit, MonitorLimit::Refresh);
}

#[derive(Component)]
struct Ball {
    previous: Vec3,
    position: Vec3,
    velocity: Vec3,
}

fn tick(time: Res<Time>, mut balls: Query<&mut Ball>) {
    for mut ball in &mut balls {
        ball.previous = ball.position;
        ball.position = ball.previous + ball.velocity * time.delta_secs();
    }
}

fn place(time: Res<Time<Fixed>>, mut balls: Query<(&Ball, &mut Transform)>) {
    for (ball, mut transform) in &mut balls {
        transform.translation = ball.previous.lerp(ball.position, time.overstep_fraction());
    }
}

#[test]
fn an_interpolated_ball_moves_by_each_step_though_frames_have_more_ticks_or_fewer() {
    for rate in [30.0, 60.0, 144.0] {
        let step = Duration::from_secs_f64(1.0 / rate);
        let mut app = App::new();
        app.add_plugins(TimePlugin)
            .insert_resource(TimeUpdateStrategy::ManualDuration(step));

        app.add_systems(FixedUpdate, tick)
            .add_systems(Update, place);
        let ball = Ball {
            previous: Vec3::ZERO,
            position: Vec3::ZERO,
            velocity: Vec3::X,
        };
        let ball = app.world_mut().spawn((ball, Transform::default())).id();
        let one_tick = Time::<Fixed>::default().timestep();
        for frame in 0..100 {
            app.update();
            let drawn = app.world().get::<Transform>(ball).unwrap().translation.x;
            let expected = (step * frame).saturating_sub(one_tick).as_secs_f32();
            assert!((drawn - expected).abs() < 1e-4, "{drawn} for {expected}");
        }
    }
}
