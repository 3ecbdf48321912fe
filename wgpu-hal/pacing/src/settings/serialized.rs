//! Settings in serde's formats, with the keys and the words that they have in text.

use std::fmt;
use std::marker::PhantomData;

use serde::de::{Error, IgnoredAny, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::saved::{Saved, Value, key_for};
use super::{Backend, Mode, Settings, words};
use crate::budget::Budget;

/// Writes `settings` as a map.
pub fn serialize<S: Serializer>(settings: &impl Saved, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(settings.entries())
}

/// Reads a map. A missing key keeps its default, and an unknown one is skipped.
pub fn deserialize<'de, T: Saved, D: Deserializer<'de>>(deserializer: D) -> Result<T, D::Error> {
    let readable = deserializer.is_human_readable();
    let settings = PhantomData;
    deserializer.deserialize_map(MapVisitor { readable, settings })
}

struct MapVisitor<T> {
    readable: bool,
    settings: PhantomData<T>,
}

impl<'de, T: Saved> Visitor<'de> for MapVisitor<T> {
    type Value = T;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a map of low-latency settings")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<T, A::Error> {
        let mut settings = T::default();
        while let Some(name) = map.next_key::<String>()? {
            match key_for(&settings, &name) {
                Some(key) => {
                    let Text(text) = map.next_value()?;
                    settings.set(key, &text).map_err(A::Error::custom)?;
                }
                None if self.readable => drop(map.next_value::<IgnoredAny>()?),
                None => drop(map.next_value::<Text>()?),
            }
        }
        Ok(settings)
    }
}

impl Serialize for Value {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Number(number, _) if serializer.is_human_readable() => {
                number.serialize(serializer)
            }
            // A binary format may not record types, so there every value is a string.
            _ => serializer.collect_str(self),
        }
    }
}

/// A string, number or switch, as text.
struct Text(String);

impl<'de> Deserialize<'de> for Text {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        if deserializer.is_human_readable() {
            deserializer.deserialize_any(TextVisitor)
        } else {
            deserializer.deserialize_str(TextVisitor)
        }
    }
}

struct TextVisitor;

macro_rules! as_text {
    ($($method:ident($kind:ty)),*) => {$(
        fn $method<E: Error>(self, value: $kind) -> Result<Text, E> {
            Ok(Text(value.to_string()))
        }
    )*};
}

impl Visitor<'_> for TextVisitor {
    type Value = Text;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a string or a number")
    }

    as_text! { visit_str(&str), visit_bool(bool), visit_u64(u64), visit_i64(i64), visit_f64(f64) }
}

impl Serialize for Settings {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serialize(self, serializer)
    }
}

impl<'de> Deserialize<'de> for Settings {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserialize(deserializer)
    }
}

/// For a setting that stands alone in a game's own file.
macro_rules! single_value {
    ($kind:ty, $value:expr) => {
        impl Serialize for $kind {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                let value: fn(Self) -> Value = $value;
                value(*self).serialize(serializer)
            }
        }

        impl<'de> Deserialize<'de> for $kind {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                let Text(text) = Text::deserialize(deserializer)?;
                text.parse().map_err(D::Error::custom)
            }
        }
    };
}

single_value!(Mode, |mode| Value::Word(mode.to_string()));
single_value!(Backend, |it| Value::Word(words::backend(Some(it)).into()));
single_value!(Budget, |budget| Value::Number(budget.percent(), "%"));
