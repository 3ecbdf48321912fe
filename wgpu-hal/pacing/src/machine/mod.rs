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
use crate::graphics::{Finish, Marker, SleepMode};
use crate::ids::{Caller, FrameId, PresentId, Serial, SurfaceId, SwapchainId};
use crate::pacer::{LONGEST_SLEEP, Output, Pacer, Request, Sleeper, Stage};
use crate::report::{FrameReport, History, Summary};
use crate::settings::{Backend, Mode, Settings};
use crate::status::{Reason, Status};
use crate::time::{Span, Time};
use flips::Flips;
use sleepers::Sleepers;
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
    /// The window and the present mode for which the driver's pacer is being judged.
    judged: Option<(SurfaceId, PresentMode)>,
    /// Whether the last frame to end presented nothing, as in a minimised window.
    stopped_presenting: bool,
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
            judged: None,
            stopped_presenting: false,
            automatic: automatic.then(Automatic::default),
            sleepers: Sleepers::default(),
            serial: Serial::default(),
            tags: Tags::default(),
            pacer: Pacer::new(),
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
        let before = self.settings;
        change(&mut self.settings);
        self.in_use = true;
        // Choosing another back end gives a driver that has failed a new chance.
        if self.settings.backend != before.backend {
            self.driver_trouble = self.support.reflex.err();
            self.sleep_timeouts = 0;
        }
        let grounds = |s: Settings| (s.backend, s.budget, s.explicit_attribution);
        if grounds(self.settings) != grounds(before) {
            self.pacer.judge_afresh();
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
            self.pacer.window_changed();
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
        let reason = self.sleeping_swapchain().err();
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
        let report = self.pacer.take_report(self.created, self.settings.budget)?;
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
        self.history.summary(self.pacer.cost())
    }
}

/// A frame's way from its sleep to its end.
impl Machine {
    /// A thread asks for a frame.
    pub fn request(&mut self, caller: Caller, now: Time) -> Ticket {
        self.in_use = true;
        self.windows.requester = Some(caller);
        self.pacer.request(now);
        self.sleepers.join(now)
    }

    /// That thread is awake. Its frame begins, or it learns how long to sleep.
    pub fn wake(&mut self, ticket: Ticket, now: Time) -> Wake {
        let place = self.sleepers.place(ticket);
        let request = self.request_at(place);
        let answer = self.pacer.answer(request, now);
        let sleeper = &mut self.sleepers.line[place];
        if answer.wake > now {
            let overdue = self.pacer.oldest_pending().filter(|_| answer.overdue);
            let unchecked = overdue.filter(|&serial| sleeper.checked != Some(serial));
            sleeper.checked = unchecked;
            if let Some(serial) = unchecked {
                return Wake::Check(serial);
            }
            sleeper.alarm = Some(answer.wake);
            return Wake::At(answer.wake);
        }
        let alarm = self.sleepers.line.remove(place).alarm;
        let frame = self.pacer.begin(request, answer, alarm, now);
        if self.inert.is_none() {
            self.paced_frames += 1;
            self.slept += (now - ticket.called).duration().unwrap_or_default();
        }
        let markers = self.markers(frame, &[Marker::SimulationStart, Marker::InputSample]);
        Wake::Now(frame, markers)
    }

    /// Whether the latest events have brought a sleeping thread's time forward.
    pub fn should_wake_sleepers(&self, now: Time) -> bool {
        self.sleepers
            .line
            .iter()
            .enumerate()
            .any(|(place, sleeper)| {
                let wake = || self.pacer.answer(self.request_at(place), now).wake;
                sleeper.alarm.is_some_and(|alarm| wake() < alarm)
            })
    }

    /// What the pacer is to do for the thread at that place in line.
    fn request_at(&self, place: usize) -> Request {
        let sleeper = &self.sleepers.line[place];
        let is_on = self.settings.mode != Mode::Off && self.support.software_pacer.is_ok();
        Request {
            called: sleeper.ticket.called,
            sleeper: match sleeper.driver_paced {
                _ if !is_on || self.inert.is_some() => Sleeper::Nobody,
                true => Sleeper::Driver,
                false => Sleeper::Pacer,
            },
            // A driver may ignore the limit, so ours holds also after its sleep.
            interval: self.limit() * f64::from(self.inert.is_none()),
            ahead: place,
            first_ahead: sleeper.first_ahead,
        }
    }

    fn limit(&self) -> Span {
        self.settings.frame_limit.unwrap_or_default().into()
    }

