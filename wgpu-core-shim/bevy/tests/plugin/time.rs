//! Bevy's three times.

use bevy::time::{TimeSystems, TimeUpdateStrategy};
use bevy_low_latency::TimeSource;

use super::*;

fn virtual_time(world: &mut World) -> Mut<'_, Time<Virtual>> {
    world.resource_mut()
}

#[test]
fn virtual_time_takes_each_frames_step_by_bevys_own_rules() {
    const MAX_DELTA: Duration = Duration::from_micros(1);
    const WRAP: Duration = Duration::from_secs(7);
    both_ways(&[], |mut app| {
        open_window(app.world_mut());
        virtual_time(app.world_mut()).set_max_delta(Duration::MAX);
        virtual_time(app.world_mut()).set_wrap_period(WRAP);
        let seen_first = |time: Res<Time>, mut seen: ResMut<SeenInFirst>| seen.0 = time.delta();
        app.init_resource::<SeenInFirst>()
            .add_systems(First, seen_first.after(TimeSystems));
        let (mut deltas, mut checked) = (HashMap::new(), 0);
        run(app, move |world, frame| {
            let time = *virtual_time(world);
            deltas.insert(frame, time.delta());
            assert_eq!(time.elapsed(), deltas.values().sum());
            assert_eq!(time.wrap_period(), WRAP);
            assert_eq!(time.was_paused(), (11..=15).contains(&frame));
            assert_eq!(world.resource::<SeenInFirst>().0, time.delta());
            let fixed = world.resource::<Time<Fixed>>();
            assert_eq!(fixed.elapsed() + fixed.overstep(), time.elapsed());

            for report in world.resource::<LowLatencyState>().new_reports() {
                let id = report.id.get();
                let expected = match id {
                    1 | 11..=15 => Duration::ZERO,
                    16..=20 => report.delta.unwrap().mul_f64(0.5),
                    21..=25 => MAX_DELTA,
                    _ => report.delta.unwrap(),
                };
                assert_eq!(deltas[&id], expected, "frame {id}");
                checked += 1;
            }
            let mut time = virtual_time(world);
            match frame {
                10 => time.pause(),
                15 => {
                    time.unpause();
                    time.set_relative_speed(0.5);
                }
                20 => {
                    time.set_relative_speed(1.0);
                    time.set_max_delta(MAX_DELTA);
                }
                25 => time.set_max_delta(Duration::MAX),
                _ => {}
            }
            checked >= 30
        });
    });
}

#[derive(Resource, Default)]
struct SeenInFirst(Duration);

#[test]
fn the_clock_or_a_games_own_strategy_can_replace_the_step() {
    both_ways(&[], |mut app| {
        open_window(app.world_mut());
        virtual_time(app.world_mut()).set_max_delta(Duration::MAX);
        let mut stepped = 0;
        run(app, move |world, frame| {
            let real = world.resource::<Time<Real>>().delta();
            let delta = world.resource::<Time>().delta();
            match frame {
                6..=10 => assert_eq!(delta, real),
                11..=15 => assert_eq!((delta, real), (LIMIT, LIMIT)),
                _ => {
                    let strategy = world.resource::<TimeUpdateStrategy>();
                    assert!(matches!(strategy, TimeUpdateStrategy::Automatic));
                    stepped += u32::from(frame > 15 && delta != real);
                }
            }
            match frame {
                5 => world.insert_resource(TimeSource::Clock),
                10 => {
                    world.insert_resource(TimeSource::Display);
                    world.insert_resource(TimeUpdateStrategy::ManualDuration(LIMIT));
                }
                15 => world.insert_resource(TimeUpdateStrategy::Automatic),
                _ => {}
            }
            assert!(frame < 50, "the step never came back");
            stepped == 5
        });
    });
}

#[test]
fn a_slow_start_does_not_put_the_game_ahead_of_the_clock() {
    const CORRECTION: Duration = Duration::from_millis(60);
    both_ways(&[], |mut app| {
        open_window(app.world_mut());
        virtual_time(app.world_mut()).set_max_delta(Duration::MAX);
        // This is before the first frame, so no hold-up can make the clock seem slow.
        app.add_systems(PostStartup, |mut commands: Commands| {
            commands.insert_resource(Started(Instant::now()));
        });
        run(app, |world, frame| {
            let clock = world.resource::<Started>().0.elapsed();
            let game = world.resource::<Time>().elapsed();
            assert!(game <= clock + CORRECTION, "{game:?} after {clock:?}");
            if frame <= 2 {
                std::thread::sleep(Duration::from_millis(700));
            }
            frame == 20
        });
    });
}

#[derive(Resource)]
struct Started(Instant);
