//! The safe API.

use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use web_time::Instant;
use wgpu_hal_pacing::Env;
use wgpu_hal_vulkan::Engine;

use crate::frame::instant;
use crate::inert::Inert;
use crate::sealed::{Api, IsValid, Key};
use crate::{
    Backend, Budget, Capabilities, Frame, FrameId, FrameReport, Mode, OutOfBand, QueueExt, Reason,
    Settings, Status, Summary, SurfaceExt,
};

/// Low latency on one device. All handles for a device share its settings and its frames.
///
/// It never fails: where it cannot work it is inert, and [`Self::status`] says why. It does not
/// keep the device alive, and turns inert when that is lost or dropped. wgpu 29 and 30 tell
/// nobody of `Device::destroy`; there it turns inert once the queue is dropped.
///
/// One line paces a program, such as an eframe application, at its presents:
///
/// ```no_run
/// # fn start(queue: wgpu30::Queue) {
/// use wgpu_core_shim::{LowLatency, Mode};
///
/// LowLatency::new(&queue).set_mode(Mode::On);
/// # }
/// ```
#[derive(Clone)]
pub struct LowLatency(Inner);

#[derive(Clone)]
enum Inner {
    Engine(Arc<Engine>, Api, Option<IsValid>),
    Inert(Arc<Mutex<Inert>>),
}

impl LowLatency {
    /// Low latency on `queue`'s device. It starts with the settings in the `WGPU_LOW_LATENCY*`
    /// variables, and otherwise off. Nothing runs until the first frame.
    pub fn new(queue: &impl QueueExt) -> Self {
        Self(match queue.engine(Key) {
            Some((engine, api)) => Inner::Engine(engine, api, queue.validity(Key)),
            None => Inner::Inert(Arc::new(Mutex::new(Inert::new()))),
        })
    }

    /// Sets the mode. Like every setting, it survives resizes, and before the first frame it gives
    /// way to a `WGPU_LOW_LATENCY*` variable.
    ///
    /// If the program never calls [`Self::begin_frame`], the sleep comes after each present.
    pub fn set_mode(&self, mode: Mode) {
        self.configure(|settings| settings.mode = mode);
    }

    /// Sets the shortest interval between frames, in any mode. `None` or zero is no limit.
    pub fn set_frame_limit(&self, interval: Option<Duration>) {
        self.configure(|settings| settings.frame_limit = interval.filter(|i| !i.is_zero()));
    }

    /// Sets the share of the frame rate that pacing may cost. A small budget is for smoothness,
    /// and a large one for the least latency.
    ///
    /// ```no_run
    /// # fn set(latency: wgpu_core_shim::LowLatency) -> Result<(), wgpu_core_shim::BudgetError> {
    /// latency.set_budget(wgpu_core_shim::Budget::from_percent(0.5)?);
    /// # Ok(()) }
    /// ```
    pub fn set_budget(&self, budget: Budget) {
        self.configure(|settings| settings.budget = budget);
    }

    /// Says the refresh rate of the monitor that the window is on, in hertz. Call it again when the
    /// window moves to another. `None`, or a number that is no refresh rate, takes it back.
    ///
    /// It is a hint, for drivers that do not tell the rate themselves: the pacer then need not
    /// guess. A wrong one does no lasting harm, because it is used only while the frames agree.
    ///
    /// ```no_run
    /// # fn set(latency: wgpu_core_shim::LowLatency, millihertz: Option<u32>) {
    /// latency.set_refresh_rate(millihertz.map(|rate| f64::from(rate) / 1e3));
    /// # }
    /// ```
    pub fn set_refresh_rate(&self, hz: Option<f64>) {
        if let Some(engine) = self.engine() {
            engine.set_refresh_rate(hz);
        }
    }

    /// Replaces all the settings at once, such as with those that the player has saved.
    pub fn set_settings(&self, mut new: Settings) {
        new.frame_limit = new.frame_limit.filter(|interval| !interval.is_zero());
        self.configure(|settings| *settings = new);
    }

    /// The settings in force.
    pub fn settings(&self) -> Settings {
        match &self.0 {
            Inner::Engine(engine, ..) => engine.settings(),
            Inner::Inert(state) => lock(state).settings,
        }
    }

    /// What the device offers, whatever the settings are. It is known before the first frame.
    pub fn capabilities(&self) -> Capabilities {
        (self.engine()).map_or_else(|| Capabilities::none(why_inert()), Engine::capabilities)
    }

    /// Chooses a back end, which then runs wherever it can. With `None`, the default, NVIDIA Reflex
    /// runs while it keeps frames out of queues within the budget, and otherwise the software pacer.
    pub fn set_backend(&self, backend: Option<Backend>) {
        self.configure(|settings| settings.backend = backend);
    }

    /// Tags every submit with its frame's id for NVIDIA's driver, wgpu's own submits included.
    ///
    /// It is off by default. The driver attributes submits well without tags, drivers before
    /// revision 3 of the extension ignore them, and one engine has reported losing three quarters
    /// of its frame rate to them. Measure before you turn it on.
    pub fn set_explicit_attribution(&self, on: bool) {
        self.configure(|settings| settings.explicit_attribution = on);
    }

    /// Makes `surface` the window that frames are paced to, for as long as it is configured.
    /// Otherwise that is the first window, until it stops presenting while another goes on.
    pub fn set_pacing_surface(&self, surface: &impl SurfaceExt) {
        if let Inner::Engine(engine, api, _) = &self.0 {
            engine.pace_window(surface.window(Key, *api));
        }
    }

    /// Undoes [`Self::set_pacing_surface`].
    pub fn clear_pacing_surface(&self) {
        if let Some(engine) = self.engine() {
            engine.pace_window(None);
        }
    }

