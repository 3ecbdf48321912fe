//! The words for each setting's values, in variables and in saved settings alike.

use std::time::Duration;

use super::{Backend, Mode};
use crate::budget::{Budget, BudgetError};

/// How one kind of value is written.
pub struct Words<T> {
    /// The choices, for a message.
    pub accepted: &'static str,
    /// The value of some text that is bare and in lower case.
    pub meaning: fn(&str) -> Option<T>,
}

impl<T> Words<T> {
    /// The value of `text`, in any letter case and with spaces or quotes around it.
    pub fn read(&self, text: &str) -> Option<T> {
        (self.meaning)(&bare(text).to_lowercase())
    }
}

/// Windows' `set` keeps both the quotes and the spaces around a value.
pub(crate) fn bare(text: &str) -> &str {
    text.trim_matches(|c: char| c.is_whitespace() || c == '"' || c == '\'')
}

pub(crate) const SWITCH: Words<bool> = Words {
    accepted: "on or off",
    meaning: |text| match text {
        "on" | "1" | "true" | "yes" | "enabled" => Some(true),
        "off" | "0" | "false" | "no" => Some(false),
        _ => None,
    },
};

pub(crate) const MODE: Words<Mode> = Words {
    accepted: "on, boost or off",
    meaning: |text| match text {
        "boost" => Some(Mode::Boost),
        _ => (SWITCH.read(text)).map(|on| if on { Mode::On } else { Mode::Off }),
    },
};

pub(crate) const LIMIT: Words<Option<Duration>> = Words {
    accepted: "frames a second, such as 141 or 59.94, or 0 for no limit",
    meaning: |text| {
        if matches!(text, "off" | "none" | "false") {
            return Some(None);
        }
        let number = text.trim_end_matches("fps").trim_end_matches("hz").trim();
        match number.parse().ok()? {
            0.0 => Some(None),
            rate @ 0.0..=1e9 => interval(rate).map(Some),
            _ => None,
        }
    },
};

pub(crate) const BUDGET: Words<Budget> = Words {
    accepted: BudgetError::ACCEPTED,
    meaning: |text| text.parse().ok(),
};

/// `None` is the automatic choice.
pub(crate) const BACKEND: Words<Option<Backend>> = Words {
    accepted: "auto, nvidia or software",
    meaning: |text| match text {
        "auto" | "automatic" => Some(None),
        _ => ONE_BACKEND.read(text).map(Some),
    },
};

pub(crate) const ONE_BACKEND: Words<Backend> = Words {
    accepted: "nvidia or software",
    meaning: |text| match text {
        "nvidia" | "reflex" | "nvidia reflex" => Some(Backend::Nvidia),
        "software" | "software pacer" => Some(Backend::Software),
        _ => None,
    },
};

pub(crate) fn backend(backend: Option<Backend>) -> &'static str {
    match backend {
        None => "auto",
        Some(Backend::Nvidia) => "nvidia",
        Some(Backend::Software) => "software",
    }
}

fn interval(rate: f64) -> Option<Duration> {
    Duration::try_from_secs_f64(1.0 / rate).ok()
}

/// The rate with the fewest decimals that reads back as `limit`: 141, and not 141.000003.
pub(crate) fn rate(limit: Option<Duration>) -> f64 {
    let Some(limit) = limit.filter(|limit| !limit.is_zero()) else {
        return 0.0;
    };
    let exact = 1.0 / limit.as_secs_f64();
    let scales = (0..9).map(|decimals| 10_f64.powi(decimals));
    let mut rounded = scales.map(|scale| (exact * scale).round() / scale);
    (rounded.find(|&rate| interval(rate) == Some(limit))).unwrap_or(exact)
}
