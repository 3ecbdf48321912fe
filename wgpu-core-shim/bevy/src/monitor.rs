//! The monitor that the window is on, and a frame limit that follows it.

use std::time::Duration;

use bevy::ecs::system::SystemParam;
use bevy::prelude::*;
use bevy::window::{Monitor, OnMonitor, PrimaryMonitor, PrimaryWindow};
use wgpu_core_shim::frame_limit_below;

/// A frame limit taken from the monitor that the primary window is on, also after it moves.
///
/// It starts from the rate that Bevy reports, and then follows the one that the driver tells or the
/// frames show. There is no such limit while the rate is unknown.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Reflect)]
#[reflect(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub enum MonitorLimit {
    /// No limit from the monitor.
    #[default]
    Off,
    /// The refresh rate.
    Refresh,
    /// 2% under the refresh rate, for a variable-refresh display.
    BelowRefresh,
}

impl MonitorLimit {
    pub(crate) fn interval(self, refresh_hz: f64) -> Option<Duration> {
        match self {
            Self::Off => None,
            Self::Refresh => Some(Duration::from_secs_f64(1.0 / refresh_hz)),
            Self::BelowRefresh => frame_limit_below(refresh_hz),
        }
    }
}

#[derive(SystemParam)]
pub(crate) struct Screens<'w, 's> {
    windows: Query<'w, 's, (&'static OnMonitor, Has<PrimaryWindow>)>,
    monitors: Query<'w, 's, &'static Monitor>,
    primary_monitor: Query<'w, 's, Entity, With<PrimaryMonitor>>,
}

impl Screens<'_, '_> {
    pub fn refresh_hz(&self) -> Option<f64> {
        let window = self.windows.iter().max_by_key(|(_, primary)| *primary);
        // Bevy places a window on its monitor only some time after it has opened.
        let monitor =
            (window.map(|(on, _)| on.0)).or_else(|| self.primary_monitor.iter().next())?;
        let millihertz = self.monitors.get(monitor).ok()?.refresh_rate_millihertz?;
        Some(f64::from(millihertz) / 1e3).filter(|&hz| hz >= 1.0)
    }
}

/// Bevy looks for a window's monitor only when the `Window` has changed. Wayland names the monitor
/// after the first frame has been shown, which changes nothing, and has no primary one to go by.
pub(crate) fn look_again(
    mut unplaced: Query<&mut Window, Without<OnMonitor>>,
    monitors: Query<(), With<Monitor>>,
) {
    if !monitors.is_empty() {
        for mut window in &mut unplaced {
            window.set_changed();
        }
    }
}
