//! What the fork costs, in use and unused.

mod cost;
mod stock;

use latency_tests::v30::*;

use crate::common::*;
