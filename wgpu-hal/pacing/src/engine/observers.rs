//! The bodies of the two threads that wait on the GPU clock and on the display clock.

use super::shared::Shared;
use crate::graphics::{DisplayClock, GpuClock};
use crate::machine::Machine;
use crate::platform::Platform;
use crate::slice::Slice;

/// Times submits until the machine stands down.
pub(super) fn observe_gpu<P: Platform>(shared: &Shared<P>, clock: &dyn GpuClock) {
    let next = |machine: &mut Machine, _| machine.next_submit();
    while let Some(serial) = shared.wait_for_work(&shared.submitted, next) {
        match clock.wait(serial, Slice::LONGEST.timeout()) {
            Ok(Some(finish)) => shared.update(|machine, now| machine.finished(serial, finish, now)),
            Ok(None) => {}
            Err(reason) => shared.stand_down(reason),
        }
    }
    clock.leave();
}

/// Times flips until the machine stands down. No answer here ends more than this clock: a device
/// that is really lost shows in submits and presents too.
pub(super) fn observe_flips<P: Platform>(shared: &Shared<P>, clock: &dyn DisplayClock) {
    while let Some(present) = shared.wait_for_work(&shared.presented, Machine::await_flip) {
        let result = clock.wait(present.swapchain, present.id, Slice::FLIP.timeout());
        shared.update(|machine, now| machine.flip_wait_ended(present, result, now));
    }
}
