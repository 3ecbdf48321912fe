//! Where the loader and the rig come in.

pub mod adapter;
pub mod control;
pub mod devices;
pub mod dispatch;
pub mod instances;
