//! One device's latency state, as a state machine: timed events in, decisions out.

mod flips;
mod plans;
mod sleepers;
mod tags;
mod windows;

use std::time::Duration;

pub use flips::Awaited;
pub use plans::{Markers, PresentPlan, SubmitPlan, Wake};
pub use sleepers::Ticket;
pub use windows::{PresentMode, Swapchain};

use crate::capabilities::Capabilities;
use crate::graphics::{Marker, SleepMode};
use crate::ids::{FrameId, PresentId, Serial, SurfaceId, SwapchainId};
use crate::pacer::{Display, LONGEST_SLEEP, Look, Pacer, Rules, Seen, Stage};
use crate::report::{FrameReport, History, Summary};
use crate::settings::{Backend, Mode, Settings};
use crate::status::{Reason, Status};
use crate::time::{Span, Time};
use flips::Flips;
use sleepers::{Sleeper, Sleepers};
use tags::Tags;
use windows::Windows;

/// Driver sleeps in a row that may time out before the software pacer takes over. One may be a hitch.
const SLEEP_TIMEOUTS: u32 = 3;

/// The frames that the fork runs for an application that knows nothing of it: one from each present
/// of the pacing window to the next.
#[derive(Default)]
struct Automatic {
    open: Option<FrameId>,
    /// The pacing window has presented, and the sleep for that is still to come.
    owed: bool,
}

/// One device's frames, windows and settings. It has no clock, thread or I/O.
///
/// Tell it of each event with its time. After each, drain [`Self::take_report`], and wake the
/// sleeping threads if [`Self::should_wake_sleepers`] says so.
pub struct Machine {
    support: Capabilities,
    settings: Settings,
    /// Whether anybody has asked for anything. Until then the driver's mode is left alone.
    in_use: bool,
    /// Why nothing runs. Once set, it stays.
    inert: Option<Reason>,
    /// Why the driver's pacer cannot run, whatever the windows do.
    driver_trouble: Option<Reason>,
    sleep_timeouts: u32,
    automatic: Option<Automatic>,
    sleepers: Sleepers,
    serial: Serial,
    tags: Tags,
    pacer: Pacer,
    windows: Windows,
    flips: Flips,
    created: Time,
    paced_frames: u64,
    slept: Duration,
    history: History,
}

/// Settings, windows and status.
impl Machine {
    /// A device is made. If it is `automatic`, the fork runs its frames.
    pub fn new(support: Capabilities, settings: Settings, automatic: bool, now: Time) -> Self {
        Self {
            support,
            settings,
            in_use: false,
            inert: (support.software_pacer.err()).filter(|&reason| reason == Reason::Disabled),
            driver_trouble: support.reflex.err(),
            sleep_timeouts: 0,
            automatic: automatic.then(Automatic::default),
            sleepers: Sleepers::default(),
            serial: Serial::default(),
            tags: Tags::default(),
            pacer: Pacer::default(),
            windows: Windows::default(),
            flips: Flips::default(),
            created: now,
            paced_frames: 0,
            slept: Duration::ZERO,
            history: History::default(),
        }
    }

    /// The settings change.
    pub fn configure(&mut self, change: impl FnOnce(&mut Settings)) {
        let backend = self.settings.backend;
        change(&mut self.settings);
        self.in_use = true;
        // Choosing another back end gives a driver that has failed a new chance.
        if self.settings.backend != backend {
            self.driver_trouble = self.support.reflex.err();
            self.sleep_timeouts = 0;
        }
    }

    /// The user chooses the window that paces. With `None`, the one that keeps presenting does.
    pub fn pin_window(&mut self, surface: Option<SurfaceId>) {
        self.change_windows(|windows| windows.pinned = surface);
    }

    /// A swapchain is made.
    pub fn add_swapchain(&mut self, swapchain: Swapchain) {
        self.change_windows(|windows| windows.add(swapchain));
    }

    /// A swapchain is retired.
    pub fn remove_swapchain(&mut self, id: SwapchainId) {
        self.change_windows(|windows| windows.remove(id));
    }

    /// Changes the windows, and forgets the display if another swapchain paces afterwards.
    fn change_windows<R>(&mut self, change: impl FnOnce(&mut Windows) -> R) -> R {
        let before = self.windows.pacing();
        let result = change(&mut self.windows);
        if self.windows.pacing() != before {
            self.flips.forget();
            self.pacer.display_changed();
        }
        result
    }

