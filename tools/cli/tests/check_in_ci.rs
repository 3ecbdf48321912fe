//! Runs the steps of docs/check-in-ci.md, as they are written there.

#![cfg(all(target_os = "linux", feature = "gpu"))]

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::{Command, Output};

/// A wgpu program that opens a window and paces its frames through the shim.
const GAME: &str = "wgpu-latency bench --window --loads heavy --frames 20 --strategies";
const GPU_BOUND: &str = "MsCPUBusy,MsGPUBusy\n4,10\n";

/// The page's shell blocks. `cargo xtask check-install tool` covers the installation.
fn steps() -> Vec<String> {
    let page = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs/check-in-ci.md");
    let page = fs::read_to_string(page).unwrap();
    let (_, page) = page.split_once("## Check the Reflex calls").unwrap();
    let blocks = page.split("```sh\n").skip(1);
    let blocks = blocks.map(|block| block.split("```").next().unwrap().to_owned());
    blocks.collect()
}

/// Runs the steps with that game and capture. It stops at the first that fails, and gives its index.
fn job(game: &str, capture: &str) -> Result<(), (usize, Output)> {
    let folder = tempfile::tempdir().unwrap();
    let script = folder.path().join("my-game");
    fs::write(&script, format!("#!/bin/sh\nexec {game}\n")).unwrap();
    fs::set_permissions(script, fs::Permissions::from_mode(0o755)).unwrap();
    let (header, rows) = capture.split_once('\n').unwrap();
    let capture = format!("{header}\n{}", rows.repeat(2000));
    fs::write(folder.path().join("capture.csv"), capture).unwrap();

    let tools = Path::new(env!("CARGO_BIN_EXE_wgpu-latency"))
        .parent()
        .unwrap();
    let path = format!("{}:{}", tools.display(), std::env::var("PATH").unwrap());
    for (index, step) in steps().iter().enumerate() {
        let mut shell = Command::new("sh");
        shell
            .args(["-ec", step])
            .current_dir(&folder)
            .env("PATH", &path);
        let output = shell.env_remove("DISPLAY").output().unwrap();
        if !output.status.success() {
            return Err((index, output));
        }
    }
    Ok(())
}

#[test]
fn a_correct_game_passes_and_each_step_can_fail() {
    let paced = format!("{GAME} nvidia");
    job(&paced, GPU_BOUND).unwrap();

    let failed_step = |game: &str, capture| job(game, capture).unwrap_err().0;
    assert_eq!(failed_step(&format!("{GAME} three"), GPU_BOUND), 0);
    let unlogged = format!("env -u WGPU_LOW_LATENCY_LOG {paced}");
    assert_eq!(failed_step(&unlogged, GPU_BOUND), 1);
    assert_eq!(failed_step(&paced, "MsCPUBusy,MsGPUBusy\n10,4\n"), 2);
}

#[test]
fn verify_installs_nothing_and_prints_the_command_that_does() {
    // On this PATH Xvfb is missing, and the package manager only says that it was called.
    let path = tempfile::tempdir().unwrap();
    for name in ["apt-get", "sudo", "env"] {
        let program = path.path().join(name);
        std::fs::write(&program, "#!/bin/sh\necho > \"$PATH/called\"\n").unwrap();
        std::fs::set_permissions(program, PermissionsExt::from_mode(0o755)).unwrap();
    }
    let mut command = Command::new(env!("CARGO_BIN_EXE_wgpu-latency"));
    command.args(["verify", "true"]).env("PATH", path.path());
    let message = String::from_utf8(command.output().unwrap().stderr).unwrap();
    assert!(message.contains("sudo apt-get install"), "{message}");
    assert!(!path.path().join("called").exists());
}
