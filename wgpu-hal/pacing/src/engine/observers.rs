//! The bodies of the two threads that wait on the GPU clock and on the display clock.

use super::shared::Shared;
use crate::graphics::{DisplayClock, GpuClock};
use crate::machine::Machine;
use crate::pacer::{Seen, Slice};
use crate::platform::Platform;
use crate::status::Reason;

/// A resize waits for the slice in progress.
const FLIP_SLICE: Slice = Slice::millis(4);

/// Times submits until the machine stands down.
pub(super) fn observe_gpu<P: Platform>(shared: &Shared<P>, clock: &dyn GpuClock) {
    let next = |machine: &mut Machine, now| machine.next_submit(now);
    while let Some((serial, _)) = shared.wait_for_work(&shared.submitted, next) {
        match clock.wait(serial, Slice::LONGEST.timeout()) {
            Ok(Some(_)) => shared.update(|machine, now| machine.finished(serial, Seen::Late, now)),
            Ok(None) => {}
            Err(reason) => shared.stand_down(reason),
        }
    }
}

/// Times flips until the machine stands down.
pub(super) fn observe_flips<P: Platform>(shared: &Shared<P>, clock: &dyn DisplayClock) {
    while let Some(present) = shared.wait_for_work(&shared.presented, Machine::await_flip) {
        match clock.wait(present.swapchain, present.id, FLIP_SLICE.timeout()) {
            Err(Reason::DeviceGone) => shared.stand_down(Reason::DeviceGone),
            result => shared.update(|machine, now| machine.flip_wait_ended(present, result, now)),
        }
    }
}
