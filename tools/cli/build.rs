//! Builds the test layer for an optimised `wgpu-latency` to carry, so that it needs no checkout.
//!
//! Stable cargo cannot hand one package's shared library to another, so this runs cargo itself.
//! A debug build carries nothing, and shares the checkout's layer with the tests.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

const PACKAGE: &str = "latency-test-layer";

fn main() -> std::io::Result<()> {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-check-cfg=cfg(carries_layer)");
    let variable = |name| env::var(name).unwrap_or_default();
    // Without the feature, the tool runs in a checkout.
    if variable("CARGO_CFG_TARGET_OS") != "linux"
        || variable("PROFILE") != "release"
        || variable("CARGO_FEATURE_GPU").is_empty()
    {
        return Ok(());
    }
    let (out, target) = (PathBuf::from(variable("OUT_DIR")), variable("TARGET"));
    let manifest = write_project(&out)?;
    let status = Command::new(variable("CARGO"))
        .args([
            "build",
            "--release",
            "--package",
            PACKAGE,
            "--target",
            &target,
        ])
        .arg("--manifest-path")
        .arg(manifest)
        .arg("--target-dir")
        .arg(&out)
        // A sanitizer's flags would make a library that other programs cannot load.
        .env_remove("RUSTFLAGS")
        .env_remove("CARGO_ENCODED_RUSTFLAGS")
        .env_remove("RUSTC_WORKSPACE_WRAPPER")
        // The cargo that runs this script holds the lock of a shared build folder.
        .env("CARGO_BUILD_BUILD_DIR", &out)
        .status()?;
    assert!(status.success(), "the test layer did not build");
    let library = out.join(target).join("release/liblatency_test_layer.so");
    println!("cargo::rustc-env=CARRIED_LAYER={}", library.display());
    println!("cargo::rustc-cfg=carries_layer");
    Ok(())
}

/// A project that depends on the layer: the one beside this package, or else the registry's.
fn write_project(folder: &Path) -> std::io::Result<PathBuf> {
    let tools = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let mut source = format!("version = \"={}\"", env!("CARGO_PKG_VERSION"));
    if tools.join("layer/Cargo.toml").exists() {
        source += &format!(", path = {:?}", tools.join("layer"));
        for watched in ["layer", "protocol"] {
            println!("cargo::rerun-if-changed={}", tools.join(watched).display());
        }
        fs::copy(tools.join("../Cargo.lock"), folder.join("Cargo.lock"))?;
    }
    let manifest = folder.join("Cargo.toml");
    let text = format!(
        "[workspace]\n\
         [package]\nname = \"carrier\"\nedition = \"2024\"\n\
         [lib]\npath = \"lib.rs\"\n\
         [dependencies]\n{PACKAGE} = {{ {source} }}\n\
         [profile.release]\nstrip = true\n"
    );
    fs::write(&manifest, text)?;
    Ok(manifest)
}
