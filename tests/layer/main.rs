//! Tests of the layer and the rig, through plain ash.

#![cfg(target_os = "linux")]

mod app;
mod display;
mod emulation;
mod faults;
mod harness;
mod rules;
mod verify;
