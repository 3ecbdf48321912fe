//! `cargo xtask test --compositors`: a FIFO loop on Mesa's swapchain code, under real compositors,
//! with each display clock and with Khronos validation. It judges counts and order, and no times.

mod root;

use std::collections::HashMap;
use std::fs::{self, File};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::time::Duration;

use anyhow::{Result, ensure};
use latency_rig::{Running, system::Task};

use crate::process::{Run, cargo};
use crate::workspace;
use root::Root;

/// Only a hang takes this long.
const PATIENCE: Option<Duration> = Some(Duration::from_secs(180));
/// `frame-times` counts 480 frames. The last few are still in flight when it ends.
const LEAST_REPORTS: f64 = 470.0;

/// Validation messages that are not ours, and why.
const EXCUSED: [(&str, &str); 1] = [(
    "VUID-VkCalibratedTimestampInfoKHR-timeDomain-02354",
    "lavapipe does not list the time domain that its own swapchain names",
)];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Compositor {
    Weston,
    KWin,
    Sway,
    Xwayland,
}

/// What the driver offers.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Clock {
    PresentTiming,
    PresentWait,
    PresentWait2,
    None,
}

impl Compositor {
    const ALL: [Self; 4] = [Self::Weston, Self::KWin, Self::Sway, Self::Xwayland];

    fn start(self, root: &Root, shared: &Path) -> Result<Running> {
        let weston = "weston --no-config --backend=headless --renderer=pixman --socket=wayland-1";
        let line = match self {
            Self::Weston => weston.to_owned(),
            Self::Xwayland => format!("{weston} --xwayland"),
            Self::KWin => "dbus-run-session kwin_wayland --virtual --no-lockscreen \
                --no-global-shortcuts --socket wayland-1"
                .to_owned(),
            Self::Sway => "sway --config /tmp/sway".to_owned(),
        };
        let sway = "xwayland disable\nswaybg_command -\nfor_window [all] floating enable\n";
        fs::write(shared.join("sway"), sway)?;
        let (mut command, log) = (root.enter(shared), shared.join("compositor.log"));
        let output = File::create(&log)?;
        (command.args(line.split_whitespace()))
            .envs([("WLR_BACKENDS", "headless"), ("WLR_RENDERER", "pixman")])
            .env("KWIN_COMPOSE", "Q")
            .stdout(output.try_clone()?)
            .stderr(output);
        let mut running = Running::start(&mut command)?;
        let socket = shared.join(match self {
            Self::Xwayland => ".X11-unix/X0",
            _ => "wayland-1",
        });
        ensure!(
            running.wait_until(PATIENCE, || socket.exists()),
            "it did not start:\n{}",
            fs::read_to_string(log)?
        );
        Ok(running)
    }

    /// The clock that the library should end up with, and whether that times flips.
    fn expects(self, clock: Clock) -> (&'static str, bool) {
        match (self, clock) {
            // Under Xwayland, present timing gives no times.
            (_, Clock::None) | (Self::Xwayland, Clock::PresentTiming) => ("BlockedCalls", false),
            // A software driver's present to X11 has no flip, so every wait for one times out.
            (Self::Xwayland, _) => ("PresentWait", false),
            (_, Clock::PresentTiming) => ("PresentTiming", true),
            (_, Clock::PresentWait | Clock::PresentWait2) => ("PresentWait", true),
        }
    }
}

impl Clock {
    const ALL: [Self; 4] = [
        Self::PresentTiming,
        Self::PresentWait,
        Self::PresentWait2,
        Self::None,
    ];

    fn extensions(self) -> &'static str {
        match self {
            Self::PresentTiming => {
                " VK_EXT_present_timing VK_KHR_present_id2 VK_KHR_calibrated_timestamps "
            }
            Self::PresentWait => " VK_KHR_present_wait VK_KHR_present_id ",
            Self::PresentWait2 => " VK_KHR_present_wait2 VK_KHR_present_id2 ",
            Self::None => " ",
        }
    }
}

pub fn test() -> Result<()> {
    crate::packages::install(Task::Compositors)?;
    let root = Root::prepare()?;
    (cargo().current_dir(workspace::root()))
        .args([
            "build",
            "--package",
            "latency-examples",
            "--bin",
            "frame-times",
        ])
        .shown()?;
    for (message, reason) in EXCUSED {
        println!("Excused: {message}, because {reason}.");
    }
    let mut failures = 0;
    for compositor in Compositor::ALL {
        for clock in Clock::ALL {
            match run(&root, compositor, clock).and_then(|text| judge(&text, compositor, clock)) {
                Ok(()) => println!("{compositor:?} with {clock:?}: ok"),
                Err(error) => {
                    println!("{compositor:?} with {clock:?}: FAILED: {error:#}");
                    failures += 1;
                }
            }
        }
    }
    ensure!(failures == 0, "{failures} of the runs failed");
    Ok(())
}

/// What the program prints.
fn run(root: &Root, compositor: Compositor, clock: Clock) -> Result<String> {
    let folder = tempfile::tempdir()?;
    let shared = folder.path();
    fs::set_permissions(shared, fs::Permissions::from_mode(0o700))?;
    fs::create_dir(shared.join(".X11-unix"))?;
    let _compositor = compositor.start(root, shared)?;
    let (mut command, log) = (root.enter(shared), shared.join("program.log"));
    let output = File::create(&log)?;
    (command.arg("--ro-bind"))
        .arg(workspace::target().join("debug/frame-times"))
        .args(["/program", "/program"])
        .env("VK_DRIVER_FILES", "/usr/share/full_lavapipe.json")
        .env("FULL_LAVAPIPE", clock.extensions())
        .env("NODEVICE_SELECT", "1")
        .env("WGPU_BACKEND", "vulkan")
        .env("VK_INSTANCE_LAYERS", "VK_LAYER_KHRONOS_validation")
        .env(
            "VK_KHRONOS_VALIDATION_DEBUG_ACTION",
            "VK_DBG_LAYER_ACTION_LOG_MSG",
        )
        .env("VK_KHRONOS_VALIDATION_REPORT_FLAGS", "error,warn,info")
        .stdout(output.try_clone()?)
        .stderr(output);
    match compositor {
        Compositor::Xwayland => command.env("DISPLAY", ":0"),
        _ => command.env("WAYLAND_DISPLAY", "wayland-1"),
    };
    let status = Running::start(&mut command)?.wait(PATIENCE);
    let text = fs::read_to_string(log)?;
    ensure!(
        status.is_some_and(|it| it.success()),
        "it ended with {status:?}:\n{text}"
    );
    Ok(text)
}

fn judge(text: &str, compositor: Compositor, clock: Clock) -> Result<()> {
    let said = HashMap::<_, _>::from_iter(text.lines().filter_map(|line| line.split_once(' ')));
    let figure = |name: &str| said.get(name)?.parse::<f64>().ok();
    let is_complaint = |line: &str| {
        (line.contains("Validation Error") || line.contains("Validation Warning"))
            && !EXCUSED.iter().any(|excused| line.contains(excused.0))
    };
    let (expected, times_flips) = compositor.expects(clock);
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
            (figure("flips") > Some(0.0)) == times_flips,
        ),
    ];
    for (rule, holds) in rules {
        ensure!(holds, "it is not so that {rule}:\n{text}");
    }
    Ok(())
}
