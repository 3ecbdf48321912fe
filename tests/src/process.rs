//! This process's threads, memory and log messages.

use std::sync::Mutex;
use std::time::{Duration, Instant};

/// What the names of the fork's threads start with.
pub const OUR_THREADS: &str = "wgpu-ll";

/// The name of every thread.
pub fn threads() -> Vec<String> {
    let tasks = std::fs::read_dir("/proc/self/task").expect("/proc is mounted");
    let name = |task: std::fs::DirEntry| std::fs::read_to_string(task.path().join("comm")).ok();
    let names = tasks.flatten().filter_map(name);
    names.map(|name| name.trim_end().to_owned()).collect()
}

/// How many of them are the fork's.
pub fn our_threads() -> usize {
    let ours = |name: &&String| name.starts_with(OUR_THREADS);
    threads().iter().filter(ours).count()
}

/// Resident memory, in KiB. Pages of files are left out, since the kernel takes those back at will.
pub fn resident_memory() -> u64 {
    let status = std::fs::read_to_string("/proc/self/status").expect("/proc is mounted");
    let line = status
        .lines()
        .find_map(|line| line.strip_prefix("RssAnon:"));
    let size = line.and_then(|line| line.split_whitespace().next()?.parse().ok());
    size.expect("the kernel reports RssAnon")
}

/// Tries `condition` until it holds. The time limit only tells a hang from a busy machine.
#[track_caller]
pub fn eventually(what: &str, mut condition: impl FnMut() -> bool) {
    let start = Instant::now();
    while !condition() {
        let hung = start.elapsed() > Duration::from_secs(30);
        assert!(!hung, "it never happened that {what}");
        std::thread::sleep(Duration::from_millis(1));
    }
}

/// The process's logger. It keeps what the fork says.
pub struct Messages(Mutex<Vec<(log::Level, String)>>);

impl Messages {
    /// Installs it.
    pub fn capture() -> &'static Self {
        static MESSAGES: Messages = Messages(Mutex::new(Vec::new()));
        log::set_logger(&MESSAGES).expect("there is no other logger");
        log::set_max_level(log::LevelFilter::Info);
        &MESSAGES
    }

    /// The messages at `level` so far.
    pub fn at(&self, level: log::Level) -> Vec<String> {
        let all = self.0.lock().unwrap();
        let wanted = all.iter().filter(|message| message.0 == level);
        wanted.map(|message| message.1.clone()).collect()
    }

    /// The one warning that there must be.
    #[track_caller]
    pub fn only_warning(&self) -> String {
        let mut warnings = self.at(log::Level::Warn);
        assert_eq!(warnings.len(), 1, "{warnings:?}");
        warnings.remove(0)
    }
}

impl log::Log for Messages {
    fn enabled(&self, metadata: &log::Metadata<'_>) -> bool {
        metadata.target().starts_with("wgpu_hal_pacing")
    }

    fn log(&self, record: &log::Record<'_>) {
        if self.enabled(record.metadata()) {
            let message = (record.level(), record.args().to_string());
            self.0.lock().unwrap().push(message);
        }
    }

    fn flush(&self) {}
}
