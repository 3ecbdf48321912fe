//! When presents reach the screen. A pure model: it is told the time, and has no thread or clock.
//!
//! Flip times are computed and not observed, so a late wake-up cannot move them off the grid.

use std::collections::VecDeque;
use std::time::Duration;

use crate::{Flip, Handle, Outcome, PresentId, PresentMode, Refresh, Timestamp};

/// How many flips present wait can look up the time of. Older ones count as long past.
const HISTORY: usize = 256;

/// A present that has not reached the screen.
#[derive(Clone, Copy)]
pub struct Queued {
    /// `None` on a real swapchain, whose images the driver manages.
    pub image: Option<u32>,
    /// Its present id.
    pub id: Option<PresentId>,
    /// When it was made.
    pub presented: Timestamp,
    /// A failed present gives its image back without showing it.
    pub failed: bool,
}

/// When a frame that is ready at `done` can follow the flip at `last`.
pub(super) fn flip_time(refresh: Refresh, last: Option<Timestamp>, done: Timestamp) -> Timestamp {
    let after_last = |gap| last.map_or(done, |last| done.max(last + gap));
    match refresh {
        Refresh::Fixed(period) => after_last(Duration::from_nanos(1)).round_up(period),
        Refresh::Variable(shortest) => after_last(shortest),
    }
}

/// One swapchain's images and presents.
pub struct Scanout {
    swapchain: Handle,
    mode: PresentMode,
    refresh: Refresh,
    free: VecDeque<u32>,
    /// Presents whose GPU work is not done, oldest first.
    rendering: VecDeque<Queued>,
    /// Presents whose GPU work is done, and when it was.
    ready: VecDeque<(Queued, Timestamp)>,
    on_screen: Option<u32>,
    last_flip: Option<Timestamp>,
    shown: VecDeque<(PresentId, Timestamp)>,
}

impl Scanout {
    /// With every image free.
    pub fn new(swapchain: Handle, mode: PresentMode, refresh: Refresh, images: u32) -> Self {
        Self {
            swapchain,
            mode,
            refresh,
            free: (0..images).collect(),
            rendering: VecDeque::new(),
            ready: VecDeque::new(),
            on_screen: None,
            last_flip: None,
            shown: VecDeque::new(),
        }
    }

    /// A free image, if there is one.
    pub fn acquire(&mut self) -> Option<u32> {
        self.free.pop_front()
    }

    /// Queues a present behind its GPU work.
    pub fn present(&mut self, present: Queued) {
        self.rendering.push_back(present);
    }

    /// The GPU has finished the oldest present that it was working on.
    pub fn gpu_done(&mut self, now: Timestamp) {
        self.ready
            .extend(self.rendering.pop_front().map(|present| (present, now)));
    }

    /// Whether any present still waits for the GPU.
    pub fn is_rendering(&self) -> bool {
        !self.rendering.is_empty()
    }

    /// When the next flip is due, if that is known yet.
    pub fn next_flip(&self) -> Option<Timestamp> {
        let &(_, done) = self.ready.front()?;
        Some(match self.mode {
            PresentMode::IMMEDIATE => done,
            _ => flip_time(self.refresh, self.last_flip, done),
        })
    }

    /// The refresh that presents queue for, if they do.
    pub fn vblanks(&self) -> Option<Refresh> {
        matches!(self.mode, PresentMode::FIFO | PresentMode::FIFO_RELAXED).then_some(self.refresh)
    }

    /// Settles every present whose fate is decided by `now`.
    pub fn advance(&mut self, now: Timestamp, mut report: impl FnMut(Flip)) {
        while let Some(due) = self.next_flip() {
            let is_overtaken = || {
                self.ready
                    .get(1)
                    .is_some_and(|&(next, done)| done <= due && !next.failed)
            };
            let outcome = if self.ready[0].0.failed {
                Outcome::Discarded
            } else if self.mode == PresentMode::MAILBOX && is_overtaken() {
                Outcome::Replaced
            } else if due <= now {
                Outcome::Shown(due)
            } else {
                break;
            };
            report(self.settle(outcome));
        }
    }

