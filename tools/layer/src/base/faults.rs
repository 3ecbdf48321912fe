//! Decides which calls the injected faults hit.

use latency_test_protocol::{Effect, Fault, Function};
use parking_lot::Mutex;

use crate::base::journal::{TOTALS, this_thread};

/// The kernel cuts thread names to this many bytes.
const NAME_LENGTH: usize = 15;

pub static FAULTS: Mutex<Vec<Fault>> = Mutex::new(Vec::new());

/// Counts one call against every fault, and returns the effects of those that hit it.
pub fn effects_on(function: Function) -> Vec<Effect> {
    let mut effects = Vec::new();
    for fault in FAULTS.lock().iter_mut() {
        if fault.function != function || fault.count == Some(0) || !is_on_its_thread(fault) {
            continue;
        }
        if fault.skip > 0 {
            fault.skip -= 1;
        } else {
            fault.count = fault.count.map(|left| left - 1);
            TOTALS.lock().fault_hits += 1;
            effects.push(fault.effect);
        }
    }
    effects
}

fn is_on_its_thread(fault: &Fault) -> bool {
    fault.thread_prefix.as_ref().is_none_or(|prefix| {
        let kept = &prefix.as_bytes()[..prefix.len().min(NAME_LENGTH)];
        this_thread().name.as_bytes().starts_with(kept)
    })
}
