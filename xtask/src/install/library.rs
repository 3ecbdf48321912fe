//! The library of `docs/libraries.md`, in applications with and without the patch.

use anyhow::{Context, Result, ensure};

use super::Repository;
use super::common::MAJOR;
use crate::{app::App, process::Run};

pub fn optional_patch(repository: &Repository) -> Result<()> {
    let page = repository.files.text("docs/libraries.md");
    let page =
        (page.context("the page is missing")?).replace("<this repository>", &repository.url());
    let blocks = page.split("```").skip(1).step_by(2);
    let blocks = Vec::from_iter(blocks.filter_map(|block| Some(block.split_once('\n')?.1)));
    let [from_git, source, patch, both_patches] = blocks[..] else {
        anyhow::bail!("the page has {} code blocks, not 4", blocks.len());
    };
    let from_registry = from_git.replace(
        &format!("git = {:?}", repository.url()),
        concat!("version = \"", env!("CARGO_PKG_VERSION"), "\""),
    );

    for (dependencies, patches, expected) in [
        (from_git, "", "the wgpu-hal patch is missing"),
        (from_git, patch, "software pacer"),
        (&from_registry, both_patches, "software pacer"),
    ] {
        let app = App::empty(&format!(
            "[dependencies]\npollster = \"0.4\"\nrunner.path = \"runner\"\nwgpu = \"{MAJOR}\"\n{patches}"
        ))?;
        app.write(
            "src/main.rs",
            include_str!("../../fixtures/library_user.rs"),
        )?;
        let package = "package = { name = \"runner\", edition = \"2024\" }";
        app.write("runner/Cargo.toml", format!("{package}\n{dependencies}"))?;
        app.write("runner/src/lib.rs", source)?;
        let output = app.cargo(&["run"]).succeeds()?;
        ensure!(
            output.contains(expected) && !output.contains("warning"),
            "expected `{expected}` and no warning:\n{output}"
        );
    }
    Ok(())
}
