use latency_tests::v30::*;

use crate::common::*;

mod capabilities;
mod cost;
mod errors;
mod frames;
mod hand_over;
mod limit;
mod misuse;
mod stock;
mod stress;
mod variables;
