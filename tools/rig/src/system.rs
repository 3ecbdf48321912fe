//! Finds the system packages that the demo and the tests need.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::files;

/// Set this to use the system's lavapipe and validation layer even where conda-forge's are at hand.
pub const SYSTEM_VULKAN_VARIABLE: &str = "LATENCY_RIG_SYSTEM_VULKAN";

const SYSTEM_PREFIXES: [&str; 3] = ["/usr/local/share", "/usr/share", "/etc"];
const VALIDATION_MANIFEST: &str = "vulkan/explicit_layer.d/VkLayer_khronos_validation.json";
/// Written last, so that an interrupted installation is not mistaken for a whole one.
pub const CONDA_STAMP: &str = "installed";

/// How to tell that a package is there.
#[derive(Clone, Copy)]
enum Sign {
    Library(&'static str),
    Program(&'static str),
    File(&'static str),
    AnyDriver,
    Lavapipe,
    Validation,
}

/// A Debian package.
type Need = (&'static str, Sign);

const LOADER: Need = ("libvulkan1", Sign::Library("libvulkan.so.1"));
const LAVAPIPE: Need = ("mesa-vulkan-drivers", Sign::Lavapipe);
const XVFB: Need = ("xvfb", Sign::Program("Xvfb"));
/// What winit opens at run time on X11.
const WINDOW: [Need; 5] = [
    ("libx11-6", Sign::Library("libX11.so.6")),
    ("libx11-xcb1", Sign::Library("libX11-xcb.so.1")),
    ("libxcursor1", Sign::Library("libXcursor.so.1")),
    ("libxi6", Sign::Library("libXi.so.6")),
    ("libxkbcommon-x11-0", Sign::Library("libxkbcommon-x11.so.0")),
];
/// And on Wayland, which it prefers.
const WAYLAND_WINDOW: [Need; 2] = [
    (
        "libwayland-client0",
        Sign::Library("libwayland-client.so.0"),
    ),
    ("libxkbcommon0", Sign::Library("libxkbcommon.so.0")),
];
const TEST_TOOLS: [Need; 8] = [
    ("jq", Sign::Program("jq")),
    ("weston", Sign::Program("weston")),
    ("libgles2", Sign::Library("libGLESv2.so.2")),
    ("vulkan-validationlayers", Sign::Validation),
    ("xdotool", Sign::Program("xdotool")),
    ("libegl1", Sign::Library("libEGL.so.1")),
    ("libegl-mesa0", Sign::Library("libEGL_mesa.so.0")),
    ("libgl1-mesa-dri", Sign::Library("dri/swrast_dri.so")),
];

/// What links and runs the Windows tests. Wine's GL is GLX.
const WINE: [Need; 5] = [
    ("wine", Sign::Program("wine")),
    ("wine64", Sign::File("/usr/lib/wine/wine64")),
    (
        "gcc-mingw-w64-x86-64-win32",
        Sign::Program("x86_64-w64-mingw32-gcc-win32"),
    ),
    ("libgl1", Sign::Library("libGL.so.1")),
    ("libgl1-mesa-dri", Sign::Library("dri/swrast_dri.so")),
];

/// What is about to be run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Task {
    /// A Vulkan program on the device at hand, with a window if there is a display.
    Demo,
    /// `verify`: lavapipe, Xvfb and winit's libraries.
    Verify,
    /// The tests.
    Tests,
    /// The Windows tests, under Wine.
    Wine,
    /// The tests under real compositors, which bring their own system.
    Compositors,
}

impl Task {
    /// The Debian packages that it needs and this machine lacks.
    pub fn missing(self) -> Vec<&'static str> {
        let window: &[Need] = if has_display() { &WINDOW } else { &[] };
        let window = if is_set("WAYLAND_DISPLAY") {
            &WAYLAND_WINDOW
        } else {
            window
        };
        let needs = match self {
            Self::Demo => [&[LOADER, ("mesa-vulkan-drivers", Sign::AnyDriver)], window].concat(),
            Self::Verify => [&[LOADER, LAVAPIPE, XVFB][..], &WINDOW].concat(),
            Self::Tests => [&[LOADER, LAVAPIPE, XVFB][..], &WINDOW, &TEST_TOOLS].concat(),
            Self::Wine => [&[LOADER, LAVAPIPE, XVFB][..], &WINE].concat(),
            Self::Compositors => vec![("bubblewrap", Sign::Program("bwrap"))],
        };
        let missing = needs.into_iter().filter(|need| !need.1.is_present());
        missing.map(|need| need.0).collect()
    }

    /// Fails, with the command that installs them, if packages are missing.
    pub fn check(self) -> Result<()> {
        let packages = self.missing().join(" ");
        ensure!(
            packages.is_empty(),
            "some system packages are missing. On Debian or Ubuntu, run:\n\n    \
             sudo apt-get update && sudo apt-get install -y --no-install-recommends {packages}\n"
        );
        Ok(())
    }
}

/// Whether `DISPLAY` names an X server.
pub fn has_display() -> bool {
    is_set("DISPLAY")
}

fn is_set(variable: &str) -> bool {
    std::env::var_os(variable).is_some_and(|value| !value.is_empty())
}

impl Sign {
    fn is_present(self) -> bool {
        match self {
            Self::Library(name) => has_library(name),
            Self::Program(name) => has_program(name),
            Self::File(path) => Path::new(path).exists(),
            Self::AnyDriver => {
                ["VK_DRIVER_FILES", "VK_ICD_FILENAMES"]
                    .iter()
                    .any(|name| std::env::var_os(name).is_some())
                    || system_prefixes().any(|prefix| drivers(&prefix).next().is_some())
            }
            Self::Lavapipe => system_prefixes().any(|prefix| lavapipe_in(&prefix).is_some()),
            Self::Validation => {
                system_prefixes().any(|prefix| prefix.join(VALIDATION_MANIFEST).exists())
            }
        }
    }
}

fn search_path(variable: &str) -> Vec<PathBuf> {
    std::env::split_paths(&std::env::var_os(variable).unwrap_or_default()).collect()
}

/// Whether it is on the `PATH`.
pub fn has_program(name: &str) -> bool {
    search_path("PATH")
        .iter()
        .any(|folder| folder.join(name).is_file())
}

fn has_library(name: &str) -> bool {
    let multiarch = format!("/usr/lib/{}-linux-gnu", std::env::consts::ARCH);
    let standard = [&multiarch, "/usr/lib64", "/usr/lib", "/usr/local/lib"].map(PathBuf::from);
    search_path("LD_LIBRARY_PATH")
        .iter()
        .chain(&standard)
        .any(|folder| folder.join(name).exists())
}

fn system_prefixes() -> impl Iterator<Item = PathBuf> {
    SYSTEM_PREFIXES.into_iter().map(PathBuf::from)
}

/// Where Vulkan manifests may be, best first.
fn prefixes() -> impl Iterator<Item = PathBuf> {
    let conda = conda_folder().filter(|folder| folder.join(CONDA_STAMP).exists());
    conda
        .map(|folder| folder.join("share"))
        .into_iter()
        .chain(system_prefixes())
}

fn drivers(prefix: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    prefix
        .join("vulkan/icd.d")
        .read_dir()
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path())
}

fn lavapipe_in(prefix: &Path) -> Option<PathBuf> {
    let native = format!("lvp_icd.{}.json", std::env::consts::ARCH);
    drivers(prefix).find(|path| path.ends_with(&native) || path.ends_with("lvp_icd.json"))
}

pub(crate) fn lavapipe_manifest() -> Result<PathBuf> {
    prefixes()
        .find_map(|prefix| lavapipe_in(&prefix))
        .context("lavapipe is missing: install mesa-vulkan-drivers")
}

/// Has `command` draw with the system's own lavapipe or llvmpipe, whatever GPU the machine has.
pub fn use_software_drivers(command: &mut Command) -> Result<()> {
    let manifest = (system_prefixes().find_map(|prefix| lavapipe_in(&prefix)))
        .context("lavapipe is missing: install mesa-vulkan-drivers")?;
    command
        .env("VK_DRIVER_FILES", &manifest)
        .env("VK_ICD_FILENAMES", &manifest)
        .env("LIBGL_ALWAYS_SOFTWARE", "1");
    Ok(())
}

pub(crate) fn validation_manifest() -> Result<PathBuf> {
    let found = prefixes()
        .map(|prefix| prefix.join(VALIDATION_MANIFEST))
        .find(|path| path.exists());
    found.context("the Khronos validation layer is missing: install vulkan-validationlayers")
}

/// Where conda-forge's lavapipe and validation layer go, unless the user has refused them.
pub fn conda_folder() -> Option<PathBuf> {
    let is_refused = std::env::var_os(SYSTEM_VULKAN_VARIABLE)
        .is_some_and(|value| !value.is_empty() && value != "0");
    files::folder()
        .ok()
        .filter(|_| !is_refused)
        .map(|folder| folder.join("conda"))
}
