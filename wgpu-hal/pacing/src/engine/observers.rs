//! The bodies of the two threads that wait on the GPU clock and on the display clock.

use std::time::Duration;

use super::shared::Shared;
use crate::graphics::{DisplayClock, GpuClock};
use crate::ids::Serial;
use crate::machine::Machine;
use crate::pacer::{Look, Seen, Slice};
use crate::platform::Platform;
use crate::status::Reason;

/// A resize waits for the slice in progress.
const FLIP_SLICE: Slice = Slice::millis(4);

/// Times submits until the machine stands down.
pub(super) fn observe_gpu<P: Platform>(shared: &Shared<P>, clock: &dyn GpuClock) {
    let next = |machine: &mut Machine, now| machine.next_submit(now);
    while let Some((serial, look)) = shared.wait_for_work(&shared.submitted, next) {
        let start = P::now();
        match look_for::<P>(clock, serial, look) {
            Ok(Some(seen)) => shared.update(|machine, now| machine.finished(serial, seen, now)),
            Ok(None) => shared.update(|machine, now| machine.saw_nothing(look, now - start)),
            Err(reason) => shared.stand_down(reason),
        }
    }
}

/// Takes one step of waiting for a submit, and says how it was seen to end, if it was.
pub fn look_for<P: Platform>(
    clock: &dyn GpuClock,
    serial: Serial,
    look: Look,
) -> Result<Option<Seen>, Reason> {
    match look {
        Look::Wait(slice) => Ok(clock.wait(serial, slice.timeout())?.then_some(Seen::Late)),
        Look::Nap(span) => {
            P::nap(span);
            Ok(None)
        }
        Look::Poll(until) => {
            let mut seen = Seen::Late;
            while !clock.wait(serial, Duration::ZERO)? {
                if P::now() >= until {
                    return Ok(None);
                }
                seen = Seen::Promptly;
                // The next frame's submit is due about now, and may need this core.
                P::give_way();
            }
            Ok(Some(seen))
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
