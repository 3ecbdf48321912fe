//! Runs a test under Weston. The Bevy plugin's tests use it too.

use std::process::Command;
use std::time::Duration;

use latency_rig::{Running, Weston};

/// Tells the child which file to make once `case` has run to its end.
const FILE_VARIABLE: &str = "WESTON_TEST_FILE";
/// Only a hang takes this long.
const PATIENCE: Duration = Duration::from_secs(120);

/// Runs the calling test again in a process whose windows open in Weston, and `case` only there.
/// winit takes its compositor from the environment, which all of a process's tests share.
pub fn run_there(case: impl FnOnce()) {
    if let Some(file) = std::env::var_os(FILE_VARIABLE) {
        case();
        return std::fs::write(file, "").unwrap();
    }
    let (weston, folder) = (Weston::start().unwrap(), tempfile::tempdir().unwrap());
    let file = folder.path().join("passed");
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args([std::thread::current().name().unwrap(), "--exact"]);
    weston.apply(command.env(FILE_VARIABLE, &file)).unwrap();
    let status = Running::start(&mut command).unwrap().wait(Some(PATIENCE));
    assert!(file.exists(), "under Weston it ended with {status:?}");
}
