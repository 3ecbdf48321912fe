//! Settings as named values, and those as text. An engine's plugin adds its own to [`Settings`]'.

use std::fmt;
use std::str::FromStr;

use super::words::{self, Words, bare};
use super::{Backend, Mode, Settings};

/// Settings that can be saved.
pub trait Saved: Default {
    /// Every key with its value.
    fn entries(&self) -> Vec<(&'static str, Value)>;

    /// Sets `key`, which is one of those in [`Self::entries`].
    fn set(&mut self, key: &'static str, text: &str) -> Result<(), SettingsError>;
}

/// A setting's value, as it is saved.
#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    /// One of a few choices.
    Word(String),
    /// A number, and the unit that follows it in text.
    Number(f64, &'static str),
}

/// Text that is not settings, or a value that its setting does not accept. It prints the cause.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SettingsError {
    subject: &'static str,
    accepted: &'static str,
    found: String,
}

impl SettingsError {
    fn new(subject: &'static str, accepted: &'static str, found: &str) -> Self {
        let found = bare(found).chars().take(40).collect();
        Self {
            subject,
            accepted,
            found,
        }
    }
}

impl<T> Words<T> {
    /// As [`Self::read`], with an error that names `key`.
    pub fn read_for(&self, key: &'static str, text: &str) -> Result<T, SettingsError> {
        (self.read(text)).ok_or_else(|| SettingsError::new(key, self.accepted, text))
    }
}

impl Saved for Settings {
    fn entries(&self) -> Vec<(&'static str, Value)> {
        let tags = if self.explicit_attribution {
            "on"
        } else {
            "off"
        };
        vec![
            ("mode", Value::Word(self.mode.to_string())),
            ("fps", Value::Number(words::rate(self.frame_limit), "")),
            ("budget", Value::Number(self.budget.percent(), "%")),
            ("backend", Value::Word(words::backend(self.backend).into())),
            ("tags", Value::Word(tags.into())),
        ]
    }

    fn set(&mut self, key: &'static str, text: &str) -> Result<(), SettingsError> {
        match key {
            "mode" => self.mode = words::MODE.read_for(key, text)?,
            "fps" => self.frame_limit = words::LIMIT.read_for(key, text)?,
            "budget" => self.budget = words::BUDGET.read_for(key, text)?,
            "backend" => self.backend = words::BACKEND.read_for(key, text)?,
            "tags" => self.explicit_attribution = words::SWITCH.read_for(key, text)?,
            _ => {}
        }
        Ok(())
    }
}

/// The key that `name` spells, if `settings` has it.
pub(super) fn key_for(settings: &impl Saved, name: &str) -> Option<&'static str> {
    let mut keys = settings.entries().into_iter().map(|(key, _)| key);
    keys.find(|key| key.eq_ignore_ascii_case(bare(name)))
}

/// Writes `key=value` pairs on one line.
pub fn write(settings: &impl Saved, f: &mut fmt::Formatter<'_>) -> fmt::Result {
    let pairs = (settings.entries().into_iter()).map(|(key, value)| format!("{key}={value}"));
    f.pad(&Vec::from_iter(pairs).join(", "))
}

/// Reads `key=value` pairs, with spaces, commas, semicolons or line ends between them. A `#` starts
/// a comment.
pub fn read<T: Saved>(text: &str) -> Result<T, SettingsError> {
    let separates = |c: char| c.is_whitespace() || matches!(c, ',' | ';' | '\u{feff}');
    // UTF-16 that was read as UTF-8 would pass for keys that are all unknown.
    if text.contains('\0') {
        return Err(SettingsError::new("the text", "saved as UTF-8", text));
    }
    let mut settings = T::default();
    for line in text.lines() {
        // A value may hold spaces and commas, so each pair is found from its sign, last pair first.
        let mut rest = line.split('#').next().unwrap_or_default();
        let mut pairs = Vec::new();
        while let Some((before, value)) = rest.rsplit_once(['=', ':']) {
            let before = before.trim_end();
            let (earlier, name) = before.rsplit_once(separates).unwrap_or(("", before));
            pairs.push((name, value.trim_matches(separates)));
            rest = earlier;
        }
        if !rest.trim_matches(separates).is_empty() {
            return Err(SettingsError::new("a line", "pairs such as mode=on", line));
        }
        for (name, value) in pairs.into_iter().rev() {
            if let Some(key) = key_for(&settings, name) {
                settings.set(key, value)?;
            }
        }
    }
    Ok(settings)
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Word(word) => f.write_str(word),
            Self::Number(number, unit) => write!(f, "{number}{unit}"),
        }
    }
}

