//! Counts the instructions of one `Queue::submit` with callgrind, on stock wgpu 30 and on the fork.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use latency_tests::plain_build::{Hal, build};

const SUBMITS: u32 = 1000;

/// Instructions for each submit on the submitting thread: in the program, and in everything.
fn count(program: &Path, mode: &str) -> Result<[f64; 2]> {
    let profile = program.with_extension("callgrind");
    let mut valgrind = Command::new("valgrind");
    for (name, _) in std::env::vars_os() {
        if name.as_encoded_bytes().starts_with(b"WGPU_") {
            valgrind.env_remove(name);
        }
    }
    let output = valgrind
        .args(["--tool=callgrind", "--toggle-collect=measured"])
        .args(["--compress-strings=no", "--compress-pos=no"])
        .arg(format!("--callgrind-out-file={}", profile.display()))
        .arg(program)
        .args([mode, &SUBMITS.to_string()])
        .output()
        .context("cannot run valgrind; install it")?;
    let errors = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "valgrind failed:\n{errors}");

    let (mut own, mut all, mut in_program) = (0, 0, false);
    let (text, program) = (std::fs::read_to_string(profile)?, program.canonicalize()?);
    let mut lines = text.lines();
    while let Some(line) = lines.next() {
        if let Some(object) = line.strip_prefix("ob=") {
            in_program = Path::new(object) == program;
        } else if line.starts_with("calls=") {
            // The next line is the callee's cost, which is also listed under the callee.
            lines.next();
        } else if line.starts_with(|first: char| first.is_ascii_digit()) {
            let cost: u64 = line.split(' ').nth(1).map_or(Ok(0), str::parse)?;
            all += cost;
            own += if in_program { cost } else { 0 };
        }
    }
    ensure!(own > 0, "callgrind counted nothing");
    Ok([own, all].map(|total| total as f64 / f64::from(SUBMITS)))
}

fn main() -> Result<()> {
    latency_rig::system::prepare_demo()?;
    println!("Building wgpu twice, optimised. The first time takes some minutes.");
    let (stock, fork) = (build(Hal::Stock, true)?, build(Hal::Fork, true)?);
    println!("Instructions for each submit, on the submitting thread:");
    println!(
        "{:28} {:>18} {:>26}",
        "", "wgpu and the fork", "with libc and the driver"
    );
    let base = count(&stock, "submit")?;
    let row = |name: &str, counts: [f64; 2]| {
        let more = [0, 1].map(|i| (counts[i] / base[i] - 1.0) * 100.0);
        let [own, all] = [0, 1].map(|i| format!("{:.0} ({:+.2}%)", counts[i], more[i]));
        println!("{name:28} {own:>18} {all:>26}");
    };
    row("stock", base);
    row("patched, unused", count(&fork, "submit")?);
    row("on, as a frame of its own", count(&fork, "pace")?);
    Ok(())
}
