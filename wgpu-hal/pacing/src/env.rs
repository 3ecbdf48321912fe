//! The `WGPU_LOW_LATENCY*` variables, read once for the process.

use std::ffi::OsString;
use std::fmt;
use std::io::Write as _;
use std::path::PathBuf;
use std::sync::OnceLock;
use std::time::Duration;

use crate::budget::Budget;
use crate::settings::words::{self, Words, bare};
use crate::settings::{Backend, Mode, Settings};

/// The settings that the player has chosen through `WGPU_LOW_LATENCY*` variables.
///
/// A field is `None` if its variable is unset, empty or unreadable.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Variables {
    /// From `WGPU_LOW_LATENCY`. `disabled` gives [`Mode::Off`], and no other variable counts then.
    pub mode: Option<Mode>,
    /// From `WGPU_LOW_LATENCY_FPS`. `Some(None)` asks for no limit.
    pub frame_limit: Option<Option<Duration>>,
    /// From `WGPU_LOW_LATENCY_BUDGET`.
    pub budget: Option<Budget>,
    /// From `WGPU_LOW_LATENCY_BACKEND`. `Some(None)` asks for the automatic choice.
    pub backend: Option<Option<Backend>>,
    /// From `WGPU_LOW_LATENCY_TAGS`.
    pub explicit_attribution: Option<bool>,
}

impl Variables {
    /// This process's. They are read once.
    pub fn get() -> Self {
        Env::get().variables
    }

    /// `settings`, with each one that the player has chosen replaced.
    #[must_use]
    pub fn over(self, settings: Settings) -> Settings {
        Settings {
            mode: self.mode.unwrap_or(settings.mode),
            frame_limit: self.frame_limit.unwrap_or(settings.frame_limit),
            budget: self.budget.unwrap_or(settings.budget),
            backend: self.backend.unwrap_or(settings.backend),
            explicit_attribution: (self.explicit_attribution)
                .unwrap_or(settings.explicit_attribution),
        }
    }
}

/// What the variables say.
#[derive(Debug, Default, PartialEq)]
pub struct Env {
    /// Make no Vulkan call differ from stock wgpu's.
    pub disabled: bool,
    /// Run the frames without the application's help.
    pub automatic: bool,
    /// Each device's first settings.
    pub settings: Settings,
    /// Which of those the player chose.
    pub variables: Variables,
    /// Where the timings go.
    pub log: Option<PathBuf>,
}

impl Env {
    /// This process's.
    pub fn get() -> &'static Self {
        static ENV: OnceLock<Env> = OnceLock::new();
        ENV.get_or_init(|| {
            let warn = |warning: String| tell(log::Level::Warn, format_args!("{warning}"));
            Self::read(|name| std::env::var_os(name), warn)
        })
    }

    fn read(get: impl Fn(&str) -> Option<OsString>, warn: impl FnMut(String)) -> Self {
        let mut reader = Reader { get, warn };
        let mode = reader.parse("WGPU_LOW_LATENCY", &MODE_OR_DISABLED);
        if mode == Some(None) {
            return Self {
                disabled: true,
                variables: Variables {
                    mode: Some(Mode::Off),
                    ..Variables::default()
                },
                ..Self::default()
            };
        }
        let variables = Variables {
            mode: mode.flatten(),
            frame_limit: reader.parse("WGPU_LOW_LATENCY_FPS", &PLAYABLE_LIMIT),
            budget: reader.parse("WGPU_LOW_LATENCY_BUDGET", &words::BUDGET),
            backend: reader.parse("WGPU_LOW_LATENCY_BACKEND", &words::BACKEND),
            explicit_attribution: reader.parse("WGPU_LOW_LATENCY_TAGS", &words::SWITCH),
        };
        let settings = variables.over(Settings::default());
        let log = (reader.get)("WGPU_LOW_LATENCY_LOG")
            .map(|path| {
                path.to_str()
                    .map_or_else(|| path.clone(), |text| bare(text).into())
            })
            .filter(|path| !means_no_log(&path.to_string_lossy().to_lowercase()));
        Self {
            disabled: false,
            automatic: mode.is_some() || settings.frame_limit.is_some() || log.is_some(),
            settings,
            variables,
            log: log.map(PathBuf::from),
        }
    }
}

/// Logs something that the person who set a variable has to see. An unmodified application may
/// have no logger, so what the logger does not take goes to standard error.
pub(crate) fn tell(level: log::Level, message: fmt::Arguments<'_>) {
    if log::log_enabled!(level) {
        log::log!(level, "{message}");
    } else {
        // With standard error closed there is nobody left to tell.
        let _ = writeln!(std::io::stderr(), "wgpu-hal: {message}");
    }
}

struct Reader<Get, Warn> {
    get: Get,
    warn: Warn,
}

