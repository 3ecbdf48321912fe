//! One device's latency state, as a state machine: timed events in, decisions out.

mod automatic;
mod driver;
mod flips;
mod plans;
mod polling;
mod sleepers;
mod tags;
#[cfg(test)]
mod tests;
mod windows;

use std::convert::identity;
use std::time::Duration;

pub use flips::Awaited;
pub use plans::{Markers, PresentPlan, SubmitPlan, Wake};
pub use polling::Asking;
pub use sleepers::Ticket;
pub use windows::{PresentMode, Swapchain};

use crate::activity::Activity;
use crate::capabilities::{Capabilities, FlipClock};
use crate::graphics::{Finish, Marker};
use crate::ids::{Caller, FrameId, PresentId, Serial, SurfaceId, SwapchainId};
use crate::pacer::{Output, Pacer, Plan, Request, Sleeper, Stage};
use crate::reason::Reason;
use crate::refresh::{Refresh, RefreshSource};
use crate::report::{FrameReport, History, Summary};
use crate::settings::{Backend, Mode, Settings};
use crate::status::Status;
use crate::time::{Span, Time};
use crate::timing::FrameTiming;
use automatic::{Automatic, ByHand};
use flips::Flips;
use sleepers::Sleepers;
use tags::Tags;
use windows::Windows;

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
    /// Set while the application begins the frames itself.
    by_hand: Option<ByHand>,
    sleepers: Sleepers,
    serial: Serial,
    tags: Tags,
    pacer: Pacer,
    windows: Windows,
    flips: Flips,
    /// The refresh period according to the driver, and to the application.
    told: Option<Refresh>,
    hint: Option<Refresh>,
    created: Time,
    paced_frames: u64,
    slept: Duration,
    history: History,
}