    /// Nothing can run any more.
    pub fn stand_down(&mut self, reason: Reason) {
        self.inert.get_or_insert(reason);
    }

    /// Whether it has stood down.
    pub fn is_inert(&self) -> bool {
        self.inert.is_some()
    }

    /// Which back end runs, or why none does.
    pub fn status(&self) -> Status {
        let reason = self.driver_swapchain().err();
        let backend = reason.map_or(Backend::Nvidia, |_| Backend::Software);
        Status {
            backend: self
                .inert
                .or(self.support.software_pacer.err())
                .is_none()
                .then_some(backend),
            reason,
            mode: self.settings.mode,
            frame_limit: self.settings.frame_limit,
            frames: self.paced_frames,
            slept: self.slept,
        }
    }

    /// The report of the oldest frame that is through.
    pub fn take_report(&mut self) -> Option<FrameReport> {
        let report = self.pacer.take_report(self.created)?;
        self.history.push(report);
        Some(report)
    }

    /// The settings in force.
    pub fn settings(&self) -> Settings {
        self.settings
    }

    /// What the device offers.
    pub fn capabilities(&self) -> Capabilities {
        self.support
    }

    /// The reports of the newest frames after `seen`, oldest first.
    pub fn reports_after(&self, seen: FrameId) -> Vec<FrameReport> {
        self.history.after(seen)
    }

    /// Their means.
    pub fn summary(&self) -> Summary {
        self.history.summary(None)
    }
}

/// A frame's way from its sleep to its end.
impl Machine {
    /// A thread asks for a frame.
    pub fn request(&mut self, now: Time) -> Ticket {
        self.in_use = true;
        self.pacer.request(now);
        self.sleepers.join(now)
    }

    /// That thread is awake. Its frame begins, or it learns how long to sleep.
    pub fn wake(&mut self, ticket: Ticket, now: Time) -> Wake {
        let place = self.sleepers.place(ticket);
        let rules = self.rules_for(&self.sleepers.line[place]);
        let wake = self.pacer.wake_time(rules, ticket.called, now);
        if wake > now {
            self.sleepers.line[place].alarm = Some(wake);
            return Wake::At(wake);
        }
        self.sleepers.line.remove(place);
        let frame = self.pacer.begin(rules, ticket.called, now);
        if self.inert.is_none() {
            self.paced_frames += 1;
            self.slept += (now - ticket.called).duration().unwrap_or_default();
        }
        let markers = self.markers(frame, &[Marker::SimulationStart, Marker::InputSample]);
        Wake::Now(frame, markers)
    }

    /// Whether the latest events have brought a sleeping thread's time forward.
    pub fn should_wake_sleepers(&self, now: Time) -> bool {
        self.sleepers.line.iter().any(|sleeper| {
            let wake =
                || (self.pacer).wake_time(self.rules_for(sleeper), sleeper.ticket.called, now);
            sleeper.alarm.is_some_and(|alarm| wake() < alarm)
        })
    }

    fn rules_for(&self, sleeper: &Sleeper) -> Rules {
        match sleeper.driver_paced || self.inert.is_some() {
            true => Rules::default(),
            false => self.rules(),
        }
    }

    /// What the software pacer does when it is the one that paces.
    fn rules(&self) -> Rules {
        Rules {
            drain: self.settings.mode != Mode::Off && self.support.software_pacer.is_ok(),
            interval: self.settings.frame_limit.unwrap_or_default().into(),
        }
    }

    /// A frame moves on to `stage`. One that has come that far, or was overtaken, stays put.
    pub fn advance(&mut self, frame: FrameId, stage: Stage, now: Time) -> Option<Markers> {
        let before = self.pacer.advance(frame, stage, now)?;
        self.markers(frame, plans::markers_between(before, stage))
    }

    /// The application has waited for input until `now`, while it held `frame`.
    pub fn resume(&mut self, frame: FrameId, now: Time) {
        self.pacer.resume(frame, now);
    }

    /// A frame's input holds a click. That counts only while it is simulating.
    pub fn trigger_flash(&self, frame: FrameId) -> Option<Markers> {
        let simulating = self.pacer.stage(frame) == Stage::Simulating;
        (self.markers(frame, &[Marker::TriggerFlash])).filter(|_| simulating)
    }

