//! `cargo xtask sweep`

use std::process::ExitCode;

use clap::Parser;
use latency_sim::{Outcome, SetUp, Sweep};

/// Check in a model that turning the pacer on breaks no rule, on seeded random set-ups.
#[derive(Parser)]
#[command(name = "cargo xtask sweep")]
struct Args {
    /// How many set-ups to run
    #[arg(long, value_name = "N", default_value_t = 2_000)]
    count: u32,
    /// The first one's seed
    #[arg(long, value_name = "SEED", default_value_t = 0)]
    from: u32,
    /// Replay this one alone, and print its figures
    #[arg(long, conflicts_with_all = ["count", "from"])]
    seed: Option<u64>,
}

fn main() -> ExitCode {
    let args = Args::parse();
    if let Some(set_up) = args.seed.map(SetUp::draw) {
        let outcome = Outcome::of(&set_up);
        println!("{set_up}\n{outcome}");
        return u8::from(!outcome.broken.is_empty()).into();
    }
    let from = u64::from(args.from);
    let sweep = Sweep::run(from..from + u64::from(args.count));
    println!("{sweep}");
    u8::from(!sweep.passes()).into()
}
