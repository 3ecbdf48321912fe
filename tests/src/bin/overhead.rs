//! Counts the instructions of one `Queue::submit` with callgrind, on stock wgpu 30 and on the fork,
//! for Vulkan and for GL.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use latency_tests::plain_build::{Hal, build};

const SUBMITS: u32 = 400;

/// The fewest instructions that a submit took on its thread: in the program, and in everything.
/// A submit also cleans up if the GPU has already finished it, so a mean would measure luck.
fn count(program: &Path, backend: &str, mode: &str) -> Result<[f64; 2]> {
    let folder = tempfile::tempdir()?;
    let profile = folder.path().join("submit");
    let mut valgrind = Command::new("valgrind");
    for (name, _) in std::env::vars_os() {
        if name.as_encoded_bytes().starts_with(b"WGPU_") {
            valgrind.env_remove(name);
        }
    }
    let output = valgrind
        .envs([("WGPU_BACKEND", backend), ("EGL_PLATFORM", "surfaceless")])
        .args(["--tool=callgrind", "--toggle-collect=measured"])
        .arg("--dump-after=measured")
        .args(["--compress-strings=no", "--compress-pos=no"])
        .arg(format!("--callgrind-out-file={}", profile.display()))
        .arg(program)
        .args([mode, &SUBMITS.to_string()])
        .output()
        .context("cannot run valgrind; install it")?;
    let errors = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "valgrind failed:\n{errors}");

    let (program, mut fewest) = (program.canonicalize()?, [u32::MAX; 2]);
    for submit in 1..=SUBMITS {
        let text = std::fs::read_to_string(profile.with_extension(submit.to_string()))?;
        let counts = instructions(&text, &program)?;
        fewest = [0, 1].map(|i| fewest[i].min(counts[i]));
    }
    Ok(fewest.map(f64::from))
}

/// The totals of one callgrind profile: in `program`, and in everything.
fn instructions(profile: &str, program: &Path) -> Result<[u32; 2]> {
    let (mut own, mut all, mut in_program) = (0, 0, false);
    let mut lines = profile.lines();
    while let Some(line) = lines.next() {
        if let Some(object) = line.strip_prefix("ob=") {
            in_program = Path::new(object) == program;
        } else if line.starts_with("calls=") {
            // The next line is the callee's cost, which is also listed under the callee.
            lines.next();
        } else if line.starts_with(|first: char| first.is_ascii_digit()) {
            let cost: u32 = line.split(' ').nth(1).map_or(Ok(0), str::parse)?;
            all += cost;
            own += if in_program { cost } else { 0 };
        }
    }
    ensure!(own > 0, "callgrind counted nothing");
    Ok([own, all])
}

fn main() -> Result<()> {
    latency_rig::system::Task::Demo.check()?;
    println!("Building wgpu twice, optimised. The first time takes some minutes.");
    let (stock, fork) = (build(Hal::Stock, true)?, build(Hal::Fork, true)?);
    println!("Fewest instructions in a submit, on the submitting thread:");
    println!(
        "{:28} {:>18} {:>26}",
        "", "wgpu and the fork", "with libc and the driver"
    );
    for backend in ["vulkan", "gl"] {
        let base = count(&stock, backend, "submit")?;
        let row = |name: &str, counts: [f64; 2]| {
            let more = [0, 1].map(|i| (counts[i] / base[i] - 1.0) * 100.0);
            let [own, all] = [0, 1].map(|i| format!("{:.0} ({:+.2}%)", counts[i], more[i]));
            println!("{name:28} {own:>18} {all:>26}");
        };
        row(&format!("{backend}: stock"), base);
        row("patched, unused", count(&fork, backend, "submit")?);
        row("on, as a frame of its own", count(&fork, backend, "pace")?);
    }
    Ok(())
}
