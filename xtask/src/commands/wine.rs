//! `cargo xtask test --windows`: builds tests for Windows and runs them under Wine.
//!
//! conda-forge has Rust's standard library only for the MSVC target. With no Microsoft SDK at hand,
//! that is linked by Rust's own lld against MinGW's import libraries and `fixtures/wine/start.c`.

use std::{
    ffi::OsString,
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result};
use latency_rig::{Xvfb, system};
use regex::Regex;

use super::toolchain::{Toolchain, WINDOWS};
use crate::{process::Run, workspace};

/// The packages whose tests need no test layer and depend on the operating system.
const PACKAGES: [&str; 4] = [
    "latency-tests",
    "wgpu-hal-pacing",
    "wgpu-hal-dx12-metal-gl",
    "wgpu-latency",
];

const WINE: &str = "/usr/lib/wine/wine64";
const WINE_SERVER: &str = "/usr/lib/wine/wineserver";
const WINE_RUNTIME: &str = "/usr/lib/x86_64-linux-gnu/wine/x86_64-windows/ucrtbase.dll";
const MINGW_LIBRARIES: &str = "/usr/x86_64-w64-mingw32/lib";
const SYSTEM_LIBRARIES: &str =
    "advapi32 bcrypt dbghelp gdi32 kernel32 ntdll ole32 opengl32 shell32 user32 userenv ws2_32";

pub fn test(arguments: Vec<OsString>) -> Result<()> {
    crate::packages::install(system::Task::Wine)?;
    let toolchain = Toolchain::cross()?;
    let folder = workspace::target().join("cross/wine");
    fs::create_dir_all(&folder)?;
    let flags = prepare_linking(&folder)?;
    let wine = Wine::start(&folder)?;

    let linker = "lib/rustlib/x86_64-unknown-linux-gnu/bin/rust-lld";
    let mut cargo = toolchain.cargo()?;
    wine.apply(&mut cargo)?;
    cargo
        .current_dir(workspace::root())
        .args(["test", "--no-fail-fast", "--tests", "--target", WINDOWS])
        .args(PACKAGES.map(|package| format!("--package={package}")))
        .arg("--no-default-features")
        .arg("--features=gpu,latency-tests/wgpu-29,latency-tests/wgpu-30,latency-tests/wgpu-31")
        .args(arguments)
        .env(
            "CARGO_TARGET_X86_64_PC_WINDOWS_MSVC_LINKER",
            toolchain.prefix.join(linker),
        )
        .env("CARGO_TARGET_X86_64_PC_WINDOWS_MSVC_RUNNER", WINE)
        .env("CARGO_ENCODED_RUSTFLAGS", flags.join("\x1f"))
        .shown()
}

/// Fills `folder` with what the linker and the programs need, and returns rustc's flags.
fn prepare_linking(folder: &Path) -> Result<Vec<String>> {
    let mingw = |program: &str| {
        let mut command = Command::new(format!("x86_64-w64-mingw32-{program}"));
        command.current_dir(folder);
        command
    };
    for name in SYSTEM_LIBRARIES.split(' ') {
        let library = format!("{MINGW_LIBRARIES}/lib{name}.a");
        fs::copy(&library, folder.join(format!("{name}.lib"))).context(library)?;
    }

    // MinGW's import library for the C runtime lacks the maths, so one is made from Wine's exports.
    // Names with an underscore are left out, but for those that Rust uses: some are `start.c`'s.
    let export =
        r"(?m)^\s*\[ *\d+\] ([a-z][a-z0-9]*|_hypotf?|__CxxFrameHandler3|_CxxThrowException)$";
    let headers = mingw("objdump").args(["-p", WINE_RUNTIME]).succeeds()?;
    let mut exports = "EXPORTS\n".to_owned();
    for found in Regex::new(export)?.captures_iter(&headers) {
        found.expand("$1\n", &mut exports);
    }
    fs::write(folder.join("runtime.def"), exports)?;
    let library = [
        "-d",
        "runtime.def",
        "-D",
        "ucrtbase.dll",
        "-l",
        "msvcrt.lib",
    ];
    mingw("dlltool").args(library).succeeds()?;

    let source = |name| workspace::root().join("xtask/fixtures/wine").join(name);
    (mingw("gcc-win32").arg("-c").arg(source("start.c"))).succeeds()?;
    mingw("gcc-win32")
        .args(["-shared", "-o", "bcryptprimitives.dll"])
        .arg(source("bcryptprimitives.c"))
        .succeeds()?;

    let libgcc = mingw("gcc-win32")
        .arg("-print-libgcc-file-name")
        .succeeds()?;
    let folder = folder.display();
    let arguments = [
        &format!("/libpath:{folder}"),
        &format!("{folder}/start.o"),
        libgcc.trim(),
        "/debug:none",
    ];
    Ok(Vec::from(
        arguments.map(|argument| format!("-Clink-arg={argument}")),
    ))
}

/// A Windows installation of our own, on an X server of its own. Dropping it stops both.
struct Wine {
    folder: PathBuf,
    xvfb: Xvfb,
}

impl Wine {
    fn start(folder: &Path) -> Result<Self> {
        let (folder, xvfb) = (folder.to_owned(), Xvfb::start()?);
        let this = Self { folder, xvfb };
        let mut boot = Command::new(WINE);
        this.apply(&mut boot)?;
        boot.args(["wineboot", "--init"]).shown()?;
        Ok(this)
    }

    fn apply(&self, command: &mut Command) -> Result<()> {
        self.xvfb.apply(command);
        command
            .env("WINEPREFIX", self.folder.join("prefix"))
            .env("WINEPATH", &self.folder)
            .env("WINEDEBUG", "-all")
            // Otherwise Wine offers to download .NET and a browser, and writes to the user's menus.
            .env("WINEDLLOVERRIDES", "mscoree,mshtml,winemenubuilder.exe=");
        system::use_software_drivers(command)
    }
}

impl Drop for Wine {
    fn drop(&mut self) {
        let mut server = Command::new(WINE_SERVER);
        // This ends only our own prefix's server, and fails if that has ended already.
        let _ = (server
            .arg("--kill")
            .env("WINEPREFIX", self.folder.join("prefix")))
        .status();
    }
}
