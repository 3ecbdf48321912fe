//! `cargo xtask check-install`

use std::time::Instant;

use anyhow::{Result, ensure};
use clap::builder::PossibleValuesParser;

use crate::install::{CASES, Repository};

/// Install the fork in applications outside the checkout, in every supported and mistaken way.
///
/// Needs git, the crates.io registry and lavapipe. It tests the working tree, committed or not.
#[derive(clap::Args)]
pub struct Args {
    /// The cases to run [default: all]
    #[arg(value_name = "CASE", value_parser = PossibleValuesParser::new(CASES.iter().map(|case| case.name)))]
    cases: Vec<String>,
}

pub fn run(args: Args) -> Result<()> {
    let repository = Repository::snapshot()?;
    let mut failed = Vec::new();
    for case in CASES {
        if !args.cases.is_empty() && !args.cases.iter().any(|name| name == case.name) {
            continue;
        }
        eprint!("{:<18}", case.name);
        let start = Instant::now();
        match (case.run)(&repository) {
            Ok(()) => eprintln!("ok ({} s)", start.elapsed().as_secs()),
            Err(error) => {
                eprintln!("FAILED\n{error:#}");
                failed.push(case.name);
            }
        }
    }
    ensure!(
        failed.is_empty(),
        "these cases failed: {}",
        failed.join(" ")
    );
    Ok(())
}
