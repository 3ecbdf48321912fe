//! Frames, limits, settings and reports.

on_every_major!(automatic, pacer);

mod capabilities;
mod frames;
mod limit;
mod present_timing;
mod variables;

use latency_tests::v30::*;

use crate::common::*;