    /// A submit is about to be made. `their_tag` is one that the application has chained itself.
    pub fn plan_submit(&mut self, their_tag: Option<u64>, now: Time) -> SubmitPlan {
        let frame = self.pacer.owner();
        let automatic = self.automatic.as_ref().and_then(|automatic| automatic.open);
        let markers = automatic.and_then(|frame| self.advance(frame, Stage::Rendering, now));
        let tagged = self.settings.explicit_attribution && self.support.reflex.is_ok();
        // Between frames, work counts towards the next one, as it does with no tags.
        let wanted = tagged.then(|| frame.unwrap_or(self.pacer.newest().next()));
        self.serial.0 += 1;
        SubmitPlan {
            serial: self.serial,
            tag: self.tags.next(wanted, their_tag),
            markers,
            frame,
            start: now,
        }
    }

    /// The driver has accepted that submit.
    pub fn submitted(&mut self, plan: &SubmitPlan, now: Time) {
        if self.inert.is_none() {
            (self.pacer).submitted(plan.frame, plan.serial, plan.start, now);
            if self.support.software_pacer.is_err() {
                self.pacer.finished(plan.serial, Seen::Late, now);
            }
        }
    }

    /// An acquire that began at `start` has returned.
    pub fn acquired(&mut self, swapchain: SwapchainId, start: Time, now: Time) {
        self.windows.acquired(swapchain);
        match self.windows.is_pacing(swapchain) {
            true => self.pacer.acquired(start, now),
            false => self.pacer.waited(start, now),
        }
    }

    /// A present is about to be made.
    pub fn plan_present(&mut self, swapchain: SwapchainId, now: Time) -> PresentPlan {
        let pacing = self.change_windows(|windows| windows.presenting(swapchain));
        let frame = (self.pacer.owner())
            .filter(|&frame| pacing && self.pacer.stage(frame) < Stage::Presented);
        PresentPlan {
            markers: frame.and_then(|frame| self.advance(frame, Stage::Presented, now)),
            swapchain,
            frame,
            pacing,
            start: now,
        }
    }

    /// That present is over. `id` is the one that the driver accepted.
    pub fn presented(
        &mut self,
        plan: &PresentPlan,
        id: Option<PresentId>,
        now: Time,
    ) -> Option<Markers> {
        if let Some(automatic) = &mut self.automatic {
            automatic.owed |= plan.pacing;
        }
        let pacing = (self.windows.pacing()).filter(|pacing| pacing.id == plan.swapchain);
        let Some((frame, swapchain)) = plan.frame.zip(pacing) else {
            self.pacer.waited(plan.start, now);
            return None;
        };
        let awaited = id.filter(|_| self.support.flip_timing).map(|id| Awaited {
            swapchain: swapchain.id,
            id,
            frame,
        });
        // Waiting for presents in the other modes would cap their frame rate.
        let display = if !swapchain.mode.queues() || self.inert.is_some() {
            Display::Free
        } else if awaited.is_some_and(|awaited| self.flips.watch(awaited, now)) {
            Display::Watched
        } else {
            let images = swapchain.images;
            Display::Blind { images }
        };
        self.pacer.presented(frame, display, plan.start, now);
        self.markers(frame, &[Marker::PresentEnd])
    }
}

/// The two clocks.
impl Machine {
    /// The submit that the GPU will finish next, and how to wait for it.
    pub fn next_submit(&self, now: Time) -> Option<(Serial, Look)> {
        // While the driver paces, the timestamps only go into reports.
        let rules = (self.driver_swapchain()).map_or(self.rules(), |_| Rules::default());
        Some((self.pacer.oldest_pending()?, self.pacer.look(rules, now)))
    }

    /// `look` ended after `took`, with the submit still running.
    pub fn saw_nothing(&mut self, look: Look, took: Span) {
        self.pacer.saw_nothing(look, took);
    }

    /// The GPU has finished every submit up to `serial`.
    pub fn finished(&mut self, serial: Serial, seen: Seen, now: Time) {
        self.pacer.finished(serial, seen, now);
    }

    /// A wait begins for the present that will flip next, if there is one.
    pub fn await_flip(&mut self, now: Time) -> Option<Awaited> {
        let head = self.flips.head()?;
        self.flips.waiting(self.pacer.is_drawing(head.frame), now);
        Some(head)
    }