/// Settings, windows and status.
impl Machine {
    /// A device is made. If it is `automatic`, the fork runs its frames.
    pub fn new(support: Capabilities, settings: Settings, automatic: bool, now: Time) -> Self {
        let mut pacer = Pacer::default();
        pacer.budget = settings.budget;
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
            by_hand: None,
            sleepers: Sleepers::default(),
            serial: Serial::default(),
            tags: Tags::default(),
            pacer,
            windows: Windows::default(),
            flips: Flips::default(),
            told: None,
            hint: None,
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
        self.pacer.budget = self.settings.budget;
        // Choosing another back end gives a driver that has failed a new chance.
        if self.settings.backend != before.backend {
            self.driver_trouble = self.support.reflex.err();
            self.sleep_timeouts = 0;
        }
        let grounds = |s: Settings| (s.backend, s.budget, s.explicit_attribution);
        if grounds(self.settings) != grounds(before) {
            self.pacer.referee = Default::default();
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

    /// A swapchain's flips are timed by another clock from now on.
    pub fn change_clock(&mut self, id: SwapchainId, clock: FlipClock) {
        self.change_windows(|windows| windows.change_clock(id, clock));
    }

    /// Changes the windows, and forgets the display if another swapchain paces afterwards.
    fn change_windows<R>(&mut self, change: impl FnOnce(&mut Windows) -> R) -> R {
        let before = self.windows.pacing();
        let result = change(&mut self.windows);
        if self.windows.pacing() != before {
            self.flips.forget();
            self.told = None;
            self.pacer.in_flight.flips_lost();
            self.pacer.display.tell(self.hint);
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
            activity: match self.is_on() {
                true => self.pacer.activity(),
                false => Activity::Off,
            },
            mode: self.settings.mode,
            frame_limit: self.settings.frame_limit,
            frames: self.paced_frames,
            slept: self.slept,
            display_clock: self.windows.display_clock(),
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
        let mut support = self.support;
        if let Some(swapchain) = self.windows.pacing() {
            support.display_clock = swapchain.clock;
        }
        support
    }

    /// When the device was made, which is what the reports' times count from.
    pub fn created(&self) -> Time {
        self.created
    }

    /// The reports of the newest frames after `seen`, oldest first.
    pub fn reports_after(&self, seen: FrameId) -> Vec<FrameReport> {
        self.history.after(seen)
    }

    /// Their means.
    pub fn summary(&self) -> Summary {
        self.history
            .summary(self.pacer.cost(), self.pacer.display.refresh())
    }
}

/// A frame's way from its sleep to its end.
impl Machine {
    /// A thread asks for a frame.
    pub fn request(&mut self, caller: Caller, now: Time) -> Ticket {
        self.in_use = true;
        self.windows.requester = Some(caller);
        self.pacer.in_flight.request(now);
        self.sleepers.join(now)
    }

    /// Whether any frame has begun.
    pub fn has_begun(&self) -> bool {
        self.pacer.in_flight.newest != FrameId::NONE
    }

    /// That request is given up.
    pub fn withdraw(&mut self, ticket: Ticket) {
        let place = self.sleepers.place(ticket);
        self.sleepers.line.remove(place);
    }

    /// That thread is awake. Its frame begins, or it learns how long to sleep.
    pub fn wake(&mut self, ticket: Ticket, now: Time) -> Wake {
        self.wake_by(ticket, now, identity)
    }

    /// The same, with the time that `law` makes of the pacer's own. The limit and the guard still
    /// have the last word.
    pub fn wake_by(&mut self, ticket: Ticket, now: Time, law: impl FnOnce(Time) -> Time) -> Wake {
        let place = self.sleepers.place(ticket);
        let plan = self.pacer.plan(self.request_at(place), law);
        if plan.wake > now {
            self.sleepers.line[place].alarm = Some(plan.wake);
            return Wake::At(plan.wake);
        }
        let sleeper = self.sleepers.line.remove(place);
        let frame = self.pacer.begin(plan, sleeper.alarm, now);
        if self.inert.is_none() {
            self.paced_frames += 1;
            self.slept += (now - sleeper.ticket.called).duration().unwrap_or_default();
        }
        let markers = self.markers(frame, &[Marker::SimulationStart, Marker::InputSample]);
        Wake::Now(frame, markers)
    }

    /// Whether the latest events have brought a sleeping thread's time forward.
    pub fn should_wake_sleepers(&self) -> bool {
        self.sleepers
            .line
            .iter()
            .enumerate()
            .any(|(place, sleeper)| {
                let wake = || self.pacer.plan(self.request_at(place), identity).wake;
                sleeper.alarm.is_some_and(|alarm| wake() < alarm)
            })
    }

    /// What the pacer is to do for the thread at that place in line.
    fn request_at(&self, place: usize) -> Request {
        let sleeper = &self.sleepers.line[place];
        Request {
            called: sleeper.ticket.called,
            by_hand: !self.is_automatic(),
            sleeper: match sleeper.driver_paced {
                _ if !self.is_on() => Sleeper::Nobody,
                true => Sleeper::Driver,
                false => Sleeper::Pacer,
            },
            // A driver may ignore the limit, so ours holds also after its sleep.
            limit: self.inert.map_or(self.limit(), |_| Span::ZERO),
            ahead: place,
            first_ahead: sleeper.first_ahead,
        }
    }

    fn is_on(&self) -> bool {
        self.settings.mode != Mode::Off && self.support.software_pacer.is_ok() && !self.is_inert()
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
        if stage == Stage::Rendering && self.automatic.is_none() {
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

    /// Why a frame woke when it did.
    pub fn plan(&self, frame: FrameId) -> Option<Plan> {
        self.pacer.in_flight.plan(frame)
    }

    /// A frame's step and its expected display time. They change only with [`Self::resume`].
    pub fn timing(&self, frame: FrameId) -> Option<FrameTiming> {
        self.pacer.in_flight.timing(frame)
    }

    /// A frame's input holds a click. That counts only while it is simulating.
    pub fn trigger_flash(&self, frame: FrameId) -> Option<Markers> {
        let simulating = self.pacer.in_flight.stage(frame) == Stage::Simulating;
        (self.markers(frame, &[Marker::TriggerFlash])).filter(|_| simulating)
    }

    /// A submit is about to be made. `their_tag` is one that the application has chained itself.
    pub fn plan_submit(&mut self, their_tag: Option<u64>, caller: Caller, now: Time) -> SubmitPlan {
        let owner = self.pacer.in_flight.owner();
        let renders = owner.is_some_and(|id| self.pacer.in_flight.stage(id) == Stage::Rendering);
        // In a program that says when it renders, another thread's work is a frame's only then.
        let is_guest = self.windows.is_guest(caller);
        let is_in_time = renders || !is_guest || self.windows.renderer.is_none();
        let apart = self.windows.is_apart(caller) || !is_in_time;
        let frame = owner.filter(|_| !apart);
        let automatic = self.automatic.as_ref().and_then(|automatic| automatic.open);
        let automatic = automatic.filter(|_| !apart);
        let markers =
            automatic.and_then(|frame| self.advance(frame, Stage::Rendering, caller, now));
        let tagged = self.settings.explicit_attribution && self.support.reflex.is_ok();
        // Between frames, work counts towards the next one, as it does with no tags.
        let wanted = tagged.then(|| frame.unwrap_or(self.pacer.in_flight.newest.next()));
        self.serial.0 += 1;
        SubmitPlan {
            serial: self.serial,
            tag: self.tags.next(wanted, their_tag),
            markers,
            frame,
            is_guest,
            start: now,
        }
    }

    /// The driver has accepted that submit.
    pub fn submitted(&mut self, plan: &SubmitPlan, now: Time) {
        match self.inert.or(self.support.software_pacer.err()) {
            None => {
                let (frames, call) = (&mut self.pacer.in_flight, plan.start..now);
                frames.submitted(plan.frame, plan.serial, plan.is_guest, call);
            }
            Some(_) => _ = self.pacer.in_flight.called(plan.frame, plan.start, now),
        }
    }

    /// An acquire that began at `start` has returned.
    pub fn acquired(&mut self, swapchain: SwapchainId, caller: Caller, start: Time, now: Time) {
        self.windows.acquired(swapchain, caller);
        if self.windows.is_pacing(swapchain) {
            self.pacer.in_flight.acquired(start, now);
        } else if !self.windows.is_apart(caller) {
            self.waited(start, now);
        }
    }

    /// A call for a window other than the pacing one lasted from `start` to `end`.
    fn waited(&mut self, start: Time, end: Time) {
        let frames = &mut self.pacer.in_flight;
        frames.waited(frames.owner(), start, end);
    }

    /// A present is about to be made.
    pub fn plan_present(
        &mut self,
        swapchain: SwapchainId,
        caller: Caller,
        now: Time,
    ) -> PresentPlan {
        let pacing = self.change_windows(|windows| windows.presenting(swapchain, caller, now));
        let frame = (self.pacer.in_flight.owner())
            .filter(|&frame| pacing && self.pacer.in_flight.stage(frame) < Stage::Presented);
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
        if plan.pacing {
            self.owe_sleep(now);
        }
        let pacing = (self.windows.pacing()).filter(|pacing| pacing.id == plan.swapchain);
        let Some((frame, swapchain)) = plan.frame.zip(pacing) else {
            if !plan.apart {
                self.waited(plan.start, now);
            }
            let end = self.out_of_band(plan.swapchain, &[Marker::OutOfBandPresentEnd]);
            return end.filter(|_| !plan.pacing && plan.markers.is_some());
        };
        // Two windows may take turns at pacing, and a verdict on the driver must outlast that.
        let before = self.judged.replace((swapchain.surface, swapchain.mode));
        if before.is_some_and(|(surface, mode)| !self.windows.has(surface, mode)) {
            self.pacer.referee = Default::default();
        }
        let awaited = id
            .filter(|_| swapchain.clock != FlipClock::BlockedCalls)
            .map(|id| Awaited {
                swapchain: swapchain.id,
                id,
                frame,
            });
        // Waiting for presents in the other modes would cap their frame rate.
        let fifo = swapchain.mode.queues() && self.inert.is_none();
        let timed = fifo && awaited.is_some_and(|awaited| self.flips.watch(awaited, now));
        let images = swapchain.images;
        self.pacer.display.set_output(Output { fifo, images });
        (self.pacer.in_flight).presented(frame, timed, plan.start, now);
        self.markers(frame, &[Marker::PresentEnd])
    }
}

/// The two clocks.
impl Machine {
    /// The submit that the GPU will finish next.
    pub fn next_submit(&self) -> Option<Serial> {
        self.pacer.in_flight.oldest_pending()
    }

    /// The GPU has finished every submit up to `serial`.
    pub fn finished(&mut self, serial: Serial, finish: Finish, now: Time) {
        self.pacer.finished(serial, finish, now);
    }

    /// A wait begins for the present that will flip next, if there is one.
    pub fn await_flip(&mut self, now: Time) -> Option<Awaited> {
        let waits = self.windows.pacing()?.clock == FlipClock::PresentWait;
        let head = self.flips.head().filter(|_| waits)?;
        self.flips
            .waiting(self.pacer.in_flight.is_drawing(head.frame), now);
        Some(head)
    }

    /// The driver has told when a present was shown. `None` if it does not know, or it never was.
    pub fn flip_timed(&mut self, swapchain: SwapchainId, id: PresentId, at: Option<Time>) {
        if let Some(frame) = self.flips.told(swapchain, id) {
            self.pacer.in_flight.flipped(frame, at);
        }
    }

    /// The driver has told the shortest time between a swapchain's refreshes, or that it does not
    /// know. That says nothing of whether the rate is fixed.
    pub fn refresh_told(&mut self, swapchain: SwapchainId, period: Option<Span>) {
        if self.windows.is_pacing(swapchain) {
            self.told = period.and_then(|period| Refresh::new(period, RefreshSource::Driver));
            self.pacer.display.tell(self.told.or(self.hint));
        }
    }

    /// The application says its monitor's refresh rate, in hertz.
    pub fn set_refresh_rate(&mut self, hz: Option<f64>) {
        let period = hz.and_then(|hz| Duration::try_from_secs_f64(1.0 / hz).ok());
        self.hint =
            period.and_then(|period| Refresh::new(period.into(), RefreshSource::Application));
        self.pacer.display.tell(self.told.or(self.hint));
    }

    /// That wait has ended: with the flip, with a time-out, or with an error.
    pub fn flip_wait_ended(&mut self, present: Awaited, flipped: Result<bool, Reason>, now: Time) {
        if self.flips.head() != Some(present) {
            return;
        }
        if flipped.is_err() || self.flips.is_slow(now) {
            self.flips.abandon(now);
            self.pacer.in_flight.flips_lost();
        } else if flipped == Ok(true) {
            self.flips.arrived();
            self.pacer.in_flight.flipped(present.frame, Some(now));
        }
    }
}
