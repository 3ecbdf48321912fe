//! `cargo xtask diff`

use std::io::{self, Write};

use anyhow::Result;
use similar::TextDiff;
use wgpu_hal_assemble::Major;

use crate::fork::Fork;

/// Print what the fork changes in upstream's source, as a unified diff.
#[derive(clap::Args)]
pub struct Args {
    /// The wgpu major version, such as 30.
    major: Major,
}

pub fn run(args: Args) -> Result<()> {
    let fork = Fork::open(args.major)?;
    let edited = fork.edited()?;
    let mut patch = String::new();
    for (path, _) in edited.files() {
        let (old, new) = (fork.upstream.text(path), edited.text(path));
        if old != new {
            let old_name = old.map_or("/dev/null".to_owned(), |_| format!("a/{path}"));
            patch += &TextDiff::from_lines(old.unwrap_or_default(), new.unwrap_or_default())
                .unified_diff()
                .header(&old_name, &format!("b/{path}"))
                .to_string();
        }
    }
    match io::stdout().write_all(patch.as_bytes()) {
        // The reader, `head` or a pager, has seen enough.
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        result => Ok(result?),
    }
}
