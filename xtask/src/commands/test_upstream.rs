//! `cargo xtask test-upstream`

use anyhow::{Result, ensure};
use wgpu_hal_assemble::Major;

use crate::{
    app::{App, Source},
    fork::{self, Fork},
    process::Run,
    workspace,
};

/// Run upstream's own unit tests on the assembled crates, with wgpu's default back ends.
#[derive(clap::Args)]
pub struct Args {
    /// The wgpu major versions [default: all]
    #[arg(value_name = "MAJOR")]
    majors: Vec<Major>,
}

pub fn run(args: Args) -> Result<()> {
    let source = Source::Checkout(workspace::root().to_owned());
    for major in if args.majors.is_empty() {
        fork::majors()?
    } else {
        args.majors
    } {
        let version = Fork::open(major)?.pin.version;
        eprintln!("wgpu-hal {version}: building");
        // The application chooses the features. They are those of `check-install`, which has
        // usually built hal's dependencies already.
        let app = App::empty(&source.sections(major))?;
        app.cargo(&[
            "tree",
            "--invert",
            &format!("wgpu-hal-assemble@{}", env!("CARGO_PKG_VERSION")),
        ])
        .succeeds()?;
        let output = app
            .cargo(&["test", "--lib", "--package", "wgpu-hal"])
            .succeeds()?;
        for line in output.lines().filter(|line| line.starts_with("test ")) {
            println!("{line}");
        }
        ensure!(
            output.contains("test vulkan::"),
            "none of the Vulkan back end's tests ran:\n{output}"
        );
    }
    Ok(())
}
