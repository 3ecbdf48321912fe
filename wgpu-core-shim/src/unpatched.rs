//! Engines for devices of stock `wgpu-hal`. Nothing tells them of submits or presents, so they have
//! the frame limit, frame ids, CPU timings and the log.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::sync::{Arc, Mutex, PoisonError, Weak};

use wgpu_hal_pacing::{Clocks, Env, Reason};
use wgpu_hal_vulkan::Engine;

/// Each queue's hash and its engine. To keep the queue itself would keep its device alive.
static ENGINES: Mutex<Vec<(u64, Weak<Engine>)>> = Mutex::new(Vec::new());

/// The engine of `queue`. It lasts for as long as a handle or a frame of it does. Queues of two
/// instances can have the same hash, so the `address` of hal's queue tells those apart.
pub(crate) fn engine<Queue: Hash + 'static>(queue: &Queue, address: Option<usize>) -> Arc<Engine> {
    let name = (std::any::TypeId::of::<Queue>(), queue, address);
    let name = BuildHasherDefault::<DefaultHasher>::default().hash_one(name);
    let env = Env::get();
    let mut engines = ENGINES.lock().unwrap_or_else(PoisonError::into_inner);
    engines.retain(|(_, engine)| engine.strong_count() > 0);
    let mut known = engines.iter().filter(|(own, _)| *own == name);
    if let Some(engine) = known.find_map(|(_, engine)| engine.upgrade()) {
        return engine;
    }
    let reason = match env.disabled {
        true => Reason::Disabled,
        false => Reason::NoPatch,
    };
    let clocks = Clocks {
        gpu: Err(reason),
        display: None,
        present_timing: false,
        driver: Err(reason),
    };
    let engine = Engine::new(clocks, env);
    engines.push((name, Arc::downgrade(&engine)));
    engine
}
