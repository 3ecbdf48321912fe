//! Runs part of a `#[test]` in a process of its own, under the layer.
//!
//! The child is the same test binary, asked for the same test. It runs the test from the top, and
//! each call of [`isolated`] before the chosen one returns what it returned in the parent.

use std::cell::RefCell;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use latency_test_protocol::{Config, Totals, Violation};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::validation::Validation;
use crate::{Driver, Launch, Layer, Running, Xvfb, system};

/// Tells a child which folder it shares with its parent.
const FOLDER_VARIABLE: &str = "LATENCY_RIG_CASE";
const EARLIER_FILE: &str = "earlier.json";
const ENDING_FILE: &str = "ending.json";

/// How to run a test. The default is [`Config::default`] on lavapipe, with validation.
#[derive(Clone, Debug)]
#[must_use]
pub struct Options {
    launch: Launch,
    name: Option<String>,
    variables: Vec<(OsString, OsString)>,
    timeout: Duration,
    xvfb: bool,
    needs_vulkan: bool,
    expected: Vec<String>,
    allowed: Vec<String>,
}

impl Default for Options {
    fn default() -> Self {
        Self::new(Config::default())
    }
}

impl Options {
    /// Starts the layer with these settings.
    pub fn new(config: Config) -> Self {
        Self {
            launch: Launch {
                config,
                validation: true,
                ..Launch::default()
            },
            name: None,
            variables: Vec::new(),
            timeout: Duration::from_secs(120),
            xvfb: false,
            needs_vulkan: true,
            expected: Vec::new(),
            allowed: Vec::new(),
        }
    }

    /// Names this case in a failure, for a test that has several.
    pub fn case(mut self, name: impl std::fmt::Display) -> Self {
        self.name = Some(name.to_string());
        self
    }

    /// Sets a variable in the child. It inherits none that starts with `WGPU_`.
    pub fn env(mut self, name: impl Into<OsString>, value: impl Into<OsString>) -> Self {
        self.variables.push((name.into(), value.into()));
        self
    }

    /// Turns Khronos validation on or off. `LATENCY_RIG_NO_VALIDATION` turns it off for every test
    /// that expects no message.
    pub fn validation(mut self, on: bool) -> Self {
        self.launch.validation = on;
        self
    }

    /// Chooses the driver.
    pub fn driver(mut self, driver: Driver) -> Self {
        self.launch.driver = driver;
        self
    }

    /// How long the child may run before it counts as hung. The default is two minutes.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = timeout;
        self
    }

    /// Gives the child an X server of its own.
    pub fn xvfb(mut self) -> Self {
        self.xvfb = true;
        self
    }

    /// For a test that creates no Vulkan instance, which otherwise fails.
    pub fn without_vulkan(mut self) -> Self {
        self.needs_vulkan = false;
        self
    }

    /// Requires a validation message that contains `text`.
    pub fn expect_validation(mut self, text: &str) -> Self {
        self.expected.push(text.to_owned());
        self
    }

    /// Tolerates validation messages that contain `text`.
    pub fn allow_validation(mut self, text: &str) -> Self {
        self.allowed.push(text.to_owned());
        self
    }
}

/// What a child leaves once its case has run to the end.
#[derive(Serialize, Deserialize)]
struct Ending {
    value: Value,
    violations: Vec<Violation>,
    totals: Totals,
    other_panics: bool,
}

type Outcome = Result<Value, String>;

/// Whether a thread other than the case's own has panicked. Nobody may ever join it.
static OTHER_PANICS: AtomicBool = AtomicBool::new(false);

thread_local! {
    /// How the cases of this thread's test have ended so far.
    static OUTCOMES: RefCell<Vec<Outcome>> = const { RefCell::new(Vec::new()) };
}

/// Runs `case` in a child process under the layer, and returns its value.
///
/// Call it on the test's own thread, as often as the test has cases. The code around it runs again
/// in each child, so it must make the same calls each time.
///
/// # Panics
/// If the child panics, crashes or hangs; if validation prints an error or a warning; if the layer
/// is left holding a violation; or if the case or either layer did not run.
#[track_caller]
pub fn isolated<T: Serialize + DeserializeOwned>(options: Options, case: impl FnOnce() -> T) -> T {
    match try_isolated(options, case) {
        Ok(value) => value,
        Err(failure) => panic!("{failure}"),
    }
}

/// As [`isolated`], but returns the reason for a failure.
pub fn try_isolated<T: Serialize + DeserializeOwned>(
    options: Options,
    case: impl FnOnce() -> T,
) -> Result<T, String> {
    let index = OUTCOMES.with_borrow(Vec::len);
    let outcome = match std::env::var_os(FOLDER_VARIABLE).map(PathBuf::from) {
        Some(folder) => {
            let earlier: Vec<Outcome> =
                read(&folder.join(EARLIER_FILE)).expect("the parent wrote its outcomes");
            earlier
                .into_iter()
                .nth(index)
                .unwrap_or_else(|| run_here(&folder, case))
        }
        None => run_in_child(&options).map_err(|error| {
            format!(
                "case {} failed: {error:#}",
                options.name.clone().unwrap_or((index + 1).to_string())
            )
        }),
    };
    OUTCOMES.with_borrow_mut(|outcomes| outcomes.push(outcome.clone()));
    outcome.map(|value| serde_json::from_value(value).expect("a case's value survives JSON"))
}

fn read<T: DeserializeOwned>(path: &Path) -> Result<T> {
    Ok(serde_json::from_slice(&std::fs::read(path)?)?)
}

