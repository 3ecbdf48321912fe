//! NVIDIA Reflex, as the test layer emulates it.

on_every_major!(calls, driver_faults, refusals);

mod hand_over;

use latency_tests::v30::*;

use crate::common::*;
