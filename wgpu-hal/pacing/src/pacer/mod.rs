//! The software pacer: events in, a time to wake out. It has no clock, thread or I/O, so the
//! simulator runs the very code that a game does.

mod blind;
mod delay;
mod forecast;
mod law;
mod ledger;
mod limiter;
mod lookout;
mod record;
mod refresh;
mod stages;
mod watchdog;

use crate::ids::Serial;
use crate::time::{Span, Time};
pub use lookout::{Look, Seen, Slice};
pub use record::Stage;

use crate::ids::FrameId;
use crate::report::FrameReport;
use blind::Blind;
use ledger::Ledger;
use limiter::Limiter;
use lookout::Lookout;
use record::Flip;
use refresh::Refresh;
use stages::Stages;
use watchdog::Watchdog;

/// No sleep is longer than this, unless the frame limit is.
pub const LONGEST_SLEEP: Span = Span::millis(250);
/// Below that, a sleep may last a few frames, and always long enough to sit out a spike.
const FRAMES_OF_PATIENCE: f64 = 4.0;
const LEAST_PATIENCE: Span = Span::millis(60);
/// A call that stays blocked this long after the GPU went idle is waiting for the display.
const HELD_BY_DISPLAY: Span = Span::micros(500);

/// What the user has asked of the pacer.
#[derive(Clone, Copy, Debug, Default)]
pub struct Rules {
    /// Whether to keep frames out of queues.
    pub drain: bool,
    /// The shortest interval between frames. Zero for no limit.
    pub interval: Span,
}

/// What the pacing window's display does with a presented frame.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Display {
    /// It never holds the frame loop back: Immediate, Mailbox, or no window at all.
    Free,
    /// It queues the frame, and [`Pacer::flipped`] or [`Pacer::flips_lost`] will follow.
    Watched,
    /// It queues the frame, and nobody will say when it flips.
    Blind {
        /// The number of images in the swapchain.
        images: u32,
    },
}

/// Follows every frame from its wake to its flip, and says when the next should start.
pub struct Pacer {
    ledger: Ledger,
    stages: Stages,
    /// The newest frames that `stages` and `refresh` have seen.
    learnt: FrameId,
    shown: FrameId,
    display: Display,
    refresh: Refresh,
    blind: Blind,
    limiter: Limiter,
    lookout: Lookout,
    watchdog: Watchdog,
}

impl Default for Pacer {
    fn default() -> Self {
        Self {
            ledger: Ledger::new(),
            stages: Stages::default(),
            learnt: FrameId::NONE,
            shown: FrameId::NONE,
            display: Display::Free,
            refresh: Refresh::default(),
            blind: Blind::default(),
            limiter: Limiter::new(),
            lookout: Lookout::default(),
            watchdog: Watchdog::default(),
        }
    }
}

impl Pacer {
    /// The application asks for a frame.
    pub fn request(&mut self, now: Time) {
        if let Some(frame) = self.ledger.frames.back_mut() {
            frame.next_called.get_or_insert(now);
        }
    }

    /// When the frame asked for at `called` should start. Ask again after every event and when
    /// that time comes, and call [`Self::begin`] once the answer is no longer in the future.
    pub fn wake_time(&self, rules: Rules, called: Time, now: Time) -> Time {
        let limit = self.limiter.wake_time(rules.interval);
        let limit = limit.min(called + rules.interval);
        if !rules.drain {
            return limit;
        }
        let drained = self.drained(now).min(called + self.patience());
        let beat = self.blind.wake_time().min(called + LONGEST_SLEEP);
        limit.max(drained).max(beat)
    }

    /// The frame asked for at `called` starts.
    pub fn begin(&mut self, rules: Rules, called: Time, now: Time) -> FrameId {
        let timed_out = rules.drain && now - called >= self.patience() && self.drained(now) > now;
        if timed_out {
            self.refresh = Refresh::default();
        }
        self.watchdog.woke(timed_out);
        self.lookout.frame_began();
        self.limiter.woke(now, rules.interval);
        match rules.drain {
            true => self.blind.woke(now),
            false => self.blind = Blind::default(),
        }
        self.ledger.begin(called, now, &self.stages.delay)
    }

    fn drained(&self, now: Time) -> Time {
        if self.watchdog.is_resting() {
            return Time::LONG_AGO;
        }
        law::wake_time(&self.ledger, &self.stages, &self.refresh, now)
    }

    fn patience(&self) -> Span {
        let frame = self.stages.floor(self.ledger.newest) + self.refresh_period();
        (frame * FRAMES_OF_PATIENCE).clamp(LEAST_PATIENCE, LONGEST_SLEEP)
    }

    fn refresh_period(&self) -> Span {
        self.refresh.grid().map_or(Span::ZERO, |grid| grid.period)
    }

    /// A frame that is still simulating starts afresh.
    pub fn resume(&mut self, frame: FrameId, now: Time) {
        if let Some(frame) = (self.ledger.get(frame)).filter(|f| f.stage == Stage::Simulating) {
            frame.called = frame.called + (now - frame.wake);
            (frame.wake, frame.previous_wake) = (now, None);
        }
    }

    /// The latest frame to have begun.
    pub fn newest(&self) -> FrameId {
        self.ledger.newest
    }

    /// The frame that a submit or present made now belongs to.
    pub fn owner(&self) -> Option<FrameId> {
        self.ledger.owner()
    }

