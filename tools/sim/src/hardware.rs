//! A modelled GPU and swapchain.

use std::ops::Range;
use std::time::Duration;

use crate::host::OtherWork;
use crate::load::Screen;

/// One engine, which runs submits in order.
pub(crate) struct Gpu {
    pub free: Duration,
    pub other_work: Option<OtherWork>,
}

impl Gpu {
    /// Queues work that `arrives` then, and returns when it runs.
    pub fn run(&mut self, arrives: Duration, work: Duration) -> Range<Duration> {
        let ready = self.free.max(arrives);
        let (start, end) = match self.other_work {
            None => (ready, ready + work),
            Some(other) => (
                after(other, ready, Duration::ZERO),
                after(other, ready, work),
            ),
        };
        self.free = end;
        start..end
    }
}

/// When `work` ends that is `ready` then, and gets the GPU between the other program's turns.
fn after(other: OtherWork, ready: Duration, work: Duration) -> Duration {
    let [takes, every, ready, work] = [other.takes, other.every, ready, work].map(|t| t.as_nanos());
    let ours = every - takes;
    let done = ready / every * ours + (ready % every).saturating_sub(takes) + work;
    Duration::from_nanos((done / ours * every + takes + done % ours) as u64)
}

/// A FIFO swapchain and its display.
pub(crate) struct Swapchain {
    pub screen: Screen,
    pub images: usize,
    pub flips: Vec<Duration>,
}

impl Swapchain {
    /// When there is an image for the next frame: when the one before it in line flips.
    pub fn image_free(&self) -> Duration {
        let releaser = (self.flips.len() + 1).checked_sub(self.images);
        releaser.map_or(Duration::ZERO, |frame| self.flips[frame])
    }

    /// The flip of the newest frame.
    pub fn last_flip(&self) -> Duration {
        self.flips.last().copied().unwrap_or_default()
    }

    /// Queues a frame that is `ready` then, and returns its flip. With no display there is none.
    pub fn present(&mut self, ready: Duration) -> Option<Duration> {
        let period = self.screen.period()?;
        let previous = self.last_flip();
        let flip = match self.screen {
            Screen::Fixed { .. } => {
                let earliest = ready.max(previous + period / 2).as_nanos();
                Duration::from_nanos(earliest.next_multiple_of(period.as_nanos()) as u64)
            }
            _ => ready.max(previous + period),
        };
        self.flips.push(flip);
        Some(flip)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn work_is_stretched_round_another_programs_turns() {
        let ms = Duration::from_millis;
        let other_work = Some(OtherWork {
            takes: ms(2),
            every: ms(10),
        });
        let mut gpu = Gpu {
            free: ms(0),
            other_work,
        };
        assert_eq!(gpu.run(ms(1), ms(3)), ms(2)..ms(5));
        assert_eq!(gpu.run(ms(4), ms(14)), ms(5)..ms(23));
    }
}
