//! What a back end supplies for the GPU clock.

use std::any::Any;
use std::time::{Duration, Instant};

use wgpu_hal_pacing::{Reason, Serial};

/// The shortest pause between two polls, and so about how late an end is seen.
const SHORTEST_NAP: Duration = Duration::from_micros(100);
/// A poll may hold a lock of the driver's that the frame loop needs, so the pause is this many times as long.
const NAP_PER_POLL: u32 = 8;
/// A poll that was slow only because its thread lost the CPU must not hide an end for long.
const LONGEST_NAP: Duration = Duration::from_millis(1);

/// Makes a fence of one queue.
pub type Fences = Box<dyn Fn() -> Result<Box<dyn Fence>, Reason> + Send + Sync>;

/// The command buffers of a submit, as the back end's own type.
pub type Buffers<'a, 'b> = &'a mut dyn Iterator<Item = &'b dyn Any>;

/// A place in a queue's work. Dropping it destroys it.
pub trait Fence: Send + Sync {
    /// Puts the fence behind `buffers`, which have just been submitted. It is new or has been reached,
    /// `serial` is higher than any before, and nothing else uses the queue meanwhile.
    fn signal(&mut self, serial: Serial, buffers: Buffers<'_, '_>) -> Result<(), Reason>;

    /// Whether the GPU reached the fence within `timeout`. That must not hold up the frame loop.
    ///
    /// One thread waits for all of a queue's fences, until it leaves. Any other may ask at any time
    /// with no time-out, and may be told no where only the waiting thread can look.
    fn wait(&self, timeout: Duration) -> Result<bool, Reason>;

    /// The thread that has been waiting will wait for no more of this queue's fences.
    fn leave(&self) {}
}

/// A [`Fence::wait`] for a back end whose own wait is coarse or holds a lock: asks `is_reached` at
/// least once, and until it says yes or `timeout` is over.
pub fn poll(
    timeout: Duration,
    mut is_reached: impl FnMut() -> Result<bool, Reason>,
) -> Result<bool, Reason> {
    let start = Instant::now();
    loop {
        let asked = Instant::now();
        if is_reached()? {
            return Ok(true);
        }
        let left = timeout.saturating_sub(start.elapsed());
        if left.is_zero() {
            return Ok(false);
        }
        let nap = (asked.elapsed() * NAP_PER_POLL).clamp(SHORTEST_NAP, LONGEST_NAP);
        std::thread::sleep(nap.min(left));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn polls(timeout: Duration, answers: &[Result<bool, Reason>]) -> (Result<bool, Reason>, usize) {
        let mut asked = 0;
        let result = poll(timeout, || {
            asked += 1;
            answers[asked - 1]
        });
        (result, asked)
    }

    #[test]
    fn a_poll_with_no_time_asks_once() {
        assert_eq!(polls(Duration::ZERO, &[Ok(false)]), (Ok(false), 1));
        assert_eq!(polls(Duration::ZERO, &[Ok(true)]), (Ok(true), 1));
    }

    #[test]
    fn a_poll_ends_at_the_first_yes_or_error() {
        let lost = Err(Reason::DeviceGone);
        let no = Ok(false);
        assert_eq!(polls(Duration::MAX, &[no, no, Ok(true)]), (Ok(true), 3));
        assert_eq!(polls(Duration::MAX, &[no, lost]), (lost, 2));
    }
}
