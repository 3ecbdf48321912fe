//! Where the loader and the rig come in.

pub mod adapter;
pub mod control;
pub mod devices;
pub mod dispatch;
pub mod fences;
pub mod instances;
pub mod modelled_work;
pub mod queues;
pub mod semaphores;
