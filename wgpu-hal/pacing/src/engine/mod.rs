//! Drives one device's machine with real threads, a real clock and a graphics API.
//!
//! Locks are taken in this order: wgpu-core's, hal's `Surface.swapchain`, the queue's, `threads`,
//! `waiting`, the driver's `order`, the graphics API's own, the machine's, the log's. Nothing blocks,
//! logs or calls the driver under the machine's.

mod driver;
mod frames;
mod observers;
mod shared;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::capabilities::{Capabilities, FlipClock};
use crate::csv_log::CsvLog;
use crate::env::Env;
use crate::graphics::{DisplayClock, DriverPacer, GpuClock, Marker};
use crate::ids::{FrameId, PresentId, SurfaceId, SwapchainId};
use crate::machine::{Machine, PresentPlan, SubmitPlan, Swapchain};
use crate::pacer::Stage;
use crate::platform::Platform;
use crate::reason::Reason;
use crate::report::{FrameReport, Summary};
use crate::settings::{OutOfBand, Settings};
use crate::status::Status;
use crate::time::{Span, Time};
use crate::timing::FrameTiming;
use driver::{Driver, Waiting};
pub use frames::Begun;
use shared::Shared;

/// Whether the program has changed, after a first frame, what a variable had set. That choice then
/// also holds for a device that replaces a lost one.
static OVERRULED: AtomicBool = AtomicBool::new(false);

/// What the graphics API supplies for one device, or why it does not.
pub struct Clocks {
    /// Times submits. Without it there are only the frame limit, frame ids, CPU timings and the
    /// log, and for [`Reason::Disabled`] not even those.
    pub gpu: Result<Arc<dyn GpuClock>, Reason>,
    /// Times flips.
    pub display: Option<Arc<dyn DisplayClock>>,
    /// Whether a swapchain may tell its flips' times by itself.
    pub present_timing: bool,
    /// Paces frames in the driver.
    pub driver: Result<Arc<dyn DriverPacer>, Reason>,
}

/// One device's latency state. Every method is safe at any time, also after the device is gone.
pub struct Engine<P: Platform> {
    shared: Shared<P>,
    gpu: Result<Arc<dyn GpuClock>, Reason>,
    display: Option<Arc<dyn DisplayClock>>,
    driver: Driver<P>,
    env: &'static Env,
    /// Whether the hooks have anything to do. Until then each costs this one load.
    active: AtomicBool,
    /// Whether the fork is to run the frames itself, from the next present on.
    automatic: AtomicBool,
    announced: AtomicBool,
    /// The request that a caller who does not block is still waiting on.
    waiting: P::Mutex<Option<Waiting>>,
    /// The observers. `None` until the first frame.
    threads: P::Mutex<Option<Vec<P::Thread>>>,
}

/// What the application calls.
impl<P: Platform> Engine<P> {
    /// Changes the settings. A frame that is asleep takes notice. Until the first frame, what the
    /// player has chosen through the variables stays.
    pub fn configure(&self, change: impl FnOnce(&mut Settings)) {
        let automatic = self.shared.update(|machine, _| {
            let is_first = !machine.has_begun();
            machine.configure(|settings| {
                change(settings);
                let with_variables = self.env.variables.over(*settings);
                if !is_first {
                    OVERRULED.fetch_or(with_variables != *settings, Ordering::Relaxed);
                } else if !OVERRULED.load(Ordering::Relaxed) {
                    *settings = with_variables;
                }
            });
            machine.start_automatic(self.env.automatic)
        });
        self.automatic.store(automatic, Ordering::Relaxed);
        self.driver.apply_modes(&self.shared);
    }

    /// Chooses the window that paces. With `None`, the one that keeps presenting does.
    pub fn pace_window(&self, surface: Option<SurfaceId>) {
        self.shared.update(|machine, _| machine.pin_window(surface));
        self.driver.apply_modes(&self.shared);
    }

    /// Takes the application's word for its monitor's refresh rate, in hertz.
    pub fn set_refresh_rate(&self, hz: Option<f64>) {
        self.shared
            .update(|machine, _| machine.set_refresh_rate(hz));
    }

    /// Which back end runs, or why none does.
    pub fn status(&self) -> Status {
        self.shared.lock().status()
    }

    /// The settings in force.
    pub fn settings(&self) -> Settings {
        self.shared.lock().settings()
    }

    /// What the device offers.
    pub fn capabilities(&self) -> Capabilities {
        self.shared.lock().capabilities()
    }

    /// The newest finished frames after `seen`, oldest first.
    pub fn reports_after(&self, seen: FrameId) -> Vec<FrameReport> {
        self.shared.lock().reports_after(seen)
    }