    /// Sleeps until the next frame should start. Read input straight afterwards.
    ///
    /// Call it once a frame, in every mode. It sleeps for no more than the frame limit plus 250 ms,
    /// whatever the GPU, the display or other frames do. With several threads in here, each waits one
    /// frame limit more for every thread ahead of it.
    pub fn begin_frame(&self) -> Frame {
        self.notice_destruction();
        match &self.0 {
            Inner::Engine(engine, api, _) => Frame::new(engine, *api, engine.begin_frame()),
            Inner::Inert(state) => Frame::inert(lock(state).begin_frame()),
        }
    }

    /// As [`Self::begin_frame`], but it never sleeps. Until the frame's time has come it returns the
    /// moment at which to ask again. Asking sooner does no harm, and a frame that is asked for late
    /// is simply late.
    ///
    /// ```no_run
    /// # fn draw(_: wgpu_core_shim::Frame) {}
    /// # fn wake_up_at(_: std::time::Instant) {}
    /// # fn about_to_wait(latency: wgpu_core_shim::LowLatency) {
    /// match latency.try_begin_frame() {
    ///     Ok(frame) => draw(frame),
    ///     Err(later) => wake_up_at(later),
    /// }
    /// # }
    /// ```
    pub fn try_begin_frame(&self) -> Result<Frame, Instant> {
        self.notice_destruction();
        match &self.0 {
            Inner::Engine(engine, api, _) => {
                let begun = engine.try_begin_frame().map_err(instant)?;
                Ok(Frame::new(engine, *api, begun))
            }
            Inner::Inert(_) => Ok(self.begin_frame()),
        }
    }

    /// Runs `work`, which submits or presents for `frame` on a second queue, between NVIDIA's
    /// out-of-band markers. See [`QueueExt::notify_out_of_band`].
    pub fn out_of_band<R>(&self, frame: FrameId, kind: OutOfBand, work: impl FnOnce() -> R) -> R {
        match self.engine() {
            Some(engine) => engine.out_of_band(frame, kind, work),
            None => work(),
        }
    }

    /// Which back end runs, or why none does, and how long frames have slept.
    pub fn status(&self) -> Status {
        self.notice_destruction();
        match &self.0 {
            Inner::Engine(engine, ..) => engine.status(),
            Inner::Inert(state) => {
                let settings = lock(state).settings;
                let mut status = Status::default();
                status.reason = Some(why_inert());
                (status.mode, status.frame_limit) = (settings.mode, settings.frame_limit);
                status
            }
        }
    }

    /// The last 120 finished frames, oldest first, timed the same way on both back ends.
    pub fn reports(&self) -> Vec<FrameReport> {
        self.reports_after(FrameId::default())
    }

    /// Those of [`Self::reports`] that come after the frame `seen`. Pass the id of the last report
    /// that you took, and you get each report once.
    pub fn reports_after(&self, seen: FrameId) -> Vec<FrameReport> {
        (self.engine()).map_or_else(Vec::new, |engine| engine.reports_after(seen))
    }

    /// The moment that [`FrameReport::start`] counts from. Add the two to get an `Instant`.
    pub fn epoch(&self) -> Instant {
        match &self.0 {
            Inner::Engine(engine, ..) => instant(engine.created()),
            Inner::Inert(state) => lock(state).created,
        }
    }

    /// The last 120 frames' means. It does not allocate.
    pub fn summary(&self) -> Summary {
        self.engine().map(Engine::summary).unwrap_or_default()
    }

    /// The reports that NVIDIA's driver keeps, oldest first. Empty unless Reflex is running, and a
    /// driver may keep none.
    pub fn driver_reports(&self) -> Vec<FrameReport> {
        self.engine()
            .map(Engine::driver_reports)
            .unwrap_or_default()
    }

    fn notice_destruction(&self) {
        if let Inner::Engine(engine, _, Some(is_valid)) = &self.0 {
            if !is_valid() {
                engine.stand_down(Reason::DeviceGone);
            }
        }
    }

    fn engine(&self) -> Option<&Engine> {
        match &self.0 {
            Inner::Engine(engine, ..) => Some(engine),
            Inner::Inert(_) => None,
        }
    }

    fn configure(&self, change: impl FnOnce(&mut Settings)) {
        match &self.0 {
            Inner::Engine(engine, ..) => engine.configure(change),
            Inner::Inert(state) => change(&mut lock(state).settings),
        }
    }
}

fn lock(state: &Mutex<Inert>) -> MutexGuard<'_, Inert> {
    state.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Why a queue has no engine: the hooks are disabled, or it is the web's or the no-op back end's.
fn why_inert() -> Reason {
    match Env::get().disabled {
        true => Reason::Disabled,
        false => Reason::NotVulkan,
    }
}

impl fmt::Debug for LowLatency {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("LowLatency").field(&self.status()).finish()
    }
}

/// A frame limit 2% under a variable-refresh display's top rate, such as 141 fps for 144 Hz. There
/// each frame is shown as soon as it is drawn. `None` if `refresh_hz` is no refresh rate.
///
/// ```
/// let limit = wgpu_core_shim::frame_limit_below(144.0).unwrap();
/// assert_eq!((1.0 / limit.as_secs_f64()).round(), 141.0);
/// assert_eq!(wgpu_core_shim::frame_limit_below(0.0), None);
/// ```
pub fn frame_limit_below(refresh_hz: f64) -> Option<Duration> {
    (refresh_hz.is_finite() && refresh_hz >= 1.0)
        .then(|| Duration::from_secs_f64(1.02 / refresh_hz))
}
