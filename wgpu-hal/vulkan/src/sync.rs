//! The locks and the platform. Unit tests swap in a model checker's.

pub(crate) use std::sync::atomic::AtomicBool;

pub(crate) use parking_lot::{Mutex, RwLock};
pub(crate) use wgpu_hal_pacing::System as Os;

/// One device's latency state.
pub type Engine = wgpu_hal_pacing::Engine<Os>;
