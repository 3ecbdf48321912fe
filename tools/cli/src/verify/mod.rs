//! Judges whether a program's Reflex integration is right, with no NVIDIA card.
//!
//! [`run`] runs a program under the layer. [`check`] judges a log from anywhere.

mod frames;
mod report;
mod swapchains;

use std::collections::HashMap;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result};
use latency_rig::{Call, Config, Display, Event, Handle, Record, Violation};

use latency_rig::{Launch, Running, Xvfb, system};
pub use report::{Finding, Mistake, Report};

/// Runs `program` on lavapipe with revision 3 emulated, and judges what it did.
///
/// It gets an Xvfb if there is no `DISPLAY`. A program that is still running at `time_limit` is
/// stopped, which is not held against it.
pub fn run(mut program: Command, time_limit: Option<Duration>) -> Result<Report> {
    system::Task::Verify.check()?;
    let logs = tempfile::tempdir()?;
    let config = Config {
        display: Display::PassThrough,
        log: false,
        ..Config::default()
    };
    Launch {
        config,
        log_folder: Some(logs.path().into()),
        ..Launch::default()
    }
    .apply(&mut program)?;
    let has_display = match program.get_envs().find(|&(name, _)| name == "DISPLAY") {
        Some((_, given)) => given.is_some(),
        None => system::has_display(),
    };
    let xvfb = (!has_display).then(Xvfb::start).transpose()?;
    if let Some(xvfb) = &xvfb {
        xvfb.apply(&mut program);
    }
    let status = Running::start(&mut program)
        .with_context(|| format!("cannot run {}", program.get_program().display()))?
        .wait(time_limit);

    let (events, violations) = read_logs(logs.path())?;
    let mut report = check(&events);
    report.violations = violations;
    report.failed_exit = status.filter(|status| !status.success());
    Ok(report)
}

/// Reads the files in a [`Launch::log_folder`], one process after another.
pub fn read_logs(folder: &Path) -> Result<(Vec<Event>, Vec<Violation>)> {
    let (mut processes, mut violations) = (Vec::new(), Vec::new());
    for entry in folder.read_dir()? {
        let path = entry?.path();
        let mut events = Vec::new();
        // A process that was killed may leave half a line.
        for line in std::fs::read(&path)?
            .split_inclusive(|&byte| byte == b'\n')
            .filter(|line| line.ends_with(b"\n"))
        {
            match serde_json::from_slice(line)
                .with_context(|| format!("cannot read {}", path.display()))?
            {
                Record::Event(event) => events.push(event),
                Record::Violation(violation) => violations.push(violation),
            }
        }
        processes.push(events);
    }
    processes.sort_by_key(|events| events.first().map(|event| event.began));
    Ok((processes.concat(), violations))
}

/// Judges a log. It must start before the program's device was created.
pub fn check(events: &[Event]) -> Report {
    let mut report = Report::default();
    for log in by_device(events) {
        frames::check(&log, &mut report);
        swapchains::check(&log, &mut report);
    }
    let has = |wanted: fn(&Call) -> bool| {
        events
            .iter()
            .any(|event| event.result.0 >= 0 && wanted(&event.call))
    };
    if !has(|call| matches!(call, Call::CreateDevice { .. })) {
        report.note(Mistake::NoVulkan, None);
    } else if report.frames == 0 && report.sleeps == 0 {
        report.note(Mistake::NotUsed, None);
    } else {
        if report.frames == 0 {
            report.note(Mistake::NoMarkers, None);
        }
        if report.sleeps == 0 && !report.has(Mistake::NoSleep) {
            report.note(Mistake::NoSleep, None);
        }
        if !has(
            |call| matches!(call, Call::SetSleepMode { mode: Some(mode), .. } if mode.low_latency),
        ) {
            report.note(Mistake::ModeNeverOn, None);
        }
    }
    report
}

/// The events that concern each device's swapchains and sleeps, in order of the devices' creation.
fn by_device(events: &[Event]) -> Vec<Vec<&Event>> {
    let mut logs: Vec<Vec<&Event>> = Vec::new();
    let mut owners: HashMap<Handle, usize> = HashMap::new();
    for event in events {
        let (object, child) = match &event.call {
            Call::CreateDevice { device, .. } => {
                owners.insert(*device, logs.len());
                logs.push(Vec::new());
                continue;
            }
            Call::CreateSwapchain(creation) => (creation.device, Some(creation.swapchain)),
            Call::Sleep {
                swapchain,
                semaphore,
                ..
            } => (*swapchain, Some(*semaphore)),
            Call::Present(present) => (present.swapchain, None),
            Call::DestroySwapchain { swapchain }
            | Call::SetSleepMode { swapchain, .. }
            | Call::Marker { swapchain, .. } => (*swapchain, None),
            Call::GetSemaphoreCounterValue { semaphore } => (*semaphore, None),
            Call::WaitSemaphores { semaphores, .. } => match semaphores
                .iter()
                .find(|wait| owners.contains_key(&wait.semaphore))
            {
                Some(wait) => (wait.semaphore, None),
                None => continue,
            },
            _ => continue,
        };
        if let Some(&owner) = owners.get(&object) {
            owners.extend(child.map(|child| (child, owner)));
            logs[owner].push(event);
        }
    }
    logs
}
