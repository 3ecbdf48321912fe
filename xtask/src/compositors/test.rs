//! `cargo xtask test --compositors`. It judges counts and order, and no times.

use std::collections::HashMap;
use std::ffi::OsString;
use std::time::Duration;

use anyhow::{Result, ensure};

use super::desktop::{Clock, Compositor, Desktop, Images, Pacing};
use super::figures::refreshes_queued;
use super::program::{Examples, GAME};
use super::root::Root;

const FRAMES: u32 = 720;
/// The last few frames are still in flight when the program ends.
const LEAST_REPORTS: u32 = FRAMES - 10;
/// The gain is judged on stretches of so many frames: a second of the slow display.
const STRETCH: usize = 20;

/// Validation messages that are not ours, and why.
const EXCUSED: [(&str, &str); 1] = [(
    "VUID-VkCalibratedTimestampInfoKHR-timeDomain-02354",
    "lavapipe does not list the time domain that its own swapchain names",
)];

type Test = fn(&Root, &Examples, Desktop) -> Result<()>;

/// Each test, its name, and the desktop that it runs on.
fn tests() -> Vec<(String, Test, Desktop)> {
    use Compositor::{KWin, SlowWeston, Sway, Weston, Xwayland};

    let mut tests = Vec::new();
    let mut add = |name: &str, test: Test, compositor, clock, images| {
        let desktop = Desktop {
            compositor,
            clock,
            images,
        };
        let name = format!("{name} on {compositor:?}, with {clock:?} and {images:?} images");
        tests.push((name, test, desktop));
    };
    for (clock, images) in [
        (Clock::PresentTiming, Images::Two),
        (Clock::PresentWait, Images::Three),
    ] {
        add("gain", pacing_shortens_the_queue, SlowWeston, clock, images);
    }
    for compositor in [Weston, KWin, Sway, Xwayland] {
        for clock in [
            Clock::PresentTiming,
            Clock::PresentWait,
            Clock::PresentWait2,
            Clock::None,
        ] {
            add(
                "valid FIFO",
                fifo_is_valid,
                compositor,
                clock,
                Images::Three,
            );
            add(
                "valid Mailbox",
                mailbox_is_valid,
                compositor,
                clock,
                Images::Three,
            );
        }
    }
    tests
}

/// Runs the tests that have one of `filters` in their names, or with none all of them.
pub fn run(filters: &[OsString]) -> Result<()> {
    let mut tests = tests();
    tests.retain(|(name, ..)| {
        let name = name.to_lowercase();
        let matches = |filter: &OsString| name.contains(&filter.to_string_lossy().to_lowercase());
        filters.is_empty() || filters.iter().any(matches)
    });
    ensure!(!tests.is_empty(), "no test has {filters:?} in its name");
    let (root, examples) = (Root::prepare()?, Examples::build(&[GAME], false)?);
    for (message, reason) in EXCUSED {
        println!("Excused: {message}, because {reason}.");
    }
    let mut failures = 0;
    for (name, test, desktop) in tests {
        match test(&root, &examples, desktop) {
            Ok(()) => println!("{name}: ok"),
            Err(error) => {
                println!("{name}: FAILED: {error:#}");
                failures += 1;
            }
        }
    }
    ensure!(failures == 0, "{failures} of the tests failed");
    Ok(())
}

/// A busy machine can drain the unpaced queue for a while, or upset the pacer. So this sets the
/// fullest unpaced stretch against the emptiest paced one. With no pacing they are the same.
fn pacing_shortens_the_queue(root: &Root, examples: &Examples, desktop: Desktop) -> Result<()> {
    let arguments = format!("--hint 20 --images {}", desktop.images as u8);
    let program = examples.program(GAME, &arguments);
    let stretches = |pacing, seconds| {
        let (folder, length) = (tempfile::tempdir()?, Duration::from_secs(seconds));
        let recording = desktop.record(root, folder.path(), &program, pacing, length)?;
        let mut queued = refreshes_queued(&recording.frames);
        let median = |stretch: &mut [usize]| *stretch.select_nth_unstable(STRETCH / 2).1;
        anyhow::Ok(Vec::from_iter(queued.chunks_exact_mut(STRETCH).map(median)))
    };
    let (off, on) = (stretches(Pacing::Off, 8)?, stretches(Pacing::On, 20)?);
    let ends = off.iter().max().zip(on.iter().min());
    ensure!(
        ends.is_some_and(|(fullest, emptiest)| emptiest < fullest),
        "the refreshes queued in each second are {off:?} with pacing off, and {on:?} with it on"
    );
    Ok(())
}

fn fifo_is_valid(root: &Root, examples: &Examples, desktop: Desktop) -> Result<()> {
    let program = examples.program(GAME, &format!("--frames {FRAMES}"));
    judge(&desktop.validate(root, &program)?, expected_clock(desktop))
}

/// No flip is timed in this mode, whatever the driver offers.
fn mailbox_is_valid(root: &Root, examples: &Examples, desktop: Desktop) -> Result<()> {
    let program = examples.program(GAME, &format!("--frames {FRAMES} --mailbox"));
    judge(&desktop.validate(root, &program)?, ("BlockedCalls", false))
}

/// The clock that the library should end up with, and whether that times flips.
fn expected_clock(desktop: Desktop) -> (&'static str, bool) {
    match (desktop.compositor, desktop.clock) {
        // Under Xwayland, present timing gives no times.
        (_, Clock::None) | (Compositor::Xwayland, Clock::PresentTiming) => ("BlockedCalls", false),
        // A software driver's present to X11 has no flip, so every wait for one times out.
        (Compositor::Xwayland, _) => ("PresentWait", false),
        (_, Clock::PresentTiming) => ("PresentTiming", true),
        (_, Clock::PresentWait | Clock::PresentWait2) => ("PresentWait", true),
    }
}

fn judge(output: &str, (expected, times_flips): (&str, bool)) -> Result<()> {
    let lines = output.lines().filter(|line| !line.starts_with("input "));
    let text = Vec::from_iter(lines).join("\n");
    let said = HashMap::<_, _>::from_iter(text.lines().filter_map(|line| line.split_once(' ')));
    let figure = |name: &str| said.get(name)?.parse::<u32>().ok();
    let is_complaint = |line: &str| {
        (line.contains("Validation Error") || line.contains("Validation Warning"))
            && !EXCUSED.iter().any(|excused| line.contains(excused.0))
    };
    let rules = [
        (
            "validation runs",
            text.contains("CURRENT-VALIDATION-ENABLED"),
        ),
        ("validation is content", !text.lines().any(is_complaint)),
        (
            "the loop stays paced",
            text.contains("status low latency on: software pacer"),
        ),
        (
            "reports come in order",
            said.get("reports_in_order") == Some(&"true"),
        ),
        (
            "each frame is reported",
            figure("reports") >= Some(LEAST_REPORTS),
        ),
        (
            "the right clock is used",
            said.get("clock") == Some(&expected),
        ),
        (
            "flips are timed as expected",
            (figure("flips") > Some(0)) == times_flips,
        ),
    ];
    for (rule, holds) in rules {
        ensure!(holds, "it is not so that {rule}:\n{text}");
    }
    Ok(())
}
