//! The monitor's refresh rate, as a hint and as a limit.

#[path = "../../../../examples/tests/manual/weston.rs"]
mod weston;

use bevy::window::{Monitor, OnMonitor, PresentMode};
use bevy_low_latency::{MonitorLimit, RefreshSource};

use super::*;

fn add_monitor(world: &mut World, millihertz: u32) -> Entity {
    let monitor = Monitor {
        name: None,
        physical_height: 1080,
        physical_width: 1920,
        physical_position: IVec2::ZERO,
        refresh_rate_millihertz: Some(millihertz),
        scale_factor: 1.0,
        video_modes: Vec::new(),
    };
    world.spawn(monitor).id()
}

fn frame_limit(world: &World) -> Option<Duration> {
    world.resource::<LowLatencyState>().status().frame_limit
}

#[test]
fn the_limit_follows_the_window_from_monitor_to_monitor() {
    both_ways(&[], |mut app| {
        let [window, _] = open_window(app.world_mut());
        let monitors = [100_000, 50_000, 0].map(|rate| add_monitor(app.world_mut(), rate));
        settings(app.world_mut()).monitor_limit = MonitorLimit::Refresh;
        run(app, move |world, frame| {
            if let Some(index @ 0..5) = frame.checked_sub(11) {
                let limit = frame_limit(world);
                let expected = [10_000, 20_000, 20_400, 0, 30_000][index as usize];
                assert_eq!(limit.unwrap_or_default().as_micros(), expected);
            }
            match frame {
                10 | 11 | 13 => {
                    let monitor = monitors[(frame as usize - 10).min(2)];
                    world.entity_mut(window).insert(OnMonitor(monitor));
                }
                12 => settings(world).monitor_limit = MonitorLimit::BelowRefresh,
                14 => {
                    world.entity_mut(window).insert(OnMonitor(monitors[0]));
                    settings(world).frame_limit = Some(LIMIT * 3);
                }
                _ => {}
            }
            frame == 16
        });
    });
}

#[test]
fn the_limit_moves_once_from_a_rate_in_whole_hertz_to_the_displays() {
    let options = Options::new(Config {
        display: Display::fixed(59.94),
        present_timing: true,
        ..Config::default()
    });
    both_ways_on(&options, &default(), |mut app| {
        let [window, _] = open_window(app.world_mut());
        let monitor = add_monitor(app.world_mut(), 59_000);
        app.world_mut()
            .entity_mut(window)
            .insert(OnMonitor(monitor));
        settings(app.world_mut()).monitor_limit = MonitorLimit::Refresh;
        let mut rates = Vec::new();
        run(app, move |world, frame| {
            let rate = 1.0 / frame_limit(world).unwrap().as_secs_f64();
            rates.push(format!("{rate:.1}"));
            rates.dedup();
            assert!(frame < 250 || rates == ["59.0", "59.9"], "{rates:?}");
            frame == 250
        });
    });
}

#[test]
fn the_hint_reaches_the_pacer_on_wayland() {
    weston::run_there(|| {
        let mut app = new_app(&default(), true);
        let [window, _] = open_window(app.world_mut());
        // With no vsync there is no rate to measure.
        let mut window = app.world_mut().get_mut::<Window>(window).unwrap();
        window.present_mode = PresentMode::Mailbox;
        play(app, |world, frame| {
            let summary = world.resource::<LowLatencyState>().summary();
            assert!(frame < 1000, "no hint came: {summary}");
            let is_hinted = summary.refresh_source == Some(RefreshSource::Application);
            assert!(!is_hinted || summary.refresh_rate.unwrap().round() == 60.0);
            is_hinted
        });
    });
}