    /// How far a frame has come.
    pub fn stage(&self, frame: FrameId) -> Stage {
        (self.ledger.frames.iter().find(|f| f.id == frame)).map_or(Stage::Ended, |f| f.stage)
    }

    /// Whether the GPU has work of this frame left.
    pub fn is_drawing(&mut self, frame: FrameId) -> bool {
        self.ledger.get(frame).is_some_and(|f| f.pending > 0)
    }

    /// Moves a frame on to `stage` and returns where it was, unless it had already come that far.
    pub fn advance(&mut self, frame: FrameId, stage: Stage, now: Time) -> Option<Stage> {
        let before = self.ledger.advance(frame, stage, now);
        self.learn();
        before
    }

    /// A submit of `frame` was in the driver from `start` to `end`.
    pub fn submitted(&mut self, frame: Option<FrameId>, serial: Serial, start: Time, end: Time) {
        self.ledger.submitted(frame, serial, start, end);
    }

    /// The submit that the GPU will finish next.
    pub fn oldest_pending(&self) -> Option<Serial> {
        self.ledger.oldest_pending()
    }

    /// How to wait for that submit.
    pub fn look(&self, rules: Rules, now: Time) -> Look {
        if !rules.drain {
            return Look::Wait(Slice::LONGEST);
        }
        let pace = self.refresh_period().max(rules.interval);
        let finish = law::finish(&self.ledger, &self.stages, pace);
        self.lookout.look(finish, now)
    }

    /// `look` ended after `took`, with the submit still running.
    pub fn saw_nothing(&mut self, look: Look, took: Span) {
        self.lookout.expired(look, took);
    }

    /// The GPU has finished every submit up to `serial`.
    pub fn finished(&mut self, serial: Serial, seen: Seen, now: Time) {
        self.ledger.finished(serial, seen, now);
        self.learn();
    }

    /// A call for a window other than the pacing one lasted from `start` to `end`.
    pub fn waited(&mut self, start: Time, end: Time) {
        self.ledger.blocked(self.owner(), start, end);
    }

    /// Acquiring the pacing window's image lasted from `start` to `end`.
    pub fn acquired(&mut self, start: Time, end: Time) {
        self.display_call(self.owner(), start, end);
    }

    /// Presenting `frame` to the pacing window lasted from `start` to `end`.
    pub fn presented(&mut self, frame: FrameId, display: Display, start: Time, end: Time) {
        if std::mem::replace(&mut self.display, display) != display {
            self.flips_lost();
            self.blind = Blind::default();
        }
        if let Some(frame) = self.ledger.get(frame) {
            frame.present = Some((start, end));
            frame.last_call = Some(end);
            if display == Display::Watched {
                frame.flip = Flip::Awaited;
            }
        }
        self.display_call(Some(frame), start, end);
    }

    fn display_call(&mut self, frame: Option<FrameId>, start: Time, end: Time) {
        let blocked = self.ledger.blocked(frame, start, end);
        let gpu_idle = match self.oldest_pending() {
            Some(_) => Span::ZERO,
            None => end - self.ledger.gpu_done,
        };
        if let Display::Blind { images } = self.display {
            if blocked.min(gpu_idle) > HELD_BY_DISPLAY {
                let floor = self.stages.floor(self.ledger.newest);
                let newest = self.ledger.newest;
                let behind = newest.get().saturating_sub(frame.unwrap_or(newest).get());
                self.blind.released(end, images, behind as u32, floor);
            }
        }
    }

    /// A frame has reached the screen. Earlier ones that were still awaited went unseen.
    pub fn flipped(&mut self, id: FrameId, now: Time) {
        let frames = self.ledger.frames.iter_mut();
        for frame in frames.filter(|f| f.id <= id && f.flip == Flip::Awaited) {
            frame.flip = if frame.id == id {
                Flip::At(now)
            } else {
                Flip::Unknown
            };
        }
        self.learn();
    }

    /// The flips still awaited will not be reported.
    pub fn flips_lost(&mut self) {
        let frames = self.ledger.frames.iter_mut();
        for frame in frames.filter(|frame| frame.flip == Flip::Awaited) {
            frame.flip = Flip::Unknown;
        }
        self.refresh = Refresh::default();
    }

    /// The pacing window has a new swapchain, or is another window.
    pub fn display_changed(&mut self) {
        self.flips_lost();
        self.blind = Blind::default();
        self.display = Display::Free;
    }

    /// The report of the oldest frame that is through. Drain these after every event.
    pub fn take_report(&mut self, created: Time) -> Option<FrameReport> {
        self.ledger.retire().map(|frame| frame.report(created))
    }

    fn learn(&mut self) {
        for frame in self.ledger.frames.iter().take_while(|f| f.is_drawn()) {
            if frame.id > self.learnt {
                self.learnt = frame.id;
                self.watchdog.gpu_took(frame.gpu_seen.busy);
                self.stages.learn(frame);
            }
        }
        // A flip is of use at once, even if the application still holds its frame.
        for frame in self.ledger.frames.iter().take_while(|f| f.pending == 0) {
            if let (Flip::At(flip), true) = (frame.flip, frame.id > self.shown) {
                self.shown = frame.id;
                self.refresh.observe(frame.gpu_done.unwrap_or(flip), flip);
            }
        }
    }
}
