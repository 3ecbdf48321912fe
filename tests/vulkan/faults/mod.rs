//! Errors, lost devices, misbehaving windows and misuse.

on_every_major!(device_loss, window_faults);

mod errors;
mod misuse;
mod stress;

use latency_tests::v30::*;

use crate::common::*;
