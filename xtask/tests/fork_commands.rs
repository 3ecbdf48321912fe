//! The commands that maintain and deliver the fork, run on a copy of the checkout.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use flate2::read::GzDecoder;
use tempfile::TempDir;
use walkdir::WalkDir;

struct Checkout(TempDir);

impl Checkout {
    fn copy() -> Self {
        let copy = Self(TempDir::new().unwrap());
        for (path, contents) in files(Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()) {
            copy.write(path, contents);
        }
        copy
    }

    fn path(&self, path: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(path)
    }

    fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path(path)).unwrap()
    }

    fn write(&self, path: impl AsRef<Path>, contents: impl AsRef<[u8]>) {
        let path = self.path(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
    }

    /// Stdout if the command succeeds, and stderr if it fails.
    fn run(&self, program: &str, arguments: &str) -> Result<String, String> {
        let output = Command::new(program)
            .args(arguments.split(' '))
            .current_dir(self.0.path())
            .output()
            .unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        if output.status.success() {
            Ok(text(output.stdout))
        } else {
            Err(text(output.stderr))
        }
    }

    fn xtask(&self, arguments: &str) -> Result<String, String> {
        self.run(env!("CARGO_BIN_EXE_xtask"), arguments)
    }

    fn pinned_version(&self) -> String {
        let pin: wgpu_hal_assemble::Pin =
            self.read("wgpu-hal/v30/upstream.sha256").parse().unwrap();
        pin.version.to_string()
    }
}

fn files(directory: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    WalkDir::new(directory)
        .into_iter()
        .filter_entry(|entry| entry.file_name() != "target" && entry.file_name() != ".git")
        .map(Result::unwrap)
        .filter(|entry| entry.file_type().is_file())
        .map(|entry| {
            (
                entry.path().strip_prefix(directory).unwrap().to_owned(),
                fs::read(entry.path()).unwrap(),
            )
        })
        .collect()
}

#[track_caller]
fn assert_same(left: &BTreeMap<PathBuf, Vec<u8>>, right: &BTreeMap<PathBuf, Vec<u8>>) {
    let different: Vec<_> = left
        .keys()
        .chain(right.keys())
        .filter(|path| left.get(*path) != right.get(*path))
        .collect();
    assert!(different.is_empty(), "these files differ: {different:?}");
}

#[track_caller]
fn assert_says(text: &str, phrase: &str) {
    assert!(text.contains(phrase), "expected `{phrase}` in:\n{text}");
}

#[test]
fn bump_to_an_older_release_and_back_changes_nothing() {
    let checkout = Checkout::copy();
    let (before, current) = (files(checkout.0.path()), checkout.pinned_version());

    checkout.xtask("bump v30.0.1").unwrap();
    assert_eq!(checkout.pinned_version(), "30.0.1");
    let users = checkout
        .run(
            env!("CARGO"),
            "tree --locked --all-features -p wgpu-core-shim --depth 1",
        )
        .unwrap();
    assert_says(
        &users,
        &format!(
            "wgpu-hal v30.0.1 ({})",
            checkout.path("wgpu-hal").join("v30").display()
        ),
    );

    checkout.xtask(&format!("bump {current}")).unwrap();
    assert_same(&before, &files(checkout.0.path()));
}

#[test]
fn bump_to_a_release_that_the_edits_do_not_fit_names_them_and_writes_nothing() {
    let checkout = Checkout::copy();
    let before = files(checkout.0.path());
    let message = checkout.xtask("bump 22.0.0").unwrap_err();
    assert_says(
        &message,
        "these edits do not apply to wgpu-hal 22.0.0:\n  \"",
    );
    assert_same(&before, &files(checkout.0.path()));
}

#[test]
fn a_manifest_edited_by_hand_is_reported_with_the_command_that_restores_it() {
    let checkout = Checkout::copy();
    let manifest = "wgpu-hal/v30/Cargo.toml";
    checkout.write(manifest, checkout.read(manifest) + "itoa = \"1\"\n");
    let fix = format!("bump {}", checkout.pinned_version());
    assert_says(
        &checkout.xtask("check-generated").unwrap_err(),
        &format!("{manifest}: run `cargo xtask {fix}`"),
    );
    checkout.xtask(&fix).unwrap();
    checkout.xtask("check-generated").unwrap();
}

