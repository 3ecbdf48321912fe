//! The settings in files, and through reflection.

use std::fmt::Debug;
use std::str::FromStr;
use std::time::Duration;

use bevy::prelude::*;
use bevy::reflect::serde::{TypedReflectDeserializer, TypedReflectSerializer};
use bevy_low_latency::{Backend, Budget, LowLatencyPlugin, LowLatencySettings, Mode, MonitorLimit};
use serde::de::{DeserializeOwned, DeserializeSeed};
use wgpu_core_shim::Settings;

const TEXT: &str = "mode=boost, fps=59.94, budget=0.5%, backend=software, tags=on, monitor=below";

fn chosen() -> LowLatencySettings {
    TEXT.parse().unwrap()
}

fn assert_reads_back<T>(value: T)
where
    T: serde::Serialize + DeserializeOwned + PartialEq + Debug,
{
    let json = serde_json::to_string(&value).unwrap();
    assert_eq!(serde_json::from_str::<T>(&json).unwrap(), value, "{json}");
    let ron = ron::to_string(&value).unwrap();
    assert_eq!(ron::from_str::<T>(&ron).unwrap(), value, "{ron}");
    let bytes = postcard::to_allocvec(&value).unwrap();
    assert_eq!(postcard::from_bytes::<T>(&bytes).unwrap(), value);
}

#[test]
fn they_read_back_from_text_and_from_serdes_formats() {
    assert_eq!(chosen().to_string(), TEXT);
    assert_reads_back(chosen());
    assert_reads_back(LowLatencySettings::default());
    assert_reads_back(TEXT.parse::<Settings>().unwrap());
    assert_reads_back((Mode::Boost, Some(Backend::Nvidia), Budget::default()));
    assert_eq!(
        serde_json::to_string(&chosen()).unwrap(),
        r#"{"mode":"boost","fps":59.94,"budget":0.5,"backend":"software","tags":"on","monitor":"below"}"#
    );
}

/// Reads the files that release 0.2.0, the first to save settings, wrote in each format.
fn read_first_version<T: FromStr<Err: Debug> + DeserializeOwned>(name: &str) -> [T; 4] {
    let up = if cfg!(bevy_0_20) { ".." } else { "." };
    let folder = format!("{}/{up}/tests/settings-0.2.0", env!("CARGO_MANIFEST_DIR"));
    let bytes = |format| std::fs::read(format!("{folder}/{name}.{format}")).unwrap();
    [
        str::from_utf8(&bytes("txt")).unwrap().parse().unwrap(),
        serde_json::from_slice(&bytes("json")).unwrap(),
        ron::de::from_bytes(&bytes("ron")).unwrap(),
        postcard::from_bytes(&bytes("postcard")).unwrap(),
    ]
}

#[test]
fn files_of_the_first_version_open_whole() {
    let expected = (
        Mode::Boost,
        Some(Duration::from_nanos(16_683_350)),
        Budget::from_percent(0.5).unwrap(),
        Some(Backend::Software),
        true,
    );
    for it in read_first_version::<Settings>("shim") {
        let tags = it.explicit_attribution;
        assert_eq!(
            (it.mode, it.frame_limit, it.budget, it.backend, tags),
            expected
        );
    }
    for it in read_first_version::<LowLatencySettings>("plugin") {
        let tags = it.explicit_attribution;
        assert_eq!(
            (it.mode, it.frame_limit, it.budget, it.backend, tags),
            expected
        );
        assert_eq!(it.monitor_limit, MonitorLimit::BelowRefresh);
    }
}

#[test]
fn a_missing_key_keeps_the_plugins_default_and_an_unknown_one_is_skipped() {
    let json = r#"{"FPS": 60, "hdr": {"nits": [1, 2]}, "tags": true, "budget": "1%"}"#;
    let loaded: LowLatencySettings = serde_json::from_str(json).unwrap();
    assert_eq!(loaded, "mode=on fps=60 tags=on budget=1".parse().unwrap());
    assert_eq!("".parse(), Ok(LowLatencySettings::default()));
    // The shim's settings have no monitor, and postcard cannot skip a value of unknown type.
    let bytes = postcard::to_allocvec(&chosen()).unwrap();
    assert_eq!(
        postcard::from_bytes::<Settings>(&bytes).ok(),
        TEXT.parse().ok()
    );
}

#[test]
fn a_bad_value_is_refused_with_its_key_and_the_choices() {
    let error = serde_json::from_str::<LowLatencySettings>(r#"{"monitor": "left"}"#).unwrap_err();
    assert!(
        error
            .to_string()
            .starts_with("monitor must be off, refresh or below"),
        "{error}"
    );
}

#[test]
fn reflection_reaches_each_field() {
    let mut settings = LowLatencySettings::default();
    let field = settings.field_mut("mode").unwrap();
    *field.try_downcast_mut().unwrap() = Mode::Boost;
    assert_eq!(settings.mode, Mode::Boost);
    settings.apply(&chosen());
    assert_eq!(settings, chosen());
}

#[test]
fn the_type_registry_saves_and_loads_them() {
    let mut app = App::new();
    app.add_plugins(LowLatencyPlugin::new(chosen()));
    let registry = app.world().resource::<AppTypeRegistry>().read();
    let settings = app.world().resource::<LowLatencySettings>();
    let saved = ron::to_string(&TypedReflectSerializer::new(settings, &registry)).unwrap();
    let loaded = TypedReflectDeserializer::of::<LowLatencySettings>(&registry)
        .deserialize(&mut ron::Deserializer::from_str(&saved).unwrap());
    assert_eq!(
        LowLatencySettings::from_reflect(&*loaded.unwrap()),
        Some(chosen())
    );
}
