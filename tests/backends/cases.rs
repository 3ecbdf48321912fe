//! Runs a test once for each back end, each time in a process of its own, since the fork reads its
//! variables once.

use std::process::Command;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

/// Values of `WGPU_BACKEND`.
const BACKENDS: &[&str] = match cfg!(windows) {
    true => &["vulkan", "dx12", "gl"],
    false => &["vulkan", "gl"],
};
/// Marks a child, and names a folder that it may write to.
const FOLDER_VARIABLE: &str = "LATENCY_BACKEND_CASE";
/// Only a hang takes this long.
const PATIENCE: Duration = Duration::from_secs(90);

/// Where a test's windows open.
#[derive(Clone, Copy)]
pub enum Screen {
    None,
    /// X11 or Windows.
    Desktop,
    #[cfg(target_os = "linux")]
    Wayland,
}

/// Runs `case` on each back end with `variables` set. In their values, `DIR` is [`folder`].
///
/// A test calls this once, on its own thread.
pub fn on_each_backend(screen: Screen, variables: &[(&str, &str)], case: impl FnOnce()) {
    if std::env::var_os(FOLDER_VARIABLE).is_some() {
        case();
        return std::fs::write(folder().join("passed"), "").unwrap();
    }
    // A software GPU takes every core, and would be no bottleneck beside another test's.
    static ALONE: Mutex<()> = Mutex::new(());
    let _alone = ALONE.lock().unwrap_or_else(PoisonError::into_inner);
    for backend in BACKENDS {
        let folder = tempfile::tempdir().unwrap();
        let mut command = Command::new(std::env::current_exe().unwrap());
        let test = std::thread::current();
        command.args([test.name().unwrap(), "--exact", "--nocapture"]);
        for (name, _) in std::env::vars_os() {
            if name.as_encoded_bytes().starts_with(b"WGPU_") {
                command.env_remove(name);
            }
        }
        for (name, value) in variables {
            command.env(name, value.replace("DIR", folder.path().to_str().unwrap()));
        }
        command.env(FOLDER_VARIABLE, folder.path());
        command.env("WGPU_BACKEND", backend);
        #[cfg(target_os = "linux")]
        let _server = open(screen, &mut command);
        #[cfg(windows)]
        let _ = screen;

        let path = folder.path().join("output");
        let output = std::fs::File::create(&path).unwrap();
        command.stdout(output.try_clone().unwrap()).stderr(output);
        let (mut child, start) = (command.spawn().unwrap(), Instant::now());
        while child.try_wait().unwrap().is_none() {
            if start.elapsed() > 2 * PATIENCE {
                child.kill().unwrap();
            }
            std::thread::sleep(Duration::from_millis(20));
        }
        let status = child.wait().unwrap();
        let output = std::fs::read(path).unwrap();
        println!("On {backend}:{}", String::from_utf8_lossy(&output));
        let passed = status.success() && folder.path().join("passed").exists();
        assert!(passed, "it failed or hung on {backend} ({status})");
    }
}

/// Starts the display server, which stops when the result is dropped.
#[cfg(target_os = "linux")]
fn open(screen: Screen, command: &mut Command) -> Box<dyn std::any::Any> {
    use latency_rig::{Weston, Xvfb, system};

    system::Task::Tests.check().unwrap();
    system::use_software_drivers(command).unwrap();
    match screen {
        Screen::None => {
            command.env("EGL_PLATFORM", "surfaceless");
            Box::new(())
        }
        Screen::Desktop => {
            let xvfb = Xvfb::start().unwrap();
            xvfb.apply(command);
            Box::new(xvfb)
        }
        Screen::Wayland => {
            let weston = Weston::start().unwrap();
            weston.apply(command).unwrap();
            Box::new(weston)
        }
    }
}

/// The case's own folder.
pub fn folder() -> std::path::PathBuf {
    std::env::var_os(FOLDER_VARIABLE).unwrap().into()
}

/// Tries `attempt` until it succeeds. The time limit only tells a fault from a busy machine.
#[track_caller]
pub fn eventually<T>(what: &str, mut attempt: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(result) = attempt() {
            return result;
        }
        assert!(start.elapsed() < PATIENCE, "it never happened that {what}");
        std::thread::sleep(Duration::from_millis(1));
    }
}

/// The middle value.
pub fn median<T: Ord>(values: impl IntoIterator<Item = T>) -> T {
    let mut values = Vec::from_iter(values);
    values.sort();
    values.swap_remove(values.len() / 2)
}