#[test]
fn diff_shows_our_lines_or_lists_the_majors() {
    let checkout = Checkout::copy();
    let diff = checkout.xtask("diff 30.0").unwrap();
    assert!(
        diff.lines()
            .any(|line| line.starts_with('+') && line.contains("wgpu_hal_vulkan")),
        "{diff}"
    );
    assert_says(
        &checkout.xtask("diff 28").unwrap_err(),
        "no fork of wgpu 28, only of 29, 30",
    );
}

#[test]
fn vendor_replaces_its_own_directories_and_no_others() {
    let checkout = Checkout::copy();
    checkout.write("out/notes.txt", "mine");
    checkout.xtask("vendor --wgpu 29 out").unwrap();
    checkout.write("out/wgpu-hal/src/stale.rs", "");
    checkout.xtask("vendor --wgpu 30 out").unwrap();
    assert!(!checkout.path("out/wgpu-hal/src/stale.rs").exists());
    assert_eq!(checkout.read("out/notes.txt"), "mine");

    let before = files(checkout.0.path());
    assert_says(
        &checkout.xtask("vendor --wgpu 30 .").unwrap_err(),
        "this command did not write it",
    );
    assert_same(&before, &files(checkout.0.path()));
}

#[test]
fn an_archive_holds_what_vendor_writes_with_upstreams_licences() {
    let checkout = Checkout::copy();
    let archives = checkout.xtask("package dist").unwrap();
    assert!(archives.lines().count() >= 3, "{archives}");
    for archive in archives.lines() {
        let name = Path::new(archive.strip_suffix(".tar.gz").unwrap())
            .file_name()
            .unwrap()
            .to_str()
            .unwrap();
        let (_, major) = name.rsplit_once('-').unwrap();
        let file = fs::File::open(checkout.path(archive)).unwrap();
        tar::Archive::new(GzDecoder::new(file))
            .unpack(checkout.0.path())
            .unwrap();
        checkout
            .xtask(&format!("vendor --wgpu {major} vendored"))
            .unwrap();
        assert_same(
            &files(&checkout.path(name)),
            &files(&checkout.path("vendored")),
        );
        assert_says(&checkout.read("vendored/wgpu-hal/LICENSE.MIT"), "gfx-rs");
    }
}

#[test]
fn check_cross_fails_when_it_cannot_get_a_toolchain() {
    let target = tempfile::tempdir().unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_xtask"));
    command.arg("check-cross").env("PATH", "");
    let output = command
        .env("CARGO_TARGET_DIR", target.path())
        .output()
        .unwrap();
    let message = String::from_utf8_lossy(&output.stderr);
    assert!(!output.status.success(), "{message}");
    assert!(message.contains("needs micromamba"), "{message}");
}

#[test]
#[cfg(target_os = "linux")]
fn test_installs_missing_packages_and_says_so_first() {
    use std::os::unix::fs::PermissionsExt;
    // On this PATH Xvfb is missing, and the package manager only says that it was called.
    let path = tempfile::tempdir().unwrap();
    for name in ["apt-get", "sudo", "env"] {
        let program = path.path().join(name);
        std::fs::write(&program, "#!/bin/sh\necho > \"$PATH/called\"\n").unwrap();
        std::fs::set_permissions(program, PermissionsExt::from_mode(0o755)).unwrap();
    }
    let mut command = Command::new(env!("CARGO_BIN_EXE_xtask"));
    let output = command.arg("test").env("PATH", path.path()).output();
    let message = String::from_utf8(output.unwrap().stderr).unwrap();
    assert!(message.starts_with("Installing"), "{message}");
    assert_says(&message, "sudo apt-get install");
    assert!(path.path().join("called").exists());
}