    /// Their means.
    pub fn summary(&self) -> Summary {
        self.shared.lock().summary()
    }

    /// When the device was made, which is what the reports' times count from.
    pub fn created(&self) -> Time {
        self.shared.lock().created()
    }

    /// The reports that the driver's pacer keeps, oldest first. None while it is not running.
    pub fn driver_reports(&self) -> Vec<FrameReport> {
        self.driver.reports(&self.shared)
    }

    /// Moves a frame on to `stage`. A frame that has come that far, or was overtaken, stays put.
    pub fn advance(&self, frame: FrameId, stage: Stage) {
        let markers =
            (self.shared).update(|machine, now| machine.advance(frame, stage, P::caller(), now));
        self.driver.send(markers);
    }

    /// The application has waited for input until now, while it held `frame`. Returns its new timing.
    pub fn resume(&self, frame: FrameId) -> Option<FrameTiming> {
        self.shared.update(|machine, now| {
            machine.resume(frame, now);
            machine.timing(frame)
        })
    }

    /// Sends the flash marker, if the frame is still simulating.
    pub fn trigger_flash(&self, frame: FrameId) {
        let markers = self.shared.lock().trigger_flash(frame);
        self.driver.send(markers);
    }

    /// Runs `work` between the out-of-band markers of its kind.
    pub fn out_of_band<R>(&self, frame: FrameId, kind: OutOfBand, work: impl FnOnce() -> R) -> R {
        let lists: [&[_]; 2] = match kind {
            OutOfBand::Render => [
                &[Marker::OutOfBandRenderSubmitStart],
                &[Marker::OutOfBandRenderSubmitEnd],
            ],
            OutOfBand::Present => [
                &[Marker::OutOfBandPresentStart],
                &[Marker::OutOfBandPresentEnd],
            ],
        };
        let machine = self.shared.lock();
        let [start, end] = lists.map(|list| machine.markers(frame, list));
        drop(machine);
        self.driver.send(start);
        let result = work();
        self.driver.send(end);
        result
    }
}

/// What the graphics API's hooks call.
impl<P: Platform> Engine<P> {
    /// The engine of a new device. Nothing runs until its first frame.
    pub fn new(clocks: Clocks, env: &'static Env) -> Arc<Self> {
        let support = Capabilities {
            reflex: clocks.driver.clone().map(|pacer| pacer.revision()),
            software_pacer: clocks.gpu.clone().map(drop),
            flip_timing: clocks.display.is_some() || clocks.present_timing,
            display_clock: match clocks.display {
                _ if clocks.present_timing => FlipClock::PresentTiming,
                Some(_) => FlipClock::PresentWait,
                None => FlipClock::BlockedCalls,
            },
            gpu_timestamps: clocks.gpu.as_ref().is_ok_and(|gpu| gpu.has_timestamps()),
        };
        Arc::new(Self {
            shared: Shared::new(Machine::new(support, env.settings, env.automatic, P::now())),
            gpu: clocks.gpu,
            display: clocks.display,
            driver: Driver::new(clocks.driver.ok()),
            env,
            active: AtomicBool::new(false),
            automatic: AtomicBool::new(env.automatic),
            announced: AtomicBool::new(false),
            waiting: P::mutex(None),
            threads: P::mutex(None),
        })
    }

    /// Whether submits and presents are to be timed.
    #[inline]
    pub fn is_active(&self) -> bool {
        self.active.load(Ordering::Acquire)
    }

    /// Whether presents are: also if the next one starts the fork's own frames.
    #[inline]
    pub fn times_presents(&self) -> bool {
        self.is_active() || self.automatic.load(Ordering::Relaxed)
    }

    /// A swapchain has been made.
    pub fn add_swapchain(self: &Arc<Self>, swapchain: Swapchain) {
        (self.shared).update(|machine, _| machine.add_swapchain(swapchain));
        if self.env.automatic && self.automatic.load(Ordering::Relaxed) {
            self.start();
            // The variables count as the user's first settings.
            self.configure(|_| {});
        }
        self.driver.apply_modes(&self.shared);
    }

    /// The driver has told when a present was shown. `None` if it does not know, or it never was.
    pub fn flip_timed(&self, swapchain: SwapchainId, id: PresentId, at: Option<Time>) {
        (self.shared).update(|machine, _| machine.flip_timed(swapchain, id, at));
    }

    /// The driver has told the shortest time between a swapchain's refreshes, or that it does not
    /// know. That says nothing of whether the rate is fixed.
    pub fn refresh_told(&self, swapchain: SwapchainId, period: Option<Span>) {
        (self.shared).update(|machine, _| machine.refresh_told(swapchain, period));
    }