    /// That wait has ended: with the flip, with a time-out, or with an error.
    pub fn flip_wait_ended(&mut self, present: Awaited, flipped: Result<bool, Reason>, now: Time) {
        if self.flips.head() != Some(present) {
            return;
        }
        if flipped.is_err() || self.flips.is_slow(now) {
            self.flips.abandon(now);
            self.pacer.flips_lost();
        } else if flipped == Ok(true) {
            self.flips.arrived();
            self.pacer.flipped(present.frame, now);
        }
    }
}

/// The driver's pacer.
impl Machine {
    /// The swapchain that the driver paces, or why it paces none.
    pub fn driver_swapchain(&self) -> Result<SwapchainId, Reason> {
        let chosen = self.settings.backend == Some(Backend::Software);
        let obstacle = self.inert.or(self.support.software_pacer.err());
        let obstacle = obstacle.or(chosen.then_some(Reason::SoftwareChosen));
        match obstacle.or(self.driver_trouble) {
            Some(reason) => Err(reason),
            None => (self.windows.pacing())
                .filter(|swapchain| swapchain.opted_in)
                .map(|swapchain| swapchain.id)
                .ok_or(Reason::NoSwapchain),
        }
    }

    /// `list` as markers of `frame`, if the driver is to get them.
    pub fn markers(&self, frame: FrameId, list: &'static [Marker]) -> Option<Markers> {
        let swapchain = self.driver_swapchain().ok()?;
        (!list.is_empty()).then_some(Markers {
            swapchain,
            frame,
            list,
        })
    }

    /// A mode that the driver has yet to be told. It counts as told.
    pub fn next_mode_change(&mut self) -> Option<(SwapchainId, SleepMode)> {
        let mode = SleepMode {
            low_latency: self.settings.mode != Mode::Off,
            boost: self.settings.mode == Mode::Boost,
            interval: self.settings.frame_limit.unwrap_or_default(),
        };
        let paced = self.driver_swapchain().ok().filter(|_| self.in_use);
        self.windows.next_mode_change(paced.map(|id| (id, mode)))
    }

    /// When to stop waiting for the driver's sleep.
    pub fn driver_deadline(&self, ticket: Ticket) -> Time {
        ticket.called + self.rules().interval + LONGEST_SLEEP
    }

    /// The driver's sleep for `ticket` has ended, or has run into that deadline.
    pub fn driver_slept(&mut self, ticket: Ticket, in_time: bool) -> Result<(), Reason> {
        self.sleep_timeouts = if in_time { 0 } else { self.sleep_timeouts + 1 };
        if self.sleep_timeouts >= SLEEP_TIMEOUTS {
            return Err(Reason::SleepTimedOut);
        }
        let place = self.sleepers.place(ticket);
        self.sleepers.line[place].driver_paced = true;
        Ok(())
    }

    /// The driver's pacer has failed. Says whether that is news.
    pub fn driver_failed(&mut self, reason: Reason) -> bool {
        let is_news = self.driver_trouble.is_none();
        self.driver_trouble.get_or_insert(reason);
        is_news
    }
}

/// The frames that the fork runs itself.
impl Machine {
    /// Whether there are any.
    pub fn is_automatic(&self) -> bool {
        self.automatic.is_some()
    }

    /// Whether to end the fork's frame and sleep now: after a present or, with `acquiring`, before
    /// an acquire. The sleep then counts as made.
    ///
    /// The best moment is after the last of several windows that were acquired together. If one of
    /// them is never presented, the last moment is the pacing window's next acquire.
    pub fn take_owed_sleep(&mut self, acquiring: Option<SwapchainId>) -> bool {
        let is_time = match acquiring {
            Some(swapchain) => self.windows.is_pacing(swapchain),
            None => !self.windows.any_holds_image(),
        };
        let automatic = self.automatic.as_mut().filter(|_| is_time);
        let owed = automatic.is_some_and(|automatic| std::mem::take(&mut automatic.owed));
        if owed {
            self.windows.forget_images();
        }
        owed
    }

    /// Makes `frame` the fork's own, and returns a frame that must now be ended.
    pub fn swap_automatic_frame(&mut self, frame: Option<FrameId>) -> Option<FrameId> {
        match &mut self.automatic {
            Some(automatic) => std::mem::replace(&mut automatic.open, frame),
            None => frame,
        }
    }

    /// The application begins frames itself from now on. Returns the fork's frame and its stage.
    pub fn stop_automatic(&mut self) -> Option<(FrameId, Stage)> {
        let frame = self.automatic.take()?.open?;
        Some((frame, self.pacer.stage(frame)))
    }
}
