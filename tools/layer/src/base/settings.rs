//! What the layer pretends to be.

use std::sync::LazyLock;
use std::time::Duration;

use latency_test_protocol::{CONFIG_VARIABLE, Config, Quirks};
use parking_lot::RwLock;

pub struct Settings {
    pub config: Config,
    pub quirks: Quirks,
    /// How long the modelled GPU takes for the next submit.
    pub gpu_time: Duration,
}

pub static SETTINGS: LazyLock<RwLock<Settings>> = LazyLock::new(|| {
    let config: Config = match std::env::var(CONFIG_VARIABLE) {
        Ok(json) => serde_json::from_str(&json)
            .unwrap_or_else(|error| panic!("cannot read {CONFIG_VARIABLE}: {error}")),
        Err(_) => Config::default(),
    };
    let gpu_time = config.modelled_gpu.unwrap_or_default();
    RwLock::new(Settings {
        config,
        quirks: Quirks::default(),
        gpu_time,
    })
});

pub fn config() -> Config {
    SETTINGS.read().config.clone()
}

pub fn quirks() -> Quirks {
    SETTINGS.read().quirks
}
