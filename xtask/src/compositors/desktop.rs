//! A headless compositor and a driver, and one run of a program on them.

use std::fs::{self, File};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use latency_rig::Running;

use super::program::Program;
use super::recording::Recording;
use super::root::Root;

/// Only a hang takes this long.
const PATIENCE: Option<Duration> = Some(Duration::from_secs(180));
/// The files that a run leaves in its folder.
const OUTPUT: &str = "output.txt";
const FLIPS: &str = "flips.txt";
const LOG: &str = "log.csv";

const WESTON_SETTINGS: &str = "[shell]\npanel-position=none\nstartup-animation=none\n";
const SWAY_SETTINGS: &str = "xwayland disable\nswaybg_command -\n\
    output * mode --custom 640x480@60Hz\nfor_window [all] floating enable\n";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Compositor {
    Weston,
    /// Weston at 20 Hz, where a late thread seldom costs a refresh.
    SlowWeston,
    KWin,
    Sway,
    Xwayland,
}

/// What the driver offers.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Clock {
    PresentTiming,
    PresentWait,
    PresentWait2,
    None,
}

/// The fewest images that the driver allows a swapchain.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Images {
    /// As on Windows, macOS and NVIDIA's drivers.
    Two = 2,
    /// As Mesa has it.
    Three = 3,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Pacing {
    Off,
    On,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Desktop {
    pub compositor: Compositor,
    pub clock: Clock,
    pub images: Images,
}

impl Compositor {
    /// `folder` becomes its `/tmp`.
    fn start(self, root: &Root, folder: &Path) -> Result<Running> {
        let common = "--width 640 --height 480 --socket wayland-1";
        let weston = format!(
            "weston {common} --config=/tmp/weston.ini --backend=headless --renderer=pixman \
             --idle-time=0"
        );
        let line = match self {
            Self::Weston => weston,
            Self::SlowWeston => format!("{weston} --refresh-rate=20000"),
            Self::Xwayland => format!("{weston} --xwayland"),
            Self::KWin => format!(
                "dbus-run-session -- kwin_wayland {common} --virtual --no-lockscreen \
                 --no-global-shortcuts"
            ),
            Self::Sway => "sway --config /tmp/sway".to_owned(),
        };
        fs::set_permissions(folder, fs::Permissions::from_mode(0o700))?;
        fs::create_dir(folder.join(".X11-unix"))?;
        fs::write(folder.join("weston.ini"), WESTON_SETTINGS)?;
        fs::write(folder.join("sway"), SWAY_SETTINGS)?;
        let (mut command, log) = (root.enter(folder), folder.join("compositor.txt"));
        (command.args(line.split_whitespace()))
            .envs([("WLR_BACKENDS", "headless"), ("WLR_RENDERER", "pixman")])
            .env("KWIN_COMPOSE", "Q");
        let mut running = start_with_output(&mut command, &log)?;
        let socket = folder.join(match self {
            Self::Xwayland => ".X11-unix/X0",
            _ => "wayland-1",
        });
        ensure!(
            running.wait_until(PATIENCE, || socket.exists()),
            "{self:?} did not start:\n{}",
            read(&log)?
        );
        Ok(running)
    }
}

impl Clock {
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

impl Desktop {
    /// Runs `program` to its end under Khronos validation, and returns what both printed.
    pub fn validate(self, root: &Root, program: &Program) -> Result<String> {
        let folder = tempfile::tempdir()?;
        let _compositor = self.compositor.start(root, folder.path())?;
        let mut command = self.command(root, folder.path(), program);
        command.envs([
            ("VK_INSTANCE_LAYERS", "VK_LAYER_KHRONOS_validation"),
            (
                "VK_KHRONOS_VALIDATION_DEBUG_ACTION",
                "VK_DBG_LAYER_ACTION_LOG_MSG",
            ),
            ("VK_KHRONOS_VALIDATION_REPORT_FLAGS", "error,warn,info"),
        ]);
        let output = folder.path().join(OUTPUT);
        let status = start_with_output(&mut command, &output)?.wait(PATIENCE);
        let text = read(&output)?;
        ensure!(
            status.is_some_and(|it| it.success()),
            "it ended with {status:?}:\n{text}"
        );
        Ok(text)
    }

    /// Runs `program` for `length` from its first swapchain. Its files stay in the empty `folder`.
    pub fn record(
        self,
        root: &Root,
        folder: &Path,
        program: &Program,
        pacing: Pacing,
        length: Duration,
    ) -> Result<Recording> {
        let _compositor = self.compositor.start(root, folder)?;
        let is_ours = |name: &std::ffi::OsStr| name.as_encoded_bytes().starts_with(b"WGPU_LOW_");
        let mut command = self.command(root, folder, program);
        command
            .envs(std::env::vars_os().filter(|(name, _)| is_ours(name)))
            .env("WGPU_LOW_LATENCY", format!("{pacing:?}").to_lowercase())
            .env("WGPU_LOW_LATENCY_LOG", format!("/tmp/{LOG}"))
            .envs([("WGPU_VALIDATION", "0"), ("WGPU_DEBUG", "0")]);
        let (output, flips) = (folder.join(OUTPUT), folder.join(FLIPS));
        let mut running = start_with_output(&mut command, &output)?;
        let has_swapchain = || flips.metadata().is_ok_and(|file| file.len() > 0);
        let has_started = running.wait_until(PATIENCE, has_swapchain);
        let failure = match has_started {
            true => (running.wait(Some(length))).map(|status| format!("it ended early ({status})")),
            false => Some("it made no Vulkan swapchain on Wayland".into()),
        };
        drop(running);
        let output = read(&output)?;
        if let Some(failure) = failure {
            let said = Vec::from_iter(output.lines().filter(|line| !line.starts_with("input ")));
            anyhow::bail!("{failure}:\n{}", said.join("\n"));
        }
        let recording = Recording::parse(&output, &read(&flips)?)?;
        ensure!(
            self.images != Images::Two || recording.images == 2,
            "its swapchain has {} images; two need `desired_maximum_frame_latency = 1`",
            recording.images
        );
        Ok(recording)
    }

    fn command(self, root: &Root, folder: &Path, program: &Program) -> Command {
        let mut command = root.enter(folder);
        (command.arg("--ro-bind").arg(&program.path))
            .args(["/program", "/program"])
            .args(&program.arguments)
            .env("VK_DRIVER_FILES", "/usr/share/witness.json")
            .env("WITNESS_LOG", format!("/tmp/{FLIPS}"))
            .env("FULL_LAVAPIPE", self.clock.extensions())
            .env("NODEVICE_SELECT", "1")
            .env("WGPU_BACKEND", "vulkan");
        if self.images == Images::Two {
            command.env("WITNESS_LEAST_IMAGES", "2");
        }
        match self.compositor {
            Compositor::Xwayland => command.env("DISPLAY", ":0"),
            _ => command.env("WAYLAND_DISPLAY", "wayland-1"),
        };
        command
    }
}

fn start_with_output(command: &mut Command, path: &Path) -> Result<Running> {
    let file = File::create(path)?;
    Running::start(command.stdout(file.try_clone()?).stderr(file)).context("starting bubblewrap")
}

fn read(path: &Path) -> Result<String> {
    Ok(String::from_utf8_lossy(&fs::read(path)?).into_owned())
}