fn run_here<T: Serialize>(folder: &Path, case: impl FnOnce() -> T) -> ! {
    let layer = Layer::get();
    // Puts the first settings through the checks that later ones get.
    layer.set_config(layer.config());
    let (own_thread, report) = (std::thread::current().id(), std::panic::take_hook());
    std::panic::set_hook(Box::new(move |panic| {
        report(panic);
        OTHER_PANICS.fetch_or(std::thread::current().id() != own_thread, Ordering::SeqCst);
    }));
    let Ok(value) = std::panic::catch_unwind(std::panic::AssertUnwindSafe(case)) else {
        layer
            .violations()
            .iter()
            .for_each(|violation| eprintln!("violation: {violation}"));
        std::process::exit(101);
    };
    let value = serde_json::to_value(value).expect("a case's value survives JSON");
    let ending = Ending {
        value,
        violations: layer.violations(),
        totals: layer.totals(),
        other_panics: OTHER_PANICS.load(Ordering::SeqCst),
    };
    let json = serde_json::to_vec(&ending).expect("an ending serialises");
    std::fs::write(folder.join(ENDING_FILE), json).expect("the parent's folder is writable");
    std::process::exit(0)
}

/// Fails if the tests lack a package, and says what they cannot validate.
fn check_system() -> Result<()> {
    system::Task::Tests.check()?;
    let validation = crate::validation::Validation::find()?;
    if !validation.knows_low_latency() {
        crate::terminal::say(&format!(
            "Khronos validation {} does not know VK_NV_low_latency2, so only the test layer checks that \
             extension's calls and structures. With micromamba on PATH, `cargo xtask test` installs a newer one.",
            validation.version(),
        ));
    }
    Ok(())
}

fn run_in_child(options: &Options) -> Result<Value> {
    static PREPARED: LazyLock<Result<(), String>> =
        LazyLock::new(|| check_system().map_err(|error| format!("{error:#}")));
    // A machine with a real GPU need have neither lavapipe nor the other tools of the tests.
    let is_at_hand = std::env::var_os("LATENCY_RIG_DRIVER_AT_HAND").is_some();
    if !is_at_hand {
        PREPARED.clone().map_err(anyhow::Error::msg)?;
    }

    let thread = std::thread::current();
    let test = thread
        .name()
        .context("`isolated` must be called on the test's own thread")?;
    let folder = tempfile::tempdir()?;
    std::fs::write(
        folder.path().join(EARLIER_FILE),
        OUTCOMES.with_borrow(serde_json::to_vec)?,
    )?;
    let mut launch = options.launch.clone();
    if is_at_hand {
        launch.driver = Driver::AtHand;
    }
    launch.validation &=
        !options.expected.is_empty() || std::env::var_os("LATENCY_RIG_NO_VALIDATION").is_none();

    let mut command = Command::new(std::env::current_exe()?);
    command.args([test, "--exact", "--include-ignored", "--nocapture"]);
    for (name, _) in
        std::env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"WGPU_"))
    {
        command.env_remove(name);
    }
    launch.apply(&mut command)?;
    let xvfb = options.xvfb.then(Xvfb::start).transpose()?;
    if let Some(xvfb) = &xvfb {
        xvfb.apply(&mut command);
    }
    let output_path = folder.path().join("output");
    let output = std::fs::File::options()
        .create(true)
        .append(true)
        .open(&output_path)?;
    command
        .env(FOLDER_VARIABLE, folder.path())
        .envs(options.variables.iter().cloned());
    let status = Running::start(command.stdout(output.try_clone()?).stderr(output))?
        .wait(Some(options.timeout));

    let output = String::from_utf8_lossy(&std::fs::read(output_path)?).into_owned();
    print!("{output}");
    let status =
        status.with_context(|| format!("it hung, and was stopped after {:?}", options.timeout))?;
    ensure!(
        status.success(),
        "it ended with {status}\n{}",
        panics(&output)
    );
    let ending: Ending = read(&folder.path().join(ENDING_FILE))
        .context("the child did not run the case to its end")?;
    judge(options, launch.validation, &ending, &output)?;
    Ok(ending.value)
}

/// The panic messages in a child's output.
fn panics(output: &str) -> String {
    let lines: Vec<_> = output.lines().collect();
    let found = lines
        .windows(2)
        .filter(|pair| pair[0].contains(" panicked at "));
    found
        .map(|pair| pair.join("\n"))
        .collect::<Vec<_>>()
        .join("\n")
}

fn judge(options: &Options, validated: bool, ending: &Ending, output: &str) -> Result<()> {
    ensure!(
        !ending.other_panics,
        "another thread panicked\n{}",
        panics(output)
    );
    let totals = ending.totals;
    ensure!(
        totals.instances > 0 || !options.needs_vulkan,
        "no Vulkan instance went through the test layer"
    );
    let mut problems: Vec<_> = ending
        .violations
        .iter()
        .map(|violation| format!("violation: {violation}"))
        .collect();
    if validated {
        ensure!(
            totals.validated_instances == totals.instances,
            "Khronos validation was not loaded above the test layer"
        );
        let messages = Validation::find()?.messages(output);
        let is_excused = |message: &String| {
            options
                .expected
                .iter()
                .chain(&options.allowed)
                .any(|text| message.contains(text))
        };
        problems.extend(
            messages
                .iter()
                .filter(|message| !is_excused(message))
                .cloned(),
        );
        let absent = options
            .expected
            .iter()
            .filter(|text| !messages.iter().any(|message| message.contains(*text)));
        problems.extend(absent.map(|text| format!("validation never said {text:?}")));
    } else {
        ensure!(
            options.expected.is_empty(),
            "a validation message is expected with validation off"
        );
    }
    match problems.len() {
        0 => Ok(()),
        count => bail!(
            "{count} problem(s), starting with:\n{}",
            problems[..count.min(5)].join("\n")
        ),
    }
}
