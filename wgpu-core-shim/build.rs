//! Refuses to build against stock `wgpu-hal`, unless the patch is optional. Sets `cfg(fork = "30")`
//! for each major whose hal is the fork, and `cfg(vulkan = "30")` where that has Vulkan.

use std::{env, path::Path, process::ExitCode};

fn main() -> ExitCode {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rerun-if-env-changed=DOCS_RS");
    println!("cargo::rustc-check-cfg=cfg(fork, vulkan, values(any()))");

    let features = env::var("CARGO_CFG_FEATURE").unwrap_or_default();
    let majors: Vec<_> = features
        .split(',')
        .filter_map(|feature| feature.strip_prefix("wgpu-"))
        .collect();
    if majors.is_empty() {
        eprintln!("{NO_FEATURE}");
        return ExitCode::FAILURE;
    }
    // The web has no Vulkan, and usually no wgpu-hal to patch.
    if env::var("CARGO_CFG_TARGET_FAMILY").is_ok_and(|families| families.contains("wasm")) {
        return ExitCode::SUCCESS;
    }

    let mut unpatched = Vec::new();
    for major in &majors {
        let Some(has_vulkan) = fork_has_vulkan(major) else {
            unpatched.push(*major);
            continue;
        };
        println!("cargo::rustc-cfg=fork=\"{major}\"");
        if has_vulkan {
            println!("cargo::rustc-cfg=vulkan=\"{major}\"");
        }
    }
    // docs.rs can apply no patch, for this crate or for one that depends on it.
    let is_optional = ["CARGO_FEATURE_OPTIONAL_PATCH", "DOCS_RS"]
        .into_iter()
        .any(|name| env::var_os(name).is_some());
    if !unpatched.is_empty() && !is_optional {
        explain_patch(&unpatched, majors.len() > 1);
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}

const NO_FEATURE: &str = r#"error: wgpu-core-shim does not know which wgpu you use.

Enable the feature for that major version in your Cargo.toml. For wgpu 30:

    wgpu-core-shim = { ..., features = ["wgpu-30"] }

This shows your version:

    cargo tree --invert wgpu --depth 0"#;

/// What the fork says through its `links` key. Stock `wgpu-hal` says nothing.
fn fork_has_vulkan(major: &str) -> Option<bool> {
    env::var(format!("DEP_WGPU_HAL_FORK_{major}_VULKAN"))
        .ok()?
        .parse()
        .ok()
}

fn explain_patch(unpatched: &[&str], several_majors: bool) {
    eprintln!(
        "error: wgpu-core-shim needs the wgpu-hal fork, but this build uses stock wgpu-hal {}.\n\n\
         Put this in the Cargo.toml at the root of your workspace:\n\n    \
         [patch.crates-io]",
        unpatched.join(" and "),
    );
    for major in unpatched {
        let source = fork_source(major);
        if several_majors {
            eprintln!("    wgpu-hal-{major} = {{ package = \"wgpu-hal\", {source} }}");
        } else {
            eprintln!("    wgpu-hal = {{ {source} }}");
        }
    }
    if is_from_registry() {
        eprintln!("    wgpu-core-shim = {{ git = \"{REPOSITORY}\" }}");
    }
    eprintln!("\nIf it is there already, Cargo.lock is holding on to another release. Run:\n");
    for major in unpatched {
        eprintln!("    cargo update -p wgpu-hal@{major}");
    }
    eprintln!(
        "\nThe shim's wgpu-* feature, the patch and your wgpu must have the same major version.\n\
         The shim and the patch must come from the same place, and the same revision."
    );
}

/// Stands for the URL where the shim's source does not give it away.
const REPOSITORY: &str = "<wgpu-core-shim's repository>";

/// The fork is never in a registry, and must share its private crates with the shim. So a shim from
/// there has to be patched too. `cargo package` leaves this file.
fn is_from_registry() -> bool {
    let shim = env::var_os("CARGO_MANIFEST_DIR").unwrap_or_default();
    Path::new(&shim).join("Cargo.toml.orig").exists()
}

/// The keys of a patch that takes the fork from where this package came from.
fn fork_source(major: &str) -> String {
    let shim = env::var_os("CARGO_MANIFEST_DIR").unwrap_or_default();
    let root = Path::new(&shim).parent().unwrap_or(Path::new(""));
    // Cargo marks the checkouts it makes, and the packages that `cargo vendor` copies.
    let from_git =
        root.join(".cargo-ok").exists() || Path::new(&shim).join(".cargo-checksum.json").exists();
    let fork = [
        root.join("wgpu-hal").join(format!("v{major}")),
        root.join("wgpu-hal"),
    ]
    .into_iter()
    .find(|fork| fork.join("Cargo.toml").exists());
    match fork {
        _ if is_from_registry() => format!("git = \"{REPOSITORY}\", version = \"{major}\""),
        Some(fork) if !from_git => format!("path = {fork:?}"),
        _ => format!("git = \"<the same URL as wgpu-core-shim>\", version = \"{major}\""),
    }
}