    /// A swapchain's flips are timed by another clock from now on.
    pub fn change_clock(&self, swapchain: SwapchainId, clock: FlipClock) {
        (self.shared).update(|machine, _| machine.change_clock(swapchain, clock));
    }

    /// A swapchain is about to go.
    pub fn remove_swapchain(&self, id: SwapchainId) {
        self.shared
            .update(|machine, _| machine.remove_swapchain(id));
    }

    /// Called under the queue's lock. `their_tag` is one that the application has chained itself.
    pub fn plan_submit(&self, their_tag: Option<u64>) -> Option<SubmitPlan> {
        self.is_active().then(|| {
            let plan = (self.shared)
                .update(|machine, now| machine.plan_submit(their_tag, P::caller(), now));
            self.driver.send(plan.markers);
            plan
        })
    }

    /// The driver has accepted that submit.
    pub fn submitted(&self, plan: &SubmitPlan) {
        (self.shared).update(|machine, now| machine.submitted(plan, now));
        P::notify(&self.shared.submitted);
    }

    /// The time at which an acquire starts, if it is to be timed.
    pub fn before_acquire(self: &Arc<Self>, swapchain: SwapchainId) -> Option<Time> {
        self.is_active().then(|| {
            self.sleep_if_owed(Some(swapchain));
            P::now()
        })
    }

    /// That acquire has returned.
    pub fn acquired(&self, swapchain: SwapchainId, start: Time) {
        (self.shared).update(|machine, now| machine.acquired(swapchain, P::caller(), start, now));
    }

    /// A present is about to be made.
    #[inline]
    pub fn plan_present(self: &Arc<Self>, swapchain: SwapchainId) -> Option<PresentPlan> {
        if !self.times_presents() {
            return None;
        }
        self.start();
        self.is_active().then(|| {
            let plan = (self.shared)
                .update(|machine, now| machine.plan_present(swapchain, P::caller(), now));
            self.driver.send(plan.markers);
            plan
        })
    }

    /// That present is over, and the driver accepted `id`. Where the fork runs the frames itself,
    /// this sleeps.
    pub fn presented(self: &Arc<Self>, plan: &PresentPlan, id: Option<PresentId>) {
        let markers = self.shared.update(|machine, now| {
            let markers = machine.presented(plan, id, now);
            (self.automatic).store(machine.is_automatic(), Ordering::Relaxed);
            markers
        });
        if id.is_some() {
            P::notify(&self.shared.presented);
        }
        self.driver.send(markers);
        if plan.may_sleep() {
            self.sleep_if_owed(None);
        }
    }

    /// Starts the clocks and the observers, unless that has been tried before.
    fn start(self: &Arc<Self>) {
        if self.is_active() {
            return;
        }
        let mut threads = P::lock(&self.threads);
        if threads.is_some() || self.shared.lock().is_inert() {
            return;
        }
        if let Err(reason) = self.try_start(threads.insert(Vec::new())) {
            // Still under the lock, or another thread's frame would go on without the clocks.
            self.stand_down(reason);
            drop(threads);
            log::warn!("low latency cannot start: {reason}");
        }
    }

    fn try_start(self: &Arc<Self>, threads: &mut Vec<P::Thread>) -> Result<(), Reason> {
        if let Ok(gpu) = self.gpu.clone() {
            gpu.start()?;
            self.driver.start(&self.shared);
            let engine = Arc::clone(self);
            let observe = move || {
                observers::observe_gpu(&engine.shared, &*gpu);
                // A machine that has stood down turns the driver's mode off.
                engine.driver.apply_modes(&engine.shared);
            };
            threads.push(P::spawn("wgpu-ll-gpu", observe).ok_or(Reason::NoThread)?);
        }
        if let Some(display) = self.display.clone() {
            let engine = Arc::clone(self);
            let observe = move || observers::observe_flips(&engine.shared, &*display);
            threads.push(P::spawn("wgpu-ll-flip", observe).ok_or(Reason::NoThread)?);
        }
        (self.shared).replace_log(self.env.log.as_deref().and_then(CsvLog::open));
        let running = !self.shared.lock().is_inert();
        self.active.store(running, Ordering::Release);
        Ok(())
    }

    /// Becomes inert for good: sleepers return, and the observers end.
    pub fn stand_down(&self, reason: Reason) {
        self.shared.stand_down(reason);
    }

    /// Stands down with the device, and waits for the observers and the log.
    pub fn shut_down(&self) {
        self.stand_down(Reason::DeviceGone);
        let threads = P::lock(&self.threads).replace(Vec::new());
        threads.into_iter().flatten().for_each(P::join);
        self.shared.replace_log(None);
    }
}
