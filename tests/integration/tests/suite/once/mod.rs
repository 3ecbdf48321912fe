use latency_tests::v30::*;

use crate::common::*;

mod capabilities;
mod cost;
mod errors;
mod misuse;
mod stock;
mod stress;
mod variables;
