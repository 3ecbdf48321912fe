//! The fork, the shim and the crates beneath them, as plain crates that need no workspace and fetch nothing.

use std::path::Path;

use anyhow::Result;
use wgpu_hal_assemble::{CARGO_OUTPUT_SOURCE, Major, Tree};

use crate::{
    fork::Fork,
    manifest::{self, Layout},
    workspace,
};

/// Each crate's directory name and files.
pub fn crates(major: Major) -> Result<[(&'static str, Tree); 5]> {
    let mut crates = [
        ("wgpu-hal", hal(&Fork::open(major)?)?),
        ("wgpu-hal-vulkan", member("wgpu-hal/vulkan", major)?),
        ("wgpu-hal-pacing", member("wgpu-hal/pacing", major)?),
        (
            "wgpu-hal-dx12-metal-gl",
            member("wgpu-hal/dx12-metal-gl", major)?,
        ),
        ("wgpu-core-shim", member("wgpu-core-shim", major)?),
    ];
    for licence in ["LICENSE-APACHE", "LICENSE-MIT"] {
        let text = workspace::read(&workspace::root().join(licence))?;
        crates
            .iter_mut()
            .for_each(|(_, files)| files.insert(licence, text.as_str()));
    }
    Ok(crates)
}

/// What an application's manifest needs in order to use the crates in `directory`.
pub fn usage(major: Major, directory: &Path) -> String {
    let path = |name| toml_edit::Value::from(directory.join(name).display().to_string());
    format!(
        "[dependencies]\n\
         wgpu = \"{major}\"\n\
         wgpu-core-shim = {{ path = {}, features = [\"wgpu-{major}\"] }}\n\n\
         [patch.crates-io]\n\
         wgpu-hal = {{ path = {} }}\n",
        path("wgpu-core-shim"),
        path("wgpu-hal"),
    )
}

fn hal(fork: &Fork) -> Result<Tree> {
    let mut files = Tree::default();
    for (path, contents) in fork.edited()?.files() {
        if path.starts_with("src/") || path.starts_with("LICENSE") {
            files.insert(path, contents);
        }
    }
    files.insert(
        "Cargo.toml",
        manifest::fork(fork.pin.version, &fork.upstream, Layout::Standalone)?,
    );
    files.insert(
        "build.rs",
        CARGO_OUTPUT_SOURCE.replace("\r\n", "\n") + "\nfn main() {\n    print();\n}\n",
    );
    files.insert(
        "README.md",
        format!(
            "This is wgpu-hal {} by the gfx-rs developers (LICENSE.APACHE, LICENSE.MIT), modified to add\n\
             Vulkan queue hooks and low latency (LICENSE-APACHE, LICENSE-MIT). Keep it beside wgpu-hal-vulkan,\n\
             wgpu-hal-pacing, wgpu-hal-dx12-metal-gl and wgpu-core-shim, and put this in your Cargo.toml, with their parent directory for DIR:\n\n\
             ```toml\n{}```\n",
            fork.pin.version,
            usage(fork.pin.version.major(), Path::new("DIR")),
        ),
    );
    Ok(files)
}

fn member(directory: &str, major: Major) -> Result<Tree> {
    let directory = workspace::root().join(directory);
    let mut files = Tree::default();
    for (path, contents) in workspace::files(&directory)?.files() {
        if path.starts_with("src/") || ["build.rs", "README.md"].contains(&path) {
            files.insert(path, contents);
        }
    }
    files.insert("Cargo.toml", manifest::standalone(&directory, major)?);
    Ok(files)
}
