//! Every Rust block on the integration and task pages is an excerpt from code that is compiled:
//! from an example, or from a file in `manual`.

#[path = "manual/fixed_step.rs"]
mod fixed_step;
#[expect(dead_code, reason = "it is here to be compiled")]
#[path = "manual/fragments.rs"]
mod fragments;
#[cfg(target_os = "linux")]
#[path = "manual/hint.rs"]
mod hint;
#[cfg(target_os = "linux")]
#[path = "manual/weston.rs"]
mod weston;

use std::path::Path;

const PAGES: [&str; 9] = [
    "docs/bevy.md",
    "docs/dynamic-resolution.md",
    "docs/hooks.md",
    "docs/integration.md",
    "docs/overlay.md",
    "docs/settings-menu.md",
    "docs/settings.md",
    "docs/smooth-motion.md",
    "docs/unfocused.md",
];

const SOURCES: [&str; 9] = [
    "examples/src/bin/eframe-paced.rs",
    "examples/src/bin/winit-loop.rs",
    "examples/src/bin/winit-wait.rs",
    "examples/tests/manual/fixed_step.rs",
    "examples/tests/manual/fragments.rs",
    "examples/tests/manual/hint.rs",
    "wgpu-core-shim/bevy/examples/figures.rs",
    "wgpu-core-shim/bevy/examples/menu.rs",
    "wgpu-core-shim/bevy/tests/manual.rs",
];

fn read(path: &str) -> String {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    std::fs::read_to_string(root.join(path)).expect(path)
}

fn without_spaces(code: &str) -> String {
    code.split_whitespace().collect()
}

#[test]
fn every_rust_block_is_compiled_somewhere() {
    let sources = SOURCES.map(|path| without_spaces(&read(path)));
    for page in PAGES {
        let text = read(page);
        let blocks = Vec::from_iter(text.split("```rust").skip(1));
        assert!(!blocks.is_empty(), "{page} has no Rust");
        for block in blocks {
            let (block, _) = block.split_once("```").unwrap();
            // A block may leave code out at a blank line.
            for part in block.split("\n\n") {
                let code = without_spaces(part);
                let is_found = sources.iter().any(|source| source.contains(&code));
                assert!(is_found, "no source has this, from {page}:\n{part}");
            }
        }
    }
}