    /// A frame moves on to `stage`. One that has come that far, or was overtaken, stays put.
    pub fn advance(
        &mut self,
        frame: FrameId,
        stage: Stage,
        caller: Caller,
        now: Time,
    ) -> Option<Markers> {
        if stage == Stage::Rendering {
            self.windows.renderer = Some(caller);
        }
        let before = self.pacer.advance(frame, stage, now)?;
        if stage >= Stage::Presented {
            self.stopped_presenting = stage == Stage::Ended && before < Stage::Presented;
        }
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
    pub fn plan_submit(&mut self, their_tag: Option<u64>, caller: Caller, now: Time) -> SubmitPlan {
        let apart = self.windows.is_apart(caller);
        let frame = self.pacer.owner().filter(|_| !apart);
        let automatic = self.automatic.as_ref().and_then(|automatic| automatic.open);
        let automatic = automatic.filter(|_| !apart);
        let markers =
            automatic.and_then(|frame| self.advance(frame, Stage::Rendering, caller, now));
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
        match self.inert.or(self.support.software_pacer.err()) {
            None => (self.pacer).submitted(plan.frame, plan.serial, plan.start, now),
            Some(_) => self.pacer.submitted_untimed(plan.frame, plan.start, now),
        }
    }

    /// An acquire that began at `start` has returned.
    pub fn acquired(&mut self, swapchain: SwapchainId, caller: Caller, start: Time, now: Time) {
        self.windows.acquired(swapchain, caller);
        if self.windows.is_pacing(swapchain) {
            self.pacer.acquired(start, now);
        } else if !self.windows.is_apart(caller) {
            self.pacer.waited(start, now);
        }
    }

    /// A present is about to be made.
    pub fn plan_present(
        &mut self,
        swapchain: SwapchainId,
        caller: Caller,
        now: Time,
    ) -> PresentPlan {
        let pacing = self.change_windows(|windows| windows.presenting(swapchain, caller, now));
        let frame = (self.pacer.owner())
            .filter(|&frame| pacing && self.pacer.stage(frame) < Stage::Presented);
        PresentPlan {
            markers: match pacing {
                true => frame.and_then(|frame| self.advance(frame, Stage::Presented, caller, now)),
                false => self.out_of_band(swapchain, &[Marker::OutOfBandPresentStart]),
            },
            swapchain,
            frame,
            pacing,
            apart: self.windows.is_apart(caller),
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
            if !plan.apart {
                self.pacer.waited(plan.start, now);
            }
            let end = self.out_of_band(plan.swapchain, &[Marker::OutOfBandPresentEnd]);
            return end.filter(|_| !plan.pacing && plan.markers.is_some());
        };
        let window = (swapchain.surface, swapchain.mode);
        if self.judged.replace(window) != Some(window) {
            self.pacer.judge_afresh();
        }
        let awaited = id.filter(|_| self.support.flip_timing).map(|id| Awaited {
            swapchain: swapchain.id,
            id,
            frame,
        });
        // Waiting for presents in the other modes would cap their frame rate.
        let fifo = swapchain.mode.queues() && self.inert.is_none();
        let timed = fifo && awaited.is_some_and(|awaited| self.flips.watch(awaited, now));
        let images = swapchain.images;
        (self.pacer).presented(
            frame,
            Output {
                fifo,
                timed,
                images,
            },
            plan.start,
            now,
        );
        self.markers(frame, &[Marker::PresentEnd])
    }
}

/// The two clocks.
impl Machine {
    /// The submit that the GPU will finish next.
    pub fn next_submit(&self) -> Option<Serial> {
        self.pacer.oldest_pending()
    }

    /// The GPU has finished every submit up to `serial`.
    pub fn finished(&mut self, serial: Serial, finish: Finish, now: Time) {
        self.pacer.finished(serial, finish, now);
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
    /// The swapchain whose markers and mode go to the driver, or why none's do.
    pub fn driver_swapchain(&self) -> Result<SwapchainId, Reason> {
        let chosen = self.settings.backend == Some(Backend::Software);
        let obstacle = self.inert.or(self.support.software_pacer.err());
        let obstacle = obstacle.or(chosen.then_some(Reason::SoftwareChosen));
        match obstacle.or(self.driver_trouble) {
            Some(reason) => Err(reason),
            None => match self.windows.pacing() {
                Some(swapchain) if swapchain.opted_in => Ok(swapchain.id),
                Some(swapchain) if swapchain.refused => Err(Reason::Refused),
                _ => Err(Reason::NoSwapchain),
            },
        }
    }

    /// The swapchain that the driver paces, or why it paces none. A back end that the user has
    /// chosen is not overruled.
    fn sleeping_swapchain(&self) -> Result<SwapchainId, Reason> {
        let swapchain = self.driver_swapchain()?;
        let verdict = self
            .pacer
            .verdict()
            .filter(|_| self.settings.backend.is_none());
        verdict.map_or(Ok(swapchain), Err)
    }

    /// The swapchain on which the driver is to sleep for the next frame. It may sleep only once
    /// between two presents.
    pub fn next_driver_sleep(&self) -> Option<SwapchainId> {
        self.sleeping_swapchain()
            .ok()
            .filter(|_| !self.stopped_presenting)
    }

    /// Markers that keep another window's present from being taken for a frame's.
    fn out_of_band(&self, id: SwapchainId, list: &'static [Marker]) -> Option<Markers> {
        self.driver_swapchain().ok()?;
        let swapchain = self.windows.swapchain(id).filter(|s| s.opted_in)?.id;
        Some(Markers {
            swapchain,
            frame: FrameId::NONE,
            list,
        })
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
        // After a hand-over the driver keeps Boost, and sleeps for nothing.
        let sleeps = self.sleeping_swapchain().is_ok();
        let mode = SleepMode {
            low_latency: sleeps && self.settings.mode != Mode::Off,
            boost: self.settings.mode == Mode::Boost,
            interval: self
                .settings
                .frame_limit
                .filter(|_| sleeps)
                .unwrap_or_default(),
        };
        let paced = self.driver_swapchain().ok().filter(|_| self.in_use);
        self.windows.next_mode_change(paced.map(|id| (id, mode)))
    }

    /// When to stop waiting for the driver's sleep.
    pub fn driver_deadline(&self, ticket: Ticket) -> Time {
        match self.is_trying_without_driver() {
            true => ticket.called,
            false => ticket.called + self.limit() + LONGEST_SLEEP,
        }
    }

    fn is_trying_without_driver(&self) -> bool {
        self.settings.backend.is_none() && self.pacer.is_trying_without_driver()
    }

    /// The driver's sleep for `ticket` has ended, or has run into that deadline.
    pub fn driver_slept(&mut self, ticket: Ticket, in_time: bool) -> Result<(), Reason> {
        let timed_out = !in_time && !self.is_trying_without_driver();
        self.sleep_timeouts = if timed_out {
            self.sleep_timeouts + 1
        } else {
            0
        };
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
