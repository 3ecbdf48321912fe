//! Debian testing's Mesa, compositors and validation layer, unpacked under the target folder.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use latency_rig::system::Task;

use crate::{process::Run, workspace};

const RELEASE: &str = "forky";
const KEYRING: &str = "/usr/share/keyrings/debian-archive-keyring.gpg";
const PACKAGES: &str = "dash dbus-daemon kwin-wayland libvulkan-dev libwayland-dev libx11-xcb1 \
    libxcursor1 libxi6 libxkbcommon-x11-0 mesa-vulkan-drivers sway vulkan-validationlayers \
    wayland-protocols weston xwayland";
const PROTOCOL: &str =
    "/usr/share/wayland-protocols/stable/presentation-time/presentation-time.xml";

/// A second system, of which no package's script has been run.
pub struct Root(PathBuf);

impl Root {
    pub fn prepare() -> Result<Self> {
        crate::packages::install(Task::Compositors)?;
        let this = Self(workspace::target().join("compositors"));
        let stamp = this.0.join("packages");
        if fs::read_to_string(&stamp).ok().as_deref() != Some(PACKAGES) {
            eprintln!(
                "Unpacking about 1 GB of Debian testing into {}",
                this.0.display()
            );
            this.unpack()?;
            fs::write(stamp, PACKAGES)?;
        }
        this.build_drivers()?;
        Ok(this)
    }

    fn unpack(&self) -> Result<()> {
        let targets = [
            "indextargets",
            "--no-release-info",
            "--format",
            "$(REPO_URI)",
        ];
        let mirrors = Command::new("apt-get").args(targets).succeeds()?;
        let mirror = mirrors.lines().find(|line| line.ends_with("/debian/"));
        let mirror = mirror.context("this needs a system whose apt has a Debian mirror")?;
        fs::create_dir_all(&self.0)?;
        let scratch = tempfile::tempdir_in(&self.0)?;
        let within = |name| scratch.path().join(name);
        fs::create_dir_all(within("lists/partial"))?;
        fs::create_dir_all(within("archives/partial"))?;
        fs::write(within("status"), "")?;
        let source = format!("deb [signed-by={KEYRING}] {mirror} {RELEASE} main\n");
        fs::write(within("sources.list"), source)?;
        // Apt keeps its settings, and believes that nothing is installed.
        let apt = || {
            let mut apt = Command::new("apt-get");
            for (setting, name) in [
                ("Etc::sourcelist", "sources.list"),
                ("Etc::sourceparts", "none"),
                ("State", ""),
                ("State::status", "status"),
                ("Cache", ""),
            ] {
                apt.arg(format!("-oDir::{setting}={}", within(name).display()));
            }
            apt
        };
        apt().args(["update", "--error-on=any"]).succeeds()?;
        (apt().args([
            "install",
            "--yes",
            "--download-only",
            "--no-install-recommends",
        ]))
        .args(PACKAGES.split_whitespace())
        .succeeds()?;
        for entry in fs::read_dir(within("archives"))? {
            let path = entry?.path();
            if path.extension().is_some_and(|extension| extension == "deb") {
                (Command::new("dpkg-deb")
                    .arg("--extract")
                    .arg(path)
                    .arg(&self.0))
                .succeeds()?;
            }
        }
        // D-Bus needs a user and a machine id.
        fs::write(self.0.join("etc/passwd"), "root:x:0:0::/tmp:/bin/sh\n")?;
        Ok(fs::write(
            self.0.join("etc/machine-id"),
            "1".repeat(32) + "\n",
        )?)
    }

    /// Builds `fixtures/full_lavapipe.c`, and `fixtures/witness.c`, which stands in front of it.
    fn build_drivers(&self) -> Result<()> {
        let scratch = tempfile::tempdir_in(&self.0)?;
        for (kind, file) in [("client-header", "h"), ("private-code", "c")] {
            (self.enter(scratch.path()))
                .args(["wayland-scanner", kind, PROTOCOL])
                .arg(format!("/tmp/presentation-time.{file}"))
                .succeeds()?;
        }
        let libraries = format!("-L../usr/lib/{}-linux-gnu", std::env::consts::ARCH);
        let wayland = ["-I.", "presentation-time.c", &libraries, "-lwayland-client"];
        for (name, more) in [("full_lavapipe", &[][..]), ("witness", &wayland)] {
            let library = format!("{name}.so");
            Command::new("cc")
                .args(["-shared", "-fPIC", "-Wl,-z,nodelete", "-o", &library])
                .args(["-idirafter", "../usr/include"])
                .arg(workspace::root().join(format!("xtask/fixtures/{name}.c")))
                .args(more)
                .current_dir(&scratch)
                .shown()?;
            // Another run may have the old one loaded, so that is replaced and not written to.
            let place = self.0.join("usr/lib").join(&library);
            fs::rename(scratch.path().join(library), place)?;
        }
        let manifest = r#"{"file_format_version": "1.0.0",
            "ICD": {"library_path": "/usr/lib/witness.so", "api_version": "1.4.0"}}"#;
        Ok(fs::write(self.0.join("usr/share/witness.json"), manifest)?)
    }

    /// Runs what follows in this system, with no network, and with `shared` as its `/tmp`.
    pub fn enter(&self, shared: &Path) -> Command {
        let mut bwrap = Command::new("bwrap");
        for folder in ["usr", "etc"] {
            (bwrap.arg("--ro-bind").arg(self.0.join(folder))).arg(format!("/{folder}"));
        }
        for folder in ["bin", "lib", "lib64"] {
            bwrap.args(["--symlink", &format!("usr/{folder}"), &format!("/{folder}")]);
        }
        bwrap.arg("--bind").arg(shared).arg("/tmp");
        let rest = "--unshare-net --unshare-pid --die-with-parent --dev /dev --proc /proc \
            --ro-bind /sys/devices /sys/devices --dir /sys/class/drm --dir /var/lib/xkb";
        bwrap.args(rest.split_whitespace()).env_clear();
        bwrap.envs([
            ("PATH", "/usr/bin"),
            ("HOME", "/tmp"),
            ("XDG_RUNTIME_DIR", "/tmp"),
        ]);
        bwrap
    }
}
