//! What the game and the player choose.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use bevy::prelude::*;
use wgpu_core_shim::{Backend, Budget, Mode, Settings, SettingsError, Variables};
use wgpu_hal_pacing::saved::{self, Saved, Value, Words};

use crate::MonitorLimit;
use crate::reflected::{ReflectedBackend, ReflectedBudget, ReflectedMode};

/// The plugin's settings. A change applies from the next frame, and outlives device recovery.
///
/// Before and after `Startup`, each `WGPU_LOW_LATENCY*` variable that the player has set replaces
/// its field here; [`Variables`] tells which. After that the resource decides.
///
/// They print as, and are read from, text such as `mode=on, fps=141, budget=3%`. With the feature
/// `serde` they are a map with the same keys. A missing key keeps its default, and an unknown one
/// is skipped.
///
/// ```
/// use bevy::prelude::*;
/// use bevy_low_latency::{LowLatencySettings, Mode, MonitorLimit};
///
/// fn competitive(mut settings: ResMut<LowLatencySettings>) {
///     settings.mode = Mode::Boost;
///     settings.monitor_limit = MonitorLimit::BelowRefresh;
/// }
/// ```
#[derive(Resource, Clone, Debug, PartialEq, Reflect)]
#[reflect(Resource, Clone, Debug, Default, PartialEq)]
#[cfg_attr(feature = "serde", reflect(Serialize, Deserialize))]
#[non_exhaustive]
pub struct LowLatencySettings {
    /// How hard to work for low latency. The default is [`Mode::On`].
    #[reflect(remote = ReflectedMode)]
    pub mode: Mode,
    /// The shortest interval between frames, in any mode. The default is no limit.
    pub frame_limit: Option<Duration>,
    /// A limit that follows the monitor. With `frame_limit` set too, the lower rate holds.
    pub monitor_limit: MonitorLimit,
    /// The share of the frame rate that pacing may cost. The default is 3%.
    #[reflect(remote = ReflectedBudget)]
    pub budget: Budget,
    /// The back end to prefer. The default is NVIDIA Reflex while it helps, and otherwise the
    /// software pacer.
    #[reflect(remote = ReflectedBackend)]
    pub backend: Option<Backend>,
    /// Whether every submit is tagged with its frame for NVIDIA's driver. The default is off.
    pub explicit_attribution: bool,
}

impl Default for LowLatencySettings {
    fn default() -> Self {
        Self {
            mode: Mode::On,
            frame_limit: None,
            monitor_limit: MonitorLimit::Off,
            budget: Budget::default(),
            backend: None,
            explicit_attribution: false,
        }
    }
}

impl LowLatencySettings {
    /// The part that a device knows.
    pub(crate) fn for_device(&self) -> Settings {
        let mut device = Settings::default();
        device.mode = self.mode;
        device.frame_limit = self.frame_limit;
        device.budget = self.budget;
        device.backend = self.backend;
        device.explicit_attribution = self.explicit_attribution;
        device
    }

    fn with(device: Settings, monitor_limit: MonitorLimit) -> Self {
        Self {
            mode: device.mode,
            frame_limit: device.frame_limit,
            monitor_limit,
            budget: device.budget,
            backend: device.backend,
            explicit_attribution: device.explicit_attribution,
        }
    }
}

pub(crate) fn adopt_variables(mut settings: ResMut<LowLatencySettings>) {
    let variables = Variables::get();
    let monitor_limit = match variables.frame_limit {
        Some(_) => MonitorLimit::Off,
        None => settings.monitor_limit,
    };
    let device = variables.over(settings.for_device());
    settings.set_if_neq(LowLatencySettings::with(device, monitor_limit));
}

const MONITOR_KEY: &str = "monitor";
const MONITOR_WORDS: Words<MonitorLimit> = Words {
    accepted: "off, refresh or below",
    meaning: |text| match text {
        "off" | "none" | "false" => Some(MonitorLimit::Off),
        "refresh" => Some(MonitorLimit::Refresh),
        "below" | "belowrefresh" => Some(MonitorLimit::BelowRefresh),
        _ => None,
    },
};

impl Saved for LowLatencySettings {
    fn entries(&self) -> Vec<(&'static str, Value)> {
        let monitor = match self.monitor_limit {
            MonitorLimit::Off => "off",
            MonitorLimit::Refresh => "refresh",
            MonitorLimit::BelowRefresh => "below",
        };
        let mut entries = self.for_device().entries();
        entries.push((MONITOR_KEY, Value::Word(monitor.into())));
        entries
    }

    fn set(&mut self, key: &'static str, text: &str) -> Result<(), SettingsError> {
        let (mut device, mut monitor_limit) = (self.for_device(), self.monitor_limit);
        match key {
            MONITOR_KEY => monitor_limit = MONITOR_WORDS.read_for(key, text)?,
            _ => device.set(key, text)?,
        }
        *self = Self::with(device, monitor_limit);
        Ok(())
    }
}

impl fmt::Display for LowLatencySettings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        saved::write(self, f)
    }
}

impl FromStr for LowLatencySettings {
    type Err = SettingsError;

    fn from_str(text: &str) -> Result<Self, SettingsError> {
        saved::read(text)
    }
}

#[cfg(feature = "serde")]
impl serde::Serialize for LowLatencySettings {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        saved::serialize(self, serializer)
    }
}

#[cfg(feature = "serde")]
impl<'de> serde::Deserialize<'de> for LowLatencySettings {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        saved::deserialize(deserializer)
    }
}
