//! Everything that the layer remembers for the rig: events, violations, flips and counts.

use std::collections::VecDeque;
use std::ffi::CStr;
use std::fs::File;
use std::io::Write;
use std::path::Path;
use std::sync::LazyLock;

use latency_test_protocol::{
    Counts, Event, Flip, Function, LOG_VARIABLE, Record, Thread, Totals, Violation,
};
use parking_lot::Mutex;

use crate::base::settings::SETTINGS;

/// A rule broken on every frame of a long run must not fill memory.
const MAX_VIOLATIONS: usize = 1000;
/// Nor must flips that nobody collects. The oldest go first.
const MAX_FLIPS: usize = 8192;

pub static EVENTS: Mutex<Vec<Event>> = Mutex::new(Vec::new());
pub static VIOLATIONS: Mutex<Vec<Violation>> = Mutex::new(Vec::new());
pub static FLIPS: Mutex<VecDeque<Flip>> = Mutex::new(VecDeque::new());
pub static COUNTS: LazyLock<Mutex<Counts>> = LazyLock::new(Mutex::default);
pub static TOTALS: LazyLock<Mutex<Totals>> = LazyLock::new(Mutex::default);

static FILE: LazyLock<Option<Mutex<File>>> = LazyLock::new(|| {
    let folder = std::env::var_os(LOG_VARIABLE)?;
    let path = Path::new(&folder).join(format!("{}.jsonl", std::process::id()));
    let file = File::options().create(true).append(true).open(&path);
    let file = file.unwrap_or_else(|error| panic!("cannot write {}: {error}", path.display()));
    Some(Mutex::new(file))
});

/// Whether an event would be kept anywhere.
pub fn is_listening() -> bool {
    SETTINGS.read().config.log || FILE.is_some()
}

pub fn event(event: Event) {
    write(|| Record::Event(event.clone()));
    if SETTINGS.read().config.log {
        EVENTS.lock().push(event);
    }
}

pub fn violation(function: Function, what: impl std::fmt::Display) {
    let violation = Violation {
        thread: this_thread(),
        message: format!("{}: {what}", function.name()),
    };
    write(|| Record::Violation(violation.clone()));
    let mut violations = VIOLATIONS.lock();
    if violations.len() < MAX_VIOLATIONS {
        violations.push(violation);
    }
}

pub fn flip(flip: Flip) {
    let mut flips = FLIPS.lock();
    if flips.len() == MAX_FLIPS {
        flips.pop_front();
    }
    flips.push_back(flip);
}

/// Writes unbuffered, so that the log of a killed program is whole.
fn write(record: impl FnOnce() -> Record) {
    if let Some(file) = &*FILE {
        let mut line = serde_json::to_vec(&record()).expect("records serialise");
        line.push(b'\n');
        file.lock()
            .write_all(&line)
            .expect("the test layer could not write its log");
    }
}

/// Asks the kernel, since the application's standard library is not the layer's.
pub fn this_thread() -> Thread {
    let mut name = [0u8; 16];
    // SAFETY: PR_GET_NAME writes at most 16 bytes, and `gettid` has no requirements.
    let id = unsafe {
        libc::prctl(libc::PR_GET_NAME, name.as_mut_ptr());
        libc::gettid()
    };
    let name = CStr::from_bytes_until_nul(&name).unwrap_or_default();
    Thread {
        id,
        name: name.to_string_lossy().into_owned(),
    }
}