impl fmt::Display for SettingsError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (subject, accepted, found) = (self.subject, self.accepted, &self.found);
        write!(f, "{subject} must be {accepted}, but is {found:?}")
    }
}

impl std::error::Error for SettingsError {}

impl fmt::Display for Settings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write(self, f)
    }
}

impl FromStr for Settings {
    type Err = SettingsError;

    fn from_str(text: &str) -> Result<Self, SettingsError> {
        read(text)
    }
}

impl FromStr for Mode {
    type Err = SettingsError;

    fn from_str(text: &str) -> Result<Self, SettingsError> {
        words::MODE.read_for("mode", text)
    }
}

impl FromStr for Backend {
    type Err = SettingsError;

    fn from_str(text: &str) -> Result<Self, SettingsError> {
        words::ONE_BACKEND.read_for("backend", text)
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::Budget;

    fn chosen() -> Settings {
        Settings {
            mode: Mode::Boost,
            frame_limit: Some(Duration::from_secs_f64(1.0 / 141.0)),
            budget: Budget::from_percent(0.5).unwrap(),
            backend: Some(Backend::Software),
            explicit_attribution: true,
        }
    }

    #[test]
    fn settings_print_as_one_line_that_reads_back() {
        let text = "mode=boost, fps=141, budget=0.5%, backend=software, tags=on";
        assert_eq!(chosen().to_string(), text);
        assert_eq!(text.parse(), Ok(chosen()));
        for backend in [Backend::Nvidia, Backend::Software] {
            assert_eq!(backend.to_string().parse(), Ok(backend));
        }
    }

    #[test]
    fn every_limit_reads_back_to_the_nanosecond() {
        let mut settings = Settings::default();
        let nanos = std::iter::successors(Some(1_u64), |nanos| Some(nanos + nanos / 50 + 1));
        for nanos in nanos.take_while(|&nanos| nanos < 60_000_000_000) {
            settings.frame_limit = Some(Duration::from_nanos(nanos));
            assert_eq!(settings.to_string().parse(), Ok(settings));
        }
    }

    #[test]
    fn files_work_as_people_save_them() {
        for text in [
            "mode=boost fps=141 budget=0.5 backend=software tags=1",
            "\u{feff}Mode = \"Boost\"\r\nFPS: 141 fps\r\n\r\nbudget = 0,5 % # smooth\r\n\
             backend=Software;tags=YES;",
            "mode=off,hdr=on,mode=boost,fps=141,budget=0,5,backend=software,tags=on\ndir=C:\\a b",
        ] {
            assert_eq!(text.parse(), Ok(chosen()), "{text}");
        }
    }

    #[test]
    fn a_missing_key_keeps_its_default() {
        assert_eq!("".parse(), Ok(Settings::default()));
        let settings: Settings = "mode=on".parse().unwrap();
        assert_eq!(
            (settings.mode, settings.budget),
            (Mode::On, Budget::default())
        );
    }

    #[test]
    fn an_error_names_the_key_the_choices_and_a_little_of_the_text() {
        let error = |text: &str| text.parse::<Settings>().unwrap_err().to_string();
        assert_eq!(
            error("mode=fast"),
            "mode must be on, boost or off, but is \"fast\""
        );
        assert!(error("budget=51").contains("from 0 to 50"));
        assert!(error("f\0p\0s\0=\0").contains("UTF-8"));
        assert!(error("mode on").contains("pairs such as mode=on"));
        for rate in ["-1", "nan", "inf", "1e-300", ""] {
            assert!(error(&format!("fps={rate}")).starts_with("fps must be"));
        }
        assert!(error(&"é".repeat(9999)).chars().count() < 100);
    }
}