    /// Gives up on the presents that are waiting for a flip.
    pub fn discard(&mut self, mut report: impl FnMut(Flip)) {
        while !self.ready.is_empty() {
            report(self.settle(Outcome::Discarded));
        }
    }

    fn settle(&mut self, outcome: Outcome) -> Flip {
        let (present, gpu_done) = self.ready.pop_front().expect("a present is ready");
        let mut released = present.image;
        if let Outcome::Shown(time) = outcome {
            std::mem::swap(&mut released, &mut self.on_screen);
            self.last_flip = Some(time);
            self.shown.extend(present.id.map(|id| (id, time)));
            if self.shown.len() > HISTORY {
                self.shown.pop_front();
            }
        }
        self.free.extend(released);
        Flip {
            swapchain: self.swapchain,
            present_id: present.id,
            presented: present.presented,
            gpu_done,
            outcome,
        }
    }

    /// When the present with this id, or a later one, reached the screen.
    pub fn shown_at(&self, id: PresentId) -> Option<Timestamp> {
        self.shown
            .iter()
            .find(|&&(shown, _)| shown >= id)
            .map(|&(_, time)| time)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const PERIOD: Duration = Duration::from_nanos(100);

    fn queued(scanout: &mut Scanout, id: u64) -> Queued {
        Queued {
            image: scanout.acquire(),
            id: Some(PresentId(id)),
            presented: Timestamp(0),
            failed: false,
        }
    }

    /// The flip times of frames that the GPU finishes at the given times.
    fn flips(mode: PresentMode, refresh: Refresh, done: &[u64]) -> Vec<Option<u64>> {
        let mut scanout = Scanout::new(Handle(1), mode, refresh, 8);
        for (id, &time) in (1..).zip(done) {
            let present = queued(&mut scanout, id);
            scanout.present(present);
            scanout.gpu_done(Timestamp(time));
        }
        let mut flips = Vec::new();
        scanout.advance(Timestamp(10_000), |flip| {
            flips.push(flip.shown().map(|time| time.0))
        });
        flips
    }

    #[test]
    fn fifo_shows_one_frame_at_each_vblank() {
        let shown = flips(
            PresentMode::FIFO,
            Refresh::Fixed(PERIOD),
            &[110, 120, 130, 700, 701],
        );
        assert_eq!(shown, [200, 300, 400, 700, 800].map(Some));
    }

    #[test]
    fn mailbox_shows_the_newest_finished_frame() {
        let shown = flips(
            PresentMode::MAILBOX,
            Refresh::Fixed(PERIOD),
            &[110, 120, 201, 450],
        );
        assert_eq!(shown, [None, Some(200), Some(300), Some(500)]);
    }

    #[test]
    fn immediate_waits_for_nothing() {
        assert_eq!(
            flips(PresentMode::IMMEDIATE, Refresh::Fixed(PERIOD), &[110, 120]),
            [110, 120].map(Some)
        );
    }

    #[test]
    fn variable_refresh_keeps_only_its_shortest_interval() {
        let shown = flips(
            PresentMode::FIFO,
            Refresh::Variable(PERIOD),
            &[110, 120, 345],
        );
        assert_eq!(shown, [110, 210, 345].map(Some));
    }

    #[test]
    fn an_image_is_free_once_another_takes_its_place() {
        let mut scanout = Scanout::new(Handle(1), PresentMode::FIFO, Refresh::Fixed(PERIOD), 2);
        for id in 1..=2 {
            let present = queued(&mut scanout, id);
            scanout.present(present);
            scanout.gpu_done(Timestamp(10));
        }
        scanout.advance(Timestamp(199), |_| ());
        assert_eq!(
            (scanout.acquire(), scanout.shown_at(PresentId(2))),
            (None, None)
        );
        scanout.advance(Timestamp(200), |_| ());
        assert_eq!(
            (scanout.acquire(), scanout.shown_at(PresentId(2))),
            (Some(0), Some(Timestamp(200)))
        );
    }
}