impl<Get: Fn(&str) -> Option<OsString>, Warn: FnMut(String)> Reader<Get, Warn> {
    fn parse<T>(&mut self, name: &str, words: &Words<T>) -> Option<T> {
        let raw = (self.get)(name)?;
        let text = raw.to_string_lossy();
        let value = words.read(&text);
        if value.is_none() && !bare(&text).is_empty() {
            let accepted = words.accepted;
            (self.warn)(format!("ignoring {name}={raw:?}: it accepts {accepted}"));
        }
        value
    }
}

/// `None` is `disabled`.
const MODE_OR_DISABLED: Words<Option<Mode>> = Words {
    accepted: "on, boost, off or disabled",
    meaning: |text| match text {
        "disabled" | "disable" => Some(None),
        _ => words::MODE.read(text).map(Some),
    },
};

/// A slip of the finger must not make a game look hung.
const PLAYABLE_LIMIT: Words<Option<Duration>> = Words {
    accepted: "frames a second from 1 up, such as 141 or 59.94, or 0 for no limit",
    meaning: |text| (words::LIMIT.read(text)).filter(|&it| it <= Some(Duration::from_secs(1))),
};

fn means_no_log(text: &str) -> bool {
    matches!(text, "" | "none" | "disabled" | "disable") || words::SWITCH.read(text) == Some(false)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Backend;

    fn read(variables: &[(&str, &str)]) -> (Env, Vec<String>) {
        let mut warnings = Vec::new();
        let get = |name: &str| {
            let suffix = name.strip_prefix("WGPU_LOW_LATENCY")?;
            Some(variables.iter().find(|pair| pair.0 == suffix)?.1.into())
        };
        (Env::read(get, |warning| warnings.push(warning)), warnings)
    }

    #[test]
    fn values_work_as_people_type_them() {
        for text in ["on", "ON", " On ", "1", "true", "\"on\"", "Yes\r"] {
            let (env, warnings) = read(&[("", text)]);
            assert_eq!((env.settings.mode, warnings), (Mode::On, vec![]), "{text}");
            assert!(env.automatic);
        }
        for text in ["125", "125.0", " 125 FPS", "125Hz"] {
            let (env, _) = read(&[("_FPS", text)]);
            assert_eq!(env.settings.frame_limit, Some(Duration::from_millis(8)));
            assert!(env.automatic, "a limit works alone");
        }
        let (env, _) = read(&[("_BACKEND", "Software "), ("_LOG", "\"My Logs/A.csv\"")]);
        assert_eq!(env.settings.backend, Some(Backend::Software));
        assert_eq!(env.log, Some("My Logs/A.csv".into()));
    }

    #[test]
    fn the_budget_and_the_tags_have_variables() {
        let (env, _) = read(&[("_BUDGET", " 0.5% "), ("_TAGS", "On")]);
        assert_eq!(env.settings.budget.percent(), 0.5);
        assert!(env.settings.explicit_attribution);
    }

    #[test]
    fn the_words_for_off_mean_no_log() {
        for text in ["0", "off", "OFF", "false", "No", "none", "disabled"] {
            assert_eq!(read(&[("_LOG", text)]), (Env::default(), vec![]), "{text}");
        }
    }

    #[test]
    fn empty_values_change_nothing() {
        let variables = [("", ""), ("_FPS", "''"), ("_BACKEND", " "), ("_LOG", "")];
        assert_eq!(read(&variables), (Env::default(), vec![]));
    }

    #[test]
    fn only_what_the_player_chose_replaces_a_games_settings() {
        let game: Settings = "mode=on fps=60 budget=1 backend=software".parse().unwrap();
        let (env, _) = read(&[("", "fast"), ("_FPS", "0"), ("_BACKEND", "auto")]);
        assert_eq!(
            env.variables.over(game),
            "mode=on budget=1".parse().unwrap()
        );
        assert!(!env.automatic, "no limit needs no frames");
    }

    #[test]
    fn disabled_overrides_the_rest() {
        let (env, _) = read(&[("", "Disabled"), ("_FPS", "60"), ("_LOG", "a.csv")]);
        assert!(env.disabled && !env.automatic && env.log.is_none());
    }

    #[test]
    fn a_bad_value_gets_one_warning_with_the_name_and_the_choices() {
        for (suffix, text, hint) in [
            ("", "fast", "on, boost, off or disabled"),
            ("_BACKEND", "amd", "auto, nvidia or software"),
            ("_BUDGET", "51", "from 0 to 50"),
            ("_TAGS", "maybe", "on or off"),
            ("_FPS", "59,94", "59.94"),
            ("_FPS", "-3", "from 1 up"),
            ("_FPS", "nan", "from 1 up"),
            ("_FPS", "1e-30", "from 1 up"),
        ] {
            let (env, warnings) = read(&[(suffix, text)]);
            assert_eq!((env, warnings.len()), (Env::default(), 1));
            assert!(warnings[0].contains(&format!("WGPU_LOW_LATENCY{suffix}=")));
            assert!(warnings[0].contains(hint), "{}", warnings[0]);
        }
    }
}
