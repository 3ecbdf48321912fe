//! Frames, limits, settings and reports.

on_every_major!(automatic, pacer, present_timing);

mod capabilities;
mod frames;
mod limit;
mod variables;

use latency_tests::v30::*;

use crate::common::*;
