//! The manual's Bevy code that no example holds.

use bevy::prelude::*;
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
